"""Which line of a table is its header, and what each column is."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

from ...errors import InputError

LINES_TO_SEARCH = 100

Required: TypeAlias = Sequence[tuple[str, ...]]
"""A header must have one column of each tuple."""

# In lower case, and without spaces, underscores, hyphens and points.
_SYNONYMS = {
    "state": "states s from fromstate statefrom idstatefrom idstate stateid stateindex source "
    "sourcestate src origin current currentstate",
    "action": "actions a act idaction actionid actionindex choice decision control",
    "next_state": "nextstates s' sp sprime snext nexts state' next to tostate stateto idstateto "
    "statenext target targetstate destination destinationstate dest dst successor successorstate "
    "newstate",
    "probability": "probabilities p pr prob probs proba chance transitionprobability "
    "transitionprob transprob",
    "rate": "rates transitionrate",
    "reward": "rewards r immediatereward expectedreward payoff profit utility",
    "cost": "costs immediatecost expectedcost stagecost",
    "terminated": "terminal done",
    "step": "",
    "idoutcome": "",
    "start_probability": "",
    "next_start_probability": "",
    "default_discount": "",
}
NAMED_FACTS = ("set", "variable", "flag")
"""Kinds of column that count only with a name, as in set:goal."""
_NAMED = {f"{at}{kind}".replace("_", ""): at + kind for at in ("", "next_") for kind in NAMED_FACTS}
_OWN_NAMES = {name.replace("_", ""): name for name in _SYNONYMS}
_MEANINGS = {word: name for name, words in _SYNONYMS.items() for word in words.split()}


class Header(NamedTuple):
    cells: list[str]
    """As they were typed."""
    names: list[str]
    """What each column is, such as next_state or reward:fuel. Empty if it is nothing we know."""
    number: int
    """Of its line; of its last, if a cell has several."""
    separator: str = ""

    def lacks(self, required: Required) -> list[str]:
        kinds = {name.partition(":")[0] for name in self.names} | set(self.cells)
        kinds |= set(map(word_of, self.cells))
        return [choices[0] for choices in required if kinds.isdisjoint(choices)]

    def without(self, columns: Sequence[str]) -> str:
        """The message for columns that it lacks."""
        present = ", ".join(filter(None, self.cells))
        return f"the header has no column {' or '.join(columns)}; it has {present}"


class _Key(NamedTuple):
    word: str
    suffix: str
    """A colon and what follows it, which is the user's own."""
    has_remark: bool
    """In brackets, as in `Cost ($)`."""


class NoHeaderError(InputError):
    """`closest` is the line that came nearest to being one, if any did."""

    def __init__(self, message: str, closest: Header | None = None) -> None:
        super().__init__(message)
        self.closest = closest


def header_of(cells: Iterable[str], number: int = 0, separator: str = "") -> Header:
    """A synonym, or a name with a remark, counts only where no column has the plain name."""
    typed = [cell.strip() for cell in cells]
    keys = [_key(cell) for cell in typed]
    plain = {key for key in keys if not key.has_remark}
    own = {_OWN_NAMES[key.word] for key in keys if key.word in _OWN_NAMES}
    if own & {"probability", "rate"}:
        own |= {"probability", "rate"}

    def name_of(key: _Key) -> str:
        if key.has_remark and key._replace(has_remark=False) in plain:
            return ""
        if key.suffix and key.word in _NAMED:
            return _NAMED[key.word] + key.suffix
        synonym = _MEANINGS.get(key.word, "")
        name = _OWN_NAMES.get(key.word) or ("" if synonym in own else synonym)
        return name + key.suffix if not key.suffix or name in ("reward", "cost") else ""

    return Header(typed, list(map(name_of, keys)), number, separator)


def find_header(candidates: Iterable[Header], required: Required, source: str, unit: str) -> Header:
    """The first that has all that is required."""
    closest, fewest = None, len(required)
    for header in candidates:
        if (missing := len(header.lacks(required))) == 0:
            return header
        # A lone "a" or "to" is more likely a label than a name.
        if missing < fewest and max(map(len, compress(header.cells, header.names)), default=4) > 3:
            closest, fewest = header, missing
    if closest is None:
        wanted = ", ".join(choices[0] for choices in required)
        raise NoHeaderError(f"{source}: found no header with the columns {wanted}")
    place = f"{source}, {unit} {closest.number}" if closest.number else source
    raise NoHeaderError(f"{place}: {closest.without(closest.lacks(required))}", closest)


def word_of(cell: str) -> str:
    """A column's name whatever its case, spacing and remark: fromnode, for `From node (ID)`."""
    key = _key(cell)
    return key.word + key.suffix


def _key(cell: str) -> _Key:
    kind, colon, own_name = cell.partition(":")
    if "(" in kind or "[" in kind:
        kind, own_name = cell, ""
    kind = re.sub(r"[\u2019\u2032]", "'", kind.lower())
    bare = re.split(r"[(\[]", kind)[0] if kind.rstrip().endswith((")", "]")) else kind
    suffix = colon + own_name.strip() if own_name.strip() else ""
    return _Key(re.sub(r"[\s_.-]+", "", bare), suffix, bare != kind)
