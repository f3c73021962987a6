"""Columns to a CSV file."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from .atomic import replacing

_ROWS_AT_A_TIME = 1 << 18


class LabelColumn(NamedTuple):
    cells: Any
    """What `label_text.spelled` gives."""
    positions: NDArray[Any]
    """For each row. A negative one leaves the cell empty."""


def write_columns(path: Path, columns: Mapping[str, LabelColumn | NDArray[Any]]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(columns)
    # Arrow quotes every text or none.
    has_quotes = any(_needs_quotes(c.cells) for c in columns.values() if isinstance(c, LabelColumn))
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if has_quotes else "none"
    )
    first = next(iter(columns.values()))
    num_rows = len(first.positions if isinstance(first, LabelColumn) else first)
    with replacing(path) as file:
        file.write(header.getvalue().encode())
        for begin in range(0, num_rows, _ROWS_AT_A_TIME):
            rows = slice(begin, begin + _ROWS_AT_A_TIME)
            batch = pa.table({name: _cells(column, rows) for name, column in columns.items()})
            pyarrow.csv.write_csv(batch, file, options)


def _needs_quotes(cells: Any) -> bool:
    # A spreadsheet may split at semicolons and tabs too, and find a formula after one.
    is_text = pa.types.is_string(cells.type)
    return is_text and bool(pc.any(pc.match_substring_regex(cells, '[,;"\t\r\n]')).as_py())


def _cells(column: LabelColumn | NDArray[Any], rows: slice) -> Any:
    if not isinstance(column, LabelColumn):
        return pa.array(column[rows])
    positions = column.positions[rows]
    return column.cells.take(pa.array(positions, mask=positions < 0))
