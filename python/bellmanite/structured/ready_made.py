"""From a ready-made problem's keywords to its model."""

from collections.abc import Mapping
from typing import Any

from ..convert import assigned
from .model import StructuredModel


def build(problem: Any, parameters: Mapping[str, object]) -> StructuredModel:
    return StructuredModel._of_core(assigned(problem, parameters).build())
