"""Between NumPy and Arrow. Arrow's own conversions import pandas, which slows a command."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from ... import _core

Column: TypeAlias = Any
"""An Arrow chunked array."""


def from_numpy(values: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> Any:
    mask = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [mask, data])


def from_texts(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32, len(texts) + 1)
    return from_offsets(offsets, b"".join(encoded))


def from_offsets(offsets: NDArray[np.int32], text: bytes) -> Any:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def text_column(texts: Sequence[str]) -> Column:
    return pa.chunked_array([from_texts(texts)])


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type))


def to_numpy(chunks: Sequence[Any], dtype: DTypeLike | None) -> NDArray[Any]:
    """Of arrays of numbers without nulls. None keeps their type."""
    if len(chunks) == 1 and len(chunks[0]):
        return np.asarray(np.from_dlpack(chunks[0]), dtype)
    values = np.empty(sum(map(len, chunks)), dtype or np.dtype(str(chunks[0].type)))
    fill(values, chunks, lambda chunk, piece: np.copyto(piece, np.from_dlpack(chunk)))
    return values


def parse_plain_numbers(texts: Any, numbers: NDArray[np.int32]) -> bool:
    """Whether each text is up to eight digits without a leading zero, which are then `numbers`."""
    return _core.parse_plain_numbers(*offsets_and_bytes(texts), numbers)


def offsets_and_bytes(texts: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    _, offsets, text = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return starts, np.frombuffer(text or b"", np.uint8)


def fill(
    values: NDArray[Any], chunks: Sequence[Any], convert: Callable[[Any, NDArray[Any]], object]
) -> list[object]:
    """Calls `convert` with each chunk and its piece of `values`, on all cores."""
    chunks = [chunk for chunk in chunks if len(chunk)]
    starts = list(accumulate(map(len, chunks), initial=0))

    def convert_all(indices: NDArray[np.intp]) -> list[object]:
        return [convert(chunks[i], values[starts[i] : starts[i + 1]]) for i in indices.tolist()]

    if len(chunks) < 2:
        return convert_all(np.arange(len(chunks)))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        shares = pool.map(convert_all, np.array_split(np.arange(len(chunks)), pa.cpu_count()))
        return [result for share in shares for result in share]
