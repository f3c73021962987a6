"""Learning curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from ..convert import Floats, real_number
from ..errors import InputError
from ..text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """One entry for each point of the training. What is not known there is NaN."""

    steps: Floats
    episodes: Floats
    returns: Floats
    """The mean undiscounted reward of the episodes that ended since the point before."""
    lengths: Floats
    td_error: Floats
    """The root mean square since the point before."""
    regret: Floats
    """With `grade=True`, the exact loss of the greedy policy against the optimum."""
    value_error: Floats
    """With `grade=True`, the root mean square distance from the exact values."""

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with a row for each point."""
        from ..formats.tables.writing import to_frame

        return to_frame(vars(self), library)

    def __repr__(self) -> str:
        known = [name for name, column in vars(self).items() if not np.isnan(column).all()]
        return (
            f"<Curve: {counted(len(self.steps), 'point')}{' of ' * bool(known)}{', '.join(known)}>"
        )


QUANTITIES = tuple(field.name for field in fields(Curve))


class Band(NamedTuple):
    """The mean over seeds at each point, and Student's confidence interval for it."""

    mean: Floats
    lower: Floats
    upper: Floats


def band_of(curves: Sequence[Curve], quantity: str, confidence: float) -> Band:
    if quantity not in QUANTITIES:
        raise InputError(f"a curve has no {quantity!r}; it has {', '.join(QUANTITIES)}")
    columns = [getattr(curve, quantity).tolist() for curve in curves]
    return Band(*map(np.array, _core.band_of(columns, real_number(confidence, "confidence"))))
