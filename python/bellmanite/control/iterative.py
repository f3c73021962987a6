"""Iterative LQR, for the trajectories of nonlinear systems."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, Listener, assigned, check_listener, floats, whole_number
from ..errors import AccuracyError, InputError
from ..pickling import Versioned
from ..snapshot import snapshot
from ..text import counted, figure
from .regulator_solution import states_like
from .trajectory import Trajectory

Function: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class _Model:
    """The user's functions, in the order that the core takes them, and the sizes and limits."""

    functions: dict[str, Function | None]
    time_varying: bool
    vectorized: bool
    steps: int
    low: Floats
    high: Floats

    def for_core(self, start: Floats) -> tuple[_core.IlqrProblem, tuple[Any, ...]]:
        problem = _core.IlqrProblem()
        problem.start, problem.low, problem.high = start, self.low, self.high
        problem.num_controls, problem.horizon = len(self.low), self.steps
        n, m = len(start), len(self.low)
        shapes: dict[str, list[tuple[int, ...]]] = {
            "dynamics": [(n,)],
            "cost": [()],
            "terminal_cost": [()],
            "dynamics_derivatives": [(n, n), (n, m)],
            "cost_derivatives": [(n + m,), (n + m, n + m)],
            "terminal_derivatives": [(n,), (n, n)],
        }
        single = [self._adapted(name, n, shapes[name]) for name in shapes]
        batches = [
            self._batched(name, n, shapes[name][0], alone) if self.vectorized else None
            for name, alone in zip(("dynamics", "cost"), single, strict=False)
        ]
        return problem, (*single, *batches)

    def _batched(self, name: str, n: int, shape: tuple[int, ...], alone: Any) -> Function:
        function: Any = self.functions[name]

        def call(points: Floats, _: int) -> Floats:
            rows = points.reshape(-1, n + len(self.low) + 1)
            columns = rows.T.copy()
            steps = [columns[-1].astype(int)] if self.time_varying else []
            given = function(columns[:n], columns[n:-1], *steps)
            results = _shaped(given, (*shape, len(rows)), f"the vectorized result of {name}").T
            # A sum over the whole array, where one over each column is meant, has the right shape.
            last = alone(rows[-1, :-1].copy(), int(rows[-1, -1]))
            if abs(results[-1] - last).max() > 1e-9 * (1 + abs(last).max()):
                raise InputError(
                    f"{name} gives {results[-1]} for a column of many points, and {last} for that "
                    "point alone; with vectorized=True it must treat each column by itself"
                )
            return np.ascontiguousarray(results)

        return call

    def _adapted(self, name: str, n: int, shapes: list[tuple[int, ...]]) -> Function | None:
        function = self.functions[name]
        if function is None and name not in ("dynamics", "cost"):
            return None
        if not callable(function):
            raise InputError(f"{name} must be a function, not {reprlib.repr(function)}")
        is_terminal, is_timed = name.startswith("terminal"), self.time_varying
        what = f"the result of {name}"

        def call(point: Floats, step: int) -> Floats:
            if is_terminal:
                result = function(point)
            elif is_timed:
                result = function(point[:n], point[n:], step)
            else:
                result = function(point[:n], point[n:])
            if len(shapes) == 1:
                return _shaped(result, shapes[0], what)
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise InputError(f"{what} must be two arrays, not {reprlib.repr(result)}")
            pair = [_shaped(part, shape, what) for part, shape in zip(result, shapes, strict=True)]
            return np.concatenate(pair, axis=1 if name == "dynamics_derivatives" else None)

        return call


def _shaped(result: Any, shape: tuple[int, ...], what: str) -> Floats:
    """Axes of length 1 may be missing or spare."""
    if result is None:
        raise InputError(f"{what} is None")
    array = floats(result, what)
    if array.shape == shape:
        return array
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise InputError(f"{what} has the shape {array.shape}, where {shape} is needed")
    return array.reshape(shape)


