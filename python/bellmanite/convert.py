"""From what a user passes to the exact types that the C++ core takes."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int32]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]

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
