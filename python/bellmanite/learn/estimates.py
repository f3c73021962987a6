"""What a learner has found out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import Floats, read_only
from ..errors import InputError
from ..labels import MISSING, Label
from ..pair_tables import to_table
from .environments import Environment


@dataclass(frozen=True)
class Grade:
    """A comparison with the exact solution. Values are expected from where episodes start."""

    value: float
    """What the greedy policy really earns, or the policy that was predicted."""
    optimal_value: float | None
    regret: float | None
    """How much worse `value` is than `optimal_value`. A prediction has neither."""
    value_error: float
    """The root mean square distance of the estimates from the exact values, over all states."""


class Estimates:
    """Learned values, and the policy that is greedy for them.

    Arrays are read-only and in the order of the states, so they need states that can be listed.
    `act`, `value` and `action_values` take any observation, or a model's state.
    """

    def __init__(self, env: Environment, minimize: bool, core: _core.ValueFunction) -> None:
        self.environment = env
        self.minimize = minimize
        self._function = core

    @cached_property
    def policy(self) -> NDArray[Any]:
        """Each state's best action, as `bm.evaluate` takes it."""
        return read_only(self.environment._actions.take(self._function.policy()))

    @cached_property
    def values(self) -> Floats:
        return read_only(self._function.values())

    @cached_property
    def pair_q(self) -> Floats:
        """For a model, in the order of `mdp.pair_states` and `mdp.pair_actions`."""
        return read_only(self._function.pair_q())

    @cached_property
    def q(self) -> Floats:
        """States by actions, with -inf (+inf when minimising) where an action is unavailable."""
        if self.environment.mdp is None:
            return self.pair_q.reshape(-1, self.environment.num_actions)
        return read_only(to_table(self.environment.mdp, self.pair_q, self.minimize, "pair_q"))

    @property
    def weights(self) -> Floats:
        """Of a linear method: one for each feature, or features by actions."""
        weights = self._function.weights
        if not weights.size:
            raise InputError("only a linear method has weights; see q, or a network's state_dict")
        by_action = self._function.has_action_values
        return weights.reshape(-1, self.environment.num_actions) if by_action else weights

    def act(self, observation: Any, mask: ArrayLike | None = None) -> Label | None:
        """The best action, or None in a terminal state. `mask` is true for those available."""
        env = self.environment
        action = self._function.act(env._task, env._to_core(observation), mask)
        return None if action == MISSING else env._actions.items[action]

    def value(self, observation: Any, mask: ArrayLike | None = None) -> float:
        env = self.environment
        return self._function.value(env._task, env._to_core(observation), mask)

    def action_values(self, observation: Any, mask: ArrayLike | None = None) -> Floats:
        env = self.environment
        return self._function.q(env._task, env._to_core(observation), mask)

    def grade(self) -> Grade:
        """Solves the model, and evaluates the policy on it exactly."""
        value, optimum, regret, value_error = self._function.grade()
        if math.isnan(optimum):
            return Grade(value, None, None, value_error)
        return Grade(value, optimum, regret, value_error)

    def _forget(self) -> None:
        for name in ("_function", "policy", "values", "pair_q", "q"):
            vars(self).pop(name, None)
