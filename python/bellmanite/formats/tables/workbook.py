"""Tables in xlsx files, through openpyxl."""

import io
import math
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils import get_column_letter

from ...errors import InputError
from ..atomic import replacing
from ..compression import check_unpacked_size, reporting_damage
from .arrow import text_column
from .header import LINES_TO_SEARCH, Header, NoHeaderError, Required, find_header, header_of
from .table import Cells, Table, cell_text

# Excel's own limits.
MOST_ROWS = 1 << 20
_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15

_COLUMNS_TO_SEARCH = 256
_ANY_WORKBOOK_MAY_HOLD = 16 << 20
_MOST_UNPACKED = 1 << 30


class SheetTable(Table):
    empty_hint = "; merged cells, and formulas saved without a result, count as empty"

    def __init__(self, path: Path, required: Required, sheet: str | None = None) -> None:
        self._path = path
        self._numbers: list[int] = []
        with path.open("rb") as file, _reading(path):
            self._book = _load(path, file)
            self._title, self.header = self._find_sheet(self._book, required, sheet)
        self.source = self._source_of(self._title)

    def _find_sheet(self, book: Any, required: Required, title: str | None) -> tuple[str, Header]:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if title is not None:
            sheets = [sheet for sheet in book.worksheets if sheet.title == title]
        if not sheets:
            titles = ", ".join(book.sheetnames)
            raise InputError(f"{self._path}: there is no sheet {title or 'shown'}; it has {titles}")
        found, failures = {}, []
        for sheet in sheets:
            rows = islice(_rows(sheet, 1, _COLUMNS_TO_SEARCH), LINES_TO_SEARCH)
            candidates = (header_of(map(cell_text, row), number) for number, row in rows)
            source = self._source_of(sheet.title)
            try:
                found[sheet.title] = find_header(candidates, required, source, self.unit)
            except NoHeaderError as error:
                failures.append(error)
        if not found:
            raise next((error for error in failures if error.closest), failures[0])
        if len(found) > 1:
            raise InputError(
                f"{self._path}: the sheets {', '.join(found)} each have such a table; "
                "say which sheet to read"
            )
        return found.popitem()

    def _source_of(self, title: str) -> str:
        return f"{self._path}, sheet {title}"

    def _read(self, labels: Sequence[str], numbers: Sequence[str]) -> Cells:
        names = [*labels, *numbers]
        positions = [self.header.names.index(name) for name in names]
        rows, size = [], 0
        with _reading(self._path):
            sheet = self._book[self._title]
            for number, row in _rows(sheet, self.header.number + 1, max(positions) + 1):
                if number > MOST_ROWS:
                    raise self.error_on(number, f"a sheet has at most {MOST_ROWS:,} rows")
                values = [row[position] for position in positions]
                if length := sum(len(cell_text(value).strip()) for value in values):
                    self._numbers.append(number)
                    rows.append(values)
                # Many cells may share one long text.
                _check_size(self._path, size := size + length)
        columns = np.array(rows, object).reshape(-1, len(names)).T
        return {
            name: column if name in numbers else text_column(list(map(cell_text, column)))
            for name, column in zip(names, columns, strict=True)
        }

    def _places(self, rows: list[int]) -> list[int]:
        return [self._numbers[row] for row in rows]


def write_sheet(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Text is stored as text, so nothing becomes a formula, a date or a number."""
    if len(columns) > _COLUMNS_TO_SEARCH:
        raise InputError(
            f"{path}: a sheet is read up to column {_COLUMNS_TO_SEARCH}, and there are "
            f"{len(columns):,}; write a .csv or .parquet file"
        )
    texts = {value for column in (columns, *columns.values()) for value in column}
    for text in (value for value in texts if isinstance(value, str)):
        if len(text) > _LONGEST_TEXT or "\r" in text or ILLEGAL_CHARACTERS_RE.search(text):
            raise InputError(f"{path}: a cell of a sheet cannot hold {text[:50]!r}")
    with replacing(path) as file:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("table")
        sheet.freeze_panes = "A2"
        # Without its size, a reader goes through the whole sheet once more to look for it.
        height = 1 + max(map(len, columns.values()))
        sheet.calculate_dimension = lambda: f"A1:{get_column_letter(len(columns))}{height}"
        try:
            sheet.append([_cell(sheet, name) for name in columns])
            for row in zip(*columns.values(), strict=True):
                sheet.append([_cell(sheet, value) for value in row])
            sheet.close()
        except BaseException:
            # Left open on a full disk or at Ctrl-C, they would print errors when they are freed.
            for part in (sheet._rows, sheet._writer):
                with suppress(Exception):
                    part.close()
            raise
        book.save(packed := io.BytesIO())
        file.write(packed.getbuffer())


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or (isinstance(value, int) and abs(value) < 10**_MOST_DIGITS):
        return value
    # openpyxl would round a float to 16 digits, and take a text that starts with = for a formula.
    cell = WriteOnlyCell(sheet, str(value))
    if isinstance(value, float) and math.isfinite(value):
        cell.data_type = "n"
    else:
        cell.data_type, cell.number_format = "s", "@"
    return cell


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with reporting_damage(path), warnings.catch_warnings():
        # It warns of styles and extensions that it leaves out.
        warnings.filterwarnings("ignore", module="openpyxl")
        yield


def _load(path: Path, file: BinaryIO) -> Any:
    """From a copy in memory, so that the book outlasts the file."""
    # zipfile never unpacks more than a member claims to hold.
    _check_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
    file.seek(0)
    packed = io.BytesIO(file.read())
    return openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)


def _check_size(path: Path, size: int) -> None:
    if size > _MOST_UNPACKED:
        raise InputError(f"{path}: it unpacks to more than 1 GiB, the limit for a workbook")
    check_unpacked_size(path, size, path.stat().st_size, _ANY_WORKBOOK_MAY_HOLD)


def _rows(sheet: Any, first: int, width: int) -> Iterator[tuple[int, Sequence[Any]]]:
    sheet.reset_dimensions()  # Some programs record too small a size.
    return enumerate(sheet.iter_rows(min_row=first, max_col=width, values_only=True), first)
