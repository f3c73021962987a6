"""The forms in which a graph may be given."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..convert import is_sparse
from ..errors import InputError
from ..formats import table_format_of
from ..labels import Labels, number
from .arcs import Built, NumberedNodes, of_arcs, positions_of, typed_weights, weights_of_objects


def build(given: Any, weight: str | None, sheet: str | None, encoding: str | None) -> Built:
    is_file = isinstance(given, str) or hasattr(given, "__fspath__")
    if sheet is not None and not (is_file and table_format_of(Path(given)) == "xlsx"):
        raise InputError(f"sheet is {sheet!r}, but the graph is not in a workbook")
    read: Callable[[Any], Built]
    if is_sparse(given):
        read = _of_sparse
    elif hasattr(given, "is_multigraph"):
        return _of_networkx(given, weight)
    elif isinstance(given, np.ndarray) and given.dtype.names is None:
        read = _of_dense
    elif is_file and ".gr" in Path(str(given).lower()).suffixes[-2:]:
        read = _of_dimacs
    elif is_file or isinstance(given, Mapping | np.ndarray) or hasattr(given, "columns"):
        from .edge_table import read_edges

        return read_edges(given, weight, sheet=sheet, encoding=encoding)
    elif isinstance(given, Iterable):
        read = _of_rows
    else:
        raise InputError(
            "expected a SciPy matrix, a NetworkX graph, rows of (source, target, weight), a table "
            f"or a file, not {reprlib.repr(given)}"
        )
    if weight is not None:
        raise InputError(f"weight is {weight!r}, but this graph has no columns or attributes")
    return read(given)


def both_ways(built: Built) -> Built:
    tails, heads, weights = built.core.arcs()
    arcs = np.append(tails, heads), np.append(heads, tails), np.tile(weights, 2)
    return Built(of_arcs(built.nodes, *arcs).core, built.nodes, built.rtol)


@lru_cache(maxsize=8)  # For a small graph, making them takes as long as finding the paths.
def _nodes_of_square(shape: tuple[int, ...]) -> Labels:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix must be square, but has shape {shape}")
    return Labels.of_range("node", shape[0])


def _of_sparse(matrix: Any) -> Built:
    nodes = _nodes_of_square(matrix.shape)
    if matrix.format == "csr":
        kind, weights, rtol = typed_weights(matrix.data)
        starts, heads = positions_of(matrix.indptr), positions_of(matrix.indices)
        try:
            return Built(kind.of_rows(starts, heads, weights), nodes, rtol)
        except InputError:
            if len(heads) != len(weights) or (np.diff(starts) < 0).any():
                raise
            # Arc by arc, the message names the nodes.
    entries = matrix.tocoo()
    tails, heads, weights = entries.row, entries.col, entries.data
    if matrix.format == "bsr" and matrix.blocksize != (1, 1):
        is_arc = weights != 0  # The others only fill their blocks.
        tails, heads, weights = tails[is_arc], heads[is_arc], weights[is_arc]
    return of_arcs(nodes, tails, heads, weights)


def _of_dense(matrix: Any) -> Built:
    nodes = _nodes_of_square(matrix.shape)
    values = np.asarray(matrix)
    if hasattr(matrix, "mask"):
        is_arc = ~np.ma.getmaskarray(matrix)
    elif values.dtype == bool:
        is_arc = values
    else:
        is_arc = values != np.inf
        if is_arc.all() and np.count_nonzero(values == 0) > np.count_nonzero(
            values.diagonal() == 0
        ):
            raise InputError(
                "a 0 in this matrix may be a free arc or no arc; write inf for no arc, mask it, "
                "or pass scipy.sparse.csr_array(matrix), which drops the zeros"
            )
    tails, heads = is_arc.nonzero()
    return of_arcs(nodes, tails, heads, values[is_arc])


def _of_networkx(graph: Any, weight: str | None) -> Built:
    nodes = Labels.of_distinct("node", graph)
    edges = list(graph.edges(data=weight or "weight", default=1))
    if weight and edges and not any(weight in data for *_, data in graph.edges(data=True)):
        raise InputError(f"no edge has the attribute {weight!r}")
    tails, heads, weights = ([edge[field] for edge in edges] for field in range(3))
    exact = weights_of_objects(weights, lambda arc: "the edge {!r} to {!r}".format(*edges[arc]))
    return of_arcs(nodes, nodes.find_all(tails), nodes.find_all(heads), exact)


def _of_rows(given: Any) -> Built:
    rows = list(given)
    for index, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != 3:
            raise InputError(
                f"row {index} is {reprlib.repr(row)}, not (source, target, weight); "
                "a matrix must be an array"
            )
    nodes, ends = number("node", list(chain.from_iterable(row[:2] for row in rows)))
    weights = weights_of_objects([row[2] for row in rows], "row {}".format)
    return of_arcs(nodes, ends[0::2], ends[1::2], weights)


def _of_dimacs(path: Any) -> Built:
    from ..formats.model_file import text_file

    core = _core.read_dimacs(*text_file(Path(path)))
    return Built(core, NumberedNodes(core.num_nodes))
