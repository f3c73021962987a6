"""Labels that differ only by a slip of the pen: in case, accents, spacing, quotes or a final .0."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...convert import Positions
from ...labels import Label
from ...mdp import Mdp

_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u200b\ufeff]")
_SPACING = re.compile(r"[\s_]+")
_NEEDLESS = re.compile(r" (?=[,)])|(?<=[,(]) |^\"|\"$|(?<=\d)\.0$")


def suspect_states(mdp: Mdp, next_states: Positions) -> dict[int, int]:
    """The states that a misspelling would explain, each with the state that may be meant.

    A misspelt next state has no rows, and nothing leads to a misspelt state.
    """
    if mdp._states.core.is_range or not any(isinstance(state, str) for state in mdp.states):
        return {}
    is_reached = np.zeros(mdp.num_states, bool)
    _core.mark_present(next_states, is_reached)
    if is_reached.all() and not mdp.summary().terminal_states:
        return {}
    keys = list(map(_key, mdp.states))
    if len(set(keys)) == len(keys):
        return {}
    has_rows = ~mdp.terminal
    return _twins(keys, ~has_rows, has_rows) | _twins(
        keys, has_rows & ~is_reached, has_rows & is_reached
    )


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
