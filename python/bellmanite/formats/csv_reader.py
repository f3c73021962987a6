"""The columns of a CSV table as arrays, with no Python loop over its rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ..convert import Floats, Positions
from ..errors import InputError
from ..text import counted
from . import label_text
from .csv_layout import Layout

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


@dataclass(frozen=True)
class TextColumn:
    texts: Any
    """An Arrow array with the text of each distinct cell, in order of first appearance."""
    codes: Positions
    """For each row, a position in `texts`."""

    def first_rows(self) -> NDArray[np.intp]:
        """Where each of the texts first appears."""
        return np.searchsorted(
            np.maximum.accumulate(self.codes), np.arange(len(self.texts), dtype=np.int32)
        )

    def first_empty_row(self) -> int | None:
        empty = _first(pc.invert(_is_filled(self.texts)))
        return None if empty is None else int(self.first_rows()[empty])


def read_columns(
    layout: Layout, text_names: Sequence[str], number_names: Sequence[str]
) -> tuple[dict[str, TextColumn], dict[str, Floats]]:
    for name in (*text_names, *number_names):
        if layout.names.count(name) > 1:
            raise layout.error_on(layout.header_line, f"there are two columns named {name}")
    columns = _read_tidy(layout, text_names, number_names) or _read_untidy(layout, number_names)
    if len(columns[text_names[0]]) == 0:
        raise layout.error_on(layout.header_line, "there are no rows below the header")
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        texts = {name: pool.submit(_encoded, columns.pop(name)) for name in text_names}
        numbers = {name: pool.submit(_joined, columns.pop(name).chunks) for name in number_names}
    return (
        {name: column.result() for name, column in texts.items()},
        {name: column.result() for name, column in numbers.items()},
    )


def _read(layout: Layout, types: dict[int, Any], tidy: bool) -> list[Any]:
    """The columns at the positions in `types`."""

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.replace(layout.separator, "").strip() else "skip"

    with pa.OSFile(str(layout.path)) as file:
        file.seek(layout.body_offset)
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(len(layout.names))],
                use_threads=tidy,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=not tidy,
                invalid_row_handler=None if tidy else skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=[str(position) for position in types],
                null_values=[],
            ),
        )
    return list(table.columns)


def _read_tidy(
    layout: Layout, text_names: Sequence[str], number_names: Sequence[str]
) -> dict[str, Any] | None:
    """The quick way, in which Arrow parses the numbers. Anything unusual makes it give up."""
    if not number_names:
        return None  # Only a number column gives a blank row away.
    types = dict.fromkeys(text_names, pa.string()) | dict.fromkeys(number_names, pa.float64())
    try:
        by_position = {layout.names.index(name): kind for name, kind in types.items()}
        return dict(zip(types, _read(layout, by_position, tidy=True), strict=True))
    except pa.ArrowInvalid:
        return None


def _read_untidy(layout: Layout, number_names: Sequence[str]) -> dict[str, Any]:
    """Allows blank rows and decimal commas, and says where anything else is wrong."""
    try:
        cells = _read(layout, dict.fromkeys(range(len(layout.names)), pa.string()), tidy=False)
    except pa.ArrowInvalid as error:
        raise _unreadable(layout, error) from None
    cells = [pc.utf8_trim_whitespace(column) for column in cells]
    is_used = _is_filled(cells[0])
    for column in cells[1:]:
        is_used = pc.or_(is_used, _is_filled(column))
    columns = {
        name: column.filter(is_used) for name, column in zip(layout.names, cells, strict=True)
    }
    return columns | _numbers(layout, {name: columns[name] for name in number_names})


def _unreadable(layout: Layout, error: Exception) -> InputError:
    has_rows = False
    for line, cells in layout.rows():
        has_rows = True
        if len(cells) != len(layout.names):
            cause = f"the row has {counted(len(cells), 'cell')}, and the header {len(layout.names)}"
            if len(cells) > len(layout.names):
                cause += f"; a cell that holds {layout.separator!r} needs quotes"
            return layout.error_on(line, cause)
    if not has_rows:
        return layout.error_on(layout.header_line, "there are no rows below the header")
    return InputError(f"{layout.path}: {error}")


def _numbers(layout: Layout, cells: dict[str, Any]) -> dict[str, Any]:
    decimal_commas = _has_decimal_commas(layout, cells)
    numbers = {}
    for name, column in cells.items():
        texts = pc.replace_substring(column, ",", ".") if decimal_commas else column
        row = _first(pc.invert(pc.match_substring_regex(texts, _NUMBER)))
        if row is not None:
            cell = column[row].as_py()
            cause = f"{name} is {cell!r}, not a plain number" if cell else f"{name} is empty"
            raise layout.error_in(row, cause)
        numbers[name] = pc.cast(pc.utf8_ltrim(texts, "+"), pa.float64())
    return numbers


def _has_decimal_commas(layout: Layout, cells: dict[str, Any]) -> bool:
    """Whether the numbers have commas, which must then be known not to separate thousands."""
    has_points = any(_first(pc.match_substring(c, ".")) is not None for c in cells.values())
    first_comma = None
    for name, column in cells.items():
        commas = pc.match_substring(column, ",")
        if (row := _first(commas)) is None:
            continue
        first_comma = first_comma or (row, f"{name} is {column[row].as_py()!r}")
        doubtful = pc.match_substring_regex(column, _THOUSANDS_OR_DECIMALS)
        if not has_points and _first(pc.and_not(commas, doubtful)) is not None:
            return True
    if first_comma is None:
        return False
    row, value = first_comma
    doubt = "the file has decimal points" if has_points else "its comma may separate thousands"
    raise layout.error_in(
        row, f"{value}, but {doubt}; use decimal points and no thousands separators"
    )


def _is_filled(texts: Any) -> Any:
    return pc.cast(pc.binary_length(texts), pa.bool_())


def _first(mask: Any) -> int | None:
    if not pc.any(mask).as_py():
        return None
    return int(pc.indices_nonzero(mask)[0].as_py())


def _joined(chunks: Sequence[Any]) -> NDArray[Any]:
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])


def _encoded(column: Any) -> TextColumn:
    chunks = pc.dictionary_encode(column).chunks
    return TextColumn(
        label_text.cleaned(chunks[-1].dictionary), _joined([chunk.indices for chunk in chunks])
    )
