"""Writing UMB that other tools read, with all that it takes to get the same model back."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...convert import Floats
from ...inputs.rewards import ON_PAIR
from ...mdp import Mdp
from ..archives import write_tar
from ..compression import writing
from ..label_json import json_of
from ..model_file import naming
from . import OWN, VERSION, valuations

_DOUBLE = {"type": "double", "size": 64}
_BOOL = {"type": "bool", "size": 1}


def write_model(mdp: Mdp, path: Path) -> None:
    with naming(path):
        files = _Archive(mdp).files()
    with writing(path) as file:
        write_tar(file, files)


class _Archive:
    """A terminal state gets a free loop, since other tools want every state to have a choice."""

    def __init__(self, mdp: Mdp) -> None:
        self._mdp = mdp
        self._held = mdp._core.to_arrays()
        self._residue = _core.Residue.of(mdp._core)
        self._members: dict[str, Any] = {}
        self._annotations: dict[str, dict[str, Any]] = {}
        self._system: dict[str, Any] = {"#observations": 0, "#branch-actions": 0}

        first_pair = np.searchsorted(self._held.states, np.arange(mdp.num_states + 1, dtype="i4"))
        self._pairs_of_state = np.diff(first_pair)
        self._terminal = np.flatnonzero(self._pairs_of_state == 0)
        self._loops = first_pair[self._terminal]
        self._first_choice = _offsets(np.maximum(self._pairs_of_state, 1))
        self._is_chain = bool(self._pairs_of_state.max() <= 1)
        # Pairs are sorted by action, so the last of a state tells whether they are 0, 1, 2 ...
        acting = np.flatnonzero(self._pairs_of_state)
        self._has_plain_actions = mdp._actions.core.is_range and np.array_equal(
            self._held.actions[first_pair[acting + 1] - 1], self._pairs_of_state[acting] - 1
        )

    def files(self) -> dict[str, Any]:
        self._add_transitions()
        self._add_actions()
        self._add_rewards()
        self._add_states()
        index = {
            "format-version": 1,
            "format-revision": 0,
            "file-data": {"tool": "Bellmanite", "parameters": {OWN: self._additions()}},
            "transition-system": self._system,
            "annotations": self._annotations,
        }
        if self._mdp._variables:
            entry, self._members[valuations.MEMBER] = valuations.packed(self._mdp._variables.narrow)
            index["valuations"] = {"states": entry}
        arrays = {f"{name}.bin": array for name, array in self._members.items()}
        return {"index.json": json.dumps(index, indent=1).encode(), **arrays}

    def _by_choice(self, by_pair: NDArray[Any], of_loop: Any) -> NDArray[Any]:
        return np.insert(by_pair, self._loops, of_loop) if self._loops.size else by_pair

    def _by_branch(self, by_transition: NDArray[Any], of_loop: Any) -> NDArray[Any]:
        if not self._loops.size:
            return by_transition
        return np.insert(by_transition, self._held.row_starts[self._loops], of_loop)

    def _annotate(
        self, group: str, key: str, entities: str, values: NDArray[Any], alias: str | None = None
    ) -> None:
        is_bits = values.dtype == bool
        entry = {"applies-to": [entities], "type": _BOOL if is_bits else _DOUBLE}
        self._annotations.setdefault(group, {})[key] = entry | ({"alias": alias} if alias else {})
        name = f"annotations/{group}/{key}/{entities}/values"
        self._members[name] = _bits(values) if is_bits else values

    def _add_transitions(self) -> None:
        held, rates = self._held, self._held.options.rates
        first_branch = held.row_starts
        if self._loops.size:
            first_branch = _offsets(self._by_choice(np.diff(first_branch), 1))
        self._members = {
            "state-to-choices": self._first_choice,
            "choice-to-branches": first_branch,
            "branch-to-target": self._by_branch(held.next_states, self._terminal).astype(np.int64),
            "branch-to-probability": self._by_branch(
                self._residue.probabilities if rates else held.probabilities, 1
            ),
        }
        if rates:
            self._add_exit_rates(self._by_choice(self._residue.durations, 1))
        self._system |= {
            "time": "stochastic" if rates else "discrete",
            "#players": 0 if self._is_chain else 1,
            "#states": self._mdp.num_states,
            "#choices": len(first_branch) - 1,
            "#branches": len(self._members["branch-to-target"]),
            "branch-probability-type": _DOUBLE,
        }
        if self._is_chain:
            del self._members["state-to-choices"]

    def _add_exit_rates(self, durations: Floats) -> None:
        """UMB has one rate for each state, so its slower choices get a branch back to it."""
        members = self._members
        self._system["exit-rate-type"] = _DOUBLE
        self._annotate(OWN, "durations", "choices", durations)
        shortest = np.minimum.reduceat(durations, self._first_choice[:-1])
        members["state-to-exit-rate"] = 1 / shortest
        if self._is_chain:
            return
        states = np.repeat(np.arange(len(shortest)), np.diff(self._first_choice))
        first_branch, jumps = members["choice-to-branches"], members["branch-to-probability"]
        share, ends = shortest[states] / durations, first_branch[1:]
        self._annotate(OWN, "probabilities", "branches", np.insert(jumps, ends, 0))
        slowed = jumps * np.repeat(share, np.diff(first_branch))
        members["branch-to-probability"] = np.insert(slowed, ends, 1 - share)
        members["branch-to-target"] = np.insert(members["branch-to-target"], ends, states)
        members["choice-to-branches"] = first_branch + np.arange(len(first_branch))

    def _add_actions(self) -> None:
        self._system["#choice-actions"] = 0
        if self._has_plain_actions:
            return
        names = [*map(str, self._mdp.actions), ""]
        if len(set(names)) < len(names):
            names = [*map(repr, self._mdp.actions), ""]
        self._system["#choice-actions"] = len(names)
        self._members["actions/choices/values"] = self._by_choice(
            self._held.actions, len(names) - 1
        )
        texts = [name.encode(errors="backslashreplace") for name in names]
        self._members["actions/choices/string-mapping"] = _offsets(np.array([*map(len, texts)]))
        self._members["actions/choices/strings"] = b"".join(texts)

    def _add_rewards(self) -> None:
        for position, reward in enumerate(self._held.rewards):
            if reward.on is not ON_PAIR:
                entities, values = "branches", self._by_branch(reward.values, 0)
            elif not self._held.options.rates:
                entities, values = "choices", self._by_choice(reward.values, 0)
            elif self._is_chain:
                entities, values = "states", self._by_choice(reward.values, 0)
            else:
                rates = np.repeat(self._members["state-to-exit-rate"], np.diff(self._first_choice))
                entities, values = "choices", self._by_choice(reward.values, 0) / rates
            self._annotate("rewards", f"reward-{position}", entities, values, reward.name)
            if reward.on is not ON_PAIR or self._held.options.rates:
                expected = self._by_choice(self._mdp.rewards(reward.name), 0)
                self._annotate(OWN, f"expected-{position}", "choices", expected)

    def _add_states(self) -> None:
        mdp, sets = self._mdp, self._mdp._core.state_sets

        def mask(states: Any) -> NDArray[np.bool_]:
            return np.bincount(states, minlength=mdp.num_states) > 0

        initial = mask(sets["init"] if len(sets.get("init", ())) else [0])
        if mdp.start is not None:
            initial = mdp.start > 0
            self._annotate(OWN, "start", "states", mdp.start)
        self._members["state-is-initial"] = _bits(initial)
        self._system["#initial-states"] = int(initial.sum())
        for position, (name, states) in enumerate(sets.items()):
            if name == "init":  # Storm makes this label itself, and refuses a second.
                self._annotate(OWN, "init", "states", mask(states))
            else:
                self._annotate("aps", f"set-{position}", "states", mask(states))
                self._annotations["aps"][f"set-{position}"]["alias"] = name
        if self._terminal.size:
            self._annotate(OWN, "terminal", "states", mask(self._terminal))

    def _additions(self) -> dict[str, Any]:
        mdp = self._mdp
        additions: dict[str, Any] = {
            "version": VERSION,
            "discount": mdp.discount,
            "minimize": mdp.minimize,
            "#actions": mdp.num_actions,
            "probability-error": self._residue.probability_error,
            "largest-correction": self._residue.largest_correction,
            "rewards": [
                {
                    "name": name,
                    "relative-error": reward.relative_error,
                    "absolute-error": reward.absolute_error,
                    "minus-infinity-at": reward.place_of_minus_infinity,
                    "plus-infinity-at": reward.place_of_plus_infinity,
                }
                for name, reward in zip(mdp.reward_names, self._residue.rewards, strict=True)
            ],
        }
        # As text, so that other tools pass over them quickly. Storm refuses string annotations.
        for key, labels in (("states", mdp._states), ("actions", mdp._actions)):
            if not labels.core.is_range:
                additions[key] = json_of(labels)
        if mdp._variables and (source := mdp._variables.source):
            additions["source"] = {
                "is-jani": source.is_jani,
                "text": source.text.decode(errors="replace"),
                "constants": source.constants,
            }
        return additions


def _offsets(counts: NDArray[Any]) -> NDArray[np.int64]:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def _bits(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(np.pad(mask, (0, -len(mask) % 64)), bitorder="little")
