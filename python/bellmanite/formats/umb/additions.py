"""Reading what our own files hold beyond the specification."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...convert import Floats
from ...errors import InputError
from ...inputs.options import ModelOptions
from ...labels import Labels
from ...mdp import Mdp
from ...variables import Variables
from ..label_json import labels_from
from ..model_file import built
from ..prism.source import Source
from . import OWN, VERSION
from .arrays import Entry

if TYPE_CHECKING:
    from .reader import UmbModel


class Additions:
    def __init__(self, entry: Entry, model: UmbModel) -> None:
        if (version := entry.get("version", int)) != VERSION:
            raise InputError(
                f"it has version {version} of Bellmanite's additions to UMB, and this version of "
                f"Bellmanite reads {VERSION}"
            )
        self._entry, self._model, self._arrays = entry, model, model.arrays
        self._listed = model.arrays.index.entry("annotations").entry(OWN)

    def apply(self) -> Labels:
        """Gives the model its terminal states, start and actions, and returns the last."""
        entry, model = self._entry, self._model
        actions = Labels.of_range("action", entry.count("#actions"))
        if "actions" in entry:
            actions = labels_from("action", entry.get("actions", str))
        model.action_labels = actions.core
        model.terminal = self._members("terminal")
        model.start = self._numbers("start", "states")
        model.sets.pop("init", None)
        if "init" in self._listed:
            model.sets["init"] = self._members("init")
        return actions

    def model(self, columns: dict[str, NDArray[Any]], options: ModelOptions) -> Mdp:
        entry, model = self._entry, self._model
        actions = self.apply()
        residue = self._residue()
        if "probabilities" in self._listed:
            self._drop_padding()
        file = model.read()
        file.extras.discount = entry.get("discount", float, None)
        file.extras.minimize = entry.get("minimize", bool)
        return built(
            file,
            options,
            variables=Variables(columns, self._source()) if columns else None,
            states=self._states(),
            actions=actions,
            residue=residue,
        )

    def _members(self, key: str) -> NDArray[np.int32]:
        name = f"annotations/{OWN}/{key}/states/values"
        if key in self._listed:
            self._arrays.raw(name)
        return self._arrays.members_of(name, self._model.counts["states"])

    def _numbers(self, key: str, entities: str) -> Floats:
        if key not in self._listed:
            return np.empty(0)
        name = f"annotations/{OWN}/{key}/{entities}/values"
        return self._arrays.numbers(name, "<f8", self._model.counts[entities])

    def _residue(self) -> _core.Residue:
        """Also puts the rewards in their order, which JSON tools need not keep."""
        model = self._model
        _check_offsets(model.first_choice, model.counts["choices"])
        loops = model.first_choice[model.terminal]

        def by_pair(by_choice: Floats) -> Floats:
            return np.delete(by_choice, loops) if by_choice.size else by_choice

        residue, rewards, stored = _core.Residue(), {}, []
        for position, entry in enumerate(self._entry.entries("rewards")):
            name = entry.get("name", str)
            if name not in model.rewards:
                raise InputError(f"the reward {name} is missing")
            expected = self._numbers(f"expected-{position}", "choices")
            rewards[name] = model.rewards[name]
            if model.exit_rates.size:
                rewards[name] = [np.empty(0), expected, np.empty(0)]
            reward = _core.RewardResidue()
            reward.expected = by_pair(expected)
            reward.relative_error = entry.get("relative-error", float)
            reward.absolute_error = entry.get("absolute-error", float)
            reward.place_of_minus_infinity = entry.get("minus-infinity-at", str, "")
            reward.place_of_plus_infinity = entry.get("plus-infinity-at", str, "")
            stored.append(reward)
        model.rewards, residue.rewards = rewards, stored
        residue.probability_error = self._entry.get("probability-error", float)
        residue.largest_correction = self._entry.get("largest-correction", float)
        residue.durations = by_pair(self._numbers("durations", "choices"))
        if model.exit_rates.size:
            _check_offsets(model.first_branch, model.counts["branches"])
            own = self._numbers("probabilities", "branches")
            jumps = np.delete(own if own.size else model.probabilities, model.first_branch[loops])
            residue.probabilities = jumps[jumps != 0]
        return residue

    def _drop_padding(self) -> None:
        """The last branch of each choice only brings it up to its state's exit rate."""
        model = self._model
        _check_offsets(model.first_branch, model.counts["branches"])
        padding = model.first_branch[1:] - 1
        model.targets = np.delete(model.targets, padding)
        model.probabilities = np.delete(model.probabilities, padding)
        model.first_branch = model.first_branch - np.arange(len(model.first_branch))

    def _states(self) -> Labels | None:
        if "states" not in self._entry:
            return None
        return labels_from("state", self._entry.get("states", str))

    def _source(self) -> Source | None:
        if "source" not in self._entry:
            return None
        entry = self._entry.entry("source")
        path = Path("model.jani" if entry.get("is-jani", bool) else "model.prism")
        return Source(path, entry.get("text", str).encode(), entry.get("constants", str))


def _check_offsets(offsets: NDArray[np.int64], end: int) -> None:
    """In our files every state has a choice, and every choice a branch."""
    if offsets[0] != 0 or offsets[-1] != end or (offsets[1:] <= offsets[:-1]).any():
        raise InputError(f"the offsets do not rise from 0 to {end}")
