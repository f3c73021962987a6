"""Solving Hamilton-Jacobi-Bellman equations on a grid."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, Listener, assigned, check_listener, chosen
from ..errors import AccuracyError, InputError
from ..pickling import Versioned, by_call
from ..text import figure, upper_bound
from .hjb_problem import CompiledProblem, HjbProblem
from .trajectory import Trajectory

_FIELDS = (
    *("values", "lower", "upper", "grid_errors", "policy", "times", "values_by_step"),
    *("regions_by_step", "error_bound", "grid_error", "converged", "used_formula"),
    *("iterations", "seconds"),
)


@dataclass(frozen=True, eq=False)
class StationaryDensity(Versioned):
    """Where the optimal process spends its time in the long run, in the shape of the values."""

    probabilities: Floats
    """They sum to 1."""
    density: Floats
    """Each over the volume of its cell, which is halved at an end of an axis."""
    error_bound: float
    """The errors of `probabilities`, for the discrete chain, add up to no more than this."""


class HjbSolution:
    """A value function and a feedback controller.

    Tables have the grid's shape, after an axis of regimes if they switch, and are for time 0.

    values: Infinitely bad in an obstacle, and where the total cost is infinite.
    lower, upper, error_bound: Proven for the discrete problem. For a `Box`, that is the model whose
        controls the search ended on, when it could improve none by more than the tolerance.
    grid_errors, grid_error: Estimates of the distance to the solution of the equation itself, from
        coarser grids and steps, and the largest finite one. They are no bounds, and leave out what
        cutting the state space off at the box does.
    policy: With a last axis for the control's components. NaN where the process does not run on.
    times, values_by_step: Over a horizon, the times of the steps and a table for each.
    used_formula: False if there is none, or if the search did better and took its place.
    scheme: The one that ran.

    A pickle keeps the tables, and so `value`, `stops` and `plot`, but not the problem's functions.
    `with_problem` gives those back.

    Methods take one state, or an array whose last axis is the state. A state outside the grid
    counts as the nearest one inside.
    """

    def __init__(
        self, core: _core.HjbSolution, problem: HjbProblem, compiled: CompiledProblem
    ) -> None:
        self._core, self._compiled = core, compiled
        self.problem, self.grid = problem, problem.grid
        shape = (*compiled.regimes, *self.grid.shape)
        self.values: Floats = core.values.reshape(shape)
        self.lower: Floats = core.lower.reshape(shape)
        self.upper: Floats = core.upper.reshape(shape)
        self.grid_errors: Floats = core.grid_errors.reshape(shape)
        self.policy: Floats = core.policy.reshape(*shape, compiled.components)
        self.times: Floats = core.times
        self.values_by_step: Floats = core.values_by_step.reshape(-1, *shape)
        self.scheme = core.scheme.name
        self.error_bound = core.error_bound
        self.grid_error = core.grid_error
        self.converged = core.converged
        self.used_formula = core.used_formula
        self.iterations = core.iterations
        self.seconds = core.seconds

    def value(self, states: ArrayLike, *, regime: int = 0, time: float = 0) -> Any:
        """V, interpolated: a float for one state, and otherwise an array."""
        rows, shape = self.grid.rows(states)
        found = self._core.value(rows, *_moment(regime, time)).reshape(shape)
        return found if shape else float(found)

    def control(self, states: ArrayLike, *, regime: int = 0, time: float = 0) -> Floats:
        """The best control against the interpolated differences of V, on a last axis.

        It is chosen afresh from the problem's controls, and is never a blend of listed ones.
        """
        rows, shape = self.grid.rows(states)
        found = self._core.control(rows, *_moment(regime, time))
        return found.reshape(*shape, self._compiled.components)

    def stops(self, states: ArrayLike, *, regime: int = 0, time: float = 0) -> Any:
        """Whether it is best to stop and take `stop_value`."""
        rows, shape = self.grid.rows(states)
        found = self._core.stops(rows, *_moment(regime, time)).reshape(shape) != 0
        return found if shape else bool(found)

    def simulate(
        self,
        start: ArrayLike,
        duration: float | None = None,
        *,
        step: float | None = None,
        regime: int = 0,
        time: float = 0,
        seed: int = 0,
    ) -> Any:
        """Follows the feedback with the problem's own dynamics, noise and switches.

        Returns a `Trajectory`, or a list of them for rows of starts, which run side by side.

        duration: By default, until the horizon.
        step: How long a control is held. By default a thousandth of the duration.
        regime, time: At the start.
        """
        rows, shape = self.grid.rows(start)
        given = {"duration": duration, "step": step, "regime": regime, "time": time, "seed": seed}
        options = assigned(_core.HjbSimulationOptions(), given)
        runs = [Trajectory(run, self.grid) for run in self._core.simulate(rows, options)]
        return runs if shape else runs[0]

    def stationary_density(
        self, start: ArrayLike | None = None, *, threads: int | None = None
    ) -> StationaryDensity:
        """Solves the forward equation of the same chain, less any long steps.

        Mass stays where the process ends. Raises AccuracyError if an error below 1e-6 cannot be
        proven.

        start: A state in regime 0, for where the answer depends on it. By default, any running
            point with equal chance.
        """
        options = assigned(_core.HjbOptions(), {"threads": threads})
        state = np.empty(0) if start is None else self.grid.rows(start)[0]
        probabilities, density, bound, shortfall = self._core.stationary_density(state, options)
        shape = self.values.shape
        found = StationaryDensity(probabilities.reshape(shape), density.reshape(shape), bound)
        if shortfall is not None:
            raise AccuracyError(shortfall, found)
        return found

    def with_problem(self, problem: HjbProblem) -> HjbSolution:
        """These tables with the functions of the problem that was solved, which a pickle drops."""
        compiled = _compile(problem)
        given, own = _outline(problem, compiled), _outline(self.problem, self._compiled)
        for part in given:
            if given[part] != own[part]:
                raise InputError(f"the problem has {part} {given[part]}, and not {own[part]}")
        return _restored(problem, compiled, self.scheme, self._fields())

    def plot(self, *, regime: int = 0, time: float = 0, **options: Any) -> Any:
        """The value function. It takes `at`, `level`, `trajectories` and `ax`, as `Grid.plot`."""
        values = self.value(self._points(), regime=regime, time=time)
        return self.grid.plot(values, **{"title": "Value", **options})

    def plot_control(
        self, component: int = 0, *, regime: int = 0, time: float = 0, **options: Any
    ) -> Any:
        """One component of the feedback, with the options of `plot`."""
        if component not in range(self._compiled.components):
            raise InputError(f"the control has no component {component!r}")
        points = self._points()
        found = self.control(points, regime=regime, time=time)[..., component]
        runs = np.isfinite(self.value(points, regime=regime, time=time))
        runs &= ~self.stops(points, regime=regime, time=time)
        return self.grid.plot(np.where(runs, found, np.nan), **{"title": "Control", **options})

    def _points(self) -> Floats:
        return np.moveaxis(self.grid.states, 0, -1)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self._core, name) for name in _FIELDS}

    def __reduce__(self) -> tuple[Any, ...]:
        regimes = self._compiled.regimes
        sense: dict[str, Any] = {"cost" if self._compiled.rules["cost"] else "reward": _dropped}
        bare = HjbProblem(
            self.grid,
            drift=_dropped,
            controls=np.zeros((1, self._compiled.components)),
            horizon=self.problem.horizon,
            switching=np.zeros(regimes * 2) if regimes else None,
            **sense,
        )
        return by_call(_unpickled, bare, self.scheme, self._fields())

    def __copy__(self) -> HjbSolution:
        return HjbSolution(self._core, self.problem, self._compiled)

    def __deepcopy__(self, memo: object) -> HjbSolution:
        """Unlike a pickle, it keeps the functions. The tables are read-only, and are shared."""
        return self.__copy__()

    def __repr__(self) -> str:
        parts = [f"{' x '.join(map(str, self.values.shape))} points"]
        if len(self.times) > 1:
            parts.append(f"{len(self.times) - 1:,} steps")
        if not self.converged:
            parts.append("not converged")
        if self._compiled.rules["formula"] and not self.used_formula:
            parts.append("the formula was not the best control")
        parts.append(f"solver's error <= {upper_bound(self.error_bound)}")
        errors = self.grid_errors[np.isfinite(self.grid_errors) & (self.grid_errors > 0)]
        usual = figure(float(np.median(errors)) if errors.size else self.grid_error, 2)
        parts.append(f"grid error about {usual} and up to {figure(self.grid_error, 2)}")
        return f"<HjbSolution: {', '.join(parts)}>"


def solve_hjb(
    problem: HjbProblem,
    *,
    scheme: str | None = None,
    steps: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    threads: int | None = None,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    progress: Listener | None = None,
) -> HjbSolution:
    """Turns the problem into a Markov decision process on its grid, and solves that.

    Coarser grids come first, and give the start and the estimate of the grid error. Memory is about
    30 bytes for each point, listed control and jump, and 9 bytes for each point and step.

    scheme: All are monotone. "upwind" and "semi_lagrangian" are of first order, and the second
        smears less. "central" is of second order wherever the noise outweighs a cell's drift.
        "characteristics" also follows the flow over many cells, which keeps the cusps of a least
        time sharp, and takes no diffusion, horizon or switching. It is the default for a problem
        that it takes, with a target and two or more axes; otherwise "upwind" is.
    steps: Over a horizon, the number of implicit Euler steps. By default that of the points on the
        longest axis, but from 20 to 200.
    rtol, atol: For the discrete problem, as in `bellmanite.solve`. With neither, the error of a
        value is at most a millionth of its own size plus a millionth of a typical one.
    max_iterations, time_limit: Reaching either returns quietly, with `converged` false.
    progress: Called with a `Progress` about ten times a second. Raise from it to cancel.

    Raises InputError for bad input, with the state and control of any NaN from the problem's
    functions, and AccuracyError if the tolerance cannot be proven.
    """
    given: dict[str, object] = {"steps": steps, "rtol": rtol, "atol": atol, "threads": threads}
    if scheme is not None:
        given["scheme"] = chosen(scheme, _core.HjbScheme.__members__, "scheme")
    given |= {"max_iterations": max_iterations, "time_limit": time_limit}
    options = assigned(_core.HjbOptions(), given)
    compiled = _compile(problem)
    core, shortfall = _core.solve_hjb(compiled.core, options, check_listener(progress))
    compiled.freeze()
    solution = HjbSolution(core, problem, compiled)
    if shortfall is not None:
        raise AccuracyError(shortfall, solution)
    return solution


def _compile(problem: object) -> CompiledProblem:
    if not isinstance(problem, HjbProblem):
        raise InputError(f"expected an HjbProblem, not {reprlib.repr(problem)}")
    return CompiledProblem(problem)


def _outline(problem: HjbProblem, compiled: CompiledProblem) -> dict[str, object]:
    """What the layout and the sense of a solution's tables depend on."""
    return {
        "the axes": problem.grid.ranges,
        "the periodic axes": problem.grid.periodic,
        "the horizon": problem.horizon,
        "the regimes": compiled.regimes,
        "controls of length": compiled.components,
        "a": "cost" if compiled.rules["cost"] else "reward",
    }


def _restored(
    problem: HjbProblem, compiled: CompiledProblem, scheme: str, fields: dict[str, Any]
) -> HjbSolution:
    compiled.freeze()
    core = _core.HjbSolution(compiled.core, _core.HjbScheme[scheme])
    for name in _FIELDS:
        setattr(core, name, fields[name])
    return HjbSolution(core, problem, compiled)


def _unpickled(bare: HjbProblem, scheme: str, fields: dict[str, Any]) -> HjbSolution:
    return _restored(bare, CompiledProblem(bare), scheme, fields)


def _dropped(x: Floats) -> Floats:
    raise InputError("a pickle does not keep the problem's functions; call with_problem(problem)")


def _moment(regime: object, time: object) -> tuple[int, float]:
    checked = assigned(_core.HjbSimulationOptions(), {"regime": regime, "time": time})
    return checked.regime, checked.time
