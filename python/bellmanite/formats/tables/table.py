"""What every source of a table provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from .arrow import Column, from_numpy
from .header import Header

Cells: TypeAlias = dict[str, Column]
"""Columns by name. A sheet or a data frame may have NumPy arrays of Python objects among them."""


class Table(ABC):
    """Rows are counted from 0 among those that `read` returned."""

    source: str
    header: Header
    unit = "row"
    is_typed = False
    """Whether a cell of text is known not to be meant as an integer."""
    guards_formulas = False
    """Whether an apostrophe before what looks like a formula is no part of a label."""
    empty_hint = ""
    _kept: NDArray[np.intp] | None = None

    def read(self, labels: Sequence[str], numbers: Sequence[str]) -> Cells:
        """Those columns, without the rows that are blank in all of them."""
        for name in (*labels, *numbers):
            if self.header.names.count(name) > 1:
                pairs = zip(self.header.cells, self.header.names, strict=True)
                first, second, *_ = (cell for cell, meaning in pairs if meaning == name)
                twice = f"named {first}" if first == second else f"for {name}: {first} and {second}"
                raise self.header_error(f"there are two columns {twice}")
        cells = self._read(labels, numbers)
        if len(cells[labels[0]]) == 0:
            raise self.header_error("there are no rows below the header")
        return cells

    def keep(self, cells: Cells, wanted: NDArray[np.bool_]) -> Cells:
        """Drops the other rows, while messages go on naming the right ones."""
        rows = np.flatnonzero(wanted)
        self._kept = rows if self._kept is None else self._kept[rows]
        return {
            name: column[rows] if isinstance(column, np.ndarray) else column.take(from_numpy(rows))
            for name, column in cells.items()
        }

    def places(self, rows: Sequence[int]) -> list[int]:
        """The numbers by which a user finds these rows, which must ascend."""
        return self._places(list(rows) if self._kept is None else self._kept[list(rows)].tolist())

    def error_in(self, row: int, cause: str) -> InputError:
        return self.error_on(self.places([row])[0], cause)

    def error_on(self, place: int, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {place}: {cause}")

    def header_error(self, cause: str) -> InputError:
        if self.header.number == 0:
            return InputError(f"{self.source}: {cause}")
        return self.error_on(self.header.number, cause)

    def empty_error(self, row: int, name: str) -> InputError:
        return self.error_in(row, f"{name} is empty{self.empty_hint}")

    @abstractmethod
    def _read(self, labels: Sequence[str], numbers: Sequence[str]) -> Cells: ...

    @abstractmethod
    def _places(self, rows: list[int]) -> list[int]: ...


def cell_text(value: Any) -> str:
    """What a cell that holds this object shows."""
    if isinstance(value, datetime) and value.time() == time():
        return date.isoformat(value)
    return "" if value is None else str(value)
