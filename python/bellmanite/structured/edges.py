"""How often a policy meets the ends of its variables' values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import _core
from ..text import figure, table
from .variables import Variable


@dataclass(frozen=True, repr=False)
class Edges:
    """Where a cap or a short grid may be changing the answer. It prints as a table."""

    at_lowest: dict[str, float]
    """For each variable, the share of the steps in which it has its lowest value, at any stage."""
    at_highest: dict[str, float]
    steps: int
    """How many simulated steps were counted."""
    _values: tuple[str, ...]

    @classmethod
    def _of_core(cls, core: _core.Edges, variables: Sequence[Variable]) -> Edges:
        names = [variable.name for variable in variables]
        return cls(
            dict(zip(names, core.at_lowest, strict=True)),
            dict(zip(names, core.at_highest, strict=True)),
            core.steps,
            tuple(variable.text() for variable in variables),
        )

    def __repr__(self) -> str:
        rows = [
            [name, values, _percent(self.at_lowest[name]), _percent(self.at_highest[name])]
            for name, values in zip(self.at_lowest, self._values, strict=True)
        ]
        header = ["variable", "values", "at lowest", "at highest"]
        return f"{table(header, rows, numeric=(2, 3))}\nShares of {self.steps:,} simulated steps."


def _percent(share: float) -> str:
    return f"{figure(100 * share, 3)}%"
