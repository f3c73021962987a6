"""A model as a Gymnasium environment. Importing this module imports Gymnasium."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from . import _core
from .convert import text_or_empty, whole_number
from .errors import InputError
from .labels import Label
from .mdp import Mdp


class MdpEnvironment(gymnasium.Env[Any, Any]):
    """Observations are positions in `mdp.states`, and actions positions in `mdp.actions`.

    `info` has the "state" by its label, and an "action_mask" of the actions that it has. The first
    of those stands in for any other, and `info["action"]` is the label of the one taken. Costs are
    paid as negative rewards. In continuous time a step is one jump.
    """

    def __init__(self, mdp: Mdp, reward: str | None = None, max_steps: int | None = None) -> None:
        if max_steps is not None and whole_number(max_steps, "max_episode_steps") < 1:
            raise InputError(f"max_episode_steps must be at least 1, not {max_steps}")
        if mdp.num_pairs == 0:
            raise InputError("a model without actions cannot be an environment")
        self.mdp = mdp
        self.observation_space = gymnasium.spaces.Discrete(mdp.num_states)
        self.action_space = gymnasium.spaces.Discrete(mdp.num_actions)
        self.spec = EnvSpec("bellmanite/Mdp-v0", partial(MdpEnvironment, mdp, reward, max_steps))
        self._reward, self._max_steps = reward, max_steps
        self._sampler = _core.Sampler(mdp._core, text_or_empty(reward, "reward"))
        is_available = np.isfinite(mdp.rewards(reward))
        self._actions = mdp.pair_actions[is_available]
        self._firsts = np.searchsorted(mdp.pair_states[is_available], np.arange(mdp.num_states + 1))
        self._state_labels, self._action_labels = (
            _of_one_type(mdp.states),
            _of_one_type(mdp.actions),
        )
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Starts in `options["state"]`, a label, or else by the model's start distribution.

        Without either, each state that has actions is as likely.
        """
        super().reset(seed=seed)
        if options and "state" in options:
            self._state = self.mdp.state_index(options["state"])
        else:
            self._state = self._sampler.start(self._bits())
        self._steps = 0
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if not self.action_space.contains(action):
            raise InputError(f"an action is from 0 to {self.mdp.num_actions - 1}, not {action!r}")
        own = self._actions_of(self._state).tolist()
        reward, taken = 0.0, {}
        if own:
            position = int(action) if int(action) in own else own[0]
            self._state, reward = self._sampler.step(self._state, position, self._bits())
            taken = {"action": self._action_labels[position]}
        self._steps += 1
        terminated = self._actions_of(self._state).size == 0
        truncated = self._max_steps is not None and self._steps >= self._max_steps
        info = self._info(self._state) | taken
        return self._state, -reward if self.mdp.minimize else reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The actions of the present state, under the name that masking learners ask for."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before action_masks")
        return self._mask(self._state).astype(bool)

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        """(probability, next state, reward, terminated) by state and action, as in toy-text."""
        mdp, sign = self.mdp, -1 if self.mdp.minimize else 1

        def outcomes(state: int, action: int) -> list[tuple[float, int, float, bool]]:
            listed = mdp.outcomes(mdp.states[state], mdp.actions[action], self._reward)
            numbered = ((p, mdp.state_index(target), reward) for target, p, reward in listed)
            return [(p, to, sign * reward, bool(mdp.terminal[to])) for p, to, reward in numbered]

        return {
            state: {action: outcomes(state, action) for action in self._actions_of(state).tolist()}
            for state in range(mdp.num_states)
        }

    @property
    def initial_state_distrib(self) -> NDArray[np.float64]:
        has_actions = ~self.mdp.terminal
        return has_actions / has_actions.sum() if self.mdp.start is None else self.mdp.start

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._sampler = _core.Sampler(self.mdp._core, self._reward or "")

    def _bits(self) -> int:
        return int(self.np_random.bit_generator.random_raw())

    def _actions_of(self, state: int) -> NDArray[np.int32]:
        return self._actions[self._firsts[state] : self._firsts[state + 1]]

    def _mask(self, state: int) -> NDArray[np.int8]:
        mask = np.zeros(self.mdp.num_actions, np.int8)
        mask[self._actions_of(state)] = 1
        return mask

    def _info(self, state: int) -> dict[str, Any]:
        return {"state": self._state_labels[state], "action_mask": self._mask(state)}


def _of_one_type(labels: Sequence[Label]) -> Sequence[Label]:
    """Mixed labels become text, since vector environments put infos into typed arrays."""
    is_mixed = not isinstance(labels, range) and len(set(map(type, labels))) > 1
    return list(map(str, labels)) if is_mixed else labels
