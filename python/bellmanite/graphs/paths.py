"""Shortest paths, and the negative cycles that prevent them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Listener, Positions, assign, check_listener, read_only
from ..errors import InputError
from ..inputs.options import is_collection
from ..labels import MISSING, Label
from ..pickling import Versioned
from ..text import counted, figure
from .graph import Graph

_UNREACHED = np.iinfo(np.int64).max
_MOST_NODES_IN_A_MESSAGE = 12


@dataclass(frozen=True)
class Cycle(Versioned):
    """`arcs[i]` leads from `nodes[i]` to the next node, and the last one back to the first."""

    nodes: list[Label]
    arcs: list[int]
    """Positions in the graph's `arcs`, which tell parallel ones apart."""
    weight: int | float

    def __str__(self) -> str:
        names = [str(node) for node in self.nodes[:_MOST_NODES_IN_A_MESSAGE]]
        if len(self.nodes) > len(names):
            names.append(f"({len(self.nodes) - len(names):,} more)")
        weight = self.weight if isinstance(self.weight, int) else figure(self.weight)
        return f"{' -> '.join([*names, names[0]])}, of weight {weight}"


class NegativeCycleError(InputError):
    """A source reaches `cycle`, so some paths have no shortest."""

    def __init__(self, cycle: Cycle) -> None:
        super().__init__(f"there is a negative cycle: {cycle}")
        self.cycle = cycle

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cycle,)


