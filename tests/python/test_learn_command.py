"""`bellmanite learn`."""

import json

import pytest

from bellmanite.cli import main
from bellmanite.cli.learn_arguments import METHODS


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main(line.split()) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_a_learned_policy_is_one_that_evaluate_takes(run):
    run("examples delivery-robot --save robot.csv")
    found = run("learn robot.csv --discount 0.95 --steps 1e5 --output policy.csv --json")
    best = run("solve robot.csv --discount 0.95 --json")
    assert (found["states"], found["policy"]) == (best["states"], best["policy"])
    assert found["values"] == pytest.approx(best["values"], rel=0.01)
    assert found["regret"] == found["curve"]["regret"][-1] == 0
    assert max(run("evaluate robot.csv policy.csv --discount 0.95 --json")["loss"]) < 1e-4
    predicted = run(
        "learn robot.csv --method td --policy policy.csv --discount 0.95 --exploring-starts --json"
    )
    assert predicted["values"] == pytest.approx(best["values"], rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs(run, method):
    is_linear = METHODS.index("linear-sarsa") <= METHODS.index(method) < METHODS.index("dqn")
    features = "--feature tilings=2 --feature tiles=4" * is_linear
    printed = run(f"learn four-rooms --method {method} --steps 2000 {features}")
    assert "value error" in printed or "0.0931093" in printed


def test_methods_are_compared_over_seeds(run, tmp_path):
    pytest.importorskip("matplotlib")
    printed = run(
        "learn cliff-walking --method q-learning --method sarsa --seeds 3 --episodes 300 "
        "--epsilon 0.1 --step-size 0.5:0.2:5000 --plot curves.svg --curve curves.csv"
    )
    assert "3 seeds, means with 95% intervals" in printed
    assert "The optimum from the start is -13." in printed
    assert "Exact regret" in (tmp_path / "curves.svg").read_text()
    assert len((tmp_path / "curves.csv").read_text().splitlines()) == 1 + 2 * 3 * 300


def test_a_saved_agent_resumes(run):
    run("learn mountain-car --steps 3000 --lambda 0.5 --save car.npz")
    resumed = run("learn mountain-car --steps 2000 --resume car.npz --save car.npz --json")
    assert (
        resumed["weights"] == run("learn mountain-car --steps 5000 --lambda 0.5 --json")["weights"]
    )


def test_an_environment_is_graded_if_it_has_a_table(run):
    pytest.importorskip("gymnasium")
    lake = run("learn gym:FrozenLake-v1 --set is_slippery=False --steps 10000 --json")
    assert lake["value"] == pytest.approx(0.99**5)
    cards = run("learn gym:Blackjack-v1 --steps 200 --json")
    assert "regret" not in cards
    assert cards["states"][3] == [0, 1, 1]


def test_a_script_may_give_an_environment_without_a_table(run, tmp_path):
    pytest.importorskip("gymnasium")
    (tmp_path / "mine.py").write_text("import gymnasium\nenv = gymnasium.make('MountainCar-v0')\n")
    assert run("learn mine.py:env --steps 400 --json")["curve"]["lengths"][-1] == 200


def test_a_log_is_solved_and_its_gaps_are_named(run, tmp_path):
    (tmp_path / "log.csv").write_text("state,action,cost,next_state\na,x,1,b\na,y,5,c\nb,x,2,c\n")
    assert "never takes 1 pair:\n  state b, action y" in run("learn log.csv --log --discount 1")
    found = run("learn log.csv --log --discount 1 --json")
    assert (found["values"], found["uncovered"]) == (pytest.approx([3, 2, 0]), [["b", "y"]])


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("cliff-walking --lambda 0.5", 2, "--lambda does not go with q-learning"),
        ("cliff-walking --seeds 2 --save a", 2, "--save does not go with more than one seed"),
        ("cliff-walking --plot a.txt", 2, "must be a .png, .svg or .pdf"),
        ("cliff-walking --resume a --discount 1", 2, "--discount does not go with --resume"),
        ("cliff-walking --method lspi --epsilon 1", 2, "--epsilon does not go with lspi"),
        ("mountain-car --output a.csv", 2, "needs states that can be listed"),
        ("mountain-car --feature order=2", 2, "--feature order=2: expected KEY=VALUE"),
        ("mountain-car --grade", 2, "grading needs the environment's model"),
        ("mountain-car --step-size 1", 1, "bellmanite: the estimates diverged"),
    ],
)
def test_mistakes_are_named(run, line, code, message):
    assert message in run(f"learn {line}", code)
