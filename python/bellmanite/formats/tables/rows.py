"""The rows of a table of transitions, once their cells are read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...convert import Floats, Positions
from ...errors import InputError
from ...inputs.gymnasium import END
from ...labels import MISSING, Labels
from .slips import lookalike
from .table import Table

_MOST_ROWS_NAMED = 6


class Rows(NamedTuple):
    """Each column has an entry for every row of the table."""

    states: Labels
    actions: Labels
    sources: Positions
    chosen: Positions
    targets: Positions
    weights: Floats


def ended(
    table: Table, rows: Rows, terminated: NDArray[np.bool_], rewards: Sequence[Floats]
) -> Rows:
    """Where more could be earned after a row that is terminated, it leads to END instead."""
    is_idle = (rows.sources == rows.targets) & ~np.any(rewards, axis=0)
    goes_on = np.bincount(rows.sources[~is_idle], minlength=len(rows.states)) > 0
    is_cut = terminated & goes_on[rows.targets]
    if not is_cut.any():
        return rows
    states, end = rows.states, rows.states.find(END)
    if end == MISSING:
        states, end = Labels.of_distinct("state", [*states.items, END]), len(states)
    elif goes_on[end]:
        cause = f"a row that is terminated leads to the state {END!r}, which must have no rows"
        raise table.error_in(int(is_cut.argmax()), cause)
    return rows._replace(states=states, targets=np.where(is_cut, np.int32(end), rows.targets))


def located(message: str, table: Table, rows: Rows, rewards: Sequence[Floats]) -> InputError:
    """Adds the lines of the state or the pair that the library's message starts with."""
    at_fault = np.zeros(len(rows.sources), bool)
    if message.startswith("state "):
        for state, rest in _starting(message.removeprefix("state "), rows.states):
            if rest.startswith(": ") and not rest.startswith(": start"):
                at_fault |= rows.sources == state
            if rest.startswith(", action "):
                for action, cause in _starting(rest.removeprefix(", action "), rows.actions):
                    if cause.startswith(": "):
                        at_fault |= (rows.sources == state) & (rows.chosen == action)
    found = np.flatnonzero(at_fault)
    if found.size == 0:
        return InputError(f"{table.source}: {message}")
    weights = rows.weights[found]
    is_diagonal = ("rate" in message) & (rows.sources[found] == rows.targets[found])
    is_bad = ~np.isfinite(weights) | ((weights < 0) & ~is_diagonal)
    is_bad |= np.any([np.isnan(values[found]) for values in rewards], axis=0)
    found = found[is_bad][:1] if is_bad.any() else found
    places = table.places(found[:_MOST_ROWS_NAMED].tolist())
    if len(places) > 1:
        more = f" and {len(found) - len(places):,} more" if len(found) > len(places) else ""
        message += f"; see {table.unit}s {', '.join(map(str, places))}{more}"
    for labels, column in ((rows.states, rows.sources), (rows.actions, rows.chosen)):
        if " sum to " in message and (twin := lookalike(labels.items, int(column[found[0]]))):
            message += f"; other rows have the {labels.noun} {twin!r}"
    return table.error_on(places[0], message)


def _starting(text: str, labels: Labels) -> list[tuple[int, str]]:
    """The labels that `text` starts with, and what follows each."""
    if labels.core.is_range:
        digits = re.match(r"\d+", text)
        return [(int(digits[0]), text[digits.end() :])] if digits else []
    spelled = enumerate(map(str, labels.items))
    return [(at, text[len(label) :]) for at, label in spelled if text.startswith(label)]
