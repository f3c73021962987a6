"""The names of states and actions. C++ works by position, and knows labels only for messages."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from .convert import Integers, Positions
from .errors import InputError

Label: TypeAlias = Any
"""Anything hashable."""

MISSING = -1
_MOST_LABELS_TO_SUGGEST_FROM = 5_000


class Labels:
    """The states, or the actions, of a model. Python objects are made only when asked for."""

    def __init__(
        self, noun: str, core: _core.Labels, items: tuple[Label, ...] | None = None
    ) -> None:
        self.noun = noun
        self.core = core
        self._given = items

    @classmethod
    def of_range(cls, noun: str, count: int) -> Labels:
        if count > np.iinfo(np.int32).max:
            raise InputError(f"a model cannot have {count} {noun}s; the limit is 2^31 - 1")
        return cls(noun, _core.Labels.range(count))

    @classmethod
    def of_sorted_integers(cls, noun: str, numbers: Integers) -> Labels:
        if len(numbers) == 0 or (numbers[0] == 0 and numbers[-1] == len(numbers) - 1):
            return cls.of_range(noun, len(numbers))
        return cls(noun, _core.Labels.of_integers(numbers.astype(np.int64, copy=False)))

    @classmethod
    def of_distinct(cls, noun: str, items: Iterable[Label]) -> Labels:
        given = tuple(items)
        if all(type(item) is int and item == i for i, item in enumerate(given)):
            return cls.of_range(noun, len(given))
        return cls(noun, _core.Labels.of_objects(given), given)

    @classmethod
    def declared(cls, noun: str, items: Iterable[Label]) -> Labels:
        """The labels that a user lists, in that order."""
        seen: dict[Label, None] = {}
        try:
            for item in map(_plain, items):
                if item in seen:
                    raise InputError(f"{noun}_labels has {item!r} twice")
                seen[item] = None
        except TypeError as error:
            raise InputError(f"{noun}_labels must be a list of hashable labels: {error}") from None
        return cls.of_distinct(noun, seen)

    @classmethod
    def found_in(cls, noun: str, column: Iterable[Label]) -> Labels:
        """Integers are sorted, and other labels keep their order of first appearance."""
        try:
            items = [_plain(item) for item in dict.fromkeys(column)]
        except TypeError as error:
            raise InputError(f"{noun} labels must be hashable: {error}") from None
        if all(type(item) is int for item in items):
            items.sort()
        return cls.of_distinct(noun, items)

    def __len__(self) -> int:
        return len(self.core)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.core.is_range:
            return Labels.of_range, (self.noun, len(self))
        return Labels.of_distinct, (self.noun, self.items)

    @cached_property
    def items(self) -> Sequence[Label]:
        if self.core.is_range:
            return range(len(self))
        return tuple(self.core.to_list()) if self._given is None else self._given

    def find(self, label: Label) -> int:
        """The position of `label`, or MISSING."""
        try:
            if not self.core.is_range:
                return self._positions.get(label, MISSING)
            is_whole = isinstance(label, float) and label.is_integer()
            position = int(label) if is_whole else operator.index(label)
        except TypeError:
            return MISSING
        return position if 0 <= position < len(self) else MISSING

    def index(self, label: object) -> int:
        position = self.find(label)
        if position == MISSING:
            raise InputError(self.unknown(label))
        return position

    def find_all(self, labels: Sequence[Label] | NDArray[Any]) -> Positions:
        """`find` for each item of a list, or each element of an array of any shape."""
        if not isinstance(labels, np.ndarray):
            return self._find_each(labels)
        if labels.dtype.kind == "O":
            return self._find_each(labels.ravel().tolist()).reshape(labels.shape)
        if labels.dtype.kind in "iu" and self.core.is_range:
            known = (labels >= 0) & (labels < len(self))
            return np.where(known, labels.astype(np.int32), np.int32(MISSING))
        distinct, inverse = np.unique(labels, return_inverse=True)
        return self._find_each(distinct.tolist())[inverse].reshape(labels.shape)

    def index_all(self, labels: Sequence[Label] | NDArray[Any]) -> Positions:
        positions = self.find_all(labels)
        if (positions == MISSING).any():
            raise InputError(self.unknown(labels[int(positions.argmin())]))
        return positions

    def take(self, positions: Positions) -> NDArray[Any]:
        """The labels at `positions`. MISSING becomes -1 among integers, and None otherwise."""
        return positions if self.core.is_range else self._with_missing_last[positions]

    def unknown(self, label: object) -> str:
        """The message for a label that is not one of these."""
        import difflib

        message = f"unknown {self.noun} {reprlib.repr(_plain(label))}"
        if self.core.is_range:
            return f"{message}; the {self.noun}s are 0 to {len(self) - 1}"
        if isinstance(label, str) and len(self) <= _MOST_LABELS_TO_SUGGEST_FROM:
            by_text = {str(item): item for item in self.items}
            for text in difflib.get_close_matches(label, by_text, n=1):
                return f"{message}; did you mean {by_text[text]!r}?"
        return message

    def _find_each(self, labels: Sequence[Label]) -> Positions:
        if len(labels) >= len(self):
            try:
                found = map(self._positions.get, labels, repeat(MISSING))
                return np.fromiter(found, np.int32, len(labels))
            except TypeError:
                pass  # One of them is not hashable, which `find` allows for.
        return np.fromiter(map(self.find, labels), np.int32, len(labels))

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: position for position, label in enumerate(self.items)}

    @cached_property
    def _with_missing_last(self) -> NDArray[Any]:
        if all(type(item) is int and abs(item) < 2**63 for item in self.items):
            return np.array([*self.items, MISSING], np.int64)
        return np.fromiter([*self.items, None], object)


def number(noun: str, column: Sequence[Label] | NDArray[Any]) -> tuple[Labels, Positions]:
    """The distinct labels of a column, and the position of each of its entries."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "i":
            distinct, inverse = np.unique(column, return_inverse=True)
            return Labels.of_sorted_integers(noun, distinct), inverse.astype(np.int32)
        column = column.tolist()
    labels = Labels.found_in(noun, column)
    positions = labels.find_all(column)
    if (positions == MISSING).any():
        raise InputError(f"{column[int(positions.argmin())]!r} cannot name a {noun}")
    return labels, positions


def _plain(label: Label) -> Label:
    """NumPy's scalars as Python's, so that they sort and print as users expect."""
    if isinstance(label, np.number | np.str_ | np.bool_):
        return label.item()
    if type(label) is tuple:
        return tuple(map(_plain, label))
    return label
