"""A graph from Python's own containers, or NetworkX's."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from ..errors import InputError
from ..labels import Label, Labels, number
from .arcs import Built, of_arcs, weights_of_objects


def of_networkx(graph: Any, weight: str | None) -> Built:
    edges = list(graph.edges(data=True))
    nodes = Labels.of_distinct("node", graph)
    tails, heads = (nodes.find_all([edge[end] for edge in edges]) for end in (0, 1))
    return of_arcs(nodes, tails, heads, _weights_of(edges, weight))


def of_rows(rows: list[Any], weight: str | None) -> Built:
    width = 2 if rows and _width_of(rows[0]) == 2 else 3
    for index, row in enumerate(rows):
        if _width_of(row) != width:
            wanted = "(source, target)" if width == 2 else "(source, target, weight)"
            raise InputError(
                f"row {index} is {reprlib.repr(row)}, not {wanted}; a matrix must be an array"
            )
    if len(rows) == width and _may_be_matrix(rows):
        raise InputError(
            "these lists may be arcs or the rows of a matrix; pass arcs as tuples, and a matrix "
            "as an array"
        )
    return _of_edges(rows if width == 3 else [(*row, {}) for row in rows], weight)


def of_mapping(given: Mapping[Any, Any], weight: str | None) -> Built | None:
    """None if it is a table's columns."""
    if all(isinstance(value, Number) for value in given.values()):
        for key in given:
            if not isinstance(key, tuple) or len(key) != 2:
                raise InputError(f"the key {reprlib.repr(key)} is not (source, target)")
        return _of_edges([(*key, value) for key, value in given.items()], weight)
    if not all(isinstance(value, Mapping) for value in given.values()):
        return None
    rows = given.get("source", {}).keys()
    if rows and rows.isdisjoint(given) and rows == given.get("target", {}).keys():
        raise InputError("a table's columns must be lists; from pandas, pass the frame itself")
    edges = [(tail, *arc) for tail, arcs in given.items() for arc in arcs.items()]
    return _of_edges(edges, weight, given)


def _width_of(row: Any) -> int:
    is_row = isinstance(row, tuple | list) or (isinstance(row, np.ndarray) and row.ndim == 1)
    return len(row) if is_row else 0


def _may_be_matrix(rows: list[Any]) -> bool:
    if not all(type(row) is not tuple and all(isinstance(x, Number) for x in row) for row in rows):
        return False
    return all(row[at] in (0, math.inf) for at, row in enumerate(rows))


def _of_edges(edges: list[Any], weight: str | None, listed: Iterable[Label] = ()) -> Built:
    """`listed` are nodes even if they have no arc."""
    nodes, ends = number("node", [*listed, *chain.from_iterable(edge[:2] for edge in edges)])
    ends = ends[len(ends) - 2 * len(edges) :]
    return of_arcs(nodes, ends[0::2], ends[1::2], _weights_of(edges, weight))


def _weights_of(edges: list[Any], weight: str | None) -> Any:
    """Each edge ends in its weight, or in a dict of attributes."""
    weights = [edge[2] for edge in edges]
    if weight and edges and not any(isinstance(data, dict) and weight in data for data in weights):
        raise InputError(f"no edge has the attribute {weight!r}")
    name = weight or "weight"
    weights = [data.get(name, 1) if isinstance(data, dict) else data for data in weights]
    return weights_of_objects(weights, lambda arc: "the arc from {!r} to {!r}".format(*edges[arc]))
