"""Models and settings that several test files use."""

import numpy as np
import scipy.sparse

import bellmanite as bm

METHODS = [
    "auto",
    "value_iteration",
    "gauss_seidel",
    "policy_iteration",
    "modified_policy_iteration",
    "inexact_policy_iteration",
    "direct",
]

# At discount 0.9, "go" is best in both states: V(a) = (1 + 0.9 * 5) / 0.55 = 10 and V(b) = 10.
SMALL_ROWS = [
    ("a", "stay", "a", 1.0, 0.5),
    ("a", "go", "b", 0.5, 2.0),
    ("a", "go", "a", 0.5, 0.0),
    ("b", "go", "end", 1.0, 10.0),
]
SMALL_VALUES = [10, 10, 0]


def small():
    return bm.Mdp.from_rows(SMALL_ROWS)


def random_pairs(num_states, num_actions=3, width=4, seed=0):
    """The arguments of from_pairs."""
    rng = np.random.default_rng(seed)
    states, actions = np.divmod(np.arange(num_states * num_actions), num_actions)
    steps = rng.integers(1, num_states // width + 1, size=(states.size, width))
    successors = (steps.cumsum(axis=1) - 1).astype(np.int32)
    probabilities = rng.dirichlet(np.ones(width), states.size)
    starts = np.arange(0, successors.size + 1, width, dtype=np.int32)
    matrix = scipy.sparse.csr_matrix(
        (probabilities.ravel(), successors.ravel(), starts), shape=(states.size, num_states)
    )
    return states, actions, rng.random(states.size), matrix


def slow_ring(num_states=20_000):
    """At SLOW_DISCOUNT, value iteration needs many minutes for it."""
    states = np.arange(num_states)
    matrix = scipy.sparse.csr_matrix((np.ones(num_states), (states, (states + 1) % num_states)))
    return bm.Mdp.from_pairs(states, states * 0, np.sin(states) + 1, matrix)


SLOW_DISCOUNT = 0.9999999


def table_of(mdp, reward=None):
    """Everything that a model says about transitions, by label."""
    return {
        (state, action, outcome.next_state): (outcome.probability, outcome.reward)
        for state in mdp.states
        for action in mdp.actions_of(state)
        for outcome in mdp.outcomes(state, action, reward)
    }
