"""Matrix games and zero-sum games beside SciPy's linear programs, and Nash equilibria.

Times are the processor's, on one thread. sgamesolver 1.0.2 needs an environment of its own:

    python3.11 -m venv peer
    peer/bin/pip install 'numpy<1.25' 'scipy<1.12' 'pandas<2.1' 'matplotlib<3.8' 'cython<3' wheel
    peer/bin/pip install --no-build-isolation --no-deps sgamesolver
    ./dev bench games --parts peer --peer-python peer/bin/python
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from scipy.optimize import linprog

import bellmanite as bm
from bellmanite import games

from ..report import Row, note, print_table
from ..timing import best_of

DISCOUNT = 0.95
ACCURACY = 1e-6
LP_METHODS = ("highs-ds", "highs-ipm")


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    return best_of(work, repeats, clock=time.thread_time)


def require(is_right: object, what: str) -> None:
    if not is_right:
        raise SystemExit(f"wrong answer: {what}")


def random_game(
    seed: int, states: int, actions: tuple[int, ...], successors: int | None = None
) -> tuple[Any, np.ndarray]:
    """Uniform rewards, and rows uniform on the simplex: with all successors, as in sgamesolver."""
    rng = np.random.default_rng(seed)
    R = rng.random((len(actions), states, *actions))
    weights = rng.exponential(size=(R[0].size, successors or states))
    weights /= weights.sum(1, keepdims=True)
    if successors is None:
        return weights.reshape(states, *actions, states), R
    targets, starts = rng.integers(states, size=weights.size), successors * np.arange(R[0].size + 1)
    return scipy.sparse.csr_array((weights.ravel(), targets, starts), (R[0].size, states)), R


def by_linear_program(payoffs: np.ndarray, method: str = "highs-ds") -> float:
    if (maximin := payoffs.min(1).max()) == payoffs.max(0).min():
        return float(maximin)
    rows, columns = payoffs.shape
    found = linprog(
        np.eye(1, columns + 1, columns)[0],
        A_ub=np.c_[payoffs, -np.ones(rows)],
        b_ub=np.zeros(rows),
        A_eq=[[1] * columns + [0]],
        b_eq=[1],
        bounds=[(0, None)] * columns + [(None, None)],
        method=method,
        options={"presolve": False},
    )
    return float(found.fun)


def shapley_over_scipy(P: Any, R: np.ndarray, discount: float) -> np.ndarray:
    """It looks for saddle points all at once, and stops by the span of the residual."""
    values, ahead = np.zeros(P.shape[1]), discount / (1 - discount)
    while True:
        q = R + discount * (P @ values).reshape(R.shape)
        backed_up = np.zeros_like(values)
        backed_up[: len(q)] = maximin = q.min(2).max(1)
        for state in np.flatnonzero(q.max(1).min(1) - maximin > 1e-12):
            backed_up[state] = by_linear_program(q[state])
        change, values = backed_up - values, backed_up
        if ahead * np.ptp(change) / 2 <= ACCURACY:
            return values + ahead * (change.min() + change.max()) / 2


def matrix_rows(options: argparse.Namespace) -> list[Row]:
    rng, rows = np.random.default_rng(options.seed), []
    for size in options.sizes:
        for kind, payoffs in (
            ("normal", rng.normal(size=(size, size))),
            ("-1, 0 or 1", rng.integers(-1, 2, (size, size)).astype(float)),
        ):
            repeats = 1 + 100 // size
            seconds, found = timed(partial(games.matrix_game, payoffs), 2 * repeats)
            peer, value = min(
                timed(partial(by_linear_program, payoffs, m), repeats) for m in LP_METHODS
            )
            require(abs(value - found.value) < 1e-7, f"{kind}, {size}")
            row: Row = {
                "payoffs": kind,
                "size": size,
                "ms": 1e3 * seconds,
                "error": found.error_bound,
            }
            rows.append(row | {"HiGHS, ms": 1e3 * peer, "ratio": peer / seconds})
    return rows


def zero_sum_rows(options: argparse.Namespace) -> list[Row]:
    cases = [("soccer", games.soccer(), 0.9)]
    for states, actions, successors in ((100, (5, 5), 3), (200, (4, 4), None), (30, (20, 20), 2)):
        P, R = random_game(options.seed, states, actions, successors)
        name = f"{actions[0]} by {actions[1]}, {successors or states} successors"
        cases.append((name, games.Game.from_arrays(P, R[0]), DISCOUNT))
    rows: list[Row] = []
    for name, game, discount in cases:
        solve = partial(games.solve, game, discount, atol=ACCURACY, threads=1)
        seconds, found = timed(solve, 5)
        plain_seconds, plain = timed(partial(solve, method="shapley"), 5)
        rewards = game.mdp.rewards().reshape(-1, *map(len, game.actions))
        peer, values = timed(partial(shapley_over_scipy, game.mdp.transitions(), rewards, discount))
        require(np.abs([found.values - values, plain.values - values]).max() < 3 * ACCURACY, name)
        row: Row = {"game": name, "states": game.num_states, "ms": 1e3 * seconds}
        row |= {"iterations": found.iterations, "shapley, ms": 1e3 * plain_seconds}
        rows.append(
            row | {"sweeps": plain.iterations, "SciPy, ms": 1e3 * peer, "ratio": peer / seconds}
        )
    return rows


def largest_gain(P: np.ndarray, R: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    """For two players, by policy iteration in NumPy."""
    states, gain = np.arange(len(P)), 0.0
    for own, other, r, seen in ((x, y, R[0], "sab"), (y, x, R[1], "sba")):
        moves, paid = np.einsum(f"{seen}t,sb->sat", P, other), np.einsum(f"{seen},sb->sa", r, other)
        chain = np.einsum("sa,sat->st", own, moves)
        best = values = np.linalg.solve(np.eye(len(P)) - DISCOUNT * chain, (own * paid).sum(1))
        for _ in range(8):
            chosen = states, (paid + DISCOUNT * moves @ best).argmax(1)
            best = np.linalg.solve(np.eye(len(P)) - DISCOUNT * moves[chosen], paid[chosen])
        gain = max(gain, (best - values).max())
    return gain


def nash_of(P: Any, R: np.ndarray) -> games.Profile:
    try:
        return games.nash(
            games.Game.from_arrays(P, R, threads=1), DISCOUNT, atol=ACCURACY, threads=1
        )
    except bm.AccuracyError as error:
        return error.solution


def nash_rows(options: argparse.Namespace) -> list[Row]:
    rows: list[Row] = []
    for states, actions, successors, count in (
        (64, (4, 4), None, options.games),
        (64, (4, 4), 4, options.games // 10),
        (20, (3, 3, 3), None, options.games // 10),
        (2000, (3, 3), 8, options.games // 50),
    ):
        times, gains = [], []
        for seed in range(options.seed, options.seed + max(count, 1)):
            P, R = random_game(seed, states, actions, successors)
            seconds, found = timed(partial(nash_of, P, R))
            if successors is None and len(actions) == 2:
                require(
                    largest_gain(P, R, *found.strategies) <= found.gains.max() + 1e-12,
                    f"seed {seed}",
                )
            times.append(1e3 * seconds)
            gains.append(found.gains.max())
        row: Row = {"actions": str(actions), "states": states, "successors": successors or states}
        row |= {"games": len(times), "solved": int(np.sum(np.array(gains) <= ACCURACY))}
        rows.append(row | {"median, ms": np.median(times), "longest, ms": max(times)})
    return rows


def peer_rows(options: argparse.Namespace) -> list[Row]:
    script = Path(__file__).parents[1] / "peer_sgamesolver.py"
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    rows: list[Row] = []
    for seed in range(options.seed, options.seed + options.peer_games):
        P, R = random_game(seed, 64, (4, 4))
        seconds, found = timed(partial(nash_of, P, R), 3)
        require(largest_gain(P, R, *found.strategies) <= ACCURACY, f"seed {seed}")
        with tempfile.TemporaryDirectory() as folder:
            game, result = Path(folder, "game.npz"), Path(folder, "result.npz")
            np.savez(game, P=P, R=R, discount=DISCOUNT)
            command = [options.peer_python, script, game, options.homotopy, result]
            subprocess.run(command, check=True, env=one_thread, stdout=subprocess.DEVNULL)
            peer = dict(np.load(result))
        row: Row = {"seed": str(seed), "s": seconds, "gain": found.gains.max()}
        row |= {"sgamesolver, s": float(peer["seconds"])}
        strategies = peer["strategies"] / peer["strategies"].sum(-1, keepdims=True)
        row |= {"its gain": largest_gain(P, R, *strategies.swapaxes(0, 1))}
        rows.append(row | {"ratio": float(peer["seconds"]) / seconds})
    return rows


def learning_rows(options: argparse.Namespace) -> list[Row]:
    game, rows = games.soccer(), []
    learner, values = games.MinimaxQ(game, seed=options.seed), games.solve(game).values
    for steps in (10**6, 9 * 10**6):
        seconds, _ = timed(partial(learner.train, steps))
        gains = games.evaluate(game, learner).state_gains
        row: Row = {"steps": learner.steps, "million steps/s": steps / seconds / 1e6}
        row |= {"mean error": np.abs(learner.values - values).mean()}
        rows.append(row | {"mean gain": gains.mean()})
    return rows


PARTS = {
    "matrix": matrix_rows,
    "zero-sum": zero_sum_rows,
    "nash": nash_rows,
    "learning": learning_rows,
    "peer": peer_rows,
}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench games", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:-1])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--sizes", nargs="+", type=int, default=[5, 50, 500], help="of matrices")
    parser.add_argument("--games", type=int, default=200, help="of 64 states, for nash")
    parser.add_argument("--peer-python", help="one that has sgamesolver")
    parser.add_argument("--peer-games", type=int, default=2)
    parser.add_argument("--homotopy", choices=["LogTracing", "QRE"], default="LogTracing")
    options = parser.parse_args(argv)
    if "peer" in options.parts and options.peer_python is None:
        parser.error("the part peer needs --peer-python")
    for part in options.parts:
        note(part)
        print_table(PARTS[part](options))
