"""A table in a text file. Arrow reads it; only ragged rows and messages need Python's reader."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.csv

from ...errors import InputError
from ...text import counted
from ..compression import blocks_of, is_packed
from .arrow import text_column
from .csv_pieces import read_in_pieces
from .header import LINES_TO_SEARCH, Header, Required, find_header, header_of
from .number_text import decimal_mark_in
from .table import Cells, Table

_SEPARATORS = ",;\t|"
_LONGEST_HEAD = 1 << 20
_LONGEST_HEADER = 100_000
_MOST_LINES_OF_HEADER = 10
_ROWS_AT_A_TIME = 1 << 16
# A line after the last, which a quote that is left open swallows.
_END_MARK = "\ud800"


class CsvTable(Table):
    unit = "line"
    guards_formulas = True

    def __init__(self, path: Path, required: Required, encoding: str | None = None) -> None:
        self.source, self._path, self._encoding = str(path), path, encoding
        lines = self._first_lines()
        self.header = self._header_in(lines, required)
        self._body_offset = len("".join(lines[: self.header.number]).encode())
        self._sample = lines[self.header.number :]
        self._wanted: dict[str, int] = {}
        self._num_rows = 0

    def _header_in(self, lines: list[str], required: Required) -> Header:
        return find_header(_possible_headers(lines), required, self.source, self.unit)

    def _read(self, labels: Sequence[str], numbers: Sequence[str]) -> Cells:
        self._wanted = {name: self.header.names.index(name) for name in (*labels, *numbers)}
        cells = None
        if not self._has_awkward_quotes(numbers):
            cells = self._read_tidy(numbers) or self._read_as_text()
        cells = cells or self._read_row_by_row()
        self._num_rows = len(cells[labels[0]])
        return cells

    def _read_tidy(self, numbers: Sequence[str]) -> Cells | None:
        """The quick way, in which Arrow parses the numbers. Anything unusual makes it give up."""
        positions = [self._wanted[name] for name in numbers]
        rows = (cells_of_line(line, self.header.separator) for line in self._sample)
        sample = [row[i] for row in rows for i in positions if i < len(row)]
        mark = decimal_mark_in(sample) or ("" if self.header.separator == ";" else ".")
        if not numbers or not mark:
            return None  # Only a number column gives a blank row away.
        parse = partial(self._parse, numbers=numbers, mark=mark)
        labels = [name for name in self._wanted if name not in numbers]
        with self._body() as body:
            cells = read_in_pieces(body, partial(parse, manner="piece"), labels, numbers)
        with self._body() as body:
            return cells or parse(body, "tidy")

    def _read_as_text(self) -> Cells | None:
        import pyarrow.compute as pc

        with self._body() as body:
            cells = self._parse(body, "untidy")
        if cells is None:
            return None
        cells = {name: pc.utf8_trim_whitespace(column) for name, column in cells.items()}
        longest = pc.max_element_wise(*map(pc.binary_length, cells.values()))
        is_used = pc.cast(longest, pa.bool_())
        return {name: column.filter(is_used) for name, column in cells.items()}

    def _parse(
        self,
        text: Any,
        manner: Literal["piece", "tidy", "untidy"],
        numbers: Sequence[str] = (),
        mark: str = ".",
    ) -> Cells | None:
        """A piece has no quotes, and its labels are yet to be checked for being UTF-8."""

        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self.header.separator, "").strip() else "skip"

        types = {
            str(position): pa.float64() if name in numbers else pa.string()
            for name, position in self._wanted.items()
        }
        names = [str(position) for position in range(len(self.header.names))]
        try:
            table = pyarrow.csv.read_csv(
                text,
                pyarrow.csv.ReadOptions(column_names=names, use_threads=manner == "tidy"),
                pyarrow.csv.ParseOptions(
                    delimiter=self.header.separator,
                    quote_char=False if manner == "piece" else '"',
                    newlines_in_values=manner == "untidy",
                    invalid_row_handler=skip_if_blank if manner == "untidy" else None,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[],
                    check_utf8=manner != "piece",
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return dict(zip(self._wanted, table.columns, strict=True))

    def _read_row_by_row(self) -> Cells:
        chunks: list[list[Any]] = [[] for _ in self._wanted]
        rows = (cells for _, cells in self._rows())
        while batch := list(islice(rows, _ROWS_AT_A_TIME)):
            for column, texts in zip(chunks, zip(*batch, strict=True), strict=True):
                column += text_column(texts).chunks
        columns = (pa.chunked_array(column, pa.string()) for column in chunks)
        return dict(zip(self._wanted, columns, strict=True))

    def _has_awkward_quotes(self, numbers: Sequence[str]) -> bool:
        """Arrow takes a quote after padding as text, and lets one left open swallow the rest."""
        padded_quote = re.compile(f'(?:^|[{self.header.separator}]) +"')
        if any(map(padded_quote.search, self._sample)):
            return True
        return self.header.names[-1] not in numbers and self._count(b'"') % 2 == 1

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the wanted cells of each row that is not blank."""
        width, needed = len(self.header.names), max(self._wanted.values()) + 1
        line = self.header.number + 1
        with io.TextIOWrapper(self._body(), encoding="utf-8", newline="") as file:
            reader = _reader(chain(file, [_END_MARK]), self.header.separator)
            try:
                for row in reader:
                    if row and row[-1].endswith(_END_MARK):
                        if row == [_END_MARK]:
                            return
                        raise self.error_on(line, "a quote is left open")
                    cells = [row[i].strip() for i in self._wanted.values() if i < len(row)]
                    if any(cells):
                        if len(row) < needed or "".join(row[width:]).strip():
                            raise self.error_on(line, self._ragged(len(row)))
                        yield line, cells
                    line = self.header.number + reader.line_num + 1
            except csv.Error as error:
                raise self.error_on(line, f"{error}; is a quote left open?") from None
            except UnicodeDecodeError:
                raise self._undecodable() from None

    def _ragged(self, count: int) -> str:
        cause = f"the row has {counted(count, 'cell')}, and the header {len(self.header.names)}"
        if count > len(self.header.names):
            cause += f"; a cell that holds {self.header.separator!r} needs quotes"
        return cause

    def _places(self, rows: list[int]) -> list[int]:
        with self._body() as body:
            body.seek(body.size() - 1)
            num_lines = self._count(b"\n") + (body.read(1) != b"\n")
        if num_lines == self._num_rows:
            return [self.header.number + 1 + row for row in rows]
        wanted = set(rows)
        numbered = enumerate(islice(self._rows(), rows[-1] + 1))
        return [line for row, (line, _) in numbered if row in wanted]

    def _count(self, character: bytes) -> int:
        with self._body() as body:
            return sum(block.count(character) for block in iter(lambda: body.read(1 << 20), b""))

    def _body(self) -> Any:
        is_plain = self._encoding is None and not is_packed(self._path)
        file = pa.OSFile(self.source) if is_plain else pa.BufferReader(self._contents)
        file.seek(self._body_offset)
        return file

    @cached_property
    def _contents(self) -> bytearray:
        contents = bytearray()
        for block in self._utf8_blocks():
            contents += block
        return contents

    def _utf8_blocks(self) -> Iterator[bytes]:
        if self._encoding is None:
            yield from blocks_of(self._path)
            return
        try:
            "".encode(self._encoding)  # Refuses the codecs that are not for text.
            yield from map(str.encode, codecs.iterdecode(blocks_of(self._path), self._encoding))
        except LookupError:
            raise InputError(f"unknown encoding {self._encoding!r}") from None
        except UnicodeError:
            raise self._undecodable() from None

    def _first_lines(self) -> list[str]:
        head = next(self._utf8_blocks(), b"")[:_LONGEST_HEAD]
        if not head:
            raise InputError(f"{self.source}: the file is empty")
        file = io.TextIOWrapper(io.BytesIO(head), encoding="utf-8", newline="")
        lines = iter(lambda: file.readline(_LONGEST_HEADER), "")
        try:
            return list(islice(lines, 2 * LINES_TO_SEARCH))
        except UnicodeDecodeError:
            raise self._undecodable() from None

    def _undecodable(self) -> InputError:
        if self._encoding is not None:
            return InputError(f"{self.source}: the file is not {self._encoding} text")
        return InputError(
            f"{self.source}: the file is not UTF-8 text; save it as CSV UTF-8, or give its "
            "encoding, such as cp1252 or utf-16"
        )


def _possible_headers(lines: list[str]) -> Iterator[Header]:
    for first, line in enumerate(lines[:LINES_TO_SEARCH]):
        for separator in _SEPARATORS:
            later = lines[first + 1 : first + _MOST_LINES_OF_HEADER]
            reader = _reader([line.removeprefix("\ufeff"), *later], separator)
            with suppress(csv.Error):
                cells = next(reader)
                yield header_of(cells, first + reader.line_num, separator)


def cells_of_line(line: str, separator: str) -> list[str]:
    cells: list[str] = next(_reader([line], separator))
    return cells


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
