"""A weighted graph, read once for any number of questions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import Label
from ..text import counted
from .arcs import of_arcs
from .sources import both_ways, build

_PICKLE_FORMAT = 1


class Graph:
    """A directed graph with its own copy of the arcs. `given` is one of:

    - a SciPy sparse matrix. Each stored entry is an arc: zeros too, and duplicates are parallel;
    - an array in which inf or a mask means no arc;
    - a NetworkX graph of any kind. An edge without the attribute `weight` weighs 1;
    - rows of (source, target, weight), with any hashable nodes;
    - a data frame, or a CSV, Parquet or xlsx file, with the columns source, target and weight;
    - a DIMACS .gr file, whose nodes are 1 to n.

    `weight` names another attribute or column. With `directed=False`, as by default for an
    undirected NetworkX graph, each edge goes both ways, and so a negative one is a negative cycle.
    """

    def __init__(
        self,
        given: Any,
        *,
        weight: str | None = None,
        directed: bool | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        if not isinstance(weight, str | None):
            raise InputError(f"weight must be the name of an attribute or a column, not {weight!r}")
        built = build(given, weight, sheet=sheet, encoding=encoding)
        if directed is None:
            directed = not hasattr(given, "is_multigraph") or given.is_directed()
        self.directed = bool(directed)
        """Whether each edge goes only from its source to its target."""
        self._core, self._nodes, rtol = built if directed else both_ways(built)
        self._rtol = None if rtol is None or self._core.has_whole_weights else rtol

    @property
    def nodes(self) -> Sequence[Label]:
        """The labels, in the order of every array of results."""
        return self._nodes.items

    @property
    def num_nodes(self) -> int:
        """The number of nodes."""
        return self._core.num_nodes

    @property
    def num_arcs(self) -> int:
        """The number of arcs, or of edges if it is not directed."""
        return self._core.num_arcs // (1 if self.directed else 2)

    @property
    def arcs(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The sources, targets and weights as they were given. Results name arcs by this order."""
        tails, heads, weights = (array[: self.num_arcs] for array in self._core.arcs())
        return self._nodes.take(tails), self._nodes.take(heads), weights

    def _given_arcs(self, arcs: NDArray[np.int32]) -> NDArray[np.int32]:
        return arcs if self.directed else np.where(arcs < self.num_arcs, arcs, arcs - self.num_arcs)

    def __repr__(self) -> str:
        arcs = counted(self.num_arcs, "arc" if self.directed else "edge")
        return f"<Graph: {counted(self.num_nodes, 'node')}, {arcs}>"

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_FORMAT, self._nodes, self._core.arcs(), self.directed, self._rtol

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != _PICKLE_FORMAT:
            raise InputError(f"this graph's pickle has format {state[0]}, not {_PICKLE_FORMAT}")
        _, self._nodes, arcs, self.directed, self._rtol = state
        self._core = of_arcs(self._nodes, *arcs).core
