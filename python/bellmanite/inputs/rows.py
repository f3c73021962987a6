"""A table with one row for each transition."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, Integers, integers
from ..errors import InputError
from ..labels import Label, Labels, number
from .options import Built, ModelOptions, core_options, declared_actions, declared_states
from .rewards import DEFAULT_NAME, ON_TRANSITION, named


def is_frame(table: object) -> bool:
    """Whether this is a pandas, Polars or Arrow table, without importing them."""
    return hasattr(type(table), "select_dtypes") or hasattr(type(table), "schema")


def from_rows(rows: Iterable[Sequence[Any]], options: ModelOptions) -> Built:
    table = _listed(rows)
    both_ends = [state for row in table for state in (row[0], row[2])]
    states, ends = positions_in("state", both_ends, declared_states(options))
    actions, chosen = positions_in("action", [row[1] for row in table], declared_actions(options))
    return from_columns(
        states,
        actions,
        (ends[0::2].copy(), chosen, ends[1::2].copy()),
        _numbers([row[3] for row in table], "probability", table),
        _rewards(table),
        options,
    )


def from_columns(
    states: Labels,
    actions: Labels,
    positions: tuple[Integers, Integers, Integers],
    probabilities: Floats,
    rewards: Mapping[str, Floats],
    options: ModelOptions,
) -> Built:
    """`positions` holds the state, the action and the next state of each row."""
    mdp = _core.from_rows(
        len(states),
        *positions,
        probabilities,
        [(name, ON_TRANSITION, values) for name, values in rewards.items()],
        core_options(options, states, actions),
    )
    return mdp, states, actions


def positions_in(
    noun: str, column: Sequence[Label] | NDArray[Any], declared: Labels | None
) -> tuple[Labels, Integers]:
    """Numbers a column of labels, by the user's own list if there is one."""
    return number(noun, column) if declared is None else (declared, declared.index_all(column))


def _listed(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind == "f":
        # An array of numbers has made floats of the integer labels.
        columns = [column.tolist() for column in rows.T]
        for position, column in enumerate(rows.T[:3]):
            if (whole := integers(column)) is not None:
                columns[position] = whole.tolist()
        rows = zip(*columns, strict=True)
    if not isinstance(rows, Iterable):
        raise InputError(f"rows must be a list of rows, not {reprlib.repr(rows)}")
    table = list(rows)
    for position, row in enumerate(table):
        if not isinstance(row, tuple | list | np.ndarray | np.void) or not 4 <= len(row) <= 5:
            raise InputError(
                f"row {position} must be (state, action, next_state, probability, reward), "
                f"not {reprlib.repr(row)}"
            )
    return table


def _rewards(table: list[Sequence[Any]]) -> dict[str, Floats]:
    column = [row[4] if len(row) == 5 else 0 for row in table]
    if not any(issubclass(kind, Mapping) for kind in set(map(type, column))):
        return {DEFAULT_NAME: _numbers(column, "reward", table)}
    by_name = [dict(named(row[4])) if len(row) == 5 else {} for row in table]
    names = dict.fromkeys(name for rewards in by_name for name in rewards)
    return {
        name: _numbers([rewards.get(name, 0) for rewards in by_name], f"reward {name}", table)
        for name in names
    }


def _numbers(column: list[Any], what: str, table: list[Sequence[Any]]) -> Floats:
    try:
        return np.fromiter(map(float, column), np.float64, len(column))
    except (TypeError, ValueError, OverflowError):
        row, value = next(
            (row, value) for row, value in zip(table, column, strict=True) if not _is_number(value)
        )
        raise InputError(
            f"state {row[0]}, action {row[1]}: {what} is {reprlib.repr(value)}, not a number"
        ) from None


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
