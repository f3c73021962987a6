"""A table's columns of labels as positions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ... import _core
from ...convert import Positions
from ...labels import MISSING, Label, Labels
from .arrow import fill, is_text, parse_plain_numbers, to_numpy
from .table import Cells, Table

# Integers up to this, or up to the number of rows, are looked up in an array.
_FEW_INTEGERS = 1 << 20
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Coded(NamedTuple):
    """Columns that share their labels."""

    labels: Sequence[Label] | NDArray[np.int64]
    """Distinct: sorted if it is an array, and otherwise in order of first appearance."""
    codes: list[Positions]
    """For each column and row, a position in `labels`, or MISSING if the cell is empty."""


def _coded(table: Table, cells: Cells, names: Sequence[str]) -> Coded:
    """Takes those columns out of `cells`."""
    columns = [cells.pop(name) for name in names]
    if (quick := _small_integers(table, columns)) is not None:
        return quick
    from .label_cells import code_labels

    return Coded(*code_labels(table, columns))


def read_labels(
    table: Table, cells: Cells, names: Sequence[str], declared: Labels | None
) -> tuple[Labels, list[Positions]]:
    """The states or the actions in those columns, and the position of each cell among them."""
    found, codes = _coded(table, cells, names)
    for name, column in zip(names, codes, strict=True):
        if column.min() == MISSING:
            raise table.empty_error(int(column.argmin()), name)
    if declared is not None:
        return declared, [_positions_among(table, declared, found, column) for column in codes]
    if isinstance(found, np.ndarray):
        return Labels.of_sorted_integers(names[0], found), codes
    return Labels.of_distinct(names[0], found), codes


def positions_in(table: Table, cells: Cells, known: Labels, needed: Any = np.True_) -> Positions:
    """Of the column state or action among a model's own. Rows not `needed` may be MISSING."""
    found, [codes] = _coded(table, cells, [known.noun])
    return _positions_among(table, known, found, codes, needed)


def read_flags(table: Table, cells: Cells, name: str) -> NDArray[np.bool_]:
    """A column of true and false, in which an empty cell is false."""
    words, [codes] = _coded(table, cells, [name])
    truths = [_TRUTHS.get(str(word).lower()) for word in words]
    if None in truths:
        code = truths.index(None)
        cause = f"{name} is {str(words[code])!r}, not true or false"
        raise table.error_in(int(np.argmax(codes == code)), cause)
    return np.array([*truths, False])[codes]


def check_distinct(
    table: Table, keys: NDArray[Any], what: str, rows: NDArray[np.intp] | None = None
) -> None:
    """`keys` belong to `rows`, or else to all rows."""
    order = np.argsort(keys, kind="stable")
    for at in np.flatnonzero(np.diff(keys[order]) == 0)[:1].tolist():
        twins = order[at : at + 2]
        first, second = table.places((twins if rows is None else rows[twins]).tolist())
        raise table.error_on(second, f"{table.unit} {first} has the same {what}")


def _positions_among(
    table: Table,
    known: Labels,
    found: Sequence[Label] | NDArray[Any],
    codes: Positions,
    needed: Any = np.True_,
) -> Positions:
    """A cell names a known label if it is that label, or is spelled like it."""
    by_code = known.find_all(found)
    if (strangers := np.flatnonzero(by_code == MISSING).tolist()) and len(known):
        from ..label_text import text_of

        by_text = {text_of(label): position for position, label in enumerate(known.items)}
        by_code[strangers] = [by_text.get(text_of(found[code]), MISSING) for code in strangers]
    positions: Positions = np.append(by_code, np.int32(MISSING))[codes]
    for row in np.flatnonzero((positions == MISSING) & needed)[:1].tolist():
        if codes[row] == MISSING:
            raise table.empty_error(row, known.noun)
        raise table.error_in(row, known.unknown(found[codes[row]]))
    return positions


def _small_integers(table: Table, columns: Sequence[Any]) -> Coded | None:
    """The quick way for the usual large table, whose labels count up from about 0."""
    numbers = []
    for column in columns:
        if (values := _as_int32(table, column)) is None:
            return None
        numbers.append(values)
    # Without its sign, a negative number is too large.
    largest = max(int(values.view(np.uint32).max()) for values in numbers)
    if largest > max(len(columns[0]), _FEW_INTEGERS):
        return None
    is_used = np.zeros(largest + 1, bool)
    for values in numbers:
        _core.mark_present(values, is_used)
        if is_used.all():
            return Coded(np.arange(largest + 1), numbers)
    positions = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
    return Coded(np.flatnonzero(is_used), [positions[values] for values in numbers])


def _as_int32(table: Table, column: Any) -> Positions | None:
    if isinstance(column, np.ndarray) or column.null_count:
        return None
    if pa.types.is_integer(column.type):
        values = to_numpy(column.chunks, None)
        fits = values.dtype == np.int32 or (values.min() >= 0 and values.max() < 2**31)
        return values.astype(np.int32, copy=False) if fits else None
    if table.is_typed or not is_text(column):
        return None
    numbers = np.empty(len(column), np.int32)
    return numbers if all(fill(numbers, column.chunks, parse_plain_numbers)) else None
