"""Where a model's states go in a plot."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..convert import Floats, check_keywords, floats, integers
from ..errors import InputError
from ..labels import Label
from ..mdp import Mdp

Indices: TypeAlias = NDArray[np.intp]

_MOST_NAMED = 30
_PAIR = re.compile(r"\(?\s*(-?\d+)\s*,\s*(-?\d+)\s*\)?")


class Placing(TypedDict, total=False):
    """Without these, states labelled by pairs of numbers go on a grid, and others on a line."""

    shape: tuple[int, int] | None
    """The rows and columns of a grid that the states fill row by row."""
    coordinates: ArrayLike | Sequence[str] | Callable[[Label], Any] | None
    """A number, or a row and a column, for each state: as an array, as a function of its label, or
    as the names of the model's variables."""


@dataclass(frozen=True)
class Line:
    states: Indices
    """From left to right."""
    x: Floats
    title: str = "state"
    names: Sequence[Label] | None = None
    """For a few states that are no numbers."""


@dataclass(frozen=True)
class Grid:
    states: Indices
    rows: Indices
    columns: Indices
    ticks: tuple[Floats, Floats]
    """The coordinate of each row, and of each column."""
    titles: tuple[str, str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ticks[0]), len(self.ticks[1])

    def image(self, by_state: NDArray[Any]) -> Floats:
        """NaN where there is no state."""
        cells = np.full(self.shape, np.nan)
        cells[self.rows, self.columns] = by_state[self.states]
        return cells


def layout_of(mdp: Mdp, placing: Placing) -> Line | Grid:
    check_keywords(placing, Placing.__annotations__)
    if (shape := placing.get("shape")) is not None:
        return _filled(mdp, shape)
    if (coordinates := placing.get("coordinates")) is not None:
        layout = _at(*_given(mdp, coordinates))
        if layout is None:
            raise InputError("the coordinates must be distinct, and fill a fair part of a grid")
        return layout
    if len(names := [name for name, v in mdp.variables.items() if v.min() < v.max()]) in (1, 2):
        layout = _at(*_given(mdp, names))
    elif isinstance(mdp.states, range):
        layout = _at(np.arange(mdp.num_states, dtype=float)[:, None], None)
    else:
        points = _from_labels(mdp)
        layout = None if points is None else _at(points, None)
    if layout is not None:
        return layout
    order = np.arange(mdp.num_states)
    if mdp.num_states > _MOST_NAMED:
        return Line(order, order.astype(float), "position of the state")
    return Line(order, order.astype(float), "", mdp.states)


def _filled(mdp: Mdp, shape: object) -> Grid:
    sides = integers(shape)
    if sides is None or len(sides) != 2 or sides.min() < 1:
        raise InputError(f"the shape must be a number of rows and of columns, not {shape!r}")
    height, width = sides.tolist()
    # A last state that only stands for the end has no place.
    if height * width > mdp.num_states or not mdp.terminal[height * width :].all():
        raise InputError(f"a grid of {height} by {width} does not fit {mdp.num_states:,} states")
    states = np.arange(height * width)
    ticks = np.arange(height, dtype=float), np.arange(width, dtype=float)
    return Grid(states, states // width, states % width, ticks, ("row", "column"))


def _given(mdp: Mdp, coordinates: Any) -> tuple[Floats, Sequence[str] | None]:
    names = None
    if callable(coordinates):
        coordinates = list(map(coordinates, mdp.states))
    elif isinstance(coordinates, str):
        names = [coordinates]
    elif isinstance(coordinates, list | tuple) and all(isinstance(c, str) for c in coordinates):
        names = list(coordinates)
    if names is not None:
        for name in set(names) - set(mdp.variables):
            raise InputError(f"the model has no variable {name!r}")
        coordinates = np.transpose([mdp.variables[name] for name in names])
    points = floats(coordinates, "the coordinates")
    if points.shape not in [(mdp.num_states, *tail) for tail in ((), (1,), (2,))]:
        raise InputError(
            f"the coordinates must be one or two numbers for each of {mdp.num_states:,} states, "
            f"but have shape {points.shape}"
        )
    return points.reshape(mdp.num_states, -1), names


def _from_labels(mdp: Mdp) -> Floats | None:
    """NaN for a terminal state, such as "end", whose label is unlike the others."""

    def point(label: Label) -> tuple[Any, ...]:
        if isinstance(label, str):
            return found.groups() if (found := _PAIR.fullmatch(label)) else ()
        parts = label if isinstance(label, tuple) else (label,)
        return parts if all(type(part) is int or isinstance(part, Real) for part in parts) else ()

    size = len(point(mdp.states[int(mdp.terminal.argmin())]))
    if size not in (1, 2):
        return None
    nowhere = (math.nan,) * size
    points = np.array([p if len(p) == size else nowhere for p in map(point, mdp.states)], float)
    return points if (np.isfinite(points).all(axis=1) | mdp.terminal).all() else None


def _at(points: Floats, names: Sequence[str] | None) -> Line | Grid | None:
    states = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(states) == 0:
        return None
    if points.shape[1] == 1:
        states = states[np.argsort(points[states, 0], kind="stable")]
        return Line(states, points[states, 0], names[0] if names else "state")
    (down, rows), (across, columns) = (_axis(points[states, side]) for side in (0, 1))
    if len(down) * len(across) > 10_000 + 20 * len(states):
        return None
    if np.bincount(rows * len(across) + columns).max() > 1:
        return None
    titles = (names[0], names[1]) if names else ("first coordinate", "second coordinate")
    return Grid(states, rows, columns, (down, across), titles)


def _axis(values: Floats) -> tuple[Floats, Indices]:
    ticks = np.unique(values)
    # Among consecutive whole numbers a gap is a wall, and keeps its width.
    is_lattice = (ticks % 1 == 0).all() and (np.diff(ticks) == 1).any()
    if is_lattice and ticks[-1] - ticks[0] < 2 * len(ticks):
        ticks = np.arange(ticks[0], ticks[-1] + 1)
    return ticks, np.searchsorted(ticks, values)
