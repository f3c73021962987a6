"""A transition matrix for each action, or a block of rows for each state."""

from typing import Any

import numpy as np

from .. import _core
from ..convert import floats, is_sparse
from ..errors import InputError
from .options import Built, ModelOptions, core_options, declared_actions, declared_states, sized
from .rewards import ON_PAIR, ON_STATE, ON_TRANSITION, Reward, at_entries, named

_AXES = {"ass": "(actions, states, states)", "sas": "(states, actions, states)"}


def from_arrays(transitions: Any, rewards: Any, layout: str, options: ModelOptions) -> Built:
    if layout not in _AXES:
        raise InputError(f"layout must be 'ass' for P[a][s, s'] or 'sas', not {layout!r}")
    matrix, shape = _stacked(transitions, "P")
    actions_first = layout == "ass"
    if len(shape) != 3 or shape[1 if actions_first else 0] != shape[2]:
        other = "sas" if actions_first else "ass"
        fits_other = len(shape) == 3 and shape[0 if actions_first else 1] == shape[2]
        hint = f"; for {_AXES[other]}, pass layout={other!r}" if fits_other else ""
        raise InputError(f"P must have shape {_AXES[layout]}, not {shape}{hint}")
    num_states, num_actions = shape[2], shape[0 if actions_first else 1]

    states = sized(declared_states(options), "state", num_states)
    actions = sized(declared_actions(options), "action", num_actions)
    core = core_options(options, states, actions)
    core_rewards = [
        _reward(name, values, matrix, shape, num_actions) for name, values in named(rewards)
    ]
    if not is_sparse(matrix):
        mdp = _core.from_arrays(num_states, num_actions, matrix, core_rewards, actions_first, core)
        return mdp, states, actions

    block, row = np.divmod(np.arange(num_states * num_actions), shape[1])
    if actions_first:
        core_rewards = [
            (name, on, floats(values.T, "R") if on is ON_PAIR else values)
            for name, on, values in core_rewards
        ]
    mdp = _core.from_pairs(
        num_states,
        row if actions_first else block,
        block if actions_first else row,
        core_rewards,
        matrix.indptr,
        matrix.indices,
        floats(matrix.data, "P"),
        True,
        core,
    )
    return mdp, states, actions


def _stacked(blocks: Any, what: str) -> tuple[Any, tuple[int, ...]]:
    """The array and its shape. With three axes, the first two are merged in the array."""
    if is_sparse(blocks):
        if blocks.ndim == 3:
            return blocks.reshape(-1, blocks.shape[2]).tocsr(copy=True), blocks.shape
        return blocks, blocks.shape
    is_list = isinstance(blocks, list | tuple) or getattr(blocks, "dtype", None) == "O"
    if is_list and any(map(is_sparse, blocks)):
        import scipy.sparse

        shapes = [np.shape(block) for block in blocks]
        for position, shape in enumerate(shapes):
            if shape != shapes[0] or len(shape) != 2:
                raise InputError(f"{what}[{position}] has shape {shape}, {what}[0] {shapes[0]}")
        matrices = [scipy.sparse.csr_array(block) for block in blocks]
        return scipy.sparse.vstack(matrices, format="csr"), (len(blocks), *shapes[0])
    array = floats(blocks, what)
    if array.ndim == 3:
        return array.reshape(array.shape[0] * array.shape[1], array.shape[2]), array.shape
    return array, array.shape


def _reward(
    name: str, values: Any, transitions: Any, shape: tuple[int, ...], num_actions: int
) -> Reward:
    array, given = _stacked(values, "R")
    if given == shape:
        return name, ON_TRANSITION, at_entries(array, transitions)
    by_state, by_pair = (shape[2],), (shape[2], num_actions)
    if given in (by_state, by_pair):
        array = floats(array.toarray() if is_sparse(array) else array, "R")
        return name, ON_STATE if given == by_state else ON_PAIR, array
    hint = "; transpose it" if given == by_pair[::-1] else ""
    raise InputError(
        f"R must have shape {by_state} for states, {by_pair} for states and actions, or "
        f"{shape} like P, not {given}{hint}"
    )
