"""Where the table is in a CSV file: its header, its separator, and the line of each row."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError

_SEPARATORS = ",;\t|"
_LINES_TO_SEARCH = 100
_LONGEST_HEADER = 100_000


@dataclass(frozen=True)
class Layout:
    path: Path
    separator: str
    names: list[str]
    header_line: int
    body_offset: int
    """In bytes."""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not blank, with their lines. It is slow, and meant for messages."""
        with self.path.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(islice(file, self.header_line, None), delimiter=self.separator)
            line = self.header_line + 1
            try:
                for cells in reader:
                    if any(cell.strip() for cell in cells):
                        yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error as error:
                raise self.error_on(line, f"{error}; is a quote left open?") from None
            except UnicodeDecodeError:
                raise _not_utf8(self.path) from None

    def error_on(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def error_in(self, row: int, cause: str) -> InputError:
        """For a row counted from 0 among those that are not blank."""
        for line, _ in islice(self.rows(), row, None):
            return self.error_on(line, cause)
        return InputError(f"{self.path}: {cause}")


def find_layout(path: Path, required: Sequence[str]) -> Layout:
    """The header is the first line that names all the `required` columns."""
    closest: Layout | None = None
    fewest_missing = list(required)
    offset = 0
    for number, line in enumerate(_first_lines(path), start=1):
        offset += len(line.encode())
        for separator in _SEPARATORS:
            cells = csv.reader(
                [line.removeprefix("\ufeff")], delimiter=separator, skipinitialspace=True
            )
            layout = Layout(path, separator, list(map(_name, next(cells))), number, offset)
            missing = [name for name in required if name not in layout.names]
            if not missing:
                return layout
            if len(missing) < len(fewest_missing):
                closest, fewest_missing = layout, missing
    if offset == 0:
        raise InputError(f"{path}: the file is empty")
    if closest is None:
        raise InputError(f"{path}: found no header with the columns {', '.join(required)}")
    raise closest.error_on(
        closest.header_line,
        f"the header has no column {' or '.join(fewest_missing)}; "
        f"it has {', '.join(filter(None, closest.names))}",
    )


def _first_lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            return list(islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), _LINES_TO_SEARCH))
    except UnicodeDecodeError:
        raise _not_utf8(path) from None


def _name(cell: str) -> str:
    """`Next State` is next_state. What follows a colon is the user's own name, and is kept."""
    kind, colon, own_name = cell.partition(":")
    return re.sub(r"[\s_-]+", "_", kind.strip().lower()) + colon + own_name.strip()


def _not_utf8(path: Path) -> InputError:
    return InputError(f"{path}: the file is not UTF-8 text; save it as CSV UTF-8")
