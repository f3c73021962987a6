"""Columns whose numbers are still text. Python sees only the distinct cells that are not plain."""

import reprlib
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...convert import Floats
from .arrow import Column, is_text, text_column, to_numpy
from .number_text import number_of, surely_decimal, why_no_number
from .table import Cells, Table, cell_text

_PLAIN = r"^-?\d+({mark}\d+)?([eE][+-]?\d+)?$"
_STORED_NUMBERS = (bool, float, np.floating, Decimal)


def parse_numbers(table: Table, cells: Cells) -> dict[str, Floats]:
    texts, stored = {}, {}
    for name, column in cells.items():
        texts[name], stored[name] = _split(column)
    mark = _decimal_mark(table, texts)
    numbers = {name: _parsed(table, name, column, mark) for name, column in texts.items()}
    for name, by_row in stored.items():
        numbers[name][list(by_row)] = list(by_row.values())
    return numbers


def _split(column: Any) -> tuple[Column, dict[int, float]]:
    """The texts, and by row the cells that are stored as numbers, and so have no decimal mark."""
    if not isinstance(column, np.ndarray) and is_text(column) and not column.null_count:
        return pc.utf8_trim_whitespace(column), {}
    values = column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()
    stored = {row: float(v) for row, v in enumerate(values) if isinstance(v, _STORED_NUMBERS)}
    texts = ["0" if row in stored else cell_text(v).strip() for row, v in enumerate(values)]
    return text_column(texts), stored


def _decimal_mark(table: Table, texts: dict[str, Column]) -> str:
    """One for the whole table, so that 0,5 in one column tells what 1,500 is in another."""
    for mark in ".,":
        if any(_has(column, mark, surely_decimal(mark)) for column in texts.values()):
            return mark
    # Where semicolons separate the cells, points often separate thousands.
    doubtful = "[,.]" if table.header.separator == ";" else ","
    for name, column in texts.items():
        for row in _rows_where(pc.match_substring_regex(column, rf"\d{doubtful}\d"))[:1]:
            cell = column[row].as_py()
            if cell.count(",") + cell.count(".") > 1:
                return "." if "," in cell else ","
            raise table.error_in(
                row,
                f"{name} is {reprlib.repr(cell)}, but its {'comma' if ',' in cell else 'point'} "
                "may separate thousands; write no separator, or one more decimal",
            )
    return "."


def _has(column: Column, mark: str, pattern: str) -> bool:
    marked = (chunk.filter(pc.match_substring(chunk, mark)) for chunk in column.chunks)
    return any(pc.any(pc.match_substring_regex(chunk, pattern)).as_py() for chunk in marked)


def _parsed(table: Table, name: str, column: Column, mark: str) -> Floats:
    numbers = np.empty(len(column))
    is_plain = pc.match_substring_regex(column, _PLAIN.format(mark=f"[{mark}]"))
    plain = pc.cast(pc.replace_substring(column.filter(is_plain), mark, "."), pa.float64())
    numbers[_rows_where(is_plain)] = to_numpy(plain.chunks, np.float64)

    is_other = pc.invert(is_plain)
    if not (rows := _rows_where(is_other)).size:
        return numbers
    others = pc.dictionary_encode(column.filter(is_other).combine_chunks())
    codes = to_numpy([others.indices], np.int32)
    values = []
    for code, text in enumerate(others.dictionary.to_pylist()):
        if (value := number_of(text, mark)) is None:
            row = rows[np.argmax(codes == code)]
            if not text:
                raise table.empty_error(row, name)
            raise table.error_in(
                row, f"{name} is {reprlib.repr(text)}, {why_no_number(text, mark)}"
            )
        values.append(value)
    numbers[rows] = np.array(values)[codes]
    return numbers


def _rows_where(mask: Column) -> Any:
    return to_numpy([pc.indices_nonzero(mask.combine_chunks())], np.int64)
