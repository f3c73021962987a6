"""A text file with a line for each arc. It may have comments, and need have no header."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from ..errors import InputError
from ..formats.tables.csv_table import CsvTable, cells_of_line
from ..formats.tables.header import Header, NoHeaderError, Required, header_of
from ..formats.tables.number_text import number_of

_COMMENT_MARKS = ("#", "%")
_NAMES = ["source", "target", "weight"]
_BLANKS = " "


class EdgeListTable(CsvTable):
    """Without a header, the columns are source, target and perhaps weight."""

    _is_plain = False

    def _header_in(self, lines: list[str], required: Required) -> Header:
        texts = [line.removeprefix("\ufeff").strip() for line in lines]
        if texts[0].lower().startswith("%%matrixmarket"):
            raise InputError(f"{self.source}: read a Matrix Market file with scipy.io.mmread")
        used = [at for at, text in enumerate(texts) if text and not text.startswith(_COMMENT_MARKS)]
        rows = [texts[at] for at in used]
        separator = _separator_of_arcs(rows[:2], 3)
        if separator is None or _begins_with_names(rows, separator, required):
            try:
                found = super()._header_in(lines, required)
                # Below other pairs, "u,v" is one more.
                if found.number <= 1 + sum(used[:1]) or [*map(len, found.cells)] != [1, 1]:
                    return found
            except NoHeaderError as error:
                named = header_of(rows[0].split() if rows else [], 1 + sum(used[:1]), _BLANKS)
                if not named.lacks(required):
                    self._is_plain = True
                    return named
                if error.closest is not None:
                    raise
            separator = _separator_of_arcs(rows[:2], 2)
        if separator is None:
            raise self._needs_header(
                "found no header, and the lines are not 'source target weight'"
            )
        cells = [_cells_of(row, separator) for row in rows]
        self._check_first_is_an_arc(cells, separator)
        self._is_plain, names = True, _NAMES[: len(cells[0])]
        return Header(names, names, used[0], separator)

    def _check_first_is_an_arc(self, cells: list[list[str]], separator: str) -> None:
        first, later = cells[0], {cell for row in cells[1:] for cell in row}
        doubt = None
        if separator == "," and first == ["0", "1", "2"]:
            doubt = "the header that pandas writes for columns without names"
        elif (
            len(first) == 2
            and later
            and later.isdisjoint(first)
            and not all(map(_is_number, first))
        ):
            doubt = "a header"
        elif len(first) == 2 and all(
            cell.isdecimal() and len(cell) < 11 for cell in (*first, *later)
        ):
            nodes, arcs = map(int, first)
            if later and nodes >= max(map(int, later)) and arcs == self._count_rows() - 1:
                doubt = "the numbers of nodes and arcs"
        elif len(cells) == 3 and all(row[at : at + 1] == ["0"] for at, row in enumerate(cells)):
            doubt = "a row of a matrix"
        if doubt:
            raise self._needs_header(f"{separator.join(first)!r} may be an arc, or {doubt}")

    def _count_rows(self) -> int:
        return sum(1 for _ in re.finditer(rb"(?m)^[ \t]*[0-9]", self._contents))

    def _needs_header(self, cause: str) -> InputError:
        return InputError(
            f"{self.source}: {cause}; begin the file with the line source,target,weight"
        )

    def _body(self) -> Any:
        return pa.BufferReader(self._tidied) if self._is_plain else super()._body()

    @cached_property
    def _tidied(self) -> bytes:
        """The body, with comments made blank so that each line keeps its number."""
        text = bytes(self._contents[self._body_offset :]).removeprefix("\ufeff".encode())
        if b"#" in text or b"%" in text:
            text = re.sub(rb"(?m)^[ \t]*[#%][^\r\n]*", b"", text)
        if self.header.separator == _BLANKS:
            text = re.sub(rb" # [^\r\n]*", b"", text.replace(b"\t", b" ").replace(b"\r\n", b"\n"))
            while b"  " in text:
                text = text.replace(b"  ", b" ")
            text = text.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
        return text


def _separator_of_arcs(rows: list[str], width: int) -> str | None:
    """The one, if any, that makes each row two nodes, and for a width of 3 a weight."""

    def fits(separator: str) -> Iterator[bool]:
        for cells in (_cells_of(row, separator) for row in rows):
            yield len(cells) == width and all(cells) and all(map(_is_number, cells[2:]))
            yield separator != _BLANKS or not re.search("[,;|]", "".join(cells[:2]))

    return next((separator for separator in "\t;|, " if rows and all(fits(separator))), None)


def _begins_with_names(rows: list[str], separator: str, required: Required) -> bool:
    """As in source,target,2024. Nodes that are so called come again, or are letters."""
    first, *later = (_cells_of(row, separator)[:2] for row in rows)
    comes_again = any(cell in first for row in later for cell in row)
    return len(first[0]) > 1 and not comes_again and not header_of(first).lacks(required)


def _cells_of(row: str, separator: str) -> list[str]:
    if separator == _BLANKS:
        row = row.replace("\t", _BLANKS).partition(" # ")[0]
    return [cell.strip() for cell in cells_of_line(row.strip(), separator)]


def _is_number(text: str) -> bool:
    return any(number_of(text, mark) is not None for mark in ".,")
