"""From the functions that a user writes to the batched rules that C++ calls."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..convert import Floats, Positions, floats
from ..errors import InputError
from .spot_check import SpotCheck

_BY_NAME = ("t", "regime", "hessian")
# The points of a trial call: more than any table has columns, so that the two cannot be confused.
_TRIAL_POINTS = 37


class Rule:
    """Calls `given(x)`, `given(x, u)` or `given(x, p)`, unless it is a constant.

    second: "u" or "p" if there is a second argument, which the function may leave out.
    shape: That of one point's answer.
    """

    def __init__(
        self, given: Any, name: str, dimensions: int, second: str, shape: tuple[int, ...]
    ) -> None:
        self.name, self.dimensions, self.second, self.shape = name, dimensions, second, shape
        self.function: Callable[..., Any] = given if callable(given) else _constant(given, name)
        self.positional, self.named = _parameters(self.function, name, second)
        self._check = SpotCheck(name) if callable(given) else None

    def answer(self, time: float, regimes: Positions, *tables: Floats) -> Any:
        count = len(regimes)
        states, controls, gradients, hessians = (table.reshape(-1, count) for table in tables)
        extras = {"t": time, "regime": regimes}
        if "hessian" in self.named:
            extras["hessian"] = hessians.reshape(self.dimensions, self.dimensions, count)
        arguments = (states, controls if self.second == "u" else gradients)[: self.positional]
        # The search tries the ends of the box, where log(0) and 1 / 0 are meant as infinite.
        try:
            with np.errstate(all="ignore"):
                return self.function(*arguments, **{name: extras[name] for name in self.named})
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            error.add_note(
                f"{self.name} gets many points at once, so each x[d] is an array: use np.sin for "
                "math.sin, np.where for `if`, and a tuple for the components of the answer"
            )
            raise

    def __call__(self, time: float, regimes: Positions, *tables: Floats) -> Floats:
        if self._check is None:
            return self._ask(len(regimes), time, regimes, *tables)
        return self._check.answer(self._ask, len(regimes), time, regimes, *tables)

    def _ask(self, size: int, time: float, regimes: Positions, *tables: Floats) -> Floats:
        out = np.empty((*self.shape, size))
        answer = self.answer(time, regimes, *tables)
        # A set that is empty for that reason would look the same in every part of a batch.
        is_set = self.name in ("target", "obstacle") and "t" not in self.named
        if is_set and self._check and size > 1 and isinstance(answer, np.bool_):
            self._check.refuse("gives one answer for many states")
        self._fill(out, answer)
        return out

    def _fill(self, out: Floats, answer: Any) -> None:
        if answer is None:
            raise InputError(f"{self.name} returned None")
        is_table = isinstance(answer, list | tuple) or np.ndim(answer) >= out.ndim - 1 > 0
        if out.ndim > 1 and is_table and len(answer) == len(out):
            for row, part in zip(out, answer, strict=True):
                self._fill(row, part)
            return
        if out.ndim > 1 and (len(out) > 1 or isinstance(answer, list | tuple)):
            needed = " by ".join(map(str, self.shape))
            raise InputError(
                f"{self.name} must have {needed} components, each a number or an array over the "
                f"points, not {reprlib.repr(answer)}"
            )
        array = floats(answer, self.name)
        if array.size != 1 and (array.size != out.size or array.shape[-1] != out.size):
            raise InputError(f"{self.name} has shape {array.shape} for {out.size} points")
        out[...] = array.reshape(-1)

    def fit_diffusion(self, state: Floats, control: Floats) -> int:
        """Tries a diffusion, and takes its shape. Returns its columns, or 0 for a diagonal."""
        none = np.empty(0)
        tables = (np.repeat(table, _TRIAL_POINTS) for table in (state, control, none, none))
        answer = self.answer(0.0, np.zeros(_TRIAL_POINTS, np.int32), *tables)
        first = answer[0] if _has_parts(answer) else None
        columns = len(first) if first is not None and _has_parts(first) else 0
        self.shape = (self.dimensions, columns) if columns else (self.dimensions,)
        return columns


def _has_parts(answer: Any) -> bool:
    if isinstance(answer, list | tuple):
        return len(answer) > 0
    return np.ndim(answer) > 0 and 0 < len(answer) != _TRIAL_POINTS


def _constant(given: Any, name: str) -> Callable[..., Any]:
    value = floats(given, name).tolist()
    return lambda x: value


def _parameters(function: Callable[..., Any], name: str, second: str) -> tuple[int, list[str]]:
    """How many arguments it takes by position, and which of those that go by name."""
    most = 2 if second else 1
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return most, []
    if isinstance(function, np.ufunc):
        return min(function.nin, most), []
    offered = [n for n in _BY_NAME if n != "hessian" or second == "p"]
    named = [n for n in offered if n in signature.parameters]
    for count in range(most, 0, -1):
        try:
            signature.bind(*range(count), **dict.fromkeys(named))
        except TypeError:
            continue
        return count, named
    raise InputError(
        f"{name} must take (x{', ' + second if second else ''}), and after that any of "
        f"{', '.join(offered)} by name, not {signature}"
    )
