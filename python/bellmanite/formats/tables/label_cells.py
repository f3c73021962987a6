"""Columns of labels of any kind. Python sees only their distinct cells."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ... import _core
from ...convert import Positions
from ...errors import InputError
from ...labels import MISSING, Label, number
from ..label_text import FORMULA, INTEGER, WHOLE_NUMBER
from .arrow import from_numpy, is_text, to_numpy
from .table import Table

_TUPLE = rf"\({INTEGER}(,|(, {INTEGER})+)\)"


def code_labels(
    table: Table, columns: Sequence[Any]
) -> tuple[Sequence[Label] | NDArray[np.int64], list[Positions]]:
    """The fields of a `Coded`."""
    with ThreadPoolExecutor(len(columns)) as pool:
        distinct, codes = zip(*pool.map(_encoded, columns), strict=True)
    # The order of first appearance runs along each row, from its state to its next state.
    firsts = map(_first_rows, codes, map(len, distinct))
    places = np.concatenate([len(codes) * rows + i for i, rows in enumerate(firsts)])
    order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    if any(isinstance(cells, list) or _is_other(cells) for cells in distinct):
        labels, in_order = _of_objects(table, distinct, order)
    else:
        texts = pa.concat_arrays([_as_text(cells) for cells in distinct])
        has_text = any(map(is_text, distinct))
        labels, in_order = _of_texts(table, texts.take(from_numpy(order)), has_text)
    by_code = np.full(len(places), MISSING, np.int32)
    by_code[order] = in_order
    parts = np.split(by_code, np.cumsum(list(map(len, distinct)))[:-1])
    return labels, [_recoded(column, part) for column, part in zip(codes, parts, strict=True)]


def _encoded(column: Any) -> tuple[Any, Positions]:
    """The distinct cells, among which some may be unused, and which of them each row has."""
    if isinstance(column, np.ndarray) or pa.types.is_nested(column.type):
        cells = column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()
        codes: dict[Label, int] = {}
        listed = [codes.setdefault(_hashable(cell), len(codes)) for cell in cells]
        return list(codes), np.array(listed, np.int32)
    if pa.types.is_dictionary(column.type):
        chunks = column.unify_dictionaries().chunks
        if column.null_count == 0:
            return chunks[0].dictionary, to_numpy([chunk.indices for chunk in chunks], np.int32)
        used, positions = _encoded(pa.chunked_array([chunk.indices for chunk in chunks]))
        return chunks[0].dictionary.take(used), positions
    chunks = pc.dictionary_encode(column, null_encoding="encode").chunks
    return chunks[-1].dictionary, to_numpy([chunk.indices for chunk in chunks], np.int32)


def _hashable(cell: Any) -> Label:
    """Frames hold a tuple as a list or a record. A set is frozen."""
    if isinstance(cell, dict):
        cell = list(cell.values())
    if isinstance(cell, set):
        return frozenset(cell)
    return tuple(map(_hashable, cell)) if isinstance(cell, list | np.ndarray) else cell


def _first_rows(codes: Positions, count: int) -> NDArray[np.int64]:
    """Where each code first appears, or -1."""
    rows = np.empty(count, np.int64)
    _core.find_first_rows(codes, rows)
    return rows


def _is_other(cells: Any) -> bool:
    return not (is_text(cells) or pa.types.is_integer(cells.type))


def _as_text(cells: Any) -> Any:
    texts = pc.cast(cells, pa.string())
    return texts.fill_null("") if texts.null_count else texts


def _of_texts(table: Table, texts: Any, has_text: bool) -> tuple[Any, Positions]:
    """Integers if all of them are, or else tuples of integers if all are, or else text."""
    texts = pc.utf8_trim_whitespace(texts)
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFC")
    if table.guards_formulas and pc.any(pc.starts_with(texts, "'")).as_py():
        texts = pc.replace_substring_regex(texts, f"^'({FORMULA})", r"\1")
    is_filled = pc.cast(pc.binary_length(texts), pa.bool_())
    filled = to_numpy([pc.indices_nonzero(is_filled)], np.int64)
    positions = np.full(len(texts), MISSING, np.int32)
    texts = texts.filter(is_filled)
    if not (table.is_typed and has_text) and _all_match(texts, WHOLE_NUMBER):
        numbers = to_numpy([pc.cast(pc.replace_substring(texts, ".0", ""), pa.int64())], np.int64)
        integers, positions[filled] = np.unique(numbers, return_inverse=True)
        return integers, positions
    merged = pc.dictionary_encode(texts)
    positions[filled] = to_numpy([merged.indices], np.int32)
    labels = merged.dictionary.to_pylist()
    if _all_match(merged.dictionary, _TUPLE):
        labels = [tuple(map(int, text.strip("(,)").split(","))) for text in labels]
    return labels, positions


def _of_objects(table: Table, distinct: Sequence[Any], order: Any) -> tuple[Any, Positions]:
    cells = [c for part in distinct for c in (part if isinstance(part, list) else part.to_pylist())]
    cells = [_hashable(cells[i]) for i in order.tolist()]
    filled = [i for i, cell in enumerate(cells) if cell is not None and cell == cell]
    labels = [cells[i] for i in filled]
    # A gap in a column of integers makes pandas turn them into floats.
    if all(type(label) is int or (type(label) is float and label.is_integer()) for label in labels):
        labels = list(map(int, labels))
    positions = np.full(len(cells), MISSING, np.int32)
    try:
        found, positions[filled] = number("label", labels)
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    return found.items, positions


def _all_match(texts: Any, pattern: str) -> bool:
    parts = (texts[:1], texts)  # The first nearly always tells.
    return all(pc.all(pc.match_substring_regex(p, f"^(?:{pattern})$")).as_py() for p in parts)


def _recoded(codes: Positions, by_code: Positions) -> Positions:
    return codes if np.array_equal(by_code, np.arange(len(by_code))) else by_code[codes]