class ShortestPaths(Versioned):
    """Arrays are in the order of `nodes`. For a list of sources, they have a row for each."""

    def __init__(self, graph: Graph, sources: list[int], has_rows: bool, core: Any) -> None:
        self.graph = graph
        self._sources = sources
        self._has_rows = has_rows
        self._core = core
        self._shown: NDArray[Any] | None = None

    @property
    def nodes(self) -> Any:
        """The labels of the nodes."""
        return self.graph.nodes

    @property
    def sources(self) -> list[Label]:
        """The labels of the sources."""
        return [self.nodes[source] for source in self._sources]

    @property
    def distances(self) -> NDArray[Any]:
        """Doubles, with inf where no path leads.

        If the weights are integers and a distance is beyond 2^53, where a double would round it,
        the array holds Python's integers instead.
        """
        if self._shown is None:
            shown = self._core.as_doubles()
            if shown is None:
                exact = self._core.distances
                shown = np.where(exact == _UNREACHED, math.inf, exact.astype(object))
            self._shown = self._shaped(shown)
        return self._shown

    @cached_property
    def predecessors(self) -> NDArray[Any]:
        """The node before each on its path. Where there is none: -1 among integers, or None."""
        return read_only(self.graph._nodes.take(self._predecessors))

    @cached_property
    def arcs(self) -> Positions:
        """The last arc of each path, as a position in the graph's `arcs`, or -1."""
        return read_only(self.graph._given_arcs(self._shaped(self._core.arcs)))

    @cached_property
    def reached(self) -> NDArray[np.bool_]:
        """Whether a path leads to each node."""
        return read_only(self._distances < (math.inf if self._is_real else _UNREACHED))

    def distance(self, target: Label, source: Label = None) -> int | float:
        """An int if the weights are integers, or inf. `source` picks the row, if there are rows."""
        found: int | float = self._row(self._distances, source).item(self._index(target))
        return found if self._is_real or found != _UNREACHED else math.inf

    def path(self, target: Label, source: Label = None) -> list[Label]:
        """The nodes from the source to `target`. Empty if no path leads there."""
        if self.distance(target, source) == math.inf:
            return []
        nodes = self.nodes
        positions = _core.path_to(self._index(target), self._row(self._predecessors, source))
        return [nodes[position] for position in positions.tolist()]

    @cached_property
    def _distances(self) -> NDArray[Any]:
        return self._shaped(self._core.distances)

    @cached_property
    def _predecessors(self) -> Positions:
        return self._shaped(self._core.predecessors)

    def _shaped(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.reshape(len(self._sources), -1) if self._has_rows else flat

    @property
    def _is_real(self) -> bool:
        return bool(self._distances.dtype.kind == "f")

    def _index(self, node: Label) -> int:
        return self.graph._nodes.index(node)

    def _row(self, array: NDArray[Any], source: Label) -> NDArray[Any]:
        if source is None:
            if array.ndim == 2 and len(array) > 1:
                raise InputError("there are several sources; say from which with source=")
            return array.reshape(-1)
        position = self._index(source)
        if position not in self._sources or (array.ndim == 1 and len(self._sources) > 1):
            raise InputError(f"these paths have no row for the source {source!r}")
        return array if array.ndim == 1 else array[self._sources.index(position)]

    def __getstate__(self) -> dict[str, Any]:
        names = ("distances", "predecessors", "arcs")
        arrays = SimpleNamespace(**{name: getattr(self._core, name) for name in names})
        return super().__getstate__() | {"_core": arrays, "_shown": self.distances}

    def __repr__(self) -> str:
        start = (
            repr(self.sources[0]) if len(self._sources) == 1 else f"{len(self._sources):,} sources"
        )
        reached = np.count_nonzero(np.atleast_2d(self.reached).any(axis=0))
        return f"<ShortestPaths from {start} to {reached:,} of {counted(len(self.nodes), 'node')}>"


def shortest_paths(
    graph: Any,
    source: Any = None,
    *,
    nearest: bool = False,
    weight: str | None = None,
    directed: bool | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    threads: int | None = None,
    progress: Listener | None = None,
) -> ShortestPaths:
    """Solves d(source) = 0, d(v) = min over the arcs (u, v) of d(u) + weight(u, v).

    `graph` is a `Graph`, or anything that makes one. `source` is a node, a list of nodes, or None
    for all. Several sources give a row each, or with `nearest` one row, from whichever is nearest.

    Raises `NegativeCycleError` if a source reaches one. Integer weights are added exactly, and a
    distance that overflows 64 bits is an `InputError`. A float is taken to be uncertain by
    `atol + rtol * |weight|`, and a cycle is negative only if it stays so with that added to each
    weight. By default `rtol` is 1e-14, and up to 4.4e-16 is added, for logarithms of rates near 1.
    It is 2.4e-7 for single precision, and 0 if all weights are whole.

    Bellman-Ford with subtree disassembly takes O(nm) at worst, and usually a few passes over the
    arcs. It takes O(m) where no cycle is reached, and O(m log n) where no weight is negative.
    """
    held = _as_graph(graph, weight, directed)
    nodes = held._nodes
    if source is None:
        sources, has_rows = list(range(len(nodes))), True
    elif (position := nodes.find(source)) != MISSING:
        sources, has_rows = [position], False
    elif is_collection(source) and not (isinstance(source, tuple) and not nodes.core.is_range):
        sources, has_rows = nodes.index_all(list(source)).tolist(), True
    else:
        raise InputError(f"source: {nodes.unknown(source)}")
    options = _options(held, rtol, atol)
    if nearest:
        options.nearest = True
    assign(options, "threads", threads)
    found = held._core.shortest_paths(sources, options, check_listener(progress))
    if isinstance(found, _core.GraphCycle):
        raise NegativeCycleError(_cycle_of(held, found))
    return ShortestPaths(held, sources, has_rows and not nearest, found)


def negative_cycle(
    graph: Any,
    *,
    weight: str | None = None,
    directed: bool | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    progress: Listener | None = None,
) -> Cycle | None:
    """A negative cycle anywhere in the graph, or None. Options are as in `shortest_paths`."""
    held = _as_graph(graph, weight, directed)
    found = held._core.negative_cycle(_options(held, rtol, atol), check_listener(progress))
    return None if found is None else _cycle_of(held, found)


def _as_graph(graph: Any, weight: str | None, directed: bool | None) -> Graph:
    if not isinstance(graph, Graph):
        return Graph(graph, weight=weight, directed=directed)
    if weight is not None or directed not in (None, graph.directed):
        raise InputError("a Graph has its weights and direction; give them when it is made")
    return graph


def _options(graph: Graph, rtol: float | None, atol: float | None) -> _core.PathOptions:
    options = _core.PathOptions()
    assign(options, "rtol", graph._rtol if rtol is None else rtol)
    assign(options, "atol", atol)
    return options


def _cycle_of(graph: Graph, found: _core.GraphCycle) -> Cycle:
    weight: int | float = found.weight
    if isinstance(graph._core, _core.IntegerGraph):
        weight = (
            int(weight) if weight > -(2**53) else sum(graph._core.arcs()[2][found.arcs].tolist())
        )
    labels = graph.nodes
    nodes = [labels[node] for node in found.nodes.tolist()]
    return Cycle(nodes, graph._given_arcs(found.arcs).tolist(), weight)
