"""One rank's rows of a Parquet table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ..formats.compression import reporting_damage
from ..formats.tables.arrow import to_numpy
from ..formats.tables.companions import kind_of_rewards, reward_columns, rewards_beside
from ..formats.tables.frames import ParquetTable
from ..formats.tables.labels import read_labels
from ..formats.tables.numbers import read_numbers
from ..formats.tables.state_facts import DISCOUNT, NEXT, START
from ..inputs.rewards import ON_TRANSITION
from ..labels import Labels
from ..mdp import check_defaults
from .files import NotShareableError
from .model import Part
from .ranks import Ranks

_ENDS = ("state", "next_state")
_ROWS_AT_A_TIME = 1 << 16


class _OwnRows(ParquetTable):
    """Never holds more than this rank's rows and one batch."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, [("state",), ("action",), ("next_state",)])
        with reporting_damage(path):
            self.file = pyarrow.parquet.ParquetFile(self.source)
        self.own = range(0)
        self.groups: list[int] = []

    def column_name(self, meaning: str) -> str:
        return str(self._names[self.header.names.index(meaning)])

    def extremes(self, group: int) -> tuple[int, int, int, int]:
        """The least and the greatest state of a row group, and the same of its next states."""
        found = np.array([[2**63 - 1, -1]] * 2)
        for batch in self._batches([group], [self.column_name(end) for end in _ENDS]):
            for extremes, name, column in zip(found, _ENDS, batch.columns, strict=True):
                if column.null_count:
                    raise self.header_error(f"{name} is empty in some rows")
                numbers = np.from_dlpack(column)
                extremes[:] = min(extremes[0], numbers.min()), max(extremes[1], numbers.max())
        return tuple(found.ravel().tolist())

    def _batches(self, groups: list[int], names: list[str]) -> Any:
        with reporting_damage(self._path):
            yield from self.file.iter_batches(_ROWS_AT_A_TIME, groups, names, use_threads=False)

    def _is_own(self, batch: Any) -> Any:
        states = np.from_dlpack(batch[self.column_name("state")])
        return (states >= self.own.start) & (states < self.own.stop)

    def _columns(self, positions: list[int]) -> list[Any]:
        names = [self._names[position] for position in positions]
        chunks: dict[str, list[Any]] = {name: [] for name in names}
        for batch in self._batches(self.groups, names):
            is_own = self._is_own(batch)
            bits = pa.py_buffer(np.packbits(is_own, bitorder="little"))
            batch = batch.filter(pa.Array.from_buffers(pa.bool_(), len(is_own), [None, bits]))
            for name in names:
                is_end = name in map(self.column_name, _ENDS)
                chunks[name].append(pc.cast(batch[name], pa.int32()) if is_end else batch[name])
        return [pa.chunked_array(chunks[name]) for name in names]

    def _places(self, rows: list[int]) -> list[int]:
        sizes = [self.file.metadata.row_group(g).num_rows for g in range(self.file.num_row_groups)]
        places = []
        for group in self.groups:
            is_own = map(self._is_own, self._batches([group], [self.column_name("state")]))
            places.append(sum(sizes[:group]) + np.flatnonzero(np.concatenate([*is_own])))
        return list(np.concatenate(places)[rows].tolist())

    def discount(self) -> float | None:
        """That of the first row, which a rank without rows needs too."""
        if DISCOUNT not in self.header.names:
            return None
        groups = list(range(self.file.num_row_groups))
        discount = next(self._batches(groups, [self.column_name(DISCOUNT)]))[0][0].as_py()
        check_defaults(discount, None)
        return None if discount is None else float(discount)

    def has_rows(self) -> bool:
        batches = self._batches(self.groups, [self.column_name("state")])
        return any(self._is_own(batch).any() for batch in batches)


def open_part(path: Path, ranks: Ranks) -> Callable[[], Part]:
    """The ranks divide the look at the states, and so learn which row groups each has to read."""
    with ranks.together():
        table = _OwnRows(path)
        _check_shareable(table, path)
        groups = range(ranks.comm.rank, table.file.num_row_groups, ranks.comm.size)
        seen = {group: table.extremes(group) for group in groups}
    held = table.file.metadata
    if len(set(ranks.comm.allgather((held.num_rows, held.num_row_groups)))) > 1:
        raise table.header_error("the ranks were given different tables")
    extremes = {
        group: found for part in ranks.comm.allgather(seen) for group, found in part.items()
    }
    if table.file.metadata.num_rows == 0:
        raise table.header_error("there are no rows below the header")
    least = min(min(found[0], found[2]) for found in extremes.values())
    num_states = 1 + max(max(found[1], found[3]) for found in extremes.values())
    if least != 0 or num_states > 2 * table.file.metadata.num_rows:
        raise NotShareableError(path, "its states are not the numbers from 0")
    table.own = own = ranks.even_share(num_states)
    table.groups = sorted(
        group for group, (low, high, *_) in extremes.items() if low < own.stop and high >= own.start
    )
    return lambda: _read(table, num_states)


def _check_shareable(table: _OwnRows, path: Path) -> None:
    names = table.header.names
    if "probability" not in names or "idoutcome" in names:
        raise NotShareableError(path, "it is not one model with a column of probabilities")
    if not reward_columns(table) and rewards_beside(path):
        raise NotShareableError(path, "its rewards are in another file")
    if NEXT + START in names:
        raise NotShareableError(path, "it may start in a terminal state")
    for end in _ENDS:
        if not pa.types.is_integer(table.file.schema_arrow.field(table.column_name(end)).type):
            raise NotShareableError(path, "its states are not the numbers from 0")


def _read(table: _OwnRows, num_states: int) -> Part:
    rewards = reward_columns(table)
    wanted = ["probability", *rewards, *[START] * (START in table.header.names)]
    if table.has_rows():
        cells = table.read(["state", "action", "next_state"], wanted)
        states, next_states = (to_numpy(cells.pop(end).chunks, np.int32) for end in _ENDS)
        labels, [actions] = read_labels(table, cells, ["action"], None)
        numbers = read_numbers(table, cells, wanted)
        pa.default_memory_pool().release_unused()
    else:
        states = next_states = actions = np.zeros(0, np.int32)
        labels = Labels.of_range("action", 0)
        numbers = dict.fromkeys(wanted, np.zeros(0))
    start = np.zeros(len(table.own))
    if START in numbers:
        start[states - table.own.start] = numbers[START]
    return Part(
        num_states,
        table.own,
        labels,
        states,
        actions,
        next_states,
        numbers["probability"],
        [(name, ON_TRANSITION, numbers[column]) for column, name in rewards.items()],
        start=start if start.any() else None,
        discount=table.discount(),
        minimize=kind_of_rewards([table]) == "cost",
    )
