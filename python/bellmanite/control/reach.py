"""Reachable sets and tubes, by the level-set method."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, Listener, assigned, check_listener, chosen, real_number
from ..errors import InputError
from ..pickling import FORMAT, Versioned, check_format
from ..text import counted, figure
from .grid import Grid
from .reach_problem import AffineDynamics, ReachProblem, Rule
from .reach_rules import CoreProblem, core_rule
from .trajectory import Trajectory

_ORDERS = {"upwind1": 1, "eno2": 2, "weno3": 3, "weno5": 5}


@dataclass(frozen=True)
class ReachGridError(Versioned):
    """How far an answer is from that on half the points along each axis. It is no bound.

    largest, at_boundary: The largest difference of values, anywhere and beside the set's boundary.
    misplaced: The share of points that only one of the two answers has in its set.
    """

    largest: float
    at_boundary: float
    misplaced: float


class ReachableSet:
    """The value and the optimal feedback. The set is where the value is at most 0.

    values: On the grid.
    arrivals: For each point, the least duration at which it is in the set, or inf.
    converged, covered: Whether the whole horizon was solved, and how much of it.
    iterations: The time steps.

    Methods take a state, or an array whose last axis is the state. `time` is on the problem's
    clock, and by default where the set is complete: 0, or the horizon for a forward problem.

    A pickle keeps the values but not the problem's functions, which `with_problem` gives back.
    """

    def __init__(
        self, core: _core.ReachableSet, problem: CoreProblem, options: dict[str, Any]
    ) -> None:
        self._hold(core, problem, options)
        self._has_rules = True

    def _hold(
        self, core: _core.ReachableSet, problem: CoreProblem, options: dict[str, Any]
    ) -> None:
        self._core, self._problem, self._options = core, problem, options
        self.grid = problem.grid
        durations, kept, _, arrivals, self.converged, self.iterations, self.seconds = core.history()
        self.values: Floats = kept[-1].reshape(self.grid.shape)
        self.arrivals: Floats = arrivals.reshape(self.grid.shape)
        self.covered = durations[-1]

    def values_at(self, time: float) -> Floats:
        """The values on the grid at a time, linear between snapshots."""
        return self._core.values_at(real_number(time, "time")).reshape(self.grid.shape)

    def value(self, states: ArrayLike, time: float | None = None) -> Any:
        """Multilinear. A state outside the grid counts as the nearest one inside."""
        batch, shape = self._batch(states)
        return self._core.value(batch, _optional(time, "time")).reshape(shape)[()]

    def contains(self, states: ArrayLike, time: float | None = None) -> Any:
        """Whether the value is at most 0."""
        return self.value(states, time) <= 0

    def time_to_reach(self, states: ArrayLike) -> Any:
        """The least duration at which a state is in the set, or inf."""
        batch, shape = self._batch(states)
        return self._core.time_to_reach(batch).reshape(shape)[()]

    def control(self, states: ArrayLike, time: float | None = None) -> Floats:
        """The optimal control, with its components on the last axis."""
        return self._inputs(states, time)[..., : self._problem.controls]

    def disturbance(self, states: ArrayLike, time: float | None = None) -> Floats:
        """The worst disturbance, with its components on the last axis."""
        return self._inputs(states, time)[..., self._problem.controls :]

    def simulate(
        self,
        states: ArrayLike,
        *,
        time: float | None = None,
        duration: float | None = None,
        step: float | None = None,
        control: Rule | None = None,
        disturbance: Rule | None = None,
    ) -> Any:
        """The closed loop: a `Trajectory` from one state, or a list of them from many.

        In a tube a run ends at the target. Its `total` is at most 0 if it met the target before any
        obstacle. For a forward problem these are the runs that lead to the states.

        duration: By default to the horizon. If nothing varies in time, it may be longer.
        control, disturbance: Functions of x, or constants, to follow in place of the optimal ones.
        """
        batch, shape = self._batch(states)
        runs = self._with_rules().simulate(
            batch,
            _optional(time, "time"),
            _optional(duration, "duration"),
            _optional(step, "step"),
            core_rule(control, "control", (self._problem.controls,)),
            core_rule(disturbance, "disturbance", (self._problem.disturbances,)),
        )
        found = [Trajectory(run, self.grid) for run in runs]
        return found if shape else found[0]

    def grid_error(self) -> ReachGridError:
        """Solves again on half the points along each axis, and compares."""
        return ReachGridError(*self._with_rules().grid_error(_core_options(**self._options)))

    def plot(self, *, time: float | None = None, **options: Any) -> Any:
        """The values with the set's boundary. It takes the options of `Grid.plot`."""
        values = self.values if time is None else self.values_at(time)
        defaults = {"level": 0.0, "title": "Reachable set", "label": "value"}
        return self.grid.plot(values, **(defaults | options))

    def with_problem(self, problem: ReachProblem) -> ReachableSet:
        """A result from a pickle, with the problem that was solved. It then steers again.

        The grid, horizon and kind of set are checked. The functions are taken on trust.
        """
        question = CoreProblem(problem)
        for name, own in self._problem.outline().items():
            if _comparable(given := question.outline()[name]) != _comparable(own):
                raise InputError(f"the set was solved with {name}={own!r}, not {given!r}")
        core = _core.ReachableSet(question.core, *self._core.history())
        return ReachableSet(core, question, self._options)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "outline": self._problem.outline(),
            "options": self._options,
            "history": self._core.history(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state["format"])
        bare = CoreProblem(ReachProblem(dynamics=AffineDynamics(), target=abs, **state["outline"]))
        self._hold(_core.ReachableSet(bare.core, *state["history"]), bare, state["options"])
        self._has_rules = False

    def _with_rules(self) -> _core.ReachableSet:
        if not self._has_rules:
            raise InputError(
                "this result came from a pickle, which holds no functions; call with_problem first"
            )
        return self._core

    def _batch(self, states: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        rows, shape = self.grid.rows(states)
        return rows.T.copy(), shape

    def _inputs(self, states: ArrayLike, time: float | None) -> Floats:
        batch, shape = self._batch(states)
        count = self._problem.controls + self._problem.disturbances
        inputs = self._with_rules().inputs(batch, _optional(time, "time"))
        return np.moveaxis(inputs.reshape(count, *shape), 0, -1)

    def __repr__(self) -> str:
        return (
            f"<ReachableSet: {np.mean(self.values <= 0):.1%} of {counted(self.grid.size, 'point')}"
            f", after {counted(self.iterations, 'step')} over a time of {figure(self.covered, 4)}"
            f"{'' if self.converged else ', not converged'}>"
        )


def reachable_set(
    problem: ReachProblem,
    *,
    scheme: str = "weno5",
    single_precision: bool = False,
    cfl: float | None = None,
    epsilon: float | None = None,
    snapshots: int | None = None,
    threads: int | None = None,
    instruction_set: str | None = None,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    progress: Listener | None = None,
) -> ReachableSet:
    """Solves the equation of a `ReachProblem`, with Lax-Friedrichs dissipation.

    The answer approximates, with no bound: see `grid_error`. A step costs time in proportion to the
    points, and there are horizon * max sum(speed / spacing) / cfl of them.

    scheme: "weno5", "weno3", "eno2" or "upwind1", with TVD Runge-Kutta of order 3, 3, 2 or 1.
    cfl: The share of a cell that the fastest state crosses in a step; by default 0.75.
    epsilon: WENO's floor on roughness, as a squared slope. By default it scales with the target.
    snapshots: In how many intervals of time values are kept: 32, or as few as 4 within 256 MB.
    max_iterations, time_limit: Reaching one returns quietly, with `converged` false.
    """
    options: dict[str, Any] = {
        "scheme": scheme,
        "single_precision": single_precision,
        "cfl": cfl,
        "epsilon": epsilon,
        "snapshots": snapshots,
        "threads": threads,
        "instruction_set": instruction_set,
        "max_iterations": max_iterations,
        "time_limit": time_limit,
    }
    question = CoreProblem(problem)
    core = _core.reachable_set(question.core, _core_options(**options), check_listener(progress))
    return ReachableSet(core, question, options)


def signed_distance(grid: Grid, values: ArrayLike) -> Floats:
    """The distance to where `values` are 0, with their sign, by first-order fast marching.

    It makes a target or obstacle of any function on the grid, or of a mask that is true inside.
    """
    if not isinstance(grid, Grid):
        raise InputError(f"expected a Grid, not {reprlib.repr(grid)}")
    numbers = grid.function(values)
    signed = 1 - 2 * numbers if np.asarray(values).dtype == bool else numbers
    return _core.signed_distance(grid.core, signed).reshape(grid.shape)


def _core_options(scheme: str, **others: Any) -> _core.ReachOptions:
    return assigned(_core.ReachOptions(chosen(scheme, _ORDERS, "scheme")), others)


def _comparable(value: Any) -> Any:
    return (value.ranges, value.periodic) if isinstance(value, Grid) else value


def _optional(number: float | None, name: str) -> float | None:
    return None if number is None else real_number(number, name)
