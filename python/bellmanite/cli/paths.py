"""The `paths` command."""

import math
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import numpy as np

from ..errors import InputError
from ..formats.label_text import text_of
from ..graphs import Graph, NegativeCycleError, ShortestPaths, negative_cycle, shortest_paths
from ..labels import MISSING, Label, Labels
from ..text import counted, figure
from . import json_output
from .columns_output import Rows, report_rows
from .commands import check_output
from .progress import progress_bar

_MOST_NODES_OF_A_PATH = 40


def run_paths(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.graph)
    if arguments.negative_cycle and (arguments.target or arguments.nearest):
        raise InputError("--target and --nearest need a --source")
    graph = Graph(
        arguments.graph,
        weight=arguments.weight,
        directed=not arguments.undirected,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
    )
    doubt = {"rtol": arguments.rtol, "atol": arguments.atol}
    if arguments.negative_cycle:
        return _report_cycle(graph, doubt, arguments)
    sources = _nodes_named(graph._nodes, arguments.source, "--source") if arguments.source else None
    targets = _nodes_named(graph._nodes, arguments.target or [], "--target")
    try:
        with progress_bar("source") as progress:
            paths = shortest_paths(
                graph,
                sources[0] if sources and len(sources) == 1 else sources,
                nearest=arguments.nearest,
                threads=arguments.threads,
                progress=progress,
                **doubt,
            )
    except NegativeCycleError as error:
        if arguments.json:
            print(json_output.dumps({"negative_cycle": asdict(error.cycle)}))
        raise
    starts = paths.sources if paths.reached.ndim == 2 else [None]
    routes = [_route(paths, start, target) for start in starts for target in targets]
    reached = np.count_nonzero(np.atleast_2d(paths.reached).any(axis=0))
    summary = [f"{_size_of(graph)}; paths lead to {reached:,} of the nodes."]
    summary += [_told(route, arguments.all) for route in routes]
    is_brief = bool(targets) and arguments.output is None
    return report_rows(
        arguments,
        summary,
        lambda: _fields(paths, routes),
        dict if is_brief else lambda: _rows(paths),
    )


def _report_cycle(graph: Graph, doubt: dict[str, Any], arguments: Namespace) -> None:
    cycle = negative_cycle(graph, **doubt)
    found = "There is no negative cycle." if cycle is None else f"A negative cycle: {cycle}."
    fields = {"negative_cycle": cycle and asdict(cycle)}
    nodes = graph._nodes.index_all(cycle.nodes if cycle else [])
    rows: Rows = {
        "source": (graph._nodes, nodes),
        "target": (graph._nodes, np.roll(nodes, -1)),
        "weight": graph._core.arcs()[2][cycle.arcs if cycle else []],
    }
    report_rows(arguments, [f"{_size_of(graph)}.", found], lambda: fields, lambda: rows)


def _size_of(graph: Graph) -> str:
    arcs = counted(graph.num_arcs, "arc" if graph.directed else "edge")
    return f"{counted(graph.num_nodes, 'node')} and {arcs}"


def _nodes_named(nodes: Labels, texts: list[str], option: str) -> list[Label]:
    named = []
    for text in map(text_of, texts):
        number = int(text) if text.removeprefix("-").isdecimal() and len(text) < 20 else text
        position = max(nodes.find(text), nodes.find(number))
        if position == MISSING:
            position = next(
                (at for at, node in enumerate(nodes.items) if text_of(node) == text), -1
            )
        if position == MISSING:
            raise InputError(f"{option}: {nodes.unknown(number)}")
        named.append(nodes.items[position])
    return named


def _route(paths: ShortestPaths, source: Label, target: Label) -> dict[str, Any]:
    path = paths.path(target, source)
    if source is None and (path or len(paths.sources) == 1):
        start = (path or paths.sources)[0]
    else:
        start = source
    distance = json_output.strict(paths.distance(target, source))
    return {"source": start, "target": target, "distance": distance, "path": path}


def _told(route: dict[str, Any], in_full: bool) -> str:
    start, distance = (
        "any source" if route["source"] is None else route["source"],
        route["distance"],
    )
    if not route["path"]:
        return f"No path leads from {start} to {route['target']}."
    names, half = list(map(str, route["path"])), _MOST_NODES_OF_A_PATH // 2
    if len(names) > _MOST_NODES_OF_A_PATH + 1 and not in_full:
        names[half:-half] = [f"({len(names) - 2 * half:,} more)"]
    length = distance if isinstance(distance, int) else figure(distance, 12)
    return f"From {start} to {route['target']} is {length}: {' -> '.join(names)}"


def _fields(paths: ShortestPaths, routes: list[dict[str, Any]]) -> dict[str, Any]:
    distances = paths._distances.astype(object)
    distances[~paths.reached] = str(math.inf)
    predecessors = paths.predecessors.astype(object)
    predecessors[paths._predecessors < 0] = None
    return {
        "negative_cycle": None,
        "nodes": list(paths.nodes),
        "sources": paths.sources,
        "distances": distances.tolist(),
        "predecessors": predecessors.tolist(),
        "paths": routes,
    }


def _rows(paths: ShortestPaths) -> Rows:
    """Of the nodes that are reached."""
    labels, is_reached = paths.graph._nodes, paths.reached
    *row, node = is_reached.nonzero()
    rows: Rows = {"source": (labels, np.array(paths._sources)[row[0]])} if row else {}
    rows["node"] = labels, node
    rows["distance"] = paths._distances[is_reached]
    rows["predecessor"] = labels, paths._predecessors[is_reached]
    return rows
