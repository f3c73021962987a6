"""The command line."""

import csv
import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bellmanite as bm
from bellmanite.cli import main
from samples import SLOW_DISCOUNT, SMALL_VALUES, slow_ring, small

COMMAND = [sys.executable, "-m", "bellmanite"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small().save("model.csv")


@pytest.fixture
def run(capsys):
    def run(line, expect=0):
        assert main(line.split()) == expect
        out, err = capsys.readouterr()
        assert bool(err) == (expect != 0)
        return err if expect == 2 else out

    return run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def words(text):
    return [line.split() for line in text.splitlines()]


def test_solve_prints_a_table(run):
    out = run("solve model.csv --discount 0.9 --method policy-iteration")
    assert ["a", "go", "10"] in words(out)
    assert ["end", "(terminal)", "0"] in words(out)
    assert "Proven error" in out


def test_solve_as_json(run):
    result = strict_json(run("solve model.csv --discount 0.9 --atol 1e-9 --threads 1 --json"))
    assert result["converged"] is True
    assert result["error_bound"] <= 1e-9
    assert (result["states"], result["policy"]) == (["a", "b", "end"], ["go", "go", None])
    assert result["values"] == pytest.approx(SMALL_VALUES)


def test_finite_horizon_as_json(run):
    result = strict_json(run("solve model.csv --horizon 2 --minimize --json"))
    assert result["policy"] == ["stay", "go", None]
    assert len(result["policy_by_step"]) == 2
    assert result["values"] == pytest.approx([1, 10, 0])
    assert strict_json(run("solve model.csv --horizon 0 --json"))["policy"] == [None] * 3


@pytest.mark.parametrize("criterion", ["--discount 0.9", "--horizon 3", "--total", "--average"])
@pytest.mark.parametrize("example", ["delivery-robot", "grid-world", "gambler"])
def test_a_written_policy_evaluates_to_no_loss(run, example, criterion):
    run(f"examples {example} --save example.csv")
    run(f"solve example.csv {criterion} --output policy.csv")
    result = strict_json(run(f"evaluate example.csv policy.csv {criterion} --json"))
    assert max(result["loss"]) < 1e-4


@pytest.mark.parametrize(
    ("options", "heading", "value"),
    [
        ("--total --minimize", "for least cost in total:", 12),
        ("--discount 1 --minimize", "for least cost in total:", 12),
        ("--until b --minimize", "for least cost in total until b:", 2),
        ("--reach end", "to reach end:", 1),
        ("--reach end --avoid b", "to reach end avoiding b:", 0),
        ("--reach end --reach b --within 2", "b, end within 2 steps, at the first step:", 0.75),
        ("--reach end --within 0", "to reach end within 0 steps", 0),
        ("--average", "on average:", 0.5),
    ],
)
def test_undiscounted_criteria(run, options, heading, value):
    assert heading in run(f"solve model.csv {options}")
    assert strict_json(run(f"solve model.csv {options} --json"))["values"][0] == pytest.approx(
        value
    )


def test_infinite_values_in_every_output(run):
    assert ["a", "stay", "inf"] in words(run("solve model.csv --total --atol 1e-9 -o best.csv"))
    assert Path("best.csv").read_text().splitlines()[1] == "a,stay,inf,inf,inf"
    result = strict_json(run("evaluate model.csv uniform --total --json"))
    assert (result["loss"][0], result["criterion"]) == ("inf", "total")
    assert strict_json(run("explain model.csv a --total --json"))["value"] == "inf"
    bm.Mdp.from_rows([("pit", "wait", "pit", 1, -1)]).save("pit.csv")
    assert strict_json(run("solve pit.csv --total --json"))["values"] == ["-inf"]


def test_continuous_time_and_bias(run):
    bm.Mdp.from_rates([("up", "run", "down", 1, 6), ("down", "fix", "up", 2, 0)]).save("rates.csv")
    assert "in continuous time" in run("check rates.csv")
    result = strict_json(run("solve rates.csv --average --json -o best.csv"))
    assert result["gain"] == pytest.approx([4, 4])
    assert result["bias"][0] - result["bias"][1] == pytest.approx(2)
    assert Path("best.csv").read_text().startswith("state,action,value,lower,upper,bias")
    assert ["up", "run", "4.5"] in words(run("solve rates.csv --discount-rate 1"))


def test_output_files(run):
    run("solve model.csv --discount 0.9 -o best.csv")
    rows = list(csv.DictReader(Path("best.csv").read_text().splitlines()))
    assert [(row["state"], row["action"]) for row in rows] == [
        ("a", "go"),
        ("b", "go"),
        ("end", ""),
    ]
    assert float(rows[0]["lower"]) <= float(rows[0]["value"]) <= float(rows[0]["upper"])
    run("solve model.csv --discount 0.9 -o best.json")
    assert strict_json(Path("best.json").read_text())["policy"] == ["go", "go", None]


def test_evaluate_a_stochastic_policy(run):
    Path("policy.csv").write_text("state,action,probability\na,go,0.5\na,stay,0.5\nb,go,1\n")
    for policy in ("policy.csv", "uniform"):
        out = run(f"evaluate model.csv {policy} --discount 0.9 --method direct")
        assert words(out)[3][2:] == ["9.23077", "10", "0.769231"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,action\na,go\nb,fly\n", "policy.csv, line 3: unknown action 'fly'"),
        ("state,action\na,go\nc,go\n", "policy.csv, line 3: unknown state 'c'"),
        ("state,action\na,go\n", "policy.csv: state b has no row"),
        ("state,action\na,go\na,stay\nb,go\n", "line 3: line 2 has the same state"),
        ("state,action,step\na,go,0\nb,go,0\n", "needs a finite horizon"),
    ],
)
def test_bad_policy_file(run, text, message):
    Path("policy.csv").write_text(text)
    assert message in run("evaluate model.csv policy.csv --discount 0.9", expect=2)


