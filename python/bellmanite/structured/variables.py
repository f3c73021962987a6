"""A structured model's variables, and the states and actions that they make up."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, Positions, read_only
from ..errors import InputError
from ..text import figure

_MOST_VALUES = 100_000_000


class Variable:
    """Rules see its values. C++ holds numbers, which for names are their positions."""

    def __init__(self, name: str, values: NDArray[Any], domain: _core.VariableDomain) -> None:
        self.name = name
        self.values = read_only(values)
        self.domain = domain

    @classmethod
    def declared(cls, name: str, given: Any) -> Variable:
        if isinstance(given, range):
            if given[_MOST_VALUES:]:
                raise InputError(f"{name}: the limit is {_MOST_VALUES:,} values")
            values = np.arange(given.start, given.stop, given.step)
        else:
            values = np.array(given)
        if values.ndim != 1 or values.dtype.kind not in "biufU":
            raise InputError(
                f"{name} needs its values as a range, a list or a grid, not {reprlib.repr(given)}"
            )
        kind = values.dtype.kind
        if kind == "U" and not all(isinstance(value, str) for value in given):
            raise InputError(f"{name} mixes names and numbers: {reprlib.repr(given)}")
        if kind == "U" and len(set(values.tolist())) < len(values):
            raise InputError(f"{name} has a value twice")
        # Arithmetic in narrow or unsigned types would wrap around.
        values = values.astype({"i": np.int64, "u": np.int64, "f": float}.get(kind, values.dtype))
        numbers = np.arange(len(values), dtype=float) if kind == "U" else values.astype(float)
        try:
            return cls(
                name,
                values,
                (_core.VariableDomain.grid if kind == "f" else _core.VariableDomain.listed)(
                    numbers
                ),
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    @classmethod
    def of_core(cls, core: _core.VariableInfo) -> Variable:
        values = core.domain.values
        is_whole = not core.domain.is_grid and bool((values % 1 == 0).all())
        return cls(core.name, values.astype(np.int64 if is_whole else float), core.domain)

    def __len__(self) -> int:
        return len(self.values)

    def numbers(self, values: Any) -> Any:
        """What C++ calls these values. A name that is none of them is NaN."""
        if self.values.dtype.kind != "U":
            return values
        return np.select(
            [np.asarray(values) == name for name in self.values], range(len(self)), np.nan
        )

    def positions(self, values: Any, what: str) -> NDArray[np.intp]:
        given = np.asarray(values)
        numbers = np.asarray(self.numbers(given))
        points: Floats = self.domain.values
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"{what}: {self.name} cannot be {reprlib.repr(values)}")
        middles, slack = self._cells
        nearest = np.searchsorted(middles, numbers)
        known = np.abs(points[nearest] - numbers) <= slack
        if not known.all():
            first = np.argmin(known)
            unknown, near = given.flat[first].item(), self.values[nearest.flat[first]].item()
            hint = f"the nearest is {near!r}" if self.domain.is_grid else f"they are {self.text()}"
            raise InputError(f"{what}: {unknown!r} is not among the values of {self.name}; {hint}")
        return nearest

    def order_among(self, labels: Any) -> NDArray[np.intp]:
        """Where each value is among a data frame's labels. Its default numbering says nothing."""
        if labels.tolist() == list(range(len(self))):
            return np.arange(len(self))
        positions = self.positions(labels.tolist(), f"the matrix of {self.name}")
        if len(set(positions.tolist())) < len(self):
            raise InputError(f"the matrix of {self.name} has a label twice")
        return np.argsort(positions)

    @cached_property
    def _cells(self) -> tuple[Floats, float]:
        """Where one value's neighbourhood meets the next, and by how much a number may miss."""
        points = self.domain.values
        is_inexact = self.domain.is_grid and len(self) > 1
        return (points[1:] + points[:-1]) / 2, 1e-9 * np.diff(points).min() if is_inexact else 0

    def parse(self, text: str) -> Any:
        printed = [value for value in self.values.tolist() if spelled(value) == text]
        try:
            return printed[0] if len(printed) == 1 else float(text)
        except ValueError:
            return text

    def text(self) -> str:
        shown = [spelled(value) for value in (*self.values[:4].tolist(), self.values[-1].item())]
        return ", ".join(shown[: len(self)] if len(self) <= 5 else [*shown[:2], "...", shown[-1]])


