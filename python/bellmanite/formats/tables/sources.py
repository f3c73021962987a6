"""The `Table` for a file or a data frame."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...errors import InputError
from .. import table_format_of
from .header import Required
from .table import Table


def open_table(
    source: Any,
    required: Required,
    format: str = "csv",
    sheet: str | None = None,
    encoding: str | None = None,
    text_table: Callable[[Path, Required, str | None], Table] | None = None,
) -> Table:
    if not isinstance(source, str | os.PathLike):
        from .frames import FrameTable

        return FrameTable(source, required)
    path = Path(source)
    if path.exists() and not path.is_dir() and not path.is_file():
        raise InputError(f"{path}: a table is read more than once, so it cannot be a pipe")
    if format == "xlsx":
        from .workbook import SheetTable

        return SheetTable(path, required, sheet)
    if format == "parquet":
        from .frames import ParquetTable

        return ParquetTable(path, required)
    from .csv_table import CsvTable

    return (text_table or CsvTable)(path, required, encoding)


def open_by_name(source: Any, required: Required, **settings: Any) -> Table:
    """A name that tells no format is that of a text file."""
    is_file = isinstance(source, str | os.PathLike)
    format = table_format_of(Path(source)) if is_file else None
    return open_table(source, required, format or "csv", **settings)
