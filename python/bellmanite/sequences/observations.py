"""From one sequence or several, as a user holds them, to one array and the lengths."""

import reprlib
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..convert import floats, integers
from ..errors import InputError
from ..labels import MISSING, Labels


class Observed(NamedTuple):
    values: NDArray[Any]
    lengths: NDArray[np.int64] | None
    """None for a single sequence, whose result is not put in a list."""

    def split(self, by_step: NDArray[Any]) -> list[NDArray[Any]]:
        lengths = [len(by_step)] if self.lengths is None else self.lengths.tolist()
        return [by_step[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

    def place_of(self, step: int, names: Sequence[object] | None = None) -> str:
        if self.lengths is None:
            return f"position {step}"
        sequence = int(np.searchsorted(np.cumsum(self.lengths), step, "right"))
        name = sequence if names is None else names[sequence]
        return f"sequence {name}, position {step - self.lengths[:sequence].sum()}"


def symbols_in(given: Any, lengths: Any, symbols: Labels | None) -> Observed:
    """Positions among `symbols`, or else whole numbers, which C++ checks."""
    observed = raw_symbols(given, lengths, symbols)
    values = observed.values
    if symbols is None or symbols.core.is_range:
        if (whole := integers(values)) is not None:
            return Observed(whole, observed.lengths)
        symbols = symbols or Labels.of_range("symbol", 2**31 - 1)
    if values.dtype == "<U1":
        codes = np.ascontiguousarray(values).view(np.uint32)
        letters = np.arange(int(codes.max(initial=0)) + 1, dtype=np.uint32).view("<U1")
        positions = symbols.find_all(letters.tolist())[codes]
    else:
        positions = symbols.find_all(values)
    for step in np.flatnonzero(positions == MISSING)[:1].tolist():
        raise InputError(f"{observed.place_of(step)}: {symbols.unknown(values[step])}")
    return Observed(positions, observed.lengths)


def are_spelled_out(texts: Sequence[Any]) -> bool:
    """Whether each text is a sequence of letters, not a word: few recur, and the letters do."""
    if len(texts) == 0 or not all(isinstance(text, str) for text in texts):
        return False
    distinct = set(texts)
    return len(distinct) > 0.9 * len(texts) and len(set().union(*distinct)) < max(
        map(len, distinct)
    )


def raw_symbols(given: Any, lengths: Any, symbols: Labels | None) -> Observed:
    """The labels themselves. A text is a sequence of letters."""

    def is_symbol(item: Any) -> bool:
        if symbols is not None and not symbols.core.is_range and symbols.find(item) != MISSING:
            return True
        if isinstance(item, str):
            return True
        return not hasattr(item, "__len__") and not hasattr(item, "sequence")

    def steps_of(sequence: Any) -> NDArray[Any]:
        sequence = getattr(sequence, "sequence", sequence)
        if isinstance(sequence, str):
            return np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), "<U1")
        if isinstance(sequence, list | tuple) and not _are_numbers(sequence):
            return np.fromiter(sequence, object, len(sequence))
        array = _array_of(sequence)
        if array.ndim == 1 or array.shape[1:] == (1,):
            return array.reshape(-1)
        raise InputError(f"a sequence of symbols cannot have shape {array.shape}")

    def are_sequences(texts: Sequence[Any]) -> bool:
        if not isinstance(texts[0], str):
            return False
        if symbols is None:
            return are_spelled_out(texts)
        has_letters = all(len(str(label)) == 1 for label in symbols.items)
        return has_letters and any(isinstance(text, str) and len(text) != 1 for text in texts)

    if len(getattr(given, "shape", ())) == 1 and (array := _array_of(given)).dtype.kind in "OU":
        given = array if array.dtype == "<U1" else array.tolist()
    if isinstance(given, list | tuple):
        if given and are_sequences(given):
            return _joined(given, steps_of, lengths)
        if not given or is_symbol(given[0]):
            return _single(steps_of(given), lengths)
        if all(isinstance(row, list | tuple) and len(row) == 1 for row in given):
            return _single(steps_of(list(chain.from_iterable(given))), lengths)
        return _joined(given, steps_of, lengths)
    if len(getattr(given, "shape", ())) == 2 and given.shape[1] != 1:
        if hasattr(given, "columns"):
            raise InputError(
                f"the table has {given.shape[1]} columns; pass the one with the symbols"
            )
        return _joined(_array_of(given), steps_of, lengths)
    return _single(steps_of(given), lengths)


def vectors_in(given: Any, lengths: Any, shape: tuple[int, ...] | None, what: str) -> Observed:
    """Rows of doubles, for steps of that shape. None takes it from the first sequence."""
    size = None if shape is None else (*shape, 1)[0]

    def steps_of(sequence: Any) -> NDArray[Any]:
        nonlocal size
        array = floats(_array_of(sequence), what)
        size = size or (array.shape[1] if array.ndim == 2 else 1)
        if array.shape[1:] == (size,) or (array.ndim == 1 and (size == 1 or not array.size)):
            return array.reshape(len(array), size)
        raise InputError(f"{what} must have shape (steps, {size}), not {array.shape}")

    if isinstance(given, list | tuple) and given:
        first = _array_of(given[0]).shape
        is_step = first in ((), (size,)) or (size is None and isinstance(given[0], list | tuple))
        if len(first) == 2 or not is_step or (size in (1, None) and first and _is_ragged(given)):
            return _joined(given, steps_of, lengths)
    elif len(getattr(given, "shape", ())) == 3 or (
        shape == () and isinstance(given, np.ndarray) and given.shape[1:] not in ((), (1,))
    ):
        return _joined(_array_of(given), steps_of, lengths)
    return _single(steps_of(given), lengths)


def _is_ragged(rows: Sequence[Any]) -> bool:
    return any(not hasattr(row, "__len__") or len(row) != len(rows[0]) for row in rows)


def _are_numbers(items: Sequence[Any]) -> bool:
    return all(issubclass(kind, int | float | np.number) for kind in set(map(type, items)))


def _array_of(given: Any) -> NDArray[Any]:
    if hasattr(given, "_mask") and np.any(given._mask):
        raise InputError("the observations have gaps; give log-likelihoods, with 0 at those steps")
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError(f"the steps differ in shape: {reprlib.repr(given)}") from None


def _single(values: NDArray[Any], lengths: Any) -> Observed:
    if lengths is None:
        return Observed(values, None)
    if (whole := integers(lengths)) is None or not len(whole):
        raise InputError(f"lengths must be a list of whole numbers, not {reprlib.repr(lengths)}")
    return Observed(values, whole.astype(np.int64))


def _joined(sequences: Any, steps_of: Callable[[Any], NDArray[Any]], lengths: Any) -> Observed:
    if lengths is not None:
        raise InputError("lengths are for sequences that are given end to end, in one array")
    parts = []
    for index, sequence in enumerate(sequences):
        try:
            parts.append(steps_of(sequence))
        except InputError as error:
            raise InputError(f"sequence {index}: {error}") from None
    if not parts:
        raise InputError("there are no sequences")
    filled = [part for part in parts if len(part)] or parts[:1]
    return Observed(np.concatenate(filled), np.fromiter(map(len, parts), np.int64, len(parts)))
