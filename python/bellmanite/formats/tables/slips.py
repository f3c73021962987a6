"""States that a slip has made: in case, accents, spacing, quotes, a final .0, or a formula."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...convert import Positions
from ...inputs.options import ModelOptions, members_of
from ...labels import Label
from ...mdp import Mdp

if TYPE_CHECKING:
    from .rows import Rows
    from .table import Table

_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u200b\ufeff]")
_SPACING = re.compile(r"[\s_]+")
_NEEDLESS = re.compile(r" (?=[,)])|(?<=[,(]) |^\"|\"$|(?<=\d)\.0$")
_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}


def check_spelling(mdp: Mdp, table: Table, rows: Rows, options: ModelOptions) -> None:
    """A misspelt state would quietly be a state of its own."""
    if options.get("state_labels") is not None:
        return
    sums_are_checked = not (options.get("normalize") or options.get("rates"))
    if not (causes := suspect_states(mdp, rows.targets, sums_are_checked)):
        return
    is_slip = np.zeros(mdp.num_states, bool)
    is_slip[list(causes)] = True
    is_slip[rows.targets[rows.weights == 0]] = False
    if mdp.start is not None:
        is_slip[mdp.start > 0] = False
    if (terminal := options.get("terminal")) is not None:
        is_slip[members_of(terminal, rows.states, "terminal")] = False
    for row in np.flatnonzero(is_slip[rows.sources] | is_slip[rows.targets])[:1].tolist():
        state = int(rows.targets[row] if is_slip[rows.targets[row]] else rows.sources[row])
        raise table.error_in(
            row, f"{causes[state]}; if it is a state of its own, add a row to it with probability 0"
        )


def suspect_states(
    mdp: Mdp, next_states: Positions, sums_are_checked: bool = False
) -> dict[int, str]:
    """The states that a slip would explain, each with the reason.

    A misspelt next state has no rows, and nothing leads to a misspelt state.
    """
    labels = mdp.states
    if mdp._states.core.is_range or not any(isinstance(label, str) for label in labels):
        return {}
    is_reached = np.zeros(mdp.num_states, bool)
    _core.mark_present(next_states, is_reached)
    if is_reached.all() and not mdp.summary().terminal_states:
        return {}
    causes = {
        state: f"next state {labels[state]!r} is the error of a formula"
        for state in np.flatnonzero(mdp.terminal).tolist()
        if labels[state] in _FORMULA_ERRORS
    }
    keys = list(map(_key, labels))
    if len(set(keys)) == len(keys):
        return causes
    has_rows = ~mdp.terminal
    for state, twin in _twins(keys, ~has_rows, has_rows).items():
        causes[state] = f"next state {labels[state]!r} has no rows, while {labels[twin]!r} has"
    for state, twin in _twins(keys, has_rows & ~is_reached, has_rows & is_reached).items():
        typed, meant = labels[state], labels[twin]
        # Two that each have all the probability of one action cannot be the same state.
        if not sums_are_checked or set(mdp.actions_of(typed)).isdisjoint(mdp.actions_of(meant)):
            causes[state] = f"no row leads to the state {typed!r}, while some lead to {meant!r}"
    return causes


def lookalike(labels: Sequence[Label], position: int) -> Label | None:
    key = _key(labels[position])
    others = (label for at, label in enumerate(labels) if at != position)
    return next((label for label in others if isinstance(label, str) and _key(label) == key), None)


def _twins(
    keys: list[str], suspects: NDArray[np.bool_], others: NDArray[np.bool_]
) -> dict[int, int]:
    by_key = {keys[state]: state for state in np.flatnonzero(others).tolist()}
    return {s: by_key[keys[s]] for s in np.flatnonzero(suspects).tolist() if keys[s] in by_key}


def _key(label: Label) -> str:
    text = str(label)
    if not text.isascii():
        text = _ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text))
    text = text.casefold()
    return text if text.isalnum() else _NEEDLESS.sub("", _SPACING.sub(" ", text))
