"""What a learner acts on, and how its observations and actions are named."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import Floats, Positions, checked_seed, floats, text_or_empty
from ..errors import InputError
from ..labels import Labels
from ..mdp import Mdp, as_model
from ..structured.model import StructuredModel


class Environment:
    """A model, a native simulator or a Gymnasium environment, as every learner sees it."""

    calls_python = False
    mdp: Mdp | None = None
    _brightest = 255

    def __init__(self, task: _core.Task) -> None:
        self._task = task
        self._spaces = task.spaces

    @property
    def num_actions(self) -> int:
        """The actions of all states together."""
        return self._spaces.num_actions

    @property
    def num_states(self) -> int | None:
        """None unless the observations can be listed."""
        return self._spaces.num_states or None

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an observation as features see it."""
        return tuple(self._spaces.shape)

    @property
    def has_model(self) -> bool:
        """Whether learners on it can be graded."""
        return self.mdp is not None

    @property
    def _actions(self) -> Labels:
        return Labels.of_range("action", self.num_actions)

    def _to_core(self, observation: Any) -> Any:
        """A state's position, or else the observation's numbers."""
        return floats(observation, "the observation")

    def _from_core(self, state: int, numbers: NDArray[Any]) -> Any:
        """The observation as the user knows it."""
        return numbers.reshape(self.shape)

    def _example(self) -> Any:
        return np.add(self._spaces.low, self._spaces.high) / 2

    def _listed(self, what: str) -> list[Any]:
        """The observation of each state."""
        raise InputError(f"{what} needs an environment whose states can be listed")

    def _members(self, states: Any, what: str) -> Positions:
        """The positions of some states, given as a collection or by a function that tells."""
        listed = self._listed(what)
        if callable(states):
            states = [state for state in listed if states(state)]
        return np.array([self._to_core(state) for state in states], np.int32)


class Simulator(Environment):
    """Its whole state is an array, so any step can be taken again."""

    def __init__(self, task: _core.Task, made_by: Callable[[], Simulator]) -> None:
        """For the package itself. See `simulator` and `problems`."""
        super().__init__(task)
        self._made_by = made_by

    def __reduce__(self) -> Any:
        return self._made_by, ()

    def start(self, seed: int = 0) -> Floats:
        """The first state of an episode."""
        return self._task.start(checked_seed(seed))

    def advance(self, state: ArrayLike, action: int, seed: int = 0) -> tuple[Floats, float, bool]:
        """The next state, the reward, and whether the episode has terminated."""
        return self._task.advance(
            floats(state, "the state"), self._actions.index(action), checked_seed(seed)
        )

    def observe(self, state: ArrayLike) -> Floats:
        """What an agent sees of a state."""
        return self._task.observe(floats(state, "the state")).reshape(self.shape)


class ModelEnvironment(Environment):
    mdp: Mdp

    def __init__(self, mdp: Mdp, reward: str | None) -> None:
        super().__init__(_core.Task.of_model(mdp._core, text_or_empty(reward, "reward")))
        self.mdp = mdp
        self.reward = reward

    def __reduce__(self) -> Any:
        return ModelEnvironment, (self.mdp, self.reward)

    @property
    def _actions(self) -> Labels:
        return self.mdp._actions

    def _to_core(self, observation: Any) -> Any:
        return self.mdp.state_index(observation)

    def _listed(self, what: str) -> list[Any]:
        return list(self.mdp.states)

    def _members(self, states: Any, what: str) -> Positions:
        return self.mdp._members(states, what)


def environment(source: Any, reward: str | None = None) -> Environment:
    """From a model, a native simulator, or a Gymnasium environment or its ID.

    Learners do this themselves. Doing it once saves tabulating a large model for each of them.
    """
    if isinstance(source, Environment | str) or hasattr(source, "observation_space"):
        if reward is not None and reward != getattr(source, "reward", None):
            raise InputError("reward= chooses among a model's rewards, and this is no model")
        if isinstance(source, Environment):
            return source
        from .gymnasium import GymnasiumEnvironment

        return GymnasiumEnvironment(source)
    if callable(source):
        raise InputError(f"expected a model or an environment; call {reprlib.repr(source)} first")
    mdp = source.expand() if isinstance(source, StructuredModel) else as_model(source)
    return ModelEnvironment(mdp, reward)
