"""Algebraic Riccati equations through Python, beside SciPy and slycot (pip install slycot).

Each peer is timed with one BLAS thread and with all, and slycot by its faster routine. The ratio is
to slycot. With --hard, it counts right answers to the tests' hard problems instead.
"""

import argparse
import gc
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slycot
from scipy import linalg
from threadpoolctl import threadpool_limits

import bellmanite as bm

from ..report import Row, note, print_table
from ..timing import best_of


def time_call(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of up to five rounds of at least 3 ms."""
    best, result = best_of(work)
    calls, rounds = int(0.003 / best) + 1, 5 if best < 0.02 else 2 if best < 0.15 else 0
    totals = timeit.repeat(work, gc.enable, number=calls, repeat=rounds)
    return min([best, *(total / calls for total in totals)]), result


def time_peer(work: Callable[[], Any], n: int) -> tuple[float, Any]:
    with threadpool_limits(1):
        timed = time_call(work)
    return timed if n < 50 else min(timed, time_call(work), key=lambda pair: pair[0])


def by_scipy(A: Any, B: Any, Q: Any, R: Any, discrete: bool, N: Any = None) -> Any:
    return (linalg.solve_discrete_are if discrete else linalg.solve_continuous_are)(A, B, Q, R, s=N)


def by_schur(A: Any, B: Any, Q: Any, R: Any, discrete: bool) -> Any:
    G = slycot.sb02mt(*B.shape, B, R)[-1]
    return slycot.sb02md(len(A), A, G, Q, "D" if discrete else "C")[0]


def by_pencil(A: Any, B: Any, Q: Any, R: Any, discrete: bool, N: Any = None) -> Any:
    return slycot.sb02od(*B.shape, A, B, Q, R, "D" if discrete else "C", L=N)[0]


def gap(found: Any, truth: Any) -> float:
    return float(abs(found - truth).max() / (abs(truth).max() or 1))


def measure(n: int, m: int, discrete: bool, seed: int) -> Row:
    rng = np.random.default_rng([seed, n])
    C, D = rng.normal(size=(n, n)), rng.normal(size=(m, m))
    A, B = rng.normal(size=(n, n)) / np.sqrt(n), rng.normal(size=(n, m))
    Q, R = C.T @ C / n, np.eye(m) + D.T @ D / m
    problem = (A, B, Q, R, discrete)

    def ours(threads: int | None = None) -> Any:
        best = bm.control.lqr(A, B, Q, R, discrete=discrete, threads=threads)
        return best.cost_to_go, best.gain, best

    # The threads of BLAS spin for a while after their work.
    time.sleep(0.15 * (n >= 50))
    seconds, (X, _, _) = time_call(ours)
    alone = time_call(lambda: ours(1))[0] if n >= 64 else seconds
    with_poles = time_call(lambda: ours()[-1].poles)[0]
    scipy_seconds, scipy_X = time_peer(partial(by_scipy, *problem), n)
    slycot_seconds, slycot_X = time_peer(partial(by_schur, *problem), n)
    if n <= 100:  # Beyond that it is several times slower.
        slycot_seconds = min(slycot_seconds, time_peer(partial(by_pencil, *problem), n)[0])
    if not min(gap(scipy_X, X), gap(slycot_X, X)) <= 1e-9:
        raise SystemExit(f"at n = {n}, the solution is far from both peers'")
    return {
        "time": "discrete" if discrete else "continuous",
        "n": n,
        "m": m,
        "ours, ms": 1e3 * seconds,
        "one thread": 1e3 * alone,
        "with poles": 1e3 * with_poles,
        "SciPy, ms": 1e3 * scipy_seconds,
        "slycot, ms": 1e3 * slycot_seconds,
        "to SciPy": scipy_seconds / seconds,
        "ratio": slycot_seconds / seconds,
        "ratio with poles": slycot_seconds / with_poles,
        "gap to SciPy": gap(scipy_X, X),
    }


def count_right(kind: str, seeds: range, oracle: Any) -> Row:
    refused = 0
    row: Row = {"kind": kind, "problems": 2 * len(seeds)}
    errors: dict[str, list[float]] = {"ours": [], "SciPy": [], "slycot": []}
    for seed in seeds:
        for discrete in (True, False):
            A, B, Q, R, N = oracle.hard_problem(kind, discrete, seed)
            try:
                best = bm.control.lqr(A, B, Q, R, cross=N, discrete=discrete)
            except bm.InputError:
                refused += 1  # Without a gain that stabilises there is no truth for the peers.
                continue
            X, _ = oracle.exact(A, B, Q, R, N, discrete, best.gain)
            errors["ours"].append(gap(best.cost_to_go, X))
            for name, peer in ("SciPy", by_scipy), ("slycot", by_pencil):
                try:
                    with warnings.catch_warnings(action="ignore"):
                        errors[name].append(gap(peer(A, B, Q, R, discrete, N), X))
                except (ArithmeticError, ValueError):
                    errors[name].append(np.inf)
    if not np.max(errors["ours"]) <= 1e-9:
        raise SystemExit(f"a solution of the kind {kind} is wrong")
    row |= {f"{name} to 1e-9": sum(e <= 1e-9 for e in found) for name, found in errors.items()}
    return row | {"we refuse": refused, "our worst error": max(errors["ours"])}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench riccati", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[4, 10, 30, 100, 400])
    parser.add_argument("--controls", type=float, default=0.25, help="as a share of the states")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--hard", action="store_true")
    given = parser.parse_args(argv)
    rows = []
    if given.hard:
        sys.path.append(str(Path(__file__).parents[2] / "tests" / "python"))
        import riccati_oracle

        seeds = range(given.seed, given.seed + 50)
        rows = [count_right(kind, seeds, riccati_oracle) for kind in riccati_oracle.KINDS]
    for discrete in () if given.hard else (True, False):
        for n in given.sizes:
            note(f"n = {n}")
            rows.append(measure(n, max(1, round(given.controls * n)), discrete, given.seed))
    print_table(rows)
