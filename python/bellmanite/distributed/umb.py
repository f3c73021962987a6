"""One rank's states of an uncompressed UMB archive, which is mapped and never read whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..errors import InputError
from ..formats.archives import is_tar, members
from ..formats.model_file import naming
from ..formats.umb import OWN
from ..formats.umb.additions import Additions
from ..formats.umb.arrays import Arrays, Entry
from ..formats.umb.reader import UmbModel
from ..labels import Labels
from .files import NotShareableError
from .model import Part
from .ranks import Ranks

_ENTITIES = ("states", "choices", "branches")


class _OwnArrays(Arrays):
    """Looks like a smaller archive: of the own states, and after them those that they lead to."""

    def __init__(self, files: dict[str, Any], ranks: Ranks) -> None:
        super().__init__(files)
        system = self.index.entry("transition-system")
        self._counts = {name: system.count(f"#{name}") for name in _ENTITIES}
        self.num_states, self.num_initial = system.count("#states"), system.count("#initial-states")
        self.own = own = ranks.even_share(self.num_states)
        self._windows = {"states": slice(own.start, own.stop)}
        self._offsets = {
            "state-to-choices": self._own_offsets("state-to-choices", "states", "choices"),
            "choice-to-branches": self._own_offsets("choice-to-branches", "choices", "branches"),
        }

        targets = self._window("branch-to-target", "<i8", "branches")
        is_ghost = (targets < own.start) | (targets >= own.stop)
        ghosts, positions = np.unique(targets[is_ghost], return_inverse=True)
        for state in ghosts[(ghosts < 0) | (ghosts >= self.num_states)][:1].tolist():
            raise InputError(f"state {state} is not among the {self.num_states} states")
        self._targets = targets - own.start
        self._targets[is_ghost] = len(own) + positions
        self.numbers_of_states = np.append(np.arange(own.start, own.stop), ghosts).astype(np.int32)

        system.content |= {
            "#states": len(self.numbers_of_states),
            "#choices": len(self._offsets["choice-to-branches"]) - 1,
            "#branches": len(targets),
            "#initial-states": None,
        }

    def _window(self, name: str, dtype: DTypeLike, entities: str) -> NDArray[Any]:
        return super().numbers(name, dtype, self._counts[entities])[self._windows[entities]]

    def _own_offsets(self, name: str, of: str, into: str) -> NDArray[np.int64]:
        window, count, end = self._windows[of], self._counts[of], self._counts[into]
        if name in self or count != end:
            whole = super().numbers(name, "<i8", count + 1)
            offsets = whole[window.start : window.stop + 1]
            if whole[0] != 0 or whole[-1] != end or not 0 <= offsets[0] <= offsets[-1] <= end:
                raise InputError(f"the offsets of the {into} do not rise from 0 to {end}")
        else:
            offsets = np.arange(window.start, window.stop + 1)
        self._windows[into] = slice(int(offsets[0]), int(offsets[-1]))
        return np.asarray(offsets - offsets[0])

    def numbers(self, name: str, dtype: DTypeLike, count: int) -> NDArray[Any]:
        if name == "branch-to-target":
            return np.asarray(self._targets)
        if name == "branch-to-probability":
            return self._window(name, dtype, "branches")
        if not name.endswith("/values"):
            return super().numbers(name, dtype, count)
        own = self._window(name, dtype, name.split("/")[-2])
        return own if len(own) == count else np.pad(own, (0, count - len(own)), "edge")

    def reals(self, name: str, kind: Entry, count: int) -> NDArray[np.float64]:
        values = super().reals(name, kind, count)
        if name.endswith("/states/values"):
            return np.where(np.arange(count) < len(self.own), values, 0)
        return values

    def offsets(self, name: str, count: int, end: int) -> NDArray[np.int64]:
        own = self._offsets[name]
        return np.pad(own, (0, count + 1 - len(own)), "edge")

    def members_of(self, name: str, count: int) -> NDArray[np.int32]:
        if name not in self:
            return np.empty(0, np.int32)
        packed = self.raw(name, (self.num_states + 63) // 64 * 8)
        bits = np.unpackbits(
            packed[self.own.start // 8 : self.own.stop // 8 + 1], bitorder="little"
        )
        return np.flatnonzero(bits[self.own.start % 8 :][: len(self.own)]).astype(np.int32)


def open_part(path: Path, ranks: Ranks) -> Callable[[], Part]:
    return lambda: _read(path, ranks)


def _read(path: Path, ranks: Ranks) -> Part:
    data = np.asarray(np.memmap(path, mode="r")) if path.stat().st_size else np.empty(0, np.uint8)
    if not is_tar(data):
        raise NotShareableError(path, "it is compressed, or is not UMB")
    files = members(data, path)
    with naming(path):
        if Arrays(files).index.entry("transition-system").get("time", str) == "stochastic":
            raise InputError("a model in continuous time cannot be solved across ranks")
        arrays = _OwnArrays(files, ranks)
        model = UmbModel(arrays)
        initial = model.sets.get("init", np.empty(0, np.int32))
        start = np.bincount(initial, minlength=len(arrays.own)) / max(arrays.num_initial, 1)
        model.start, model.sets = np.empty(0), {}
        labels, discount, minimize = None, None, False
        parameters = arrays.index.entry("file-data").content.get("parameters")
        if isinstance(parameters, dict) and OWN in parameters:
            entry = Entry(parameters[OWN], f"index.json: {OWN}")
            labels = Additions(entry, model).apply()
            # The first is the default, and JSON tools need not keep their order.
            order = [reward.get("name", str) for reward in entry.entries("rewards")]
            model.rewards = {name: model.rewards[name] for name in order if name in model.rewards}
            discount, minimize = entry.get("discount", float, None), entry.get("minimize", bool)
            start = model.start[: len(arrays.own)]
        held = model.read().arrays
    return Part(
        arrays.num_states,
        arrays.own,
        labels or Labels("action", held.options.action_labels),
        arrays.numbers_of_states[held.states],
        held.actions,
        arrays.numbers_of_states[held.next_states],
        held.probabilities,
        [(reward.name, reward.on, reward.values) for reward in held.rewards],
        held.row_starts,
        start if start.any() else None,
        discount,
        minimize,
    )
