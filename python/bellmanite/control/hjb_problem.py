"""What a Hamilton-Jacobi-Bellman equation is made of."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assign, chosen, floats
from ..errors import InputError
from ..snapshot import snapshot
from .grid import AxisName, Grid
from .hjb_rules import Rule

Function: TypeAlias = Callable[..., Any] | ArrayLike
Sides: TypeAlias = str | tuple[str, str]


@dataclass(frozen=True, eq=False)
class Box:
    """All controls from `low` to `high`, which are numbers or vectors.

    formula: The best control as a function `(x, p)` of the state and the gradient of V, which is
        much quicker than a search. It may also take `hessian`, with `hessian[d][e]` an array. Its
        answer is cut off at the box. The search takes over at a point where it gives NaN or breaks
        a constraint, and everywhere if it proves not to be the best.
    samples: The search closes in on the best of this many even values of each component, so a
        narrower peak may be missed. By default 5, or 3 past two components.
    """

    low: ArrayLike
    high: ArrayLike
    formula: Callable[..., Any] | None = None
    samples: int | None = None


@dataclass(frozen=True, eq=False)
class HjbProblem:
    """Control of dx = drift(x, u) dt + diffusion(x, u) dW, on a grid. The value V solves

        discount_rate V = V_t + min_u [ cost + drift . DV + tr(diffusion diffusion' D^2 V) / 2 ]
                          + sum_j switching[i, j] (V_j - V_i).

    Functions get many points at once: `x[d]` and `u[j]` are arrays. They may also take `t`, the
    time, and `regime`, an array of integers, by those names. A constant will do for any of them.

    drift: `(x, u)` to a component for each axis.
    diffusion: `(x, u)` to a volatility for each axis, or to a matrix with a row for each axis and a
        column for each Brownian motion.
    cost, reward: `(x, u)` to one of them, for each unit of time. All values are in the same sense.
        A cost of inf, or a reward of -inf, marks a control as unavailable.
    controls: A list of numbers or of vectors, or a `Box`. By default there is nothing to choose.
    boundaries: "reflecting", "absorbing" or "constrained": one for all ends, or a dict from axes to
        one or to a pair for the low and high end. At a constrained end, controls that would take
        the state out are not available.
    target: `(x)` to whether the process ends there.
    obstacle: `(x)` to whether the state may not go there, at any time.
    exit_value: `(x)` to the value in the target and at an absorbing end; by default 0.
    stop_value: `(x)` to the value of stopping, which is allowed wherever it is finite.
    horizon, terminal_value: The time of the end, and `(x)` to the value then; by default 0.
    switching: The rates from each regime to each other. The diagonal is passed over.
    """

    grid: Grid
    _: KW_ONLY
    drift: Function
    diffusion: Function | None = None
    cost: Function | None = None
    reward: Function | None = None
    controls: ArrayLike | Box | None = None
    discount_rate: float = 0
    boundaries: str | Mapping[AxisName, Sides] = "reflecting"
    target: Function | None = None
    obstacle: Function | None = None
    exit_value: Function | None = None
    stop_value: Function | None = None
    horizon: float | None = None
    terminal_value: Function | None = None
    switching: ArrayLike | None = None


class CompiledProblem:
    """A problem as C++ takes it, with the rules that must live as long as any use of it."""

    def __init__(self, problem: HjbProblem) -> None:
        grid = problem.grid
        if not isinstance(grid, Grid):
            raise InputError(f"expected a Grid, not {reprlib.repr(grid)}")
        box = problem.controls if isinstance(problem.controls, Box) else None
        table = _ends(box) if box else _listed(problem.controls)
        self.components: int = table.shape[1]

        def rule(given: Any, name: str, second: str = "", *shape: int) -> Rule | None:
            return None if given is None else Rule(given, name, grid.dimensions, second, shape)

        of_state = ("target", "obstacle", "exit_value", "stop_value", "terminal_value")
        self.rules = {
            "drift": rule(problem.drift, "drift", "u", grid.dimensions),
            **{n: rule(getattr(problem, n), n, "u") for n in ("diffusion", "cost", "reward")},
            **{n: rule(getattr(problem, n), n) for n in of_state},
            "formula": rule(box.formula if box else None, "formula", "p", self.components),
        }
        if (obstacle := self.rules["obstacle"]) and "t" in obstacle.named:
            raise InputError("an obstacle cannot move; use a target with an exit_value for that")
        for each in self.rules.values():
            if each and "t" in each.named and problem.horizon is None:
                raise InputError(f"{each.name} takes the time t, so the problem needs a horizon")

        self.core = core = _core.HjbProblem(grid.core, self.rules)
        if box:
            formula = self.rules["formula"]
            uses_hessian = formula is not None and "hessian" in formula.named
            try:
                core.box_controls(
                    table[0].tolist(), table[1].tolist(), self.rules, uses_hessian, box.samples
                )
            except TypeError:
                raise InputError(f"samples cannot be {reprlib.repr(box.samples)}") from None
        else:
            core.list_controls(table.tolist())
        if (diffusion := self.rules["diffusion"]) and len(table):
            middle = np.array([(low + high) / 2 for low, high, _ in grid.ranges])
            core.noises = diffusion.fit_diffusion(middle, table[0])
        assign(core, "discount_rate", problem.discount_rate)
        assign(core, "horizon", problem.horizon)
        core.boundaries = _boundaries(grid, problem.boundaries)
        self.regimes: tuple[int, ...] = ()
        if problem.switching is not None:
            rates = floats(problem.switching, "switching")
            if rates.ndim != 2 or rates.size == 0:
                raise InputError(f"switching must be a square matrix, not of shape {rates.shape}")
            core.switching = rates.tolist()
            self.regimes = (len(rates),)

    def freeze(self) -> None:
        """The feedback calls the functions again, perhaps after the data that they read changed."""
        for rule in filter(None, self.rules.values()):
            rule.function = snapshot(rule.function)


def _ends(box: Box) -> Floats:
    if box.formula is not None and not callable(box.formula):
        raise InputError(f"formula must be a function, not {reprlib.repr(box.formula)}")
    low, high = (np.atleast_1d(floats(end, "an end of the box")) for end in (box.low, box.high))
    if max(low.ndim, high.ndim) > 1 or (low.size != high.size and 1 not in (low.size, high.size)):
        raise InputError(f"the ends of the box have shapes {low.shape} and {high.shape}")
    return np.array(np.broadcast_arrays(low, high))


def _listed(controls: object) -> Floats:
    if controls is None:
        return np.empty((1, 0))
    table = floats(controls, "controls, unless a Box,")
    if table.ndim not in (1, 2):
        raise InputError(f"controls must list numbers or vectors, not have shape {table.shape}")
    return table[:, None] if table.ndim == 1 else table


def _boundaries(grid: Grid, given: object) -> list[list[_core.HjbBoundary]]:
    def sides(names: Any) -> list[_core.HjbBoundary]:
        pair = names if isinstance(names, list | tuple) and len(names) == 2 else (names, names)
        return [chosen(name, _core.HjbBoundary.__members__, "boundary") for name in pair]

    if isinstance(given, str):
        return [sides(given)] * grid.dimensions
    if not isinstance(given, Mapping):
        raise InputError(f"boundaries must be a name or a dict by axis, not {reprlib.repr(given)}")
    found = [sides("reflecting")] * grid.dimensions
    for name, names in given.items():
        if grid.periodic[grid.axis(name)]:
            raise InputError(f"axis {name} is periodic, and has no boundary")
        found[grid.axis(name)] = sides(names)
    return found
