"""A large text table without quotes, read a piece at a time.

Each piece is converted while it is in the cache and then freed, so the labels never exist as a
whole column of text. That halves the memory, and first touching memory is much of a large read.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ... import _core
from .arrow import from_numpy, from_offsets, offsets_and_bytes, parse_plain_numbers
from .table import Cells

_PIECE = 1 << 21
_LONGEST_LINE = 1 << 12


def read_in_pieces(
    body: Any, parse: Callable[[Any], Cells | None], labels: Sequence[str], numbers: Sequence[str]
) -> Cells | None:
    """None unless the table is of that kind. `body` is an Arrow file at the first row."""
    cuts, size = [body.tell()], body.size()
    while (near := cuts[-1] + _PIECE) + _LONGEST_LINE < size:
        if (line_end := body.read_at(_LONGEST_LINE, near).find(b"\n")) < 0:
            return None
        cuts.append(near + line_end + 1)
    if len(cuts) == 1:
        return None

    def piece(begin: int, end: int) -> Cells | None:
        text = body.read_at(end - begin, begin)
        # A quoted cell may hold a line end, which would be no place to cut.
        return None if b'"' in text else parse(pa.BufferReader(text))

    # A cell takes two bytes at least. What stays untouched of these arrays costs nothing.
    most_rows = size // (2 * (len(labels) + len(numbers))) + 1
    columns = {name: _Numbers(np.empty(most_rows)) for name in numbers}
    columns |= {name: _Labels(np.empty(most_rows, np.int32)) for name in labels}
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        for cells in pool.map(piece, cuts, [*cuts[1:], size]):
            if cells is None:
                return None
            for name, column in cells.items():
                if not all(columns[name].add(chunk) for chunk in column.chunks):
                    return None
    finally:
        pool.shutdown(cancel_futures=True)
    try:
        return {name: pa.chunked_array([column.whole()]) for name, column in columns.items()}
    except pa.ArrowInvalid:
        return None


class _Numbers:
    def __init__(self, room: NDArray[Any]) -> None:
        self._room, self._size = room, 0

    def add(self, chunk: Any) -> bool:
        np.copyto(self._next_place(len(chunk)), np.from_dlpack(chunk))
        return True

    def whole(self) -> Any:
        return from_numpy(self._room[: self._size])

    def _next_place(self, size: int) -> NDArray[Any]:
        self._size += size
        return self._room[self._size - size : self._size]


class _Labels(_Numbers):
    """Plain integers are kept as such until some other label comes, and then all are coded."""

    _coder: _core.TextCoder | None = None

    def add(self, chunk: Any) -> bool:
        earlier, place = self._room[: self._size], self._next_place(len(chunk))
        if self._coder is None:
            if parse_plain_numbers(chunk, place):
                return True
            self._coder = _core.TextCoder()
            as_text = from_numpy(earlier).cast(pa.string())
            if not self._coder.encode(*offsets_and_bytes(as_text), earlier):
                return False
        return self._coder.encode(*offsets_and_bytes(chunk), place)

    def whole(self) -> Any:
        if self._coder is None:
            return super().whole()
        texts = from_offsets(self._coder.offsets(), self._coder.text())
        texts.validate(full=True)
        return pa.DictionaryArray.from_arrays(super().whole(), texts, safe=False)
