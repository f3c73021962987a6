"""Tables whose columns have types: data frames and Parquet files."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ...inputs.options import is_collection
from ..compression import check_unpacked_size, reporting_damage
from .arrow import to_numpy
from .header import Required, find_header, header_of
from .table import Cells, Table


class TypedTable(Table):
    is_typed = True

    def __init__(self, source: str, names: Sequence[object], required: Required) -> None:
        self.source = source
        self.header = find_header([header_of(map(str, names))], required, source, self.unit)

    def _read(self, labels: Sequence[str], numbers: Sequence[str]) -> Cells:
        names = [*labels, *numbers]
        columns = self._columns([self.header.names.index(name) for name in names])
        cells = dict(zip(names, map(_with_plain_type, columns), strict=True))
        if any(not isinstance(c, np.ndarray) and c.null_count == 0 for c in cells.values()):
            return cells
        return self.keep(cells, ~reduce(np.logical_and, map(_is_null, cells.values())))

    def _places(self, rows: list[int]) -> list[int]:
        """From 0, as pandas and Polars count."""
        return rows

    @abstractmethod
    def _columns(self, positions: list[int]) -> list[Any]: ...


class ParquetTable(TypedTable):
    def __init__(self, path: Path, required: Required) -> None:
        import pyarrow.parquet

        self._path = path
        with path.open("rb") as file, reporting_damage(path):
            parquet = pyarrow.parquet.ParquetFile(file)
            names, held = parquet.schema_arrow.names, parquet.metadata
            groups = [held.row_group(group) for group in range(held.num_row_groups)]
            values = sum(g.column(c).num_values for g in groups for c in range(held.num_columns))
            size = max(values, sum(g.total_byte_size for g in groups))
            check_unpacked_size(path, size, path.stat().st_size)
        self._names = names
        super().__init__(str(path), names, required)

    def _columns(self, positions: list[int]) -> list[Any]:
        import pyarrow.parquet

        names = [self._names[position] for position in positions]
        with reporting_damage(self._path):
            # As a dictionary, a long text takes its room once, however many rows repeat it.
            schema = pyarrow.parquet.read_schema(self.source)
            texts = [name for name in names if _is_any_text(schema.field(name).type)]
            with pyarrow.parquet.ParquetFile(self.source, read_dictionary=texts) as parquet:
                table = parquet.read(names)
            table.validate(full=True)
        return [table[name] for name in names]


class FrameTable(TypedTable):
    """A pandas, Polars or Arrow table, or a dict of columns."""

    def __init__(self, frame: Any, required: Required) -> None:
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            self.empty_hint = "; pandas reads NA as empty, unless keep_default_na=False"
            levels = [name for name in frame.index.names if name and name not in frame.columns]
            columns = [*((n, frame.index.get_level_values(n)) for n in levels), *frame.items()]
        elif isinstance(frame, Mapping):
            columns = list(frame.items())
        else:
            table = _arrow_table(frame)
            columns = list(zip(table.column_names, table.columns, strict=True))
        self._given = [column for _, column in columns]
        super().__init__("the table", [name for name, _ in columns], required)

    def _columns(self, positions: list[int]) -> list[Any]:
        columns = []
        for position in positions:
            first, name = self.header.cells[positions[0]], self.header.cells[position]
            if not is_collection(self._given[position]):
                raise self.header_error(f"{name} must have a value for each row")
            try:
                columns.append(_column_of(self._given[position]))
            except pa.ArrowException as error:
                raise self.header_error(f"{name} cannot be read: {error}") from None
            if (length := len(columns[-1])) != len(columns[0]):
                raise self.header_error(f"{first} has {len(columns[0])} rows, and {name} {length}")
        return columns


def _arrow_table(frame: Any) -> Any:
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "to_arrow"):
        return frame.to_arrow()
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "iloc"):
        return pa.table(frame)
    if getattr(getattr(frame, "dtype", None), "names", None):
        return pa.table({name: frame[name] for name in frame.dtype.names})
    raise InputError(
        f"expected a pandas, Polars or Arrow table or a dict of columns, not {type(frame).__name__}"
    )


def _column_of(values: Any) -> Any:
    """In Arrow, unless that would change the objects in it."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if getattr(values, "dtype", np.dtype(object)) == np.dtype(object):
        is_missing = np.asarray(values.isna()) if hasattr(values, "isna") else False
        values = np.where(is_missing, np.array(None), np.fromiter(values, object))
        if set(map(type, values)) - {type(None)} not in ({str}, {float}):
            return values
    array = pa.array(values, from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _is_any_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _with_plain_type(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return column
    if pa.types.is_dictionary(column.type) and _is_any_text(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    return column.cast(pa.string()) if _is_any_text(column.type) else column


def _is_null(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return np.array([cell is None for cell in column], bool)
    return to_numpy(pc.cast(pc.is_null(column), pa.uint8()).chunks, np.uint8).astype(bool)
