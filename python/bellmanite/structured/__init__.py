"""Models that are too big to write down: a few variables, and a chain of small rules."""

from .edges import Edges
from .model import MemoryEstimate, StructuredModel
from .solution import StructuredEvaluation, StructuredSolution

__all__ = [
    "Edges",
    "MemoryEstimate",
    "StructuredEvaluation",
    "StructuredModel",
    "StructuredSolution",
]
