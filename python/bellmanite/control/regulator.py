"""The linear-quadratic regulator, and its Riccati equations."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, Listener, check_listener, floats, is_sparse, real_number, whole_number
from ..errors import InputError
from ..snapshot import snapshot
from .regulator_solution import FiniteLqrSolution, LqrSolution

Coefficient: TypeAlias = ArrayLike | Callable[[float], ArrayLike]

_DOUBLE = np.dtype(np.float64)


@overload
def lqr(
    A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, *, horizon: None = None, **options: Any
) -> LqrSolution: ...
@overload
def lqr(
    A: Coefficient,
    B: Coefficient,
    Q: Coefficient,
    R: Coefficient,
    *,
    horizon: float,
    **options: Any,
) -> FiniteLqrSolution: ...
def lqr(  # type: ignore[misc]
    A: Coefficient,
    B: Coefficient,
    Q: Coefficient,
    R: Coefficient,
    *,
    discrete: bool,
    cross: Coefficient | None = None,
    noise: Coefficient | None = None,
    discount: float | None = None,
    discount_rate: float | None = None,
    horizon: float | None = None,
    terminal_cost: ArrayLike | None = None,
    steps: int | None = None,
    threads: int | None = None,
    progress: Listener | None = None,
) -> LqrSolution | FiniteLqrSolution:
    """The feedback u = -gain x that minimises the sum, or integral, of x'Q x + u'R u + 2 x'N u.

    A, B, Q, R: A number is a 1 by 1 matrix, and a vector a column. With a horizon, these and
        `cross` and `noise` may be functions of time, or have a first axis for the steps.
    discrete: True for x[t+1] = A x + B u + w, and False for dx = (A x + B u) dt + dw.
    cross: N, of states by controls.
    noise: The covariance of w, for each step or unit of time.
    discount, discount_rate: The factor for each step, or in continuous time the rate.
    horizon: The number of steps, or the duration. Without it, the result is the best stabilising
        feedback for all time, to 1e-10 or better.
    terminal_cost: The cost x' terminal_cost x at the horizon.
    steps: In continuous time, the equal intervals at whose ends the solution is kept: 100.

    It takes O(n^3) operations, for all time or for each step. InputError gives the reason if there
    is no stabilising solution, none that 32 digits can find, or no minimum.
    """
    parts = _parts(A, B, Q, R, cross, noise, discrete, discount, discount_rate)
    running = _running(threads, progress)
    if horizon is None:
        if terminal_cost is not None or steps is not None:
            raise InputError("terminal_cost and steps need a horizon")
        return LqrSolution(_core.lqr(parts, True, *running))
    last = (
        np.empty((0, 0)) if terminal_cost is None else _matrices(terminal_cost, "terminal_cost", 2)
    )
    steps = None if steps is None else whole_number(steps, "steps")
    core = _core.finite_lqr(parts, real_number(horizon, "horizon"), last, steps, *running)
    return FiniteLqrSolution(core, None if discrete else tuple(map(_kept, parts)))


def riccati(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    *,
    discrete: bool,
    cross: ArrayLike | None = None,
    threads: int | None = None,
    progress: Listener | None = None,
) -> Floats:
    """The stabilising solution X of an algebraic Riccati equation, as `lqr` finds it.

    Discrete:    A'X A - X - (A'X B + N) (R + B'X B)^-1 (B'X A + N') + Q = 0
    Continuous:  A'X + X A - (X B + N) R^-1 (B'X + N') + Q = 0

    X need not be a minimum, so R may be indefinite, as in games and H-infinity design. With A' and
    C' for A and B, and covariances for Q and R, X is the Kalman filter's covariance.
    """
    parts = _parts(A, B, Q, R, cross, None, discrete, None, None)
    return _core.lqr(parts, False, *_running(threads, progress)).cost_to_go.copy()


def _running(threads: int | None, progress: Listener | None) -> tuple[int, Listener | None]:
    if threads is None:
        return 0, check_listener(progress)
    if abs(count := whole_number(threads, "threads")) >= 2**31:
        raise InputError(f"threads cannot be {count}")
    return count, check_listener(progress)


def _parts(
    A: Coefficient,
    B: Coefficient,
    Q: Coefficient,
    R: Coefficient,
    cross: Coefficient | None,
    noise: Coefficient | None,
    discrete: object,
    discount: float | None,
    discount_rate: float | None,
) -> tuple[Any, ...]:
    if not isinstance(discrete, (bool, np.bool_)):
        raise InputError(f"discrete must be True or False, not {reprlib.repr(discrete)}")
    return (
        _coefficient(A, "A", discrete),
        _coefficient(B, "B", discrete),
        _coefficient(Q, "Q", discrete),
        _coefficient(R, "R", discrete),
        None if cross is None else _coefficient(cross, "cross", discrete),
        None if noise is None else _coefficient(noise, "noise", discrete),
        bool(discrete),
        1.0 if discount is None else real_number(discount, "discount"),
        0.0 if discount_rate is None else real_number(discount_rate, "discount_rate"),
    )


def _coefficient(given: Coefficient, name: str, discrete: object) -> object:
    # Converting what needs none would be a fifth of a small solve.
    if type(given) is np.ndarray and given.dtype is _DOUBLE and given.ndim <= 3:
        return given
    if not callable(given):
        return _matrices(given, name, 3)
    return _OfTime(given, name, int if discrete else float)


@dataclass(frozen=True)
class _OfTime:
    function: Callable[[float], ArrayLike]
    name: str
    kind: type

    def __call__(self, time: float) -> Floats:
        return _matrices(self.function(self.kind(time)), f"{self.name} at time {time:g}", 2)


def _kept(part: Any) -> Any:
    """A copy that the user's later changes do not reach."""
    if isinstance(part, _OfTime):
        return replace(part, function=snapshot(part.function))
    return copy(part)


def _matrices(given: Any, name: str, most_axes: int) -> Floats:
    array = floats(given.toarray() if is_sparse(given) else given, name)
    if array.ndim > most_axes:
        raise InputError(f"{name} has the shape {array.shape}, which is no matrix")
    return array
