"""A weighted graph, read once for any number of questions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import Label
from ..pickling import Versioned
from ..text import counted
from .arcs import of_arcs
from .sources import both_ways, build


class Graph(Versioned):
    """A directed graph with its own copy of the arcs. `given` is one of:

    - a SciPy sparse matrix. Each stored entry is an arc: zeros too, and duplicates are parallel;
    - an array in which inf or a mask means no arc;
    - a NetworkX graph of any kind. An edge without the attribute `weight` weighs 1;
    - rows of (source, target, weight) or (source, target), with any hashable nodes;
    - a dict, as {source: {target: weight}} or {(source, target): weight};
    - a data frame, or a CSV, Parquet or xlsx file, with the columns source, target and weight;
    - a text file without a header, whose lines are `source target weight` or `source target`;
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
        if weight is not None and not isinstance(weight, str):
            raise InputError(f"weight must be the name of an attribute or a column, not {weight!r}")
        built = build(given, weight, sheet, encoding)
        if directed is None:
            directed = not hasattr(given, "is_multigraph") or given.is_directed()
        self.directed = bool(directed)
        """Whether each edge goes only from its source to its target."""
        built = built if directed else both_ways(built)
        self._core, self._nodes = built.core, built.nodes
        self._rtol = None if built.rtol is None or built.core.has_whole_weights else built.rtol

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
        tails, heads, weights = self._core.arcs()
        given = slice(self.num_arcs)
        return self._nodes.take(tails[given]), self._nodes.take(heads[given]), weights[given]

    def _given_arcs(self, arcs: NDArray[np.int32]) -> NDArray[np.int32]:
        return arcs if self.directed else np.where(arcs < self.num_arcs, arcs, arcs - self.num_arcs)

    def __repr__(self) -> str:
        arcs = counted(self.num_arcs, "arc" if self.directed else "edge")
        return f"<Graph: {counted(self.num_nodes, 'node')}, {arcs}>"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_core": self._core.arcs()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._core = of_arcs(self._nodes, *state["_core"]).core
