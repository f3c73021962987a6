"""From a `ReachProblem` to what the C++ core takes."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from ..convert import Floats, assigned, floats, real_number, whole_number
from ..errors import InputError
from ..snapshot import snapshot
from .grid import Grid
from .hjb_problem import Box
from .reach_problem import AffineDynamics, Ball, Dynamics, ReachProblem
from .spot_check import SpotCheck

CoreRule: TypeAlias = tuple[Callable[..., Floats], bool] | None


class CoreProblem:
    """A problem in C++, with the functions that it borrows."""

    def __init__(self, problem: ReachProblem) -> None:
        if not isinstance(problem, ReachProblem) or not isinstance(problem.grid, Grid):
            raise InputError(f"expected a ReachProblem on a Grid, not {reprlib.repr(problem)}")
        # A result calls the functions again, so it keeps them as they are now.
        problem = snapshot(problem)
        self.grid, dynamics = problem.grid, problem.dynamics
        if not isinstance(dynamics, AffineDynamics | Dynamics):
            raise InputError(f"expected AffineDynamics or Dynamics, not {reprlib.repr(dynamics)}")
        self._borrowed: list[CoreRule] = []
        controls = _input_set(dynamics.controls, "controls")
        disturbances = _input_set(dynamics.disturbances, "disturbances")
        self.controls, self.disturbances = controls.components, disturbances.components
        self.core = assigned(
            _core.ReachProblem(
                self.grid.core,
                self._set(problem.target, "target"),
                self._set(problem.obstacle, "obstacle"),
            ),
            {name: getattr(problem, name) for name in ("tube", "forward", "minimize")},
        )
        self.core.horizon = real_number(problem.horizon, "horizon")
        axes = self.grid.dimensions
        if isinstance(dynamics, AffineDynamics):
            self.core.set_affine(
                self._kept(dynamics.drift, "drift", (axes,)),
                self._matrix(dynamics.control_matrix, "control", self.controls),
                controls,
                self._matrix(dynamics.disturbance_matrix, "disturbance", self.disturbances),
                disturbances,
            )
        else:
            takes = "x" + "u" * (self.controls > 0) + "d" * (self.disturbances > 0)
            inputs = self.controls + self.disturbances
            self.core.set_general(
                self._kept(dynamics.velocity, "velocity", (axes,), takes),
                controls,
                disturbances,
                int(np.clip(whole_number(dynamics.samples, "samples"), -(10**9), 10**9)),
                self._kept(dynamics.optimizer, "optimizer", (inputs,), "xp"),
            )

    def outline(self) -> dict[str, Any]:
        """The fields of the problem that are not functions."""
        names = ("horizon", "tube", "forward", "minimize")
        return {"grid": self.grid} | {name: getattr(self.core, name) for name in names}

    def _kept(self, given: Any, name: str, shape: tuple[int, ...], takes: str = "x") -> CoreRule:
        rule = core_rule(given, name, shape, takes)
        self._borrowed.append(rule and (partial(SpotCheck(name).answer, rule[0]), rule[1]))
        return self._borrowed[-1]

    def _matrix(self, given: Any, name: str, components: int) -> CoreRule:
        return self._kept(given, f"{name}_matrix", (self.grid.dimensions, components))

    def _set(self, given: Any, name: str) -> CoreRule:
        if given is None or callable(given):
            return self._kept(given, name, ())
        if np.asarray(given).dtype == bool:
            raise InputError(
                f"{name} must be at most 0 inside; signed_distance makes that of a mask"
            )
        grid, values = self.grid, self.grid.function(given, name).copy()
        return self._kept(lambda x: grid.interpolate(values, x.T), name, ())


def core_rule(given: Any, name: str, shape: tuple[int, ...], takes: str = "x") -> CoreRule:
    """A constant, or a function of the arguments in `takes`, with `shape` for each state."""
    if given is None:
        return None
    takes_time = callable(given) and _takes_time(given, name, takes)

    def ask(size: int, time: float, *tables: Floats) -> Floats:
        answer = given
        if callable(given):
            arguments = [table.reshape(-1, size) for table in tables if table.size]
            # The core reports a NaN with its state, which says more than NumPy's warning.
            with np.errstate(all="ignore"):
                answer = given(*arguments, **({"t": time} if takes_time else {}))
        out = np.empty((*shape, size))
        _fill(out, answer, name)
        return out

    return ask, takes_time


def _takes_time(function: Callable[..., Any], name: str, takes: str) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:
        return False
    time = {"t": 0} if "t" in signature.parameters else {}
    try:
        signature.bind(*takes, **time)
    except TypeError:
        raise InputError(
            f"{name} must take ({', '.join(takes)}), and after that t if it varies in time, "
            f"not {signature}"
        ) from None
    return bool(time)


def _fill(out: Floats, answer: Any, name: str) -> None:
    """Entries are numbers or arrays. A list of one entry may go without its brackets."""
    is_list = isinstance(answer, list | tuple)
    if out.ndim == 1:
        if not is_list and np.asarray(answer).dtype == bool:
            raise InputError(f"{name} must give numbers, not true or false")
        entry = floats(answer, name)
        if entry.shape not in ((), (1,), out.shape, (1, *out.shape)):
            raise InputError(f"{name} has an entry of shape {entry.shape} for {out.size} states")
        out[:] = entry
    elif (is_list or np.ndim(answer) > 0) and len(answer) == len(out):
        for row, part in zip(out, answer, strict=True):
            _fill(row, part, name)
    elif len(out) == 1 and not (is_list or np.ndim(answer) >= out.ndim):
        _fill(out[0], answer, name)
    else:
        raise InputError(f"{name} must give {len(out)} entries, not {reprlib.repr(answer)}")


def _input_set(given: Any, name: str) -> _core.ReachInputSet:
    if given is None:
        return _core.ReachInputSet()
    if isinstance(given, Box):
        if given.formula is not None or given.samples is not None:
            raise InputError(f"{name}: for a reachable set, give Dynamics an optimizer or samples")
        low, high = (floats(end, name).ravel().tolist() for end in (given.low, given.high))
        size = max(len(low), len(high))
        return _core.ReachInputSet.box(
            *(end * size if len(end) == 1 else end for end in (low, high))
        )
    if isinstance(given, Ball):
        center = floats(given.center, name).ravel().tolist()
        return _core.ReachInputSet.ball(center, real_number(given.radius, "radius"))
    points = floats(given, name)
    if points.ndim not in (1, 2):
        raise InputError(f"{name} must be a Box, a Ball, or a list of numbers or of vectors")
    return _core.ReachInputSet.finite(points.ravel().tolist(), (*points.shape, 1)[1])
