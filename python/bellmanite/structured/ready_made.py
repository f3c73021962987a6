"""From a ready-made problem's keywords to its model."""

from collections.abc import Mapping
from typing import Any

from ..convert import assign
from .model import StructuredModel


def build(problem: Any, parameters: Mapping[str, object]) -> StructuredModel:
    for name, value in parameters.items():
        assign(problem, name, value)
    return StructuredModel.of_core(problem.build())
