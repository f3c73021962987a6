"""From what a user passes to the exact types that the C++ core takes."""

import operator
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._core import Progress
from .errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Listener: TypeAlias = Callable[[Progress], object]
Struct = TypeVar("Struct")
Choice = TypeVar("Choice")

_FLOAT = np.dtype(np.float64)
_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)


def is_sparse(matrix: object) -> bool:
    """Whether this is a SciPy matrix, without importing SciPy."""
    return hasattr(matrix, "tocsr")


def floats(values: object, what: str) -> Floats:
    """Contiguous doubles, copied only if they are not that already."""
    try:
        array = np.asarray(values)
        if array.dtype.kind != "c":
            return np.asarray(array, _FLOAT, "C")
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must be an array of real numbers, not {reprlib.repr(values)}")


def integers(values: object) -> Integers | None:
    """A contiguous vector of int32 or int64, or None unless `values` is one of whole numbers."""
    try:
        array = np.asarray(values, order="C")
    except ValueError:
        return None
    if array.ndim != 1:
        return None
    if array.dtype in (_INT64, _INT32):
        return array
    if array.dtype.kind not in "iuf":
        return None
    with np.errstate(invalid="ignore"):
        whole = array.astype(_INT64)
    return whole if np.array_equal(whole, array) else None


def real_number(value: Any, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}") from None


def whole_number(value: Any, name: str) -> int:
    """Counts are often typed as 1e6."""
    is_whole = isinstance(value, float) and value.is_integer()
    try:
        number = int(value) if is_whole else operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {reprlib.repr(value)}") from None
    if abs(number) >= 2**63:
        raise InputError(f"{name} cannot be {reprlib.repr(value)}")
    return number


def checked_seed(seed: Any) -> int:
    """Any 64 bits, as the options of C++ take."""
    number = int(seed) if isinstance(seed, int | np.integer) else whole_number(seed, "seed")
    if not 0 <= number < 2**64:
        raise InputError(f"seed cannot be {reprlib.repr(seed)}; it must be from 0 to 2**64 - 1")
    return number


def chosen(name: object, choices: Mapping[str, Choice], noun: str) -> Choice:
    """Letter case and '-' for '_' make no difference."""
    try:
        return choices[str(name).lower().replace("-", "_")]
    except KeyError:
        known = ", ".join(choices)
        raise InputError(f"unknown {noun} {reprlib.repr(name)}; choose from {known}") from None


def text_or_empty(value: object, name: str) -> str:
    """For a name that C++ takes, where an empty one means the default."""
    if value is None or isinstance(value, str):
        return value or ""
    raise InputError(f"{name} must be a text, not {reprlib.repr(value)}")


def check_listener(progress: Listener | None) -> Listener | None:
    if progress is None or callable(progress):
        return progress
    raise InputError(f"progress must be a function, not {progress!r}")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def check_keywords(given: Mapping[str, object], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"unexpected keyword {name!r}; the options are {', '.join(known)}")


def assign(options: object, name: str, value: object) -> None:
    """Sets a field of a C++ options struct, where None means its default."""
    if value is None:
        return
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # Counts are often typed as 1e6, and an int serves for a double too.
    try:
        setattr(options, name, value)
    except TypeError:
        raise InputError(f"{name} cannot be {reprlib.repr(value)}") from None


def assigned(options: Struct, values: Mapping[str, object]) -> Struct:
    """`options`, after `assign` of each value."""
    for name, value in values.items():
        assign(options, name, value)
    return options
