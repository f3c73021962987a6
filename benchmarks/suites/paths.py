"""Shortest paths with negative weights, beside rustworkx and SciPy, on one thread.

Needs `pip install rustworkx`. A peer's graph is built beforehand, and rustworkx gives only the
distances. Our time starts at the SciPy matrix, and includes copying and checking it, and the paths.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rustworkx
from scipy import sparse, spatial
from scipy.sparse import csgraph

import bellmanite as bm

from ..report import Row, note, print_table
from ..timing import fastest_call

Arcs = tuple[np.ndarray, np.ndarray, np.ndarray]
# SciPy's Bellman-Ford, which its Johnson's method starts with, makes a pass for each node.
_MOST_SCIPY_STEPS = 2e8


def streets(size: int, random: np.random.Generator) -> tuple[np.ndarray, Arcs]:
    """Random points, each joined both ways to its nearest neighbours."""
    points = random.random((size, 2)) * math.sqrt(size)
    lengths, near = spatial.KDTree(points).query(points, 5)
    matrix = sparse.csr_array(
        (lengths[:, 1:].ravel(), near[:, 1:].ravel(), 4 * np.arange(size + 1)), (size, size)
    )
    both = matrix.maximum(matrix.T).tocoo()
    return points, (both.row, both.col, both.data)


def roads(size: int, random: np.random.Generator) -> Arcs:
    """An electric car's energy in hills: it gets back most of a climb on the way down."""
    points, (tails, heads, lengths) = streets(size, random)
    height = 20 * np.sin(points[:, 0] / 7) * np.cos(points[:, 1] / 5)
    climb = height[heads] - height[tails]
    return tails, heads, lengths + np.where(climb > 0, climb, 0.8 * climb)


def shifted(arcs: Arcs, size: int, random: np.random.Generator) -> Arcs:
    """A potential makes about half of the weights negative, and changes no cycle."""
    tails, heads, weights = arcs
    potential = random.integers(10_000, size=size)
    return tails, heads, weights + potential[tails] - potential[heads]


def grid(size: int, random: np.random.Generator, width: int = 0) -> Arcs:
    """City blocks. In a narrow strip with short cross streets, a plain queue rescans each node."""
    nodes = np.arange(size)
    side = width or math.isqrt(size)
    across, along = nodes[:-1][nodes[1:] % side > 0], nodes[:-side]
    tails = np.concatenate([across, across + 1, along, along + side])
    heads = np.concatenate([across + 1, across, along + side, along])
    weights = random.integers(1, 1000, len(tails))
    if width:
        weights[: 2 * len(across)] = 1
    return shifted((tails, heads, weights), size, random)


def uniform(size: int, random: np.random.Generator) -> Arcs:
    tails, heads = random.integers(size, size=(2, 5 * size))
    ring = np.arange(size)
    tails, heads = np.append(tails, ring), np.append(heads, np.roll(ring, -1))
    return shifted((tails, heads, 1000 * random.random(len(tails))), size, random)


