"""A table's columns of numbers as arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ...convert import Floats
from .arrow import to_numpy
from .table import Cells, Table


def read_numbers(table: Table, cells: Cells, names: Sequence[str]) -> dict[str, Floats]:
    """Takes those columns out of `cells`."""
    numbers, untidy = {}, {}
    for name in names:
        column = cells.pop(name)
        if not isinstance(column, np.ndarray) and _holds_numbers(column):
            numbers[name] = to_numpy(column.chunks, np.float64)
        else:
            untidy[name] = column
    if untidy:
        from .number_cells import parse_numbers

        numbers |= parse_numbers(table, untidy)
    return numbers


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return bool(is_number and column.null_count == 0)
