"""The variables of a model checker's model, and the states that a predicate on them picks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

if TYPE_CHECKING:
    from .formats.prism.source import Source

Columns: TypeAlias = Mapping[str, NDArray[Any]]


class Variables(Columns):
    """Each variable's value in every state."""

    source: Source | None = None
    """The model's text, whose constants and formulas an expression may use."""

    def __init__(self, columns: Columns, source: Source | None = None) -> None:
        self._columns = {name: _narrow(column) for name, column in columns.items()}
        self.source = source

    @property
    def narrow(self) -> Columns:
        """The values, each in the smallest type that holds them."""
        return self._columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        # Arithmetic in the narrow types would overflow.
        column = self._columns[name]
        return column.astype(np.int64 if column.dtype.kind == "i" else column.dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Variables: {', '.join(self)}>"

    def state_with(self, values: Mapping[str, Any]) -> int:
        """The position of the one state whose variables have these values."""
        for name in values.keys() - self._columns.keys():
            raise InputError(f"unknown variable {name!r}; there are {', '.join(self)}")
        if not values or not all(isinstance(v, Real | np.bool_) for v in values.values()):
            raise InputError(f"a state needs a number for some variables, not {values!r}")
        matches = [self._columns[name] == value for name, value in values.items()]
        found = np.flatnonzero(np.logical_and.reduce(matches))
        if len(found) != 1:
            given = ", ".join(f"{name}={value}" for name, value in values.items())
            hint = f"; the variables are {', '.join(self)}" if len(found) else ""
            raise InputError(f"{len(found):,} states have {given}{hint}")
        return int(found[0])

    def resolve(self, states: Any, num_states: int, sets: Columns, what: str) -> Any:
        """An expression or a function as a boolean for each state. Anything else stays."""
        try:
            if isinstance(states, str):
                return self._evaluate(states, sets, num_states)
            return self._where(states, num_states) if callable(states) else states
        except InputError as error:
            raise InputError(f"{what}: {error}") from None

    def _evaluate(self, text: str, sets: Columns, num_states: int) -> Any:
        if find_spec("stormpy") is None:
            raise InputError(
                f"{text!r} is not among the state sets ({', '.join(sets)}), and a condition as "
                "text needs stormpy; give a function, or run: pip install stormpy"
            )
        from .formats.prism.expressions import evaluate
        from .formats.prism.source import Source

        source = self.source or Source.declaring(self._columns)
        return evaluate(source, text, self, sets, num_states)

    def _where(self, predicate: Callable[[Any], object], num_states: int) -> NDArray[np.bool_]:
        """States that agree on every variable that the predicate reads need only one call."""
        groups = np.zeros(num_states, np.int64)
        samples = groups[:1]
        read: set[str] = set()
        while True:
            known = set(read)
            answers = [bool(predicate(Valuation(self._columns, s, read))) for s in samples.tolist()]
            if read == known:
                return np.array(answers)[groups]
            for name in read - known:
                values, codes = np.unique(self._columns[name], return_inverse=True)
                _, samples, groups = np.unique(
                    groups * len(values) + codes, return_index=True, return_inverse=True
                )


class Valuation:
    """One state's variables, as `state.x` or `state["x"]`."""

    def __init__(self, columns: Columns, state: int, read: set[str]) -> None:
        self.__columns, self.__state, self.__read = columns, state, read

    def __getitem__(self, name: str) -> Any:
        if name not in self.__columns:
            raise InputError(f"unknown variable {name!r}; there are {', '.join(self.__columns)}")
        self.__read.add(name)
        value = self.__columns[name][self.__state]
        return np.int64(value) if value.dtype.kind == "i" else value

    __getattr__ = __getitem__


def _narrow(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind != "i":
        return column
    return column.astype(np.min_scalar_type(min(int(column.min()), -1 - int(column.max()), -1)))
