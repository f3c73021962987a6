"""A matrix with one row for each state-action pair.

With arrays of the right types, nothing here copies one or passes over one.
"""

from typing import Any

import numpy as np

from .. import _core
from ..convert import Integers, floats, integers, is_sparse
from ..errors import InputError
from ..labels import Labels, number
from .options import Built, ModelOptions, core_options, declared_actions, declared_states, sized
from .rewards import ON_PAIR, ON_STATE, ON_TRANSITION, Reward, at_entries, named

_NO_OPTIONS = _core.ModelOptions()
# Integer actions beyond both this and the number of pairs are labels, not positions.
_FEW_ACTIONS = 64


def from_pairs(
    states: Any, actions: Any, rewards: Any, transitions: Any, copy: bool, options: ModelOptions
) -> Built:
    if is_sparse(transitions):
        transitions = transitions.tocsr()
    else:
        transitions = floats(transitions, "transitions")
    if len(shape := transitions.shape) != 2:
        raise InputError(f"transitions must have shape (pairs, states), not {shape}")
    core_rewards = [_reward(name, values, transitions, shape) for name, values in named(rewards)]

    state_labels = action_labels = None
    if options:
        state_labels = sized(declared_states(options), "state", shape[1])
        action_labels = declared_actions(options)
    state_column = _state_positions(states, state_labels)
    action_column = integers(actions)
    if action_labels is not None and action_column is None:
        action_column = action_labels.index_all(list(actions))

    def build(positions: Integers, labels: Labels | None) -> Built:
        core = _NO_OPTIONS
        if state_labels is not None or labels is not None:
            core = core_options(options, sized(state_labels, "state", shape[1]), labels)
        row_starts = next_states = None
        probabilities = transitions
        if not isinstance(transitions, np.ndarray):
            row_starts, next_states = integers(transitions.indptr), integers(transitions.indices)
            probabilities = floats(transitions.data, "transitions")
        mdp = _core.from_pairs(
            shape[1],
            state_column,
            positions,
            core_rewards,
            row_starts,
            next_states,
            probabilities,
            not copy,
            core,
        )
        return mdp, state_labels, labels

    if action_column is None:
        return build(*_numbered(actions))
    if action_labels is not None:
        return build(action_column, action_labels)
    # Integers nearly always index themselves. Trying that first spares a pass to find out.
    try:
        built = build(action_column, None)
        if built[0].num_actions <= max(shape[0], _FEW_ACTIONS):
            return built
    except InputError:
        if not _are_labels(action_column):
            raise
    return build(*_numbered(action_column))


def _are_labels(actions: Integers) -> bool:
    return actions.size > 0 and (
        actions.min() < 0 or actions.max() >= max(actions.size, _FEW_ACTIONS)
    )


def _numbered(actions: Any) -> tuple[Integers, Labels]:
    if np.isscalar(actions) or actions is None:
        raise InputError("actions must have one entry for each row of transitions")
    is_vector = isinstance(actions, np.ndarray) and actions.ndim == 1
    labels, positions = number("action", actions if is_vector else list(actions))
    return positions, labels


def _state_positions(states: Any, labels: Labels | None) -> Integers:
    positions = integers(states)
    if positions is not None:
        return positions
    if labels is None or labels.core.is_range:
        raise InputError(
            "states must be a vector of integers that number the columns of transitions; "
            "to use other labels, list them in state_labels"
        )
    return labels.index_all(list(states))


def _reward(name: str, values: Any, transitions: Any, shape: tuple[int, int]) -> Reward:
    if not is_sparse(values):
        values = floats(values, "rewards")
        if values.shape == shape[:1] or values.shape == (shape[0], 1):
            return name, ON_PAIR, values
        if values.shape == shape[1:]:
            return name, ON_STATE, values
    if values.shape == shape:
        return name, ON_TRANSITION, at_entries(values, transitions)
    raise InputError(
        f"rewards must have shape ({shape[0]},) for pairs, ({shape[1]},) for states or "
        f"{shape} for transitions, not {values.shape}"
    )
