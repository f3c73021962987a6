"""The policy that a prediction method follows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..convert import Floats, floats
from ..errors import InputError
from ..policies import stationary
from .environments import Environment

Described: TypeAlias = NDArray[Any] | Callable[[Any], Any] | str
"""An action for each state, a probability for each pair, a function, or UNIFORM."""

UNIFORM = "uniform"


def described(env: Environment, policy: Any) -> Described:
    if policy is None or (isinstance(policy, str) and policy == UNIFORM):
        return UNIFORM
    if env.mdp is not None:
        return np.array(stationary(env.mdp, policy))
    if callable(policy):
        return policy  # type: ignore[no-any-return]
    if isinstance(policy, Mapping):
        states = env._listed("a policy as a dict")
        for state in (state for state in states if state not in policy):
            raise InputError(f"state {state}: the policy has no action")
        return np.concatenate([_chances(env, policy[state]) for state in states])
    table = np.asarray(policy)
    if table.ndim == 2 and table.shape[1] == env.num_actions:
        return floats(table[: env.num_states], "action probabilities").flatten()
    if table.ndim != 1:
        raise InputError(
            "a policy is an action for each state, a dict, a function, or a table of states by "
            f"{env.num_actions} probabilities"
        )
    # A solved model's policy has one more state for the end, and -1 for the terminal ones.
    positions = env._actions.find_all(table[: env.num_states])
    if len(table) > len(positions) + 1 and env.num_states is not None:
        raise InputError(f"the policy has {len(table)} actions for {env.num_states} states")
    return positions


def to_core(env: Environment, policy: Described) -> Any:
    if callable(policy):
        return lambda state, numbers: _chances(env, policy(env._from_core(state, numbers)))
    return None if isinstance(policy, str) else policy


def _chances(env: Environment, choice: Any) -> Floats:
    """From an action, or their probabilities as a dict or a vector."""
    if np.ndim(choice) == 1:
        if len(choice) != env.num_actions:
            raise InputError(
                f"the policy has {len(choice)} probabilities for {env.num_actions} actions"
            )
        return floats(choice, "action probabilities")
    chances = np.zeros(env.num_actions)
    for action, chance in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
        chances[env._actions.index(action)] = chance
    return chances
