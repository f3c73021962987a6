"""Shortest paths with weights of either sign."""

from .graph import Graph
from .paths import Cycle, NegativeCycleError, ShortestPaths, negative_cycle, shortest_paths

__all__ = [
    "Cycle",
    "Graph",
    "NegativeCycleError",
    "ShortestPaths",
    "negative_cycle",
    "shortest_paths",
]
