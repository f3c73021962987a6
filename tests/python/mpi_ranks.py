"""What each rank does in test_mpi.py. A failed assertion ends the job."""

import sys
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import bellmanite as bm

STATES = 120
ACTIONS = ["wait", "serve"]
CRITERIA = [bm.Discounted(0.97), bm.FiniteHorizon(5, terminal_values={3: 9.0}), bm.Average()]


def outcomes(length, action):
    """A queue, in which the faster service costs more."""
    leave, cost = (0.5, 2 + length / 20) if action == "serve" else (0.2, length / 20)
    return [
        (min(length + 1, STATES - 1), 0.3, -cost),
        (max(length - 1, 0), leave, -cost),
        (length, 0.7 - leave, -cost),
    ]


def whole_model():
    return bm.Mdp.from_function(0, ACTIONS, outcomes)


def check_agrees(found, alone):
    own = slice(found.states.start, found.states.stop)
    assert found.converged
    assert np.all((found.lower <= alone.upper[own]) & (alone.lower[own] <= found.upper))
    assert found.policy.tolist() == alone.policy[..., own].tolist()
    assert found.initial_value == pytest.approx(alone.initial_value, rel=2e-6)


def check_sources(comm, folder):
    whole, asked = whole_model(), set()

    def recorded(length, action):
        asked.add(length)
        return outcomes(length, action)

    by_function = bm.DistributedMdp.from_function(STATES, ACTIONS, recorded, comm=comm, start=0)
    assert asked == set(by_function.states) == set(bm.even_share(STATES, comm))
    assert by_function.summary().transitions == whole.summary().transitions
    assert by_function.num_ghosts == (comm.rank > 0) + (comm.rank < comm.size - 1)
    for criterion in CRITERIA:
        check_agrees(bm.solve(by_function, criterion), bm.solve(whole, criterion))

    # Uneven shares, of which all but the last are one state.
    own = range(comm.rank, comm.rank + 1 if comm.rank < comm.size - 1 else STATES)
    pairs = slice(2 * own.start, 2 * own.stop)
    arrays = (
        whole.pair_states[pairs],
        ACTIONS * len(own),
        whole.rewards()[pairs],
        whole.transitions()[pairs],
    )
    alone = bm.solve(whole, CRITERIA[0])
    for mdp in (
        bm.DistributedMdp.from_pairs(*arrays, comm=comm, own=own, start=0),
        bm.load(folder / "queue.parquet", comm=comm),
        bm.load(folder / "queue.umb", comm=comm),
    ):
        check_agrees(bm.solve(mdp, CRITERIA[0], comm=comm), alone)
    assert bm.load(folder / "queue.parquet", comm=comm).discount == 0.9
    return by_function, whole


def check_results(comm, mdp, whole, folder):
    criterion = CRITERIA[0]
    lazy = bm.evaluate(mdp, lambda length: "wait", criterion)
    check_agrees(lazy, bm.evaluate(whole, lambda length: "wait", criterion))
    best, alone = bm.solve(mdp, criterion), bm.solve(whole, criterion)
    assert best.action(mdp.states[-1]) == alone.action(mdp.states[-1])
    if (gathered := best.gather()) is not None:
        assert gathered["values"] == pytest.approx(alone.values, rel=2e-6)
    assert (gathered is None) == (comm.rank > 0)
    saved = best.save(folder / "policy.csv")
    assert saved.name == f"policy.{comm.rank}-of-{comm.size}.csv"
    assert saved.read_text().splitlines()[1].startswith(f"{mdp.states[0]},{best.policy[0]},")

    robot = bm.problems.delivery_robot()
    together = bm.solve(robot, bm.Discounted(0.95), comm=comm)
    assert together.explain("lobby").value == pytest.approx(
        bm.solve(robot, bm.Discounted(0.95)).value("lobby")
    )


def check_failures(comm, mdp):
    def with_last_state(answer):
        def changed(length, action):
            return answer() if length == STATES - 1 else outcomes(length, action)

        return bm.DistributedMdp.from_function(STATES, ACTIONS, changed, comm=comm)

    with pytest.raises(bm.InputError, match=r"state 119, action wait: probabilities sum to 0\.5"):
        with_last_state(lambda: [(0, 0.5, 0)])
    with pytest.raises((ZeroDivisionError, RuntimeError), match="division by zero"):
        with_last_state(lambda: 1 / 0)
    with pytest.raises(bm.InputError, match="Reach cannot be solved across ranks"):
        bm.solve(mdp, bm.Reach(0))
    with pytest.raises(bm.InputError, match="atol cannot be 'tight'"):
        bm.solve(mdp, CRITERIA[0], atol="tight" if comm.rank == comm.size - 1 else 1e-3)


def check_disagreements(comm, whole, folder):
    """Each of these would hang, or mix two questions."""
    is_odd = comm.rank == 1
    for name, message in (
        ("queue.xyz", "expected a model"),
        ("queue.parquet", "different formats"),
    ):
        with pytest.raises(bm.InputError, match=message):
            bm.load(folder / (name if is_odd else "queue.umb"), comm=comm)
    own = bm.even_share(STATES, comm)
    rewards = {name: np.zeros(len(own)) for name in (("p", "q") if is_odd else ("q", "p"))}
    with pytest.raises(bm.InputError, match="rank 1 has other rewards"):
        bm.DistributedMdp.from_pairs(own, [0] * len(own), rewards, np.eye(STATES)[own], comm=comm)
    with pytest.raises(bm.InputError, match="rank 1 has another criterion"):
        bm.solve(whole, bm.FiniteHorizon(2, terminal_values={0: float(is_odd)}), comm=comm)


def check_umb_files(comm, paths):
    """Those of other tools too, whose states may repeat an action's name or have none."""
    for path in paths:
        found = bm.solve(bm.load(path, comm=comm), bm.Discounted(0.9), atol=1e-9)
        alone = bm.solve(bm.load(path), bm.Discounted(0.9), atol=1e-9)
        assert found.values == pytest.approx(alone.values[found.states], abs=3e-9), path
        assert found.initial_value == pytest.approx(alone.initial_value, abs=3e-9), path
        assert found.minimize == alone.minimize


if __name__ == "__main__":
    world, folder = MPI.COMM_WORLD, Path(sys.argv[1])
    check_results(world, *(models := check_sources(world, folder)), folder)
    check_failures(world, models[0])
    if world.size > 1:
        check_disagreements(world, models[1], folder)
    check_umb_files(world, sorted(folder.glob("other-*.umb")))