def spelled(value: object) -> str:
    return figure(value) if isinstance(value, float) else str(value)


class Combination(tuple[Any, ...]):
    """A value for each of some variables, by position or as an attribute."""

    _names: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise AttributeError(name)
        return self[self._names.index(name)]

    def __repr__(self) -> str:
        pairs = zip(self._names, self, strict=True)
        return f"({', '.join(f'{name}={spelled(value)}' for name, value in pairs)})"


class Product:
    """The combinations of some variables, numbered with the last fastest."""

    def __init__(self, noun: str, variables: Sequence[Variable]) -> None:
        self.noun = noun
        self.variables = tuple(variables)
        self.names = tuple(variable.name for variable in variables)
        self.shape = tuple(map(len, variables))
        self.size = math.prod(self.shape)
        self._strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]

    def __getitem__(self, index: int) -> Any:
        """With one variable, just its value."""
        values = [column.item() for column in self.columns(index).values()]
        if len(values) == 1:
            return values[0]
        combination = Combination(values)
        combination._names = self.names
        return combination

    def positions(self, indices: Any) -> Iterator[Any]:
        return (
            indices // stride % size for stride, size in zip(self._strides, self.shape, strict=True)
        )

    def columns(self, indices: Any) -> dict[str, NDArray[Any]]:
        pairs = zip(self.variables, self.positions(indices), strict=True)
        return {variable.name: variable.values[positions] for variable, positions in pairs}

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        """With one variable its values, and otherwise records with a field for each."""
        if len(self.variables) == 1:
            return np.asarray(self.variables[0].values[indices])
        records = np.empty(indices.shape, [(v.name, v.values.dtype) for v in self.variables])
        for name, column in self.columns(indices).items():
            records[name] = column
        return records

    def open_grid(self) -> dict[str, NDArray[Any]]:
        """Each variable's values along its own axis, so that together they broadcast to `shape`."""
        grids = np.meshgrid(*(v.values for v in self.variables), indexing="ij", sparse=True)
        return dict(zip(self.names, grids, strict=True))

    def indices(self, given: Any, what: str) -> Positions:
        """From a dict, records, a tuple, or the values of the only variable. Arrays broadcast."""
        if isinstance(given, np.ndarray | np.void) and given.dtype.names is not None:
            given = {name: given[name] for name in given.dtype.names}
        if not isinstance(given, Mapping):
            several = isinstance(given, tuple) or (len(self.names) != 1 and isinstance(given, list))
            values = tuple(given) if several else (given,)
            if len(values) != len(self.names):
                raise InputError(f"{what} needs a value for each of {self._listed()}")
            given = dict(zip(self.names, values, strict=True))
        if set(given) != set(self.names):
            named = reprlib.repr(list(given))
            raise InputError(f"{what} needs a value for each of {self._listed()}, but has {named}")
        found = np.zeros((), np.int32)
        for variable, stride in zip(self.variables, self._strides, strict=True):
            found = found + variable.positions(given[variable.name], what).astype(np.int32) * stride
        return np.asarray(found, np.int32)

    def index(self, given: Any) -> int:
        found = self.indices(given, f"the {self.noun}")
        if found.ndim != 0:
            raise InputError(f"expected one {self.noun}, not {reprlib.repr(given)}")
        return int(found)

    def parse(self, text: str) -> Any:
        """From `3,0` or `stock=3, day=0`. Each value is as it prints, or in full."""
        parts = [part.strip() for part in text.strip("()").split(",")]
        if all("=" in part for part in parts):
            given = {
                name.strip(): cell.strip() for name, _, cell in (p.partition("=") for p in parts)
            }
            parts = [given[name] for name in self.names] if given.keys() == set(self.names) else []
        if len(parts) != len(self.names):
            raise InputError(f"the {self.noun} {text} needs a value for each of {self._listed()}")
        return self[self.index(tuple(map(Variable.parse, self.variables, parts)))]

    def _listed(self) -> str:
        return ", ".join(self.names) or "no variables"
