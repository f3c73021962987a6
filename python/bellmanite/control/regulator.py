"""The linear-quadratic regulator, and its Riccati equations."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, floats, is_sparse
from ..errors import AccuracyError, InputError
from .regulator_solution import FiniteLqrSolution, LqrSolution, real, whole

Coefficient: TypeAlias = ArrayLike | Callable[[float], ArrayLike]
Listener: TypeAlias = Callable[[_core.Progress], object]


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
    terminal: ArrayLike | None = None,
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
    terminal: The cost x' terminal x at the horizon.
    steps: In continuous time, the equal intervals at whose ends the solution is kept: 100.

    It takes O(n^3) operations, for all time or for each step. InputError gives the reason if there
    is no stabilising solution or no minimum. AccuracyError means that there is one, which is too
    ill-conditioned to find or to use in doubles.
    """
    parts = _parts(A, B, Q, R, cross, noise, discrete, discount, discount_rate)
    threads = _threads(threads, progress)
    if horizon is None:
        if terminal is not None or steps is not None:
            raise InputError("terminal and steps need a horizon")
        return _for_all_time(parts, True, threads, progress)
    last = np.empty((0, 0)) if terminal is None else _matrices(terminal, "terminal", 2)
    steps = None if steps is None else whole(steps, "steps")
    core = _core.finite_lqr(parts, real(horizon, "horizon"), last, steps, threads, progress)
    return FiniteLqrSolution(core)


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
    return _for_all_time(parts, False, _threads(threads, progress), progress).cost_to_go.copy()


def _for_all_time(
    parts: tuple[Any, ...], must_minimise: bool, threads: int, progress: Listener | None
) -> LqrSolution:
    core, shortfall = _core.lqr(parts, must_minimise, threads, progress)
    if shortfall is not None:
        raise AccuracyError(shortfall, LqrSolution(core))
    return LqrSolution(core)


def _threads(threads: int | None, progress: object) -> int:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function, not {reprlib.repr(progress)}")
    return 0 if threads is None else whole(threads, "threads", 2**31)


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
        1.0 if discount is None else real(discount, "discount"),
        0.0 if discount_rate is None else real(discount_rate, "discount_rate"),
    )


def _coefficient(given: Coefficient, name: str, discrete: object) -> object:
    if not callable(given):
        return _matrices(given, name, 3)
    return _of_time(given, name, int if discrete else float)


def _of_time(function: Callable[[float], ArrayLike], name: str, kind: type) -> object:
    return lambda time: _matrices(function(kind(time)), f"{name} at time {time:g}", 2)


def _matrices(given: Any, name: str, most_axes: int) -> Floats:
    if type(given) is not np.ndarray and is_sparse(given):
        given = given.toarray()
    array = floats(given, name)
    if array.ndim > most_axes:
        raise InputError(f"{name} has the shape {array.shape}, which is no matrix")
    return array