def test_explain(run):
    assert "worse by 0.5" in run("explain model.csv a --discount 0.9 --atol 1e-9")
    result = strict_json(run("explain model.csv a --horizon 2 --step 1 --json"))
    assert [(a["action"], a["q"]) for a in result["actions"]] == [("go", 1), ("stay", 0.5)]
    run("examples grid-world --save grid.csv")
    assert "State (3, 0) is worth" in run("explain grid.csv 3,0 --discount 0.9")


def test_check(run):
    assert ["terminal", "states", "1", "end"] in words(run("check model.csv"))
    assert strict_json(run("check model.csv --json"))["transitions"] == 4


def test_examples(run):
    listed = strict_json(run("examples --json"))
    not_models = {"aiyagari_equilibrium", "aiyagari_market", "reorder_policy", "reorder_rule"}
    assert {name.replace("-", "_") for name in listed} == set(bm.problems.__all__) - not_models
    for name in listed:
        assert name in run("examples")
        assert strict_json(run(f"examples {name} --json"))["converged"]
    out = run("examples delivery-robot --set elevator_full=0.9")
    assert ["lobby", "take_stairs"] in [line[:2] for line in words(out)]


def test_a_long_table_is_cut_unless_asked_for(run):
    assert "80 more states" in run("examples garnet")
    assert len(run("examples garnet --all").splitlines()) > 100


def test_labels_are_neither_markup_nor_escapes(run):
    bm.Mdp.from_rows([("[bold]x[/]", "\x1b[2Jgo", "end", 1, 1)]).save("odd.csv")
    for command in ("solve odd.csv --horizon 1", "explain odd.csv [bold]x[/] --horizon 1"):
        out = run(command)
        assert "[bold]x[/]" in out
        assert "\\x1b[2Jgo" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve model.csv", "--discount"),
        ("solve model.csv --discount 2", "discount"),
        ("solve model.csv --total --average", "--total and --average are different criteria"),
        ("solve model.csv --reach end --horizon 3", "--within"),
        ("solve model.csv --total --within 0", "--within needs --reach"),
        ("solve model.csv --reach ends", "did you mean 'end'"),
        ("solve model.csv --total --constants N=1", "only a PRISM or JANI model"),
        ("solve missing.csv --discount 0.9", "missing.csv: No such file"),
        ("solve model.csv --discount 0.9 --method magic", "magic"),
        ("solve model.csv --discount 0.9 -o nowhere/policy.csv", "nowhere"),
        ("solve model.csv --discount 0.9 -o policy.ods", ".xlsx or .json"),
        ("solve model.csv --discount 0.9 -o model.csv", "would replace an input"),
        ("explain model.csv ends --discount 0.9", "did you mean 'end'"),
        ("examples forest --save a.csv -o b.csv", "without solving"),
        ("examples robot", "unknown example"),
        ("examples forest --set trees=3", "num_states"),
        ("examples forest --set num_states=many", "num_states cannot be 'many'"),
    ],
)
def test_bad_input_exits_with_2(run, line, message):
    assert message in run(line, expect=2)


def test_missed_accuracy_exits_with_3_and_writes_no_file(run):
    out = run("solve model.csv --discount 0.9 --atol 1e-30 --json -o policy.csv", expect=3)
    assert strict_json(out)["converged"] is False
    assert not Path("policy.csv").exists()


def test_a_limit_exits_with_0_and_says_so(run):
    out = run("examples garnet --method value-iteration --max-iterations 1")
    assert "NOT CONVERGED" in out


@pytest.mark.parametrize("command", ["", "solve", "evaluate", "explain", "check", "examples"])
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"examples:\n  bellmanite {command}" in capsys.readouterr().out


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "examples", "forest"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_shows_progress_until_ctrl_c():
    slow_ring().save("slow.csv")
    line = f"solve slow.csv --discount {SLOW_DISCOUNT} --method value-iteration --time-limit 30"
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = b""
        while b"goal" not in shown and select.select([ours], [], [], 30)[0]:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        began = time.monotonic()
        assert process.wait() == 130
        assert time.monotonic() - began < 1
    while select.select([ours], [], [], 0.1)[0]:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"goal" in shown
    assert b"Traceback" not in shown
