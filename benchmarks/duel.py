"""Compares one of our runs with one of QuantEcon's, with and without building the model."""

from collections.abc import Callable

import numpy as np

from .options import Options
from .report import Row
from .timing import Run, TimeLimitError, measure


def duel(ours: Run, peer: Run, check: Callable[[np.ndarray], object], options: Options) -> Row:
    """`check` raises if values are not accurate."""
    mine = measure(ours, options.repeats, options.time_limit)
    check(mine.values)
    row: Row = {
        "ours ms": 1e3 * mine.seconds,
        "without build ms": 1e3 * mine.seconds_after_building,
    }
    if not options.peers:
        return row
    try:
        theirs = measure(peer, options.repeats, options.time_limit)
    except TimeLimitError:
        return row | {
            "QuantEcon ms": 1e3 * options.time_limit,
            "ratio": options.time_limit / mine.seconds,
            "remark": "QuantEcon was stopped, so the ratio is higher",
        }
    check(theirs.values)
    return row | {
        "QuantEcon ms": 1e3 * theirs.seconds,
        "ratio": theirs.seconds / mine.seconds,
        "ratio without builds": theirs.seconds_after_building / mine.seconds_after_building,
    }
