"""A large text table whose labels are all plain integers, read a piece at a time.

Each piece is converted while it is in the cache and then freed, so the labels never exist as a
whole column of text. That halves the memory, and first touching memory is much of a large read.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from .arrow import from_numpy, parse_plain_numbers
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
    arrays: dict[str, Any] = {name: np.empty(most_rows, np.int32) for name in labels}
    arrays |= {name: np.empty(most_rows) for name in numbers}
    ends = dict.fromkeys(arrays, 0)
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        for cells in pool.map(piece, cuts, [*cuts[1:], size]):
            if cells is None:
                return None
            for name, column in cells.items():
                for chunk in column.chunks:
                    place = arrays[name][ends[name] : ends[name] + len(chunk)]
                    ends[name] += len(chunk)
                    if name in numbers:
                        np.copyto(place, np.from_dlpack(chunk))
                    elif not parse_plain_numbers(chunk, place):
                        return None
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: pa.chunked_array([from_numpy(arrays[name][: ends[name]])]) for name in arrays}
