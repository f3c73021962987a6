"""Stationary HJB equations in two dimensions, beside the implicit upwind scheme on SciPy.

The peer is the method of Achdou, Han, Lasry, Lions and Moll: the upwind control from the last
values, then one implicit step of length 1,000 with SciPy's SuperLU, until no value moves by a
millionth of the largest. Both solve the same discrete equation, and their values must agree.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bellmanite.control import Box, Grid, HjbProblem, problems, solve_hjb

from ..report import Row, note, print_table
from ..timing import best_of

STEP = 1000
MOST_STEPS = 200


@dataclass
class Case:
    problem: HjbProblem
    axis: int = 0
    """The one whose drift is controlled."""
    still: Callable[[Any], Any] | None = None
    """With a formula, the control that stops the drift along that axis."""
    guess: Callable[[Any], Any] = lambda x: 0 * x[0]
    ordering: str = "MMD_AT_PLUS_A"
    """The quicker of SuperLU's two for this problem."""


def real_business_cycle(points: int) -> Case:
    def income(x: Any) -> Any:
        return np.exp(x[1]) * x[0] ** 0.3 - 0.05 * x[0]

    problem = HjbProblem(
        Grid(k=(1.5, 14, points), log_z=(-0.5, 0.5, points)),
        drift=lambda x, u: (income(x) - u[0], -0.1 * x[1]),
        diffusion=[0, 0.1],
        reward=lambda x, u: -1 / u[0],
        controls=Box(0, 20, lambda x, p: p[0] ** -0.5),
        discount_rate=0.05,
        boundaries={"k": "constrained"},
    )
    return Case(problem, 0, income, lambda x: -1 / (np.exp(x[1]) * x[0] ** 0.3) / 0.05)


def pendulum(points: int) -> Case:
    problem = problems.pendulum(points=points)
    return Case(problem, 1, lambda x: 0.1 * x[1] - np.sin(x[0]), ordering="COLAMD")


def noisy_regulator(points: int) -> Case:
    problem = HjbProblem(
        Grid(x=(-3, 3, points), v=(-3, 3, points)),
        drift=lambda x, u: (x[1], u[0] - x[0] - x[1] / 2),
        diffusion=[0.3, 0.3],
        cost=lambda x, u: x[0] ** 2 + x[1] ** 2 + u[0] ** 2,
        controls=Box(-10, 10, lambda x, p: -p[1] / 2),
        discount_rate=0.1,
    )
    return Case(problem, 1, lambda x: x[0] + x[1] / 2)


def household(points: int) -> Case:
    def income(x: Any) -> Any:
        return x[1] + 0.03 * x[0]

    problem = HjbProblem(
        Grid(assets=(-1, 30, points), wage=(0.5, 1.5, points)),
        drift=lambda x, u: (income(x) - u[0], 0.3 * (1 - x[1])),
        diffusion=lambda x: (0, 0.15 * np.sqrt(x[1])),
        reward=lambda x, u: np.log(u[0]),
        controls=Box(0, 20, lambda x, p: 1 / p[0]),
        discount_rate=0.05,
        boundaries={"assets": "constrained"},
    )
    return Case(problem, 0, income, lambda x: np.log(income(x)) / 0.05)


def van_der_pol(points: int) -> Case:
    problem = HjbProblem(
        Grid(x=(-3, 3, points), v=(-4, 4, points)),
        drift=lambda x, u: (x[1], (1 - x[0] ** 2) * x[1] - x[0] + u[0]),
        diffusion=[0, 0.2],
        cost=lambda x, u: x[0] ** 2 + x[1] ** 2 + 0.2 * np.abs(u[0]),
        controls=[-1, 0, 1],
        discount_rate=0.2,
    )
    return Case(problem)


def least_time(points: int) -> Case:
    return Case(problems.double_integrator(radius=0.1, points=points), ordering="COLAMD")


TUNED = {"business cycle": real_business_cycle, "pendulum": pendulum, "regulator": noisy_regulator}
TUNED["least time"] = least_time
UNTUNED = {"household": household, "van der Pol": van_der_pol}


