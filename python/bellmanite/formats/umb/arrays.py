"""The members of a UMB archive as arrays. Each must have the size that the index implies."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...convert import Floats
from ...errors import InputError
from ..archives import Bytes


def not_solved(kind: str) -> InputError:
    return InputError(f"this is {kind}, which Bellmanite does not solve")


class Entry:
    """An object of the index, whose values are checked as they are asked for."""

    def __init__(self, content: Any, place: str) -> None:
        if not isinstance(content, dict):
            raise InputError(f"{place} must be an object")
        self.content: dict[str, Any] = content
        self.place = place

    def __contains__(self, key: str) -> bool:
        return self.content.get(key) is not None

    def get(self, key: str, kind: type, default: Any = ...) -> Any:
        if key not in self:
            if default is ...:
                raise InputError(f"{self.place} has no {key}")
            return default
        value = self.content[key]
        if type(value) is not kind:
            raise InputError(f"{self.place}: {key} must be a {kind.__name__}, not {value!r:.40}")
        return value.encode(errors="replace").decode() if isinstance(value, str) else value

    def count(self, key: str, default: Any = ...) -> int:
        count: int = self.get(key, int, default)
        if not 0 <= count < 2**63:
            raise InputError(f"{self.place}: {key} is {count}")
        return count

    def entry(self, key: str) -> "Entry":
        """Empty if it is missing."""
        return Entry(self.get(key, dict, {}), f"{self.place}: {key}")

    def entries(self, key: str) -> list["Entry"]:
        return [Entry(item, f"{self.place}: {key}") for item in self.get(key, list, [])]


class Arrays:
    """Members are named without .bin."""

    def __init__(self, members: Mapping[str, Bytes]) -> None:
        self._members = members
        if "index.json" not in members:
            raise InputError("the archive has no index.json, so it is not UMB")
        try:
            content = json.loads(members["index.json"].tobytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"index.json is not JSON ({error})") from None
        self.index = Entry(content, "index.json")

    def __contains__(self, name: str) -> bool:
        return f"{name}.bin" in self._members

    def raw(self, name: str, size: int | None = None) -> Bytes:
        if name not in self:
            raise InputError(f"{name}.bin is missing")
        data = self._members[f"{name}.bin"]
        if size is not None and len(data) != size:
            raise InputError(f"{name}.bin has {len(data)} bytes, but the index implies {size}")
        return data

    def numbers(self, name: str, dtype: DTypeLike, count: int) -> NDArray[Any]:
        return self.raw(name, count * np.dtype(dtype).itemsize).view(dtype)

    def reals(self, name: str, kind: Entry, count: int) -> Floats:
        """Doubles, or rationals rounded to the nearest."""
        type_name = kind.get("type", str)
        if type_name.endswith("interval"):
            raise not_solved("an interval model")
        if type_name == "double" and kind.count("size", 64) == 64:
            return self.numbers(name, "<f8", count)
        bits = kind.count("size", 128)
        if type_name != "rational" or bits % 128 or not 0 < bits < 2**32:
            raise InputError(f"{name}.bin must hold doubles or rationals, not {kind.content}")
        distinct, inverse = np.unique(self.numbers(name, f"V{bits // 8}", count), False, True)
        try:
            return np.array([_rounded(rational.tobytes()) for rational in distinct])[inverse]
        except ArithmeticError:
            raise InputError(f"{name}.bin has a fraction that is not a finite double") from None

    def offsets(self, name: str, count: int, end: int) -> NDArray[np.int64]:
        """Where each of `count` items begins, and `end`. Without the member, each has one entry."""
        if name in self or count != end:
            return self.numbers(name, "<i8", count + 1)
        return np.arange(count + 1)

    def members_of(self, name: str, count: int) -> NDArray[np.int32]:
        """The positions that are set in a vector of bits. A missing one has none."""
        if name not in self:
            return np.empty(0, np.int32)
        bits = np.unpackbits(self.raw(name, (count + 63) // 64 * 8), count=count, bitorder="little")
        return np.flatnonzero(bits).astype(np.int32)

    def texts(self, folder: str, count: int) -> list[str]:
        starts = self.numbers(f"{folder}/string-mapping", "<i8", count + 1)
        joined = self.raw(f"{folder}/strings", starts[-1])
        if starts[0] != 0 or (starts[1:] < starts[:-1]).any():
            raise InputError(f"the offsets in {folder}/string-mapping.bin do not rise from 0")
        return [
            joined[begin:end].tobytes().decode(errors="backslashreplace")
            for begin, end in pairwise(starts.tolist())
        ]


def _rounded(rational: bytes) -> float:
    half = len(rational) // 2
    numerator = int.from_bytes(rational[:half], "little", signed=True)
    return numerator / int.from_bytes(rational[half:], "little")
