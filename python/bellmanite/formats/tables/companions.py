"""A model's rewards and start distribution, where they are in tables of their own."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...convert import Floats, Positions
from ...errors import InputError
from ...labels import Labels
from .header import Required
from .labels import check_distinct, positions_in
from .numbers import read_numbers
from .table import Table

COMPANION: Required = (("state",), ("reward", "cost", "probability", "next_state"))


def reward_columns(table: Table) -> dict[str, str]:
    """The name of the reward in each column that has one."""
    parts = {column: column.partition(":") for column in table.header.names}
    return {c: name or kind for c, (kind, _, name) in parts.items() if kind in ("reward", "cost")}


def rewards_beside(path: Path) -> Path | None:
    """For transitions.csv, rewards.csv if it exists."""
    name = re.sub(
        "transitions",
        lambda old: "Rewards" if old[0].istitle() else "rewards",
        path.name,
        flags=re.I,
    )
    return path.with_name(name) if name != path.name and path.with_name(name).is_file() else None


class Companions:
    """The tables beside that of the transitions."""

    def __init__(self, transitions: Table, others: Sequence[Table]) -> None:
        self._transitions = transitions
        self._of_rewards = [table for table in others if reward_columns(table)]
        self._of_start = [table for table in others if not reward_columns(table)]
        for table in others:
            if "next_state" in table.header.names:
                raise table.header_error(f"{transitions.source} has the transitions already")
        for position, table in enumerate(self._of_start):
            if position > 0 or "action" in table.header.names:
                raise table.header_error(table.header.without(["reward", "cost"]))
        self.are_costs = kind_of_rewards([transitions, *self._of_rewards]) == "cost"

    def rewards(
        self, states: Labels, actions: Labels, sources: Positions, chosen: Positions
    ) -> dict[str, Floats]:
        """For each row of the transitions, from tables by state and action, or by state."""
        rewards: dict[str, Floats] = {}
        for table in self._of_rewards:
            columns, by_pair = reward_columns(table), "action" in table.header.names
            cells = table.read(["state", "action"] if by_pair else ["state"], list(columns))
            keys: Any = positions_in(table, cells, states)
            wanted: Any = sources
            if by_pair:
                keys = keys * np.int64(len(actions)) + positions_in(table, cells, actions)
                wanted = sources * np.int64(len(actions)) + chosen
            check_distinct(table, keys, "state and action" if by_pair else "state")
            order = np.argsort(keys, kind="stable")
            rows = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
            for row in np.flatnonzero(keys[rows] != wanted)[:1].tolist():
                place = f"state {states.items[sources[row]]}"
                place += f", action {actions.items[chosen[row]]}" if by_pair else ""
                raise self._transitions.error_in(row, f"{place}: {table.source} has no row for it")
            numbers = read_numbers(table, cells, list(columns))
            _check_all_are_earned(table, numbers, rows, self._transitions)
            rewards |= {name: numbers[column][rows] for column, name in columns.items()}
        return rewards

    def start(self, states: Labels) -> Floats | None:
        """From a table by state with the column probability."""
        if not self._of_start:
            return None
        table = self._of_start[0]
        cells = table.read(["state"], ["probability"])
        positions = positions_in(table, cells, states)
        check_distinct(table, positions, "state")
        start = np.zeros(len(states))
        start[positions] = read_numbers(table, cells, ["probability"])["probability"]
        return start


def _check_all_are_earned(
    table: Table, numbers: dict[str, Floats], used_rows: Any, transitions: Table
) -> None:
    """A reward is earned on a transition, so that of a terminal state would be lost."""
    for name, values in numbers.items():
        is_lost = np.isfinite(values) & (values != 0)
        is_lost[used_rows] = False
        for row in np.flatnonzero(is_lost)[:1].tolist():
            raise table.error_in(
                row,
                f"this {name} would never count, as {transitions.source} has no row for it; "
                "add one, if need be to a new state where the process ends",
            )


def kind_of_rewards(tables: Sequence[Table]) -> str:
    kinds: dict[str, str] = {}
    names: set[str] = set()
    for table in tables:
        for column, name in reward_columns(table).items():
            kinds[column.partition(":")[0]] = table.header.cells[table.header.names.index(column)]
            if len(kinds) > 1:
                raise table.header_error(
                    f"{kinds['reward']} would be maximised and {kinds['cost']} minimised; keep one "
                    "column, or call them reward:NAME and choose one when solving"
                )
            if name in names:
                raise table.header_error(f"there is a {name} already")
            names.add(name)
    if not kinds:
        raise _no_rewards(tables[0])
    return kinds.popitem()[0]


def _no_rewards(table: Table) -> InputError:
    hint = "; if they are in a second file, give both" if table.header.number else ""
    return table.header_error(table.header.without(["reward", "cost"]) + hint)
