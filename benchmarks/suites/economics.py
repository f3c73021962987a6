"""Times the RBC model beside its published algorithm, and the other methods beside plain ones."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import bellmanite as bm
from bellmanite import economics

from ..report import Row, print_table

T = TypeVar("T")

# What stopping at a change of 1e-7 proves at a discount of 0.95.
BASELINE_ERROR = 1e-7 * 0.95 / 0.05


def fastest(work: Callable[[], T], repeats: int) -> tuple[float, T]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def rbc(baseline: Path, points: int, repeats: int) -> Row:
    runs = [
        subprocess.check_output([baseline, str(points)], text=True).splitlines()
        for _ in range(repeats)
    ]
    theirs = min(float(lines[0].split()[0]) for lines in runs)
    values, choices = np.loadtxt(runs[0][1:]).T

    def ours(**options: Any) -> tuple[float, bm.StructuredSolution]:
        return fastest(lambda: bm.solve(bm.problems.rbc(points=points), **options), repeats)

    (seconds, best), (alone, _), (closely, exact) = ours(), ours(threads=1), ours(rtol=1e-10)
    if best.error_bound > BASELINE_ERROR or (
        np.abs(best.values.ravel() - values).max() > BASELINE_ERROR + best.error_bound
    ):
        raise AssertionError("the two answers differ")

    def differences(solution: bm.StructuredSolution) -> int:
        grid = solution.model.variables["capital"]
        return int(np.sum(solution.policy.ravel() != grid[choices.astype(int)]))

    return {
        "states": 5 * points,
        "baseline s": theirs,
        "ours s": seconds,
        "one thread s": alone,
        "error bound": best.error_bound,
        "ratio": theirs / seconds,
        "other choices": differences(best),
        "rtol=1e-10 s": closely,
        "its other choices": differences(exact),
    }


def growth_by_rule(points: int, **beliefs: Any) -> bm.StructuredModel:
    grid = np.linspace(0.05, 0.5, points)
    model = bm.StructuredModel(z=[0.9, 1.1], k=grid)
    model.choose(saved=grid)

    @model.stage(storage="matrix_free")
    def consume(z, k, saved):  # type: ignore[no-untyped-def]
        left = z * k**0.36 - saved
        return {"reward": np.log(np.maximum(left, 1e-300)), "allowed": left > 0}

    model.assign(k="saved")
    model.markov("z", [[0.9, 0.1], [0.1, 0.9]])
    if beliefs:
        economics.search(model, **beliefs)
    return model


def others(repeats: int) -> list[Row]:
    buses = bm.problems.bus_engines().expand()
    household = economics.Savings(
        grid=200 * np.linspace(0, 1, 500) ** 3,
        shocks=economics.rouwenhorst(7, persistence=0.966, volatility=0.13).exp(),
        resources=lambda assets, income: 1.01 * assets + income,
        marginal_return=1.01,
        discount=0.98,
    )
    patient = bm.Discounted(0.96)
    cases: dict[str, Callable[[], object]] = {
        "bus engines, soft, 90 bins": lambda: economics.solve_soft(buses, 0.9999),
        "savings, 500 by 7, endogenous grid": lambda: economics.endogenous_grid(household),
        "savings, 500 by 7, continuous choice": lambda: economics.solve_continuous(household),
        "Aiyagari's equilibrium, 200 by 2": bm.problems.aiyagari_equilibrium,
        "NumPy rule, 2,000 by 2, every action": lambda: bm.solve(growth_by_rule(2000), patient),
        "NumPy rule, 2,000 by 2, monotone search": lambda: bm.solve(
            growth_by_rule(2000, rising_in="k"), patient
        ),
    }
    return [{"case": name, "seconds": fastest(work, repeats)[0]} for name, work in cases.items()]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench economics", description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[1782, 17_820, 178_200])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        baseline = Path(folder) / "rbc_baseline"
        source = Path(__file__).parents[1] / "rbc_baseline.cpp"
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, "-O3", "-march=native", "-o", baseline, source], check=True)
        print_table([rbc(baseline, points, arguments.repeats) for points in arguments.points])
    print_table(others(arguments.repeats))
