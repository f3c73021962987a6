"""The question that `reachable_set` answers.

Functions get many states at once: `x[0]`, `x[1]` and so on are arrays. One that has a parameter
named `t` is given the time. Each entry of an answer may be an array or a number.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from .grid import Grid
from .hjb_problem import Box

Rule: TypeAlias = Callable[..., Any] | ArrayLike


@dataclass(frozen=True, eq=False)
class Ball:
    """All inputs within `radius` of `center`, a vector that also sets how many components."""

    center: ArrayLike
    radius: float


@dataclass(frozen=True, eq=False)
class AffineDynamics:
    """dx/dt = drift(x) + control_matrix(x) u + disturbance_matrix(x) d.

    The best inputs have a closed form, so this is exact and the fastest. A constant will do for any
    of the functions. A matrix has a row for each axis; for one input, a row may be its one entry.
    """

    drift: Rule | None = None
    _: KW_ONLY
    control_matrix: Rule | None = None
    controls: Box | Ball | None = None
    disturbance_matrix: Rule | None = None
    disturbances: Box | Ball | None = None


@dataclass(frozen=True, eq=False)
class Dynamics:
    """dx/dt = velocity(x, u, d), where an input that has no set is left out of the call.

    Every pair of a control and a disturbance is tried at every point.

    controls, disturbances: A list of numbers or of vectors, a `Box` or a `Ball`.
    samples: How many even values of each component stand for a box or ball.
    optimizer: `(x, p)` to the components of the control, and then of the disturbance, that are best
        for the rate p . velocity. It is called at each stage; the samples then only bound speeds.
    """

    velocity: Callable[..., Any]
    _: KW_ONLY
    controls: Box | Ball | ArrayLike | None = None
    disturbances: Box | Ball | ArrayLike | None = None
    samples: int = 9
    optimizer: Callable[..., Any] | None = None


@dataclass(frozen=True, eq=False)
class ReachProblem:
    """A game between a control and a disturbance that chooses second, from time 0 to `horizon`.

    With s the time to go, dV/ds = min_u max_d grad V . f(x, u, d), from V = target at s = 0. V is
    kept from rising in a tube, and at or above -obstacle. The set is where V <= 0.

    target: The set to reach or, forward, to start from: a function of x or an array on the grid,
        at most 0 inside the set, and best a signed distance.
    obstacle: A set in the same form. A run counts only until it enters it.
    tube: Whether the target counts at any time, or only at the horizon.
    forward: Where runs from the target get to, in place of where runs to it come from.
    minimize: Whether the control seeks the target. If not, the set holds the states from which the
        disturbance can force the target on it.
    """

    grid: Grid
    dynamics: AffineDynamics | Dynamics
    _: KW_ONLY
    target: Rule
    horizon: float
    obstacle: Rule | None = None
    tube: bool = True
    forward: bool = False
    minimize: bool = True