class IlqrSolution(Versioned):
    """A plan, and the feedback u = controls[t] - gain[t] (x - states[t]) that keeps to it.

    states, controls: A row for each step, and in `states` one more.
    gain: A control that is held at a limit has a row of zeros.
    cost, history: The plan's cost; and the cost at first and after each iteration.
    """

    def __init__(self, core: _core.IlqrSolution, model: _Model) -> None:
        self.states: Floats = core.states.reshape(model.steps + 1, -1)
        self.controls: Floats = core.controls.reshape(model.steps, -1)
        self.gain: Floats = core.gain.reshape(*self.controls.shape, -1)
        self.cost = core.cost
        self.history: Floats = core.history
        self.converged = core.converged
        self.iterations = core.iterations
        self._model = replace(model, functions=snapshot(model.functions))

    def control(self, state: ArrayLike, time: int = 0) -> Floats:
        """The feedback at a step, within the limits, for a state or for rows of them."""
        step = whole_number(time, "time")
        if not 0 <= step < len(self.controls):
            raise InputError(f"time is {step}; it must be from 0 to {len(self.controls) - 1}")
        change = (states_like(state, self.gain) - self.states[step]) @ self.gain[step].T
        return np.asarray(np.clip(self.controls[step] - change, self._model.low, self._model.high))

    def simulate(
        self, start: ArrayLike | None = None, *, dynamics: Function | None = None
    ) -> Trajectory:
        """Follows the plan with its feedback, from another start or under other dynamics.

        Its `times` are the steps, and its last row of controls is 0.
        """
        model = self._model
        if dynamics is not None:
            model = replace(model, functions=model.functions | {"dynamics": dynamics})
        first = self.states[0] if start is None else _shaped(start, self.states[0].shape, "start")
        core = _core.IlqrSolution()
        core.states, core.controls, core.gain = self.states, self.controls, self.gain
        return Trajectory(core.simulate(*model.for_core(first)))

    def __repr__(self) -> str:
        return (
            f"<IlqrSolution: {counted(len(self.controls), 'step')}, cost {figure(self.cost)}, "
            f"{'' if self.converged else 'not converged, '}{counted(self.iterations, 'iteration')}>"
        )


def ilqr(
    dynamics: Function,
    cost: Function,
    start: ArrayLike,
    *,
    horizon: int,
    num_controls: int = 1,
    terminal_cost: Function | None = None,
    low: ArrayLike = -np.inf,
    high: ArrayLike = np.inf,
    initial_controls: ArrayLike | None = None,
    time_varying: bool = False,
    vectorized: bool = False,
    dynamics_derivatives: Function | None = None,
    cost_derivatives: Function | None = None,
    terminal_derivatives: Function | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    progress: Listener | None = None,
) -> IlqrSolution:
    """A local minimum of sum_t cost(x, u) + terminal_cost(x), where x[t+1] = dynamics(x, u).

    horizon, num_controls: The number of steps, and of entries in u.
    low, high: The limits of the controls. No function is called beyond them.
    initial_controls: A row for each step, or one for all. The default is zeros.
    time_varying: Whether the functions of (x, u) also take the step.
    vectorized: Whether `dynamics` and `cost` also take many points at once, as the columns of x and
        u, so that x[0] is an array. Finite differences then need few calls.
    dynamics_derivatives: (x, u) -> the Jacobians by x and by u.
    cost_derivatives: (x, u) -> the gradient and Hessian by x and then u, as one vector.
    terminal_derivatives: x -> the gradient and Hessian. Any of the three that is left out is taken
        by finite differences, with steps that suit variables of size 0.01 or more.
    rtol, atol: It ends when a full step promises to gain at most atol + rtol * |cost|. They
        default to 1e-10 and 0.

    An iteration takes O(horizon (n + m)^3) operations and, without derivatives, about
    horizon (n + m)^2 / 2 calls of the cost. InputError gives the step, state and control of a NaN.
    AccuracyError carries the last plan, if no step helps or the cost does not stop falling.
    """
    steps, m = whole_number(horizon, "horizon"), whole_number(num_controls, "num_controls")
    if steps < 1 or not 1 <= m <= 100_000:
        raise InputError(
            f"horizon must be at least 1 and num_controls from 1 to 100,000, not {steps} and {m}"
        )
    functions = {
        "dynamics": dynamics,
        "cost": cost,
        "terminal_cost": terminal_cost,
        "dynamics_derivatives": dynamics_derivatives,
        "cost_derivatives": cost_derivatives,
        "terminal_derivatives": terminal_derivatives,
    }
    limits = _spread(low, (m,), "low"), _spread(high, (m,), "high")
    model = _Model(functions, bool(time_varying), bool(vectorized), steps, *limits)
    options = _core.IlqrOptions()
    if initial_controls is not None:
        options.initial_controls = _spread(initial_controls, (steps, m), "initial_controls")
    given = {"rtol": rtol, "atol": atol, "max_iterations": max_iterations, "time_limit": time_limit}
    first = floats(start, "start")
    problem = model.for_core(_shaped(first, (first.size,), "start"))
    # Steps that overflow are tried and dropped, and any NaN that matters is an error.
    with np.errstate(all="ignore"):
        core, shortfall = _core.ilqr(*problem, assigned(options, given), check_listener(progress))
    if shortfall is not None:
        raise AccuracyError(shortfall, IlqrSolution(core, model))
    return IlqrSolution(core, model)


def _spread(given: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    array = floats(given, name)
    whole_array = array if array.shape in ((), shape[1:]) else _shaped(array, shape, name)
    return np.broadcast_to(whole_array, shape).copy()
