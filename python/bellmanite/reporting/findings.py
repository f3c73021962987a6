"""The analyses that a report shows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..analysis.course import course_of
from ..analysis.distributions import (
    Distribution,
    occupancy,
    stationary_distribution,
    visited_positions,
)
from ..analysis.simulation import Simulation, simulate
from ..analysis.sweep import DiscountSweep, sweep_discounts
from ..convert import Positions
from ..criteria import Discounted, Total
from ..errors import AccuracyError, InputError
from ..inputs.options import start_distribution
from ..solution import Solution
from ..solving import Evaluation, solve

_MOST_TRANSITIONS_TO_SWEEP = 2_000_000
_MOST_VALUES_TO_TRACE = 20_000_000


@dataclass
class Findings:
    solution: Solution
    has_start: bool
    value_from_start: float
    visited: Positions
    simulation: Simulation
    occupancy: Distribution | None = None
    long_run: Distribution | None = None
    """Under a discount, where it differs from the occupancy."""
    sweep: DiscountSweep | None = None
    traced: Solution | None = None
    gaps: list[str] = field(default_factory=list)
    """Why something is missing."""


def investigate(
    solution: Solution,
    start: object,
    episodes: int,
    seed: int,
    sweep: bool | None,
    threads: int | None,
) -> Findings:
    mdp, criterion = solution.mdp, solution.criterion
    visited = visited_positions(course_of(solution, None, None), start)
    has_start = start is not None or mdp.start is not None

    def simulated(steps: int | None) -> Simulation:
        return simulate(
            solution, start=start, episodes=episodes, seed=seed, steps=steps, threads=threads
        )

    try:
        simulation = simulated(None)
    except InputError:
        if not isinstance(criterion, Total):
            raise
        # Where it gains and loses for ever, an episode has to be cut short.
        simulation = simulated(1000)
    found = Findings(solution, has_start, _value_from(solution, start), visited, simulation)

    is_discounted = isinstance(criterion, Discounted) and _discounts(criterion)
    try:
        found.occupancy = occupancy(solution, start=start, threads=threads)
        if is_discounted:
            found.long_run = stationary_distribution(solution, start=start, threads=threads)
    except AccuracyError as error:
        found.gaps.append(f"A distribution is left out: {error}.")

    if isinstance(solution, Evaluation) or not is_discounted:
        found.traced = solution if solution._core.trace else None
        return found
    same: dict[str, Any] = {
        "minimize": solution.minimize,
        "reward": solution.reward,
        "threads": threads,
    }
    if sweep or (sweep is None and mdp.summary().transitions <= _MOST_TRANSITIONS_TO_SWEEP):
        found.sweep = sweep_discounts(mdp, **same)
    found.traced = solution if solution._core.trace else _again_with_trace(solution, same)
    return found


def _value_from(solution: Solution, start: object) -> float:
    mdp = solution.mdp
    weights: Any = mdp.start if start is None else start_distribution(start, mdp._states)
    if weights is None:
        weights = 1.0 * (~mdp.terminal | mdp.terminal.all())
    with np.errstate(invalid="ignore"):
        return float(np.average(solution.values[weights > 0], weights=weights[weights > 0]))


def _again_with_trace(solution: Solution, options: dict[str, Any]) -> Solution | None:
    most = min(_MOST_VALUES_TO_TRACE // solution.mdp.num_states, 100_000)
    if 1 < solution.iterations <= most:
        # Some discounts have no trace, and some accuracy cannot be proven with one.
        with suppress(InputError, AccuracyError):
            limit = most if solution.converged else solution.iterations
            keywords = {"method": solution.method, "max_iterations": limit, **options}
            return solve(solution.mdp, solution.criterion, trace=True, **keywords)
    return None


def _discounts(criterion: Discounted) -> bool:
    return bool(criterion.rate if criterion.discount is None else np.min(criterion.discount) < 1)
