"""Learning curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from .. import _core
from ..convert import Floats
from ..errors import InputError


@dataclass(frozen=True, eq=False)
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


QUANTITIES = tuple(field.name for field in fields(Curve))


class Band(NamedTuple):
    """The mean over seeds at each point, and Student's confidence interval for it."""

    mean: Floats
    low: Floats
    high: Floats


def band_of(curves: Sequence[Curve], quantity: str, confidence: float) -> Band:
    if quantity not in QUANTITIES:
        raise InputError(f"a curve has no {quantity!r}; it has {', '.join(QUANTITIES)}")
    columns = [getattr(curve, quantity).tolist() for curve in curves]
    return Band(*map(np.array, _core.band_of(columns, confidence)))
