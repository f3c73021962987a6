"""What a learner has found out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, pickling
from ..convert import Floats, floats, read_only
from ..errors import InputError
from ..labels import MISSING, Label, Labels
from ..mdp import Mdp
from ..pair_tables import to_table
from ..text import counted
from .environments import Environment
from .recipe import Recipe

_CACHED = ("_function", "policy", "values", "pair_q", "q")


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

    def __init__(self, env: Environment, recipe: Recipe, core: _core.ValueFunction) -> None:
        """For the package itself. `recipe` makes an agent that has room for these estimates."""
        self.environment = env
        self._recipe = recipe
        self._function = core

    @property
    def discount(self) -> float:
        """The discount that the values are for."""
        return float(self._recipe.settings["discount"])

    @property
    def minimize(self) -> bool:
        """Whether the rewards were taken as costs."""
        return bool(self._recipe.settings["minimize"])

    @property
    def reward(self) -> str | None:
        """The name of the model's reward that was learned from; None without a model."""
        mdp = self.environment.mdp
        return None if mdp is None else self._recipe.settings["reward"] or mdp.reward_names[0]

    @cached_property
    def policy(self) -> NDArray[Any]:
        """Each state's best action, as `bm.evaluate` takes it."""
        return read_only(self.environment._actions.take(self._function.policy()))

    @cached_property
    def values(self) -> Floats:
        """Each state's estimated value."""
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
        action = self._function.act(env._task, env._to_core(observation), _flags(mask))
        return None if action == MISSING else env._actions.items[action]

    def action(self, observation: Any, mask: ArrayLike | None = None) -> Label | None:
        """`act`, by the name that it has in a solution."""
        return self.act(observation, mask)

    def value(self, observation: Any, mask: ArrayLike | None = None) -> float:
        """The estimate of V at one observation."""
        env = self.environment
        return self._function.value(env._task, env._to_core(observation), _flags(mask))

    def action_values(self, observation: Any, mask: ArrayLike | None = None) -> Floats:
        """The estimate of Q for each action, at one observation."""
        env = self.environment
        return self._function.q(env._task, env._to_core(observation), _flags(mask))

    def grade(self) -> Grade:
        """Solves the model, and evaluates the policy on it exactly."""
        value, optimum, regret, value_error = self._function.grade()
        if math.isnan(optimum):
            return Grade(value, None, None, value_error)
        return Grade(value, optimum, regret, value_error)

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with each state's action and estimated value."""
        from ..formats.tables.columns import LabelColumn
        from ..formats.tables.writing import to_frame

        columns = self._columns("a table")
        typed = {k: LabelColumn(*it) if isinstance(it, tuple) else it for k, it in columns.items()}
        return to_frame(typed, library)

    def __repr__(self) -> str:
        return f"<Estimates: {counted(self._function.weights.size, 'weight')}>"

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in _CACHED}
        return {"format": pickling.FORMAT, "attributes": own, "weights": self._function.weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.check_format(state["format"])
        vars(self).update(state["attributes"])
        env, settings = self.environment, self._recipe.settings | {"initial": state["weights"]}
        recipe = replace(self._recipe, settings=settings)
        self._function = _core.Agent.make(env._task, *recipe.to_core(env)).value_function()

    def _columns(self, purpose: str) -> dict[str, Any]:
        """A column of labels is the labels, and a position for each row."""
        env = self.environment
        if env.mdp is not None:
            states = env.mdp._states
        else:
            plain = (it if isinstance(it, int | tuple) else str(it) for it in env._listed(purpose))
            states = Labels.of_distinct("state", plain)
        columns: dict[str, Any] = {"state": (states, np.arange(len(states)))}
        if self._function.has_action_values:
            columns["action"] = (env._actions, self._function.policy())
        return columns | {"value": self.values}

    def _course(self) -> tuple[Mdp, NDArray[Any], float]:
        if self.environment.mdp is None:
            raise InputError("this agent learned without a model; pass a model and its policy")
        return self.environment.mdp, self.policy, self.discount

    def _forget(self) -> None:
        for name in _CACHED:
            vars(self).pop(name, None)


def _flags(mask: ArrayLike | None) -> NDArray[np.bool_] | None:
    if mask is None:
        return None
    if np.isnan(numbers := floats(mask, "the mask")).any():
        raise InputError("the mask must be true or false for each action, not NaN")
    return np.atleast_1d(numbers != 0)
