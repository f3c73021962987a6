"""What can go wrong."""

from __future__ import annotations

from typing import Any


class InputError(ValueError):
    """Bad input. The message names the place and the cause."""


class AccuracyError(RuntimeError):
    """The accuracy asked for cannot be proven. `solution` is the best reached, with true bounds."""

    def __init__(self, message: str, solution: Any) -> None:
        super().__init__(message)
        self.solution = solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.solution)


class DivergenceError(RuntimeError):
    """A learner's estimates grew without bound."""