@np.errstate(all="ignore")
def implicit_upwind(case: Case) -> tuple[Any, int]:
    """The values, and the number of steps."""
    problem: Any = case.problem
    grid, box = problem.grid, problem.controls
    x = grid.states
    sign, given = (1, problem.cost) if problem.cost else (-1, problem.reward)
    running = given if callable(given) else lambda x, u: np.full(grid.shape, float(given))
    noise = problem.diffusion(x) if callable(problem.diffusion) else problem.diffusion or (0, 0)
    index = np.arange(grid.size).reshape(grid.shape)
    beside = [
        [
            index.take(np.arange(n) + move, axis, mode="wrap" if grid.periodic[axis] else "clip")
            for move in (-1, 1)
        ]
        for axis, n in enumerate(grid.shape)
    ]
    walls = [[neighbour == index for neighbour in pair] for pair in beside]
    constrained = problem.boundaries != "reflecting"

    def matrix(rates: Sequence[Sequence[Any]]) -> Any:
        entries = np.stack([np.broadcast_to(r, grid.shape) for pair in rates for r in pair]).ravel()
        columns = np.array(beside).ravel()
        jumps = sparse.csc_array((entries, (np.tile(index.ravel(), 4), columns)), (grid.size,) * 2)
        return sparse.diags_array(jumps.sum(axis=1)) - jumps

    # At a wall, noise is mirrored.
    spreads = [
        [(noise[d] / h) ** 2 / 2 * (1 + walls[d][1 - side]) for side in (0, 1)]
        for d, h in enumerate(grid.spacings)
    ]
    fixed = matrix(spreads) + (problem.discount_rate + 1 / STEP) * sparse.eye_array(grid.size)

    # In the target the value is 0, and nothing moves.
    runs = ~problem.target(x) if problem.target else np.ones(grid.shape, bool)

    values = case.guess(x)
    for step in range(1, MOST_STEPS + 1):
        rises = [[values.ravel()[neighbour] - values for neighbour in pair] for pair in beside]
        if case.still:
            slopes = np.array(rises[case.axis]) / grid.spacings[case.axis]
            tried = [box.formula(x, (p, p)) for p in (-slopes[0], slopes[1])] + [case.still(x)]
            controls = [np.clip(np.nan_to_num(u, nan=box.high), box.low, box.high) for u in tried]
        else:
            controls = [np.full(grid.shape, float(u)) for u in box]
        least, chosen = np.full(grid.shape, np.inf), controls[0]
        for u in controls:
            drift = problem.drift(x, [u])
            score = sign * running(x, [u])
            for d, h in enumerate(grid.spacings):
                score += sign * np.abs(drift[d]) / h * np.where(drift[d] > 0, *rises[d][::-1])
            if constrained:
                leaves = np.where(drift[case.axis] > 0, *walls[case.axis][::-1])
                score[leaves & (drift[case.axis] != 0)] = np.inf
            least, chosen = np.minimum(least, score), np.where(score < least, u, chosen)
        drift = problem.drift(x, [chosen])
        rates = [
            [runs * np.maximum(move * drift[d], 0) / h for move in (-1, 1)]
            for d, h in enumerate(grid.spacings)
        ]
        system = (fixed + matrix(rates)).tocsc()
        system.eliminate_zeros()
        # An M-matrix needs no pivoting, which lets SuperLU keep to its ordering.
        factors = splu(system, permc_spec=case.ordering, diag_pivot_thresh=0)
        before = values
        gains = runs * running(x, [chosen]) + values / STEP
        values = factors.solve(gains.ravel()).reshape(grid.shape)
        if np.abs(values - before).max() < 1e-6 * np.abs(values).max():
            return values, step
    raise RuntimeError("the implicit scheme did not converge")


def measure(name: str, case: Case, arguments: argparse.Namespace) -> Row:
    seconds, found = best_of(
        lambda: solve_hjb(case.problem, scheme="upwind", threads=arguments.threads)
    )
    peer_seconds, (values, steps) = best_of(lambda: implicit_upwind(case))
    difference = float(np.abs(found.values - values).max() / np.abs(values).max())
    if not (found.converged and difference < 2e-5):
        raise SystemExit(f"{name}: the values differ by {difference:.2g} of the largest")
    return {
        "problem": name,
        "tuned on": "yes" if name in TUNED else "no",
        "seconds": seconds,
        "SciPy": peer_seconds,
        "its steps": steps,
        "difference": difference,
        "ratio": peer_seconds / seconds,
    }


def main(argv: list[str]) -> None:
    cases = TUNED | UNTUNED
    parser = argparse.ArgumentParser(prog="dev bench hjb", description=__doc__)
    quick = [name for name in cases if name not in ("pendulum", "least time")]
    parser.add_argument("--problems", nargs="+", choices=list(cases), default=quick)
    parser.add_argument("--points", type=int, default=500, help="on each axis")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args(argv)
    rows = []
    for name in arguments.problems:
        note(name)
        rows.append(measure(name, cases[name](arguments.points), arguments))
    print_table(rows)
