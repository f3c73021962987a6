"""A solve that is stopped, or killed, goes on from its checkpoint to the same answer."""

import os
import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.cli import main

RESUMED = "resumed from a checkpoint"


def rooms(count=4, size=8):
    """Random walks in a row, each of which leads only to the next."""
    rows = []
    for state in range(count * size):
        back = state - 1 if state % size else state
        for action, forward in enumerate((0.5, 0.7)):
            cost = -1 - action * (1 + state % 3) / 2
            rows += [(state, action, state + 1, forward, cost)]
            rows += [(state, action, back, 1 - forward, cost)]
    return bm.Mdp.from_rows(rows)


def ring(size=120):
    rng = np.random.default_rng(0)
    rows = [
        (state, action, (state + step * (1 + 20 * action)) % size, 1 / 3, rng.random())
        for state in range(size)
        for action in (0, 1)
        for step in (-1, 0, 1)
    ]
    return bm.Mdp.from_rows(rows)


QUESTIONS = {
    "discounted": (ring, bm.Discounted(0.9), {}),
    "minimum": (rooms, bm.Discounted(0.9), {"minimize": True}),
    "by pair": (ring, bm.Discounted(np.linspace(0.8, 0.9, 120)), {}),
    "horizon": (ring, bm.FiniteHorizon(45, terminal_values=np.arange(120)), {"minimize": True}),
    "average": (ring, bm.Average(), {}),
    "total": (rooms, bm.Total(), {}),
    "reach": (lambda: bm.problems.gambler(goal=12), bm.Reach("goal"), {}),
    "reach within": (rooms, bm.Reach([32], within=70), {}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "solve.checkpoint"


def assert_same_answer(found, expected):
    assert found.converged
    assert np.all(found.lower <= expected.upper)
    assert np.all(expected.lower <= found.upper)
    assert found.values == pytest.approx(expected.values, rel=1e-6)


@pytest.mark.parametrize("name", QUESTIONS)
def test_slices_add_up_to_the_solve(name, path):
    make, criterion, options = QUESTIONS[name]
    mdp = make()
    stepwise = "horizon" in name or "within" in name
    options = {**options, "method": "auto" if stepwise else "value_iteration"}
    whole = bm.solve(mdp, criterion, **options)
    budget = whole.iterations // 3
    slices = []
    while not (slices and slices[-1].converged):
        slices.append(bm.solve(mdp, criterion, checkpoint=path, max_iterations=budget, **options))
        assert np.all((slices[-1].lower <= whole.upper) & (whole.lower <= slices[-1].upper))
        assert len(slices) <= 6
    assert [RESUMED in part.techniques for part in slices[:3]] == [False, True, True]
    assert_same_answer(slices[-1], whole)
    if stepwise:
        assert np.array_equal(slices[-1].values_by_step, whole.values_by_step)
        assert np.array_equal(slices[-1].lower, whole.lower)
        assert np.array_equal(slices[-1].policy, whole.policy)
    again = bm.solve(mdp, criterion, checkpoint=path, **options)
    assert again.iterations <= 2
    assert_same_answer(again, whole)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", QUESTIONS)
def test_saving_changes_nothing_and_the_tolerance_may_change(name, path):
    make, criterion, options = QUESTIONS[name]
    plain = bm.solve(make(), criterion, rtol=1e-3, **options)
    saved = bm.solve(make(), criterion, rtol=1e-3, checkpoint=path, checkpoint_seconds=0, **options)
    assert np.array_equal(saved.values, plain.values)
    assert np.array_equal(saved.policy, plain.policy)
    closer = bm.solve(
        make(), criterion, checkpoint=str(path), instruction_set="portable", **options
    )
    assert RESUMED in closer.techniques
    assert_same_answer(closer, bm.solve(make(), criterion, **options))


KILLED = """
import os, sys, bellmanite as bm
mdp = bm.problems.forest(num_states=3000, fire_probability=0.02)
while sys.stdin.readline():
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        bm.solve(mdp, eval(sys.argv[2]), method=sys.argv[3], checkpoint=sys.argv[1],
                 checkpoint_seconds=0)
        sys.stdin.readline()
    print(os.wait()[1], flush=True)
"""


@pytest.mark.parametrize(
    ("criterion", "method"),
    [
        ("bm.Discounted(0.999)", "value_iteration"),
        ("bm.Average()", "value_iteration"),
        ("bm.FiniteHorizon(400)", "auto"),
    ],
)
def test_kill_9_at_any_moment(criterion, method, path):
    """The solves save at every iteration, so most kills land within a write."""

    def last_save():
        return path.exists() and path.stat().st_size > 1000 and path.stat().st_mtime_ns

    command = [sys.executable, "-c", KILLED, path, criterion, method]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        for delay in np.random.default_rng(0).uniform(0, 0.01, 8):
            before = last_save()
            parent.stdin.write(b"\n")
            parent.stdin.flush()
            child = int(parent.stdout.readline())
            while last_save() == before:
                time.sleep(0.001)
                os.kill(child, 0)
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
            assert int(parent.stdout.readline()) == signal.SIGKILL
    mdp = bm.problems.forest(num_states=3000, fire_probability=0.02)
    resumed = bm.solve(mdp, eval(criterion), checkpoint=path)
    assert RESUMED in resumed.techniques
    assert_same_answer(resumed, bm.solve(mdp, eval(criterion)))
    assert list(path.parent.iterdir()) == [path]


def refused(message, path, work=None):
    before = path.read_bytes()
    with pytest.raises(bm.InputError, match=message):
        work() if work else bm.solve(bm.problems.forest(), bm.Discounted(0.9), checkpoint=path)
    assert path.read_bytes() == before


def test_another_problem_is_refused(path):
    forest, criterion = bm.problems.forest(), bm.Discounted(0.9)
    bm.solve(forest, criterion, checkpoint=path)
    for change in ({"fire_probability": 0.1 + 1e-15}, {"cut_reward": 1.9}, {"num_states": 4}):
        other = bm.problems.forest(**change)
        refused("another model", path, lambda m=other: bm.solve(m, criterion, checkpoint=path))
    for work in (
        lambda: bm.solve(forest, bm.Discounted(0.91), checkpoint=path),
        lambda: bm.solve(forest, bm.Average(), checkpoint=path),
        lambda: bm.solve(forest, criterion, minimize=True, checkpoint=path),
        lambda: bm.evaluate(forest, ["cut"] * 3, criterion, checkpoint=path),
    ):
        refused("another criterion", path, work)
    path.unlink()
    bm.solve(forest, bm.Reach([2]), checkpoint=path)
    refused("another criterion", path, lambda: bm.solve(forest, bm.Reach([1]), checkpoint=path))


def test_any_damage_is_refused(path):
    bm.solve(bm.problems.forest(), bm.Discounted(0.9), checkpoint=path)
    sound = path.read_bytes()
    for at in range(1, len(sound)):
        for damaged in (sound[:at], sound[:at] + bytes([sound[at] ^ 16]) + sound[at + 1 :]):
            path.write_bytes(damaged)
            refused("checkpoint .*solve.checkpoint: ", path)
    path.write_bytes(sound[:24] + b"\2" + sound[25:])
    refused("it has format 2, and this release reads 1", path)
    path.write_bytes(sound + b"\0")
    refused("delete it to start again", path)


def test_other_files_are_left_alone(path):
    path.write_text("state,action,next_state,probability,reward\n")
    refused("not a checkpoint", path)
    os.mkfifo(path.parent / "pipe")
    for place, message in [
        (path.parent, "Is a directory"),
        (path.parent / "pipe", "not a regular file"),
        (path.parent / "missing" / "file", "No such file"),
        ("", "checkpoint must be a path"),
        (3, "checkpoint must be a path"),
    ]:
        with pytest.raises(bm.InputError, match=message):
            bm.solve(bm.problems.forest(), bm.Discounted(0.9), checkpoint=place)


def test_a_refused_question_leaves_no_file(path):
    with pytest.raises(bm.InputError, match="discount"):
        bm.solve(bm.problems.forest(), bm.Discounted(9), checkpoint=path)
    assert not any(path.parent.iterdir())


def test_an_empty_file_a_link_and_a_mode_are_kept(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    bm.solve(bm.problems.forest(), bm.Discounted(0.9), checkpoint=link)
    assert link.is_symlink()
    assert path.stat().st_size > 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_running_solve_keeps_its_file_and_overwrites_no_other(path):
    def meanwhile(_):
        if path.read_bytes() == b"notes":
            return
        refused("another solve is using it", path)
        path.unlink()
        path.write_text("notes")

    mdp = bm.problems.forest(num_states=1000, fire_probability=1e-7)
    with pytest.raises(bm.InputError, match="another file has taken its place"):
        bm.solve(
            mdp, bm.FiniteHorizon(10_000), checkpoint=path, checkpoint_seconds=0, progress=meanwhile
        )
    assert path.read_text() == "notes"
    assert list(path.parent.iterdir()) == [path]


def test_command_line(path, capsys):
    solve = ["solve", "forest", "--checkpoint", str(path), "--json", "--discount"]
    assert main([*solve, "0.9"]) == 0
    assert RESUMED not in capsys.readouterr().out
    assert main([*solve, "0.9"]) == 0
    assert RESUMED in capsys.readouterr().out
    assert main([*solve[:4], "--discount", "0.9"]) == 0
    assert "Resumed inexact policy iteration" in capsys.readouterr().out
    assert main([*solve, "0.8"]) != 0
    assert "another criterion" in "".join(capsys.readouterr())

    path.unlink()
    evaluate = ["evaluate", "forest", "uniform", *solve[2:], "0.9"]
    assert main(evaluate) == main(evaluate) == 0
    assert RESUMED in capsys.readouterr().out

    both = str(path.with_suffix(".json"))
    assert main(["solve", "forest", "--discount", "0.9", "--checkpoint", both, "-o", both]) != 0
