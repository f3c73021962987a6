"""What a line of the table is made of."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Input:
    """`make` gives one of about so many units. Its time is not counted."""

    usual: int
    unit: str
    make: Callable[[int], Any] = int

    @property
    def sizes(self) -> dict[str, int]:
        return {"small": self.usual // 100, "usual": self.usual, "large": 10 * self.usual}

    def then(self, step: Callable[[Any], Any], usual: int | None = None) -> "Input":
        return Input(usual or self.usual, self.unit, cache(lambda size: step(self.make(size))))

    def at(self, usual: int) -> "Input":
        return Input(usual, self.unit, self.make)


@dataclass(frozen=True)
class Feature:
    """In `command`, {size} is the size, {input} the input, and {umb} its model saved as .umb."""

    name: str
    input: Input
    run: Callable[[Any], object]
    command: str | None = None


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def scratch(name: str = "") -> Path:
    return Path(_folder().name, name)


@cache
def saved(thing: Any, ending: str) -> Path:
    """The cache keeps `thing` alive, so that its id stays its own."""
    thing.save(path := scratch(f"{id(thing)}.{ending}"))
    return path
