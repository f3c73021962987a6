"""From nodes and weights as a user holds them to a graph in C++."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Positions
from ..errors import InputError
from ..labels import MISSING, Label, Labels

CoreGraph: TypeAlias = _core.IntegerGraph | _core.RealGraph
LARGEST_WEIGHT = 1e290
_INT32 = np.dtype(np.int32)
_MOST_POSITIONS = np.uint64(2**31 - 1)
_EXACT_TYPES = {np.dtype(np.float64): _core.RealGraph, np.dtype(np.int64): _core.IntegerGraph}


class NumberedNodes(Labels):
    """The nodes 1 to n, without a Python object for each."""

    def __init__(self, count: int) -> None:
        super().__init__("node", _core.Labels.of_integers(np.arange(1, count + 1)))

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberedNodes, (len(self),)

    @cached_property
    def items(self) -> Sequence[Label]:
        return range(1, len(self) + 1)

    def find(self, label: Label) -> int:
        position = Labels.of_range("node", len(self) + 1).find(label)
        return position - 1 if position > 0 else MISSING

    def take(self, positions: Positions) -> NDArray[Any]:
        return positions + (positions >= 0)

    def unknown(self, label: object) -> str:
        return f"unknown node {reprlib.repr(label)}; the nodes are 1 to {len(self)}"


@dataclass(slots=True)
class Built:
    core: CoreGraph
    nodes: Labels
    rtol: float | None = None
    """For weights that came with less than double precision."""


def of_arcs(nodes: Labels, tails: Any, heads: Any, weights: NDArray[Any]) -> Built:
    def place(arc: int) -> str:
        return f"the arc from {nodes.items[tails[arc]]!r} to {nodes.items[heads[arc]]!r}"

    kind, exact, rtol = typed_weights(weights)
    try:
        core = kind.of_arcs(len(nodes), positions_of(tails), positions_of(heads), exact)
    except InputError:
        check_weights(exact, place)
        raise
    return Built(core, nodes, rtol)


def positions_of(indices: NDArray[Any]) -> Positions:
    if indices.dtype is _INT32:
        return indices
    # What is out of range stays so.
    capped: NDArray[Any] = np.minimum(indices.astype(np.uint64), _MOST_POSITIONS)
    return capped.astype(np.int32)


def typed_weights(weights: NDArray[Any]) -> tuple[Any, NDArray[Any], float | None]:
    """The class of graph for them, the weights in its type, and their precision if that is low."""
    if (kind := _EXACT_TYPES.get(dtype := weights.dtype)) is not None:
        return kind, weights, None
    if dtype.kind == "f":
        rtol = 2 * float(np.finfo(dtype).eps) if dtype.itemsize < 8 else None
        return _core.RealGraph, np.ascontiguousarray(weights, np.float64), rtol
    if dtype.kind not in "iub":
        raise InputError(f"the weights must be real numbers, not {dtype}")
    if dtype == np.uint64 and (largest := int(weights.max(initial=0))) >= 2**63:
        raise InputError(f"the weight {largest} overflows 64 bits; give the weights as floats")
    return _core.IntegerGraph, np.ascontiguousarray(weights, np.int64), None


def check_weights(weights: NDArray[Any], place: Callable[[int], str]) -> None:
    is_bad = ~(np.abs(weights) <= LARGEST_WEIGHT) & (weights != math.inf)
    for arc in np.flatnonzero(is_bad)[:1].tolist():
        raise InputError(
            f"{place(arc)} has weight {weights[arc]}; it must be between -1e290 and 1e290, "
            "or inf for no arc"
        ) from None


def weights_of_objects(weights: Sequence[Any], place: Callable[[int], str]) -> NDArray[Any]:
    """Integers if all are. NumPy by itself would round large ones, and read text as numbers."""
    kinds = set(map(type, weights))
    dtype: Any = np.float32 if np.float32 in kinds and len(kinds) == 1 else np.float64
    if all(issubclass(kind, Integral) for kind in kinds):
        dtype = np.int64

    def converted(some: Sequence[Any]) -> NDArray[Any]:
        if any(
            issubclass(kind, str | bytes | np.complexfloating | None)
            for kind in set(map(type, some))
        ):
            raise TypeError
        return np.fromiter(some if dtype is not np.int64 else map(int, some), dtype, len(some))

    try:
        return converted(weights)
    except (TypeError, ValueError, OverflowError):
        for arc, weight in enumerate(weights):
            try:
                converted([weight])
            except (TypeError, ValueError, OverflowError) as error:
                cause = "overflows 64 bits" if type(error) is OverflowError else "is not a number"
                message = f"{place(arc)} has weight {reprlib.repr(weight)}, which {cause}"
                raise InputError(message) from None
        raise
