"""A box of evenly spaced points, and functions on it."""

from __future__ import annotations

import math
import operator
import reprlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, floats, read_only
from ..errors import InputError
from ..pickling import by_call
from ..text import figure, printable

Range: TypeAlias = tuple[float, float, int]
AxisName: TypeAlias = int | str


class Grid:
    """One to six axes, each given as (low, high, points), all by position or all by name.

    >>> Grid(theta=(-np.pi, np.pi, 100), omega=(-8, 8, 101), periodic="theta")

    periodic: The axes, by name or position, on which `high` is `low` again. Their points leave
        `high` out; those of other axes include both ends.

    A function on the grid is an array of shape `shape`. Methods take one state, or an array whose
    last axis is the state. A state outside the box counts as the nearest one inside.
    """

    def __init__(
        self, *axes: Range, periodic: AxisName | Iterable[AxisName] = (), **named: Range
    ) -> None:
        if axes and named:
            raise InputError("give the axes of a grid all by position or all by name")
        given = named or {f"x{position}": axis for position, axis in enumerate(axes)}
        self.names = tuple(given)
        self.ranges = tuple(_range(name, axis) for name, axis in given.items())
        many = isinstance(periodic, Iterable) and not isinstance(periodic, str)
        listed: Any = periodic if many else [periodic]
        wrapping = {self.axis(name) for name in listed}
        self.periodic = tuple(axis in wrapping for axis in range(len(given)))
        self.core = _core.ControlGrid(
            [(*r, p, n) for r, p, n in zip(self.ranges, self.periodic, self.names, strict=True)]
        )
        self.shape = tuple(points for _, _, points in self.ranges)
        self.dimensions = len(self.shape)
        self.size = math.prod(self.shape)
        self.spacings = tuple(self.core.spacing(axis) for axis in range(self.dimensions))

    @cached_property
    def coordinates(self) -> tuple[Floats, ...]:
        """The points of each axis."""
        return tuple(read_only(self.core.coordinates(axis)) for axis in range(self.dimensions))

    @property
    def states(self) -> Floats:
        """Each component at every point, as in `theta, omega = grid.states`."""
        return self.core.states().reshape(self.dimensions, *self.shape)

    def axis(self, name: AxisName) -> int:
        """The position of an axis that is given by name or position."""
        if isinstance(name, str) and name in self.names:
            return self.names.index(name)
        is_whole = isinstance(name, int | np.integer) and not isinstance(name, bool)
        if is_whole and 0 <= int(name) < len(self.names):
            return int(name)
        raise InputError(f"the grid has no axis {reprlib.repr(name)}; its axes are {self.names}")

    def interpolate(self, values: ArrayLike, states: ArrayLike) -> Any:
        """Multilinear: a float for one state, and otherwise an array."""
        rows, shape = self.rows(states)
        found = self.core.interpolate(self.function(values), rows).reshape(shape)
        return found if shape else float(found)

    def gradient(self, values: ArrayLike, states: ArrayLike) -> Floats:
        """Central differences at the points, interpolated multilinearly."""
        rows, shape = self.rows(states)
        return self.core.gradient(self.function(values), rows).reshape(*shape, self.dimensions)

    def plot(self, values: ArrayLike, **options: Any) -> Any:
        """A curve or a map of a function; `plotting.plot_function` has the options."""
        from .plotting import plot_function

        return plot_function(self, values, **options)

    def rows(self, states: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """A table with a row for each state, and the shape that the states came in.

        In one dimension, plain numbers are states.
        """
        array = floats(states, "the state")
        if self.dimensions == 1 and array.shape[-1:] != (1,):
            array = array[..., None]
        if array.shape[-1:] != (self.dimensions,):
            raise InputError(
                f"a state has {self.dimensions} components {self.names}, so states need a last "
                f"axis of that length, not the shape {array.shape}"
            )
        return array.reshape(-1, self.dimensions), array.shape[:-1]

    def function(self, values: ArrayLike, name: str = "the values") -> Floats:
        """`values` as doubles, if they have the grid's shape."""
        array = floats(values, name)
        if array.shape != self.shape:
            raise InputError(f"{name} must have the grid's shape {self.shape}, not {array.shape}")
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        periodic = [axis for axis, wraps in enumerate(self.periodic) if wraps]
        return by_call(Grid, periodic=periodic, **dict(zip(self.names, self.ranges, strict=True)))

    def __repr__(self) -> str:
        axes = [
            f"{printable(name)}=({figure(low)}, {figure(high)}, {points})"
            for name, (low, high, points) in zip(self.names, self.ranges, strict=True)
        ]
        periodic = [name for name, wraps in zip(self.names, self.periodic, strict=True) if wraps]
        return f"Grid({', '.join(axes)}{f', periodic={periodic}' if periodic else ''})"


def _range(name: str, axis: Any) -> Range:
    try:
        low, high, points = axis
        count = operator.index(int(points) if points == int(points) else points)
        return float(low), float(high), max(-(2**62), min(count, 2**62))
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"axis {name} must be (low, high, a whole number of points), not {reprlib.repr(axis)}"
        ) from None
