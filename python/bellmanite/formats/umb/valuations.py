"""The states' variables, which UMB packs into one record of bits for each state."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..archives import Bytes
from .arrays import Arrays

MEMBER = "valuations/states/valuations"
_DEFAULT_BITS = {"bool": 1, "int": 64, "uint": 64, "double": 64, "string": 64, "rational": 128}


def read_columns(arrays: Arrays, count: int) -> dict[str, NDArray[Any]]:
    """The booleans, integers and doubles that every state has."""
    classes = arrays.index.entry("valuations").entry("states").entries("classes")
    if len(classes) != 1:
        return {}
    fields, position = [], 0
    for variable in classes[0].entries("variables"):
        if "padding" in variable:
            position += variable.count("padding")
            continue
        kind = variable.entry("type").get("type", str)
        bits = variable.entry("type").count("size", _DEFAULT_BITS.get(kind, ...))
        is_optional = variable.get("is-optional", bool, False)
        if not is_optional and kind in ("bool", "int", "uint", "double") and 0 < bits <= 64:
            fields.append((variable, kind, position, bits))
        position += bits + is_optional
    if position % 8:
        raise InputError(f"a state's variables take {position} bits, which are not whole bytes")
    if not fields:
        return {}
    records = arrays.raw(MEMBER, count * position // 8).reshape(count, -1)
    # Each byte of the records is then read in one sweep.
    by_byte = np.ascontiguousarray(records.T)
    return {
        variable.get("name", str): _typed(
            _field(by_byte, first, bits), kind, bits, variable.get("offset", int, 0)
        )
        for variable, kind, first, bits in fields
    }


def packed(columns: Mapping[str, NDArray[Any]]) -> tuple[dict[str, Any], NDArray[Any]]:
    """The index's entry and the records. Each variable takes whole bytes."""
    variables: list[dict[str, Any]] = []
    for name, column in columns.items():
        kind = {"b": "bool", "i": "int", "f": "double"}[column.dtype.kind]
        bits = 1 if kind == "bool" else 8 * column.itemsize
        variables.append({"name": name, "type": {"type": kind, "size": bits}})
        if kind == "bool":
            variables.append({"padding": 7})
    records = np.rec.fromarrays(list(columns.values()))
    return {"unique": False, "classes": [{"variables": variables}]}, records


def _field(by_byte: Bytes, first: int, bits: int) -> NDArray[np.uint64]:
    values: NDArray[np.uint64] = (by_byte[first // 8] >> (first % 8)).astype(np.uint64)
    for byte in range(first // 8 + 1, (first + bits + 7) // 8):
        values |= by_byte[byte].astype(np.uint64) << np.uint64(8 * byte - first)
    values &= np.uint64(2**bits - 1)
    return values


def _typed(values: NDArray[np.uint64], kind: str, bits: int, offset: int) -> NDArray[Any]:
    if kind == "bool":
        return values.astype(bool)
    if kind == "double":
        return values.view(np.float64)
    if kind == "int":
        values = ((values.view(np.int64) << (64 - bits)) >> (64 - bits)).view(np.uint64)
    values += np.uint64(offset % 2**64)
    return values.view(np.int64)
