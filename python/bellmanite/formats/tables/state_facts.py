"""The columns that hold the rest of a model: its start, state sets, variables and discount.

Each says something of a row's state, the same in all its rows, so rows may be sorted or dropped. A
terminal state has no rows, and gets its values from a twin column about the next state.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...convert import Floats, Positions
from ...errors import InputError
from ...mdp import Mdp
from ...variables import Variables
from .header import NAMED_FACTS
from .rows import Rows
from .table import Table

START, DISCOUNT, NEXT = "start_probability", "default_discount", "next_"


class StateFacts(NamedTuple):
    start: Floats | None
    sets: dict[str, NDArray[np.bool_]]
    variables: Variables | None
    discount: float | None


def fact_columns(mdp: Mdp, sources: Positions, targets: Positions) -> dict[str, NDArray[Any]]:
    by_state: dict[str, NDArray[Any]] = {} if mdp.start is None else {START: mdp.start}
    for name in mdp._core.state_sets:
        if not name or name != name.strip():
            raise InputError(f"the state set {name!r} cannot name a column")
        by_state[f"set:{name}"] = mdp.mask(name).astype(np.int8)
    by_state |= variable_columns(mdp)
    columns = {}
    for name, values in by_state.items():
        columns[name] = values[sources]
        if values[mdp.terminal].any():
            columns[NEXT + name] = values[targets]
    if mdp.discount is not None:
        columns[DISCOUNT] = np.full(len(sources), mdp.discount)
    return columns


def variable_columns(mdp: Mdp) -> dict[str, NDArray[Any]]:
    """By state."""
    return dict(
        (f"flag:{name}", values.astype(np.int8))
        if values.dtype == bool
        else (f"variable:{name}", values)
        for name, values in mdp.variables.items()
    )


def fact_names(table: Table) -> list[str]:
    return [
        name
        for name in table.header.names
        if name.partition(":")[0].removeprefix(NEXT) in (START, DISCOUNT, *NAMED_FACTS)
    ]


def read_facts(table: Table, numbers: Mapping[str, Floats], rows: Rows, size: int) -> StateFacts:
    """For `size` states, of which those that no row describes get 0."""
    names = fact_names(table)
    start, sets, variables, discount = None, {}, {}, None
    for column in dict.fromkeys(name.removeprefix(NEXT) for name in names):
        kind, _, name = column.partition(":")
        if kind == DISCOUNT:
            discount = float(numbers[column][0])
            if not 0 <= discount <= 1:
                raise table.error_in(0, f"{column} is {discount:g}; it must be from 0 to 1")
            for row in np.flatnonzero(numbers[column] != discount)[:1].tolist():
                raise table.error_in(row, f"{column} must be the same in every row")
            continue
        sides = {column: rows.sources, NEXT + column: rows.targets}
        given = {side: states for side, states in sides.items() if side in names}
        values = _by_state(table, numbers, given, rows, size, kind in ("set", "flag"))
        if kind == START:
            start = values
        elif kind == "set":
            sets[name] = values != 0
        elif kind == "flag":
            variables[name] = values != 0
        else:
            is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**63
            variables[name] = values.astype(np.int64) if is_whole else values
    return StateFacts(start, sets, Variables(variables) if variables else None, discount)


def _by_state(
    table: Table,
    numbers: Mapping[str, Floats],
    sides: Mapping[str, Positions],
    rows: Rows,
    size: int,
    is_boolean: bool,
) -> Floats:
    values = np.zeros(size)
    for column, states in reversed(list(sides.items())):
        cells = numbers[column]
        is_bad = (cells != 0) & (cells != 1) if is_boolean else ~np.isfinite(cells)
        for row in np.flatnonzero(is_bad)[:1].tolist():
            wanted = "0 or 1" if is_boolean else "finite"
            raise table.error_in(row, f"{column} is {cells[row]:g}; it must be {wanted}")
        values[states[::-1]] = cells[::-1]
    for column, states in sides.items():
        for row in np.flatnonzero(values[states] != numbers[column])[:1].tolist():
            state = states[row]
            raise table.error_in(
                row,
                f"{column} is {numbers[column][row]:g} for the state {rows.states.items[state]}, "
                f"and {values[state]:g} in another row",
            )
    return values
