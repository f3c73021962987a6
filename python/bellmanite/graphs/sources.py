"""The forms in which a graph may be given."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..convert import is_sparse
from ..errors import InputError
from ..formats import table_format_of
from ..labels import Labels
from .arcs import Built, NumberedNodes, of_arcs, positions_of, typed_weights
from .containers import of_mapping, of_networkx, of_rows


def build(given: Any, weight: str | None, sheet: str | None, encoding: str | None) -> Built:
    is_file = isinstance(given, str) or hasattr(given, "__fspath__")
    if sheet is not None and not (is_file and table_format_of(Path(given)) == "xlsx"):
        raise InputError(f"sheet is {sheet!r}, but the graph is not in a workbook")
    read: Callable[[Any], Built]
    if is_sparse(given):
        read = _of_sparse
    elif hasattr(given, "is_multigraph"):
        return of_networkx(given, weight)
    elif isinstance(given, np.ndarray) and given.dtype.names is None:
        read = _of_dense
    elif is_file and {".gr", ".dimacs"} & set(Path(str(given).lower()).suffixes[-2:]):
        read = _of_dimacs
    elif isinstance(given, Mapping) and (built := of_mapping(given, weight)) is not None:
        return built
    elif is_file or isinstance(given, Mapping | np.ndarray) or hasattr(given, "columns"):
        from .edge_table import read_edges

        return read_edges(given, weight, sheet=sheet, encoding=encoding)
    elif isinstance(given, Iterable):
        return of_rows(list(given), weight)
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
    if matrix.shape[1:] == (3,) and len(matrix) != 3:
        raise InputError(
            f"an array is a square matrix, and this has shape {matrix.shape}; for a row of each "
            "arc, pass dict(source=array[:, 0], target=array[:, 1], weight=array[:, 2])"
        )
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


def _of_dimacs(path: Any) -> Built:
    from ..formats.model_file import text_file

    core = _core.read_dimacs(*text_file(Path(path)))
    return Built(core, NumberedNodes(core.num_nodes))
