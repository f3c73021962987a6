"""Models and simulators as games for one player."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..convert import Floats
from ..errors import InputError
from .games import Game

if TYPE_CHECKING:
    from ..learn.environments import ModelEnvironment
    from ..learn.gymnasium import GymnasiumEnvironment
    from ..structured import StructuredModel


class _TableGame(Game):
    def __init__(self, env: ModelEnvironment) -> None:
        super().__init__(_core.SearchGame.of_task(env._task), partial(game_of, env, env.reward))
        self._mdp, self._actions = env.mdp, env.mdp._actions
        self.discount, self.minimize, self.reward = env.mdp.discount, env.mdp.minimize, env.reward

    def _pack(self, state: Any) -> Floats:
        return np.array([self._mdp.state_index(state)], float)

    def _unpack(self, numbers: Floats) -> Any:
        return self._mdp.states[int(numbers[0])]

    def _label(self, action: int) -> Any:
        return self._actions.items[action]


class _StructuredGame(Game):
    def __init__(self, model: StructuredModel) -> None:
        super().__init__(_core.SearchGame.of_structured(model._core), partial(game_of, model))
        self._model, self._actions = model, model._actions
        self.discount, self.minimize = model.discount, model.minimize

    def _pack(self, state: Any) -> Floats:
        self._model._confirm()
        return np.array([self._model.state_index(state)], float)

    def _unpack(self, numbers: Floats) -> Any:
        return self._model._states[int(numbers[0])]

    def _label(self, action: int) -> Any:
        return self._actions[action]


class _LiveGame(Game):
    """A state is an observation."""

    _calls_python = True

    def __init__(self, env: GymnasiumEnvironment) -> None:
        super().__init__(_core.SearchGame.of_task(env._task), partial(game_of, env))
        self._env, self._actions = env, env._actions

    def _pack(self, state: Any) -> Floats:
        return np.array(self._env._to_core(state), float).ravel()

    def _unpack(self, numbers: Floats) -> Any:
        if self._env.num_states is not None:
            low, counts = self._env._ranges
            numbers = np.add(low, np.unravel_index(int(numbers[0]), counts))
        return self._env._from_core(0, numbers)

    def _label(self, action: int) -> Any:
        return self._actions.items[action]


def game_of(source: Any, reward: str | None = None) -> Game:
    """From a model, a structured model, a simulator, or a Gymnasium environment.

    An environment without a table cannot be put into a state, so only `mu_zero` and `play` take it.

    Searches do this themselves. Doing it once saves tabulating a large model for each of them.
    """
    if isinstance(source, Game):
        _refuse_reward(reward, source.reward)
        return source
    from ..learn.environments import ModelEnvironment, environment
    from ..learn.gymnasium import GymnasiumEnvironment
    from ..structured import StructuredModel

    if isinstance(source, StructuredModel):
        _refuse_reward(reward, None)
        return _StructuredGame(source)
    env = environment(source, reward)
    if isinstance(env, GymnasiumEnvironment):
        if not env.has_model:
            return _LiveGame(env)
        env = environment(env._adapter._model)
    if isinstance(env, ModelEnvironment):
        return _TableGame(env)
    return Game(_core.SearchGame.of_task(env._task), partial(game_of, env))


def _refuse_reward(asked: str | None, own: str | None) -> None:
    if asked not in (None, own):
        raise InputError("reward= chooses among an Mdp's rewards, and this is no Mdp")
