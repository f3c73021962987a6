"""Columns to a file or a data frame."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...errors import InputError
from ...labels import Labels
from ...mdp import Mdp
from ...solution import Solution
from .. import table_writer_of
from ..atomic import replacing
from ..compression import is_packed, writing
from ..label_text import guarded, spelled
from .arrow import from_numpy, from_texts
from .columns import Columns, LabelColumn, model_columns, solution_columns

_ROWS_IN_A_BATCH = 1 << 15
_BATCHES_AT_A_TIME = 32


def write_columns(path: Path, columns: Columns, format: str | None = None) -> None:
    """All at once or not at all, in the format that the name tells unless one is given."""
    writers = {"csv": _write_csv, "parquet": _write_parquet, "xlsx": _write_xlsx}
    writers[format or table_writer_of(path)](path, columns)


def write_solution(solution: Solution, path: Path) -> None:
    write_columns(path, solution_columns(solution))


def _write_model(format: str, mdp: Mdp, path: Path) -> None:
    write_columns(path, model_columns(mdp), format)


write_csv = partial(_write_model, "csv")
write_parquet = partial(_write_model, "parquet")
write_xlsx = partial(_write_model, "xlsx")


def to_frame(columns: Columns, library: str) -> Any:
    """pandas keeps any label as it is. Polars gets those that are not numbers as text."""
    if library not in ("pandas", "polars"):
        raise InputError(f"library must be 'pandas' or 'polars', not {library!r}")
    if find_spec(library) is None:
        raise InputError(f"that data frame needs {library}; run: pip install {library}")
    frames = import_module(library)
    if library == "polars":
        return frames.from_arrow(_arrow_table(columns)).clone()

    def series(column: Any) -> Any:
        if not isinstance(column, LabelColumn):
            return column
        labels, is_missing = column.labels.take(column.positions), column.positions < 0
        if labels.dtype.kind == "O":
            return labels
        labels = labels.astype(np.int64)
        return frames.arrays.IntegerArray(labels, is_missing) if is_missing.any() else labels

    return frames.DataFrame({name: series(column) for name, column in columns.items()})


def _write_csv(path: Path, columns: Columns) -> None:
    plain_name = Path(path.stem) if is_packed(path) else path
    separator = "\t" if plain_name.suffix.lower() == ".tsv" else ","
    # Arrow quotes every text or none. A spreadsheet may split at semicolons and tabs too, and
    # find a formula after one.
    needs_quotes = re.compile('[,;"\t\r\n]').search
    has_quotes = False

    def cells_of(texts: Sequence[str]) -> Sequence[str]:
        nonlocal has_quotes
        has_quotes = has_quotes or any(map(needs_quotes, texts))
        return guarded(texts)

    table = _arrow_table(columns, cells_of)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if has_quotes else "none"
    )
    header = io.StringIO()
    quoting: Any = csv.QUOTE_ALL if any(map(needs_quotes, columns)) else csv.QUOTE_MINIMAL
    writer = csv.writer(header, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerow(guarded(list(columns)))

    def text_of(batch: Any) -> Any:
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, sink, options)
        return sink.getvalue()

    batches = table.to_batches(_ROWS_IN_A_BATCH)
    with writing(path) as stream, ThreadPoolExecutor(pa.cpu_count()) as pool:
        stream.write(header.getvalue().encode())
        for first in range(0, len(batches), _BATCHES_AT_A_TIME):
            for text in pool.map(text_of, batches[first : first + _BATCHES_AT_A_TIME]):
                stream.write(text)


def _write_parquet(path: Path, columns: Columns) -> None:
    import pyarrow.parquet

    table = _arrow_table(columns)
    with replacing(path) as file:
        pyarrow.parquet.write_table(table, file)


def _write_xlsx(path: Path, columns: Columns) -> None:
    from .workbook import MOST_ROWS, write_sheet

    table = _arrow_table(columns, list)
    if table.num_rows >= MOST_ROWS:
        raise InputError(
            f"{path}: a sheet holds {MOST_ROWS - 1:,} rows, and there are {table.num_rows:,}; "
            "write a .csv or .parquet file"
        )
    write_sheet(path, table.to_pydict())


def _arrow_table(
    columns: Columns, cells_of: Callable[[Sequence[str]], Sequence[str]] | None = None
) -> Any:
    """Labels are integers if all are, or floats if all are, and otherwise text.

    `cells_of` changes the texts, for a file without types. It gets the floats too.
    """

    @cache
    def cells(labels: Labels) -> Any:
        every = labels.take(np.arange(len(labels), dtype=np.int32))
        if every.dtype.kind == "i":
            return from_numpy(every)
        if cells_of is not None:
            return from_texts(cells_of(spelled(labels)))
        if all(type(label) is float for label in labels.items):
            return from_numpy(every.astype(np.float64))
        return from_texts(spelled(labels))

    def array(column: Any) -> Any:
        if not isinstance(column, LabelColumn):
            return from_numpy(column)
        positions = from_numpy(column.positions, column.positions >= 0)
        return positions if column.labels.core.is_range else cells(column.labels).take(positions)

    arrays = {name: array(column) for name, column in columns.items()}
    schema = pa.schema([(name, held.type) for name, held in arrays.items()])
    return pa.Table.from_arrays(list(arrays.values()), schema=schema)