def descent(size: int, random: np.random.Generator, closed: bool = False) -> Arcs:
    """Negative arcs lead onward, so the best paths have the most arcs. Dear ones may lead back."""
    ends = np.sort(random.integers(size, size=(2, 4 * size)), axis=0)
    tails, heads = ends[:, ends[0] < ends[1]]
    tails, heads = np.append(tails, np.arange(size - 1)), np.append(heads, np.arange(1, size))
    weights = -random.integers(1, 1000, len(tails))
    if closed:
        back = random.integers(len(tails), size=size // 20)
        tails, heads = np.r_[tails, size - 1, heads[back]], np.r_[heads, 0, tails[back]]
        weights = np.append(weights, np.full(1 + len(back), 1000 * size))
    names = np.append(0, 1 + random.permutation(size - 1))
    return names[tails], names[heads], weights


def schedule(size: int, random: np.random.Generator) -> Arcs:
    """Least lags between nearby tasks, and for a fifth of them a greatest one too."""
    tails = np.append(random.integers(size - 1, size=3 * size), np.arange(size - 1))
    heads = np.minimum(tails + np.r_[random.integers(1, 30, 3 * size), [1] * (size - 1)], size - 1)
    starts = np.cumsum(random.integers(1, 20, size))
    lags, limited = starts[heads] - starts[tails], random.random(len(tails)) < 0.2
    weights = np.append(-(lags * random.random(len(lags))).astype(int), lags[limited] + 3)
    return np.append(tails, heads[limited]), np.append(heads, tails[limited]), weights


def hubs(size: int, random: np.random.Generator) -> Arcs:
    """A few nodes have most of the links, which go both ways."""
    ends = random.integers(size, size=6 * size), (size * random.random(6 * size) ** 3).astype(int)
    arcs = np.append(*ends), np.append(*ends[::-1]), random.integers(1, 100, 12 * size)
    return shifted(arcs, size, random)


def comb(size: int, random: np.random.Generator) -> Arcs:
    """Each step of a long path improves a hub, from which half of the nodes are reached."""
    hub = size // 2
    path, teeth = np.arange(hub), np.arange(hub + 1, size)
    tails = np.concatenate([path[:-1], path, np.full(len(teeth), hub), teeth])
    heads = np.concatenate([path[1:], np.full(hub, hub), teeth, np.zeros_like(teeth)])
    weights = np.concatenate([np.full(2 * hub - 1, -1), np.full(2 * len(teeth), size)])
    return shifted((tails, heads, weights), size, random)


# With the sizes at which the peers take under a few seconds.
FAMILIES: dict[str, tuple[Callable[[int, np.random.Generator], Arcs], list[int]]] = {
    "roads": (roads, [100, 3000, 100_000]),
    "grid": (grid, [100, 3000, 100_000]),
    "random": (uniform, [30, 3000, 200_000]),
    "strip": (partial(grid, width=10), [100, 20_000]),
    "descent": (descent, [100, 10_000]),
    "closed descent": (partial(descent, closed=True), [100, 10_000]),
    "comb": (comb, [100, 5000]),
    # Nothing was tuned on these.
    "schedule": (schedule, [200, 20_000]),
    "hubs": (hubs, [200, 50_000]),
}


def matrix_of(arcs: Arcs, size: int) -> Any:
    """Without parallel arcs, which SciPy would add up."""
    tails, heads, weights = arcs
    kept = np.unique(tails.astype(np.int64) * size + heads, return_index=True)[1]
    ends = tails[kept].astype(np.int32), heads[kept].astype(np.int32)
    return sparse.csr_array((weights[kept], ends), (size, size))


def measure(name: str, matrix: Any, num_sources: int) -> Row:
    size, arcs = matrix.shape[0], matrix.tocoo()
    sources = list(range(num_sources))
    theirs = rustworkx.PyDiGraph()
    theirs.add_nodes_from(range(size))
    theirs.add_edges_from(
        list(zip(arcs.row.tolist(), arcs.col.tolist(), (1.0 * arcs.data).tolist(), strict=True))
    )
    source = sources if num_sources > 1 else 0
    seconds, ours = fastest_call(
        lambda: bm.graphs.shortest_paths(matrix, source, threads=1).distances
    )
    row: Row = {"family": name, "nodes": size, "arcs": matrix.nnz, "sources": num_sources}
    row["ours, ms"] = 1e3 * seconds
    graph = bm.graphs.Graph(matrix)
    built, _ = fastest_call(lambda: bm.graphs.shortest_paths(graph, source, threads=1).distances)

    lengths = rustworkx.digraph_bellman_ford_shortest_path_lengths
    best, found = fastest_call(lambda: [lengths(theirs, start, float) for start in sources])
    row["rustworkx, ms"] = 1e3 * best
    expected = np.full((num_sources, size), np.inf)
    for start, by_node in enumerate(found):
        expected[start, [start, *by_node.keys()]] = [0, *by_node.values()]
    np.testing.assert_allclose(np.atleast_2d(ours), expected, rtol=1e-9, atol=1e-7)

    row["SciPy, ms"] = ""
    if size * matrix.nnz <= _MOST_SCIPY_STEPS:
        method = csgraph.bellman_ford if num_sources == 1 else csgraph.johnson
        scipy_seconds, expected = fastest_call(partial(method, 1.0 * matrix, indices=source))
        np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-7)
        row["SciPy, ms"], best = 1e3 * scipy_seconds, min(best, scipy_seconds)
    return row | {"ratio": best / seconds, "with ours built too": best / built}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench paths", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    rows = []
    for name in options.families:
        note(name)
        make, sizes = FAMILIES[name]
        cases = [(size, 1) for size in sizes] + [(300, 300)] * (len(sizes) == 3)
        for size, num_sources in cases:
            matrix = matrix_of(make(size, np.random.default_rng(options.seed)), size)
            rows.append(measure(name, matrix, num_sources))
    print_table(rows)
