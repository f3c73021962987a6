"""Reading UMB, from any tool."""

from pathlib import Path
from typing import Any

import numpy as np

from ... import _core
from ...convert import Floats
from ...errors import InputError
from ...inputs.options import ModelOptions
from ...mdp import Mdp
from ...variables import Variables
from ..archives import contents, is_tar, members
from ..model_file import built, naming
from . import OWN
from .additions import Additions
from .arrays import Arrays, Entry, not_solved
from .valuations import read_columns

_NONE = np.empty(0)


def read_model(path: Path, options: ModelOptions, underlying_mdp: bool = False) -> Mdp:
    files = open_archive(path)
    with naming(path):
        model = UmbModel(Arrays(files), underlying_mdp)
        columns = read_columns(model.arrays, model.counts["states"])
        parameters = model.arrays.index.entry("file-data").content.get("parameters")
        if not isinstance(parameters, dict) or OWN not in parameters:
            return built(model.read(), options, variables=Variables(columns) if columns else None)
        additions = Additions(Entry(parameters[OWN], f"index.json: {OWN}"), model)
        return additions.model(columns, options)


def open_archive(path: Path) -> dict[str, Any]:
    data = contents(path)
    if not is_tar(data):
        raise InputError(f"{path}: this is not a UMB file, which is a tar archive")
    return members(data, path)


class UmbModel:
    """The arrays that the specification gives a meaning to. `read` takes them as they are then."""

    def __init__(self, arrays: Arrays, underlying_mdp: bool = False) -> None:
        self.arrays = arrays
        if (version := arrays.index.get("format-version", int)) != 1:
            raise InputError(f"this is version {version} of UMB, and only version 1 can be read")
        system = arrays.index.entry("transition-system")
        _check_kind(system, underlying_mdp)
        self.counts = {name: system.count(f"#{name}") for name in ("states", "choices", "branches")}
        states, choices, branches = self.counts.values()

        # Each count is held to the size of a member before anything of that length is made.
        kind = system.entry("branch-probability-type")
        self.probabilities = arrays.reals("branch-to-probability", kind, branches)
        self.first_branch = arrays.offsets("choice-to-branches", choices, branches)
        self.first_choice = arrays.offsets("state-to-choices", states, choices)
        self.targets = np.zeros(branches, np.int64)
        if "branch-to-target" in arrays or states > 1:
            self.targets = arrays.numbers("branch-to-target", "<i8", branches)
        self.exit_rates = _NONE
        if system.get("time", str) == "stochastic":
            kind = system.entry("exit-rate-type")
            self.exit_rates = arrays.reals("state-to-exit-rate", kind, states)
        self._read_actions(system.count("#choice-actions", 0))
        self.action_labels = _core.Labels.range(0)
        self.terminal = np.empty(0, np.int32)

        self.rewards = {
            name: [self._reward(folder, entry, entities) for entities in self.counts]
            for name, (folder, entry) in self._annotations("rewards").items()
        }
        if len(self.rewards) * choices > 2**26 + 16 * self._reward_numbers():
            raise InputError(f"{len(self.rewards)} rewards are too many for a file of its size")
        self.sets = {
            name: arrays.members_of(f"{folder}/states/values", states)
            for name, (folder, _) in self._annotations("aps").items()
        }
        initial = arrays.members_of("state-is-initial", states)
        if len(initial) != system.count("#initial-states", len(initial)):
            raise InputError(f"#initial-states is wrong, as {len(initial)} states are initial")
        if len(initial):
            self.sets["init"] = initial
        self.start = (
            np.bincount(initial, minlength=states) / len(initial) if len(initial) else _NONE
        )

    def read(self) -> _core.ModelFile:
        file = _core.read_choices(
            self.first_choice,
            self.first_branch,
            self.targets,
            self.probabilities,
            self.exit_rates,
            self.actions,
            self.action_names,
            self.action_labels,
            [(name, parts[0], parts[1], parts[2]) for name, parts in self.rewards.items()],
            self.terminal,
        )
        for name, states in self.sets.items():
            file.set_states(name, states)
        file.options.start = self.start
        return file

    def _read_actions(self, count: int) -> None:
        self.actions, self.action_names = np.empty(0, np.int32), []
        if count == 0:
            return
        self.actions = np.zeros(self.counts["choices"], np.int32)
        if "actions/choices/values" in self.arrays:
            self.actions = self.arrays.numbers("actions/choices/values", "<i4", len(self.actions))
        if "actions/choices/string-mapping" in self.arrays:
            self.action_names = self.arrays.texts("actions/choices", count)
        else:
            numbers, positions = np.unique(self.actions.view("<u4"), return_inverse=True)
            self.actions, self.action_names = positions.astype(np.int32), list(map(str, numbers))

    def _annotations(self, group: str) -> dict[str, tuple[str, Entry]]:
        """The folder and the entry of each, by the name that users know."""
        listed = self.arrays.index.entry("annotations").entry(group)
        found: dict[str, tuple[str, Entry]] = {}
        for key in listed.content:
            entry = listed.entry(key)
            # Storm calls a reward without a name default, and PRISM gives it a number.
            is_unnamed = group == "rewards" and key in ("default", "1")
            plain = "reward" if is_unnamed else key.encode(errors="replace").decode()
            name = entry.get("alias", str, plain)
            if name in found:
                raise InputError(f"two annotations among the {group} are named {name}")
            found[name] = f"annotations/{group}/{key}", entry
        return found

    def _reward(self, folder: str, entry: Entry, entities: str) -> Floats:
        if "probability-type" in entry:
            raise not_solved("a model with random rewards")
        name = f"{folder}/{entities}/values"
        if entities not in entry.get("applies-to", list) or name not in self.arrays:
            return _NONE
        return self.arrays.reals(name, entry.entry("type"), self.counts[entities])

    def _reward_numbers(self) -> int:
        return len(self.targets) + sum(
            len(part) for parts in self.rewards.values() for part in parts
        )


def _check_kind(system: Entry, underlying_mdp: bool) -> None:
    time = system.get("time", str)
    if time == "urgent-stochastic":
        raise not_solved("a Markov automaton")
    if time not in ("discrete", "stochastic"):
        raise InputError(f"time must be discrete or stochastic, not {time!r}")
    if system.count("#players") > 1:
        raise not_solved("a game of several players")
    if "branch-probability-type" not in system:
        raise not_solved("a labelled transition system, without probabilities")
    if system.count("#observations", 0) > 0 and not underlying_mdp:
        raise InputError(
            f"{not_solved('a POMDP')}; for the MDP under it, in which the state is seen, pass "
            "underlying_mdp=True or --underlying-mdp"
        )
