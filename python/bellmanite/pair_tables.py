"""Between one number for each state-action pair and a table of states by actions."""

import numpy as np

from .convert import Floats, floats
from .errors import InputError
from .mdp import Mdp

_LARGEST_PADDING = 100_000_000


def to_table(mdp: Mdp, by_pair: Floats, minimize: bool, alternative: str) -> Floats:
    """Q as a table, with the worst possible value where a state lacks an action."""
    shape = (mdp.num_states, mdp.num_actions)
    if shape[0] * shape[1] == mdp.num_pairs:
        return by_pair.reshape(shape)
    if shape[0] * shape[1] - 2 * mdp.num_pairs > _LARGEST_PADDING:
        raise InputError(
            f"a table of {shape[0]:,} states by {shape[1]:,} actions would take "
            f"{8e-9 * shape[0] * shape[1]:.1f} GB for {mdp.num_pairs:,} pairs; use {alternative}"
        )
    table = np.full(shape, np.inf if minimize else -np.inf)
    table[mdp.pair_states, mdp.pair_actions] = by_pair
    return table


def spread_to_pairs(mdp: Mdp, numbers: object, what: str) -> Floats:
    """From either form, or from one number for each state."""
    array = floats(numbers, what)
    if array.shape == (mdp.num_states,) != (mdp.num_pairs,):
        return array[mdp.pair_states]
    if array.shape not in ((mdp.num_pairs,), (mdp.num_states, mdp.num_actions)):
        raise InputError(
            f"{what} must have shape ({mdp.num_states},) for states, ({mdp.num_states}, "
            f"{mdp.num_actions}) for states and actions, or ({mdp.num_pairs},) for pairs, "
            f"not {array.shape}"
        )
    return to_pairs(mdp, array, what)


def to_pairs(mdp: Mdp, numbers: object, what: str) -> Floats:
    """From either form."""
    array = floats(numbers, what)
    if array.shape == (mdp.num_pairs,):
        return array
    if array.shape == (mdp.num_states, mdp.num_actions):
        return array[mdp.pair_states, mdp.pair_actions]
    raise InputError(
        f"{what} must have shape ({mdp.num_states}, {mdp.num_actions}) for states and actions, "
        f"or ({mdp.num_pairs},) for pairs, not {array.shape}"
    )
