"""Models for the tests of file formats."""

import numpy as np

import bellmanite as bm
from samples import random_pairs


def everything():
    """Has each thing that a model can hold. data/additions_1.umb is this model, saved."""
    rows = [
        ("hall way", "go", (1, 2), 0.1, {"time": 1.5, "fuel": 0.1}),
        ("hall way", "go", "hall way", 0.9, {"time": 0.25, "fuel": 0.1}),
        ("hall way", 7, "é", 1, {"time": 3, "fuel": 0}),
        ((1, 2), 7, "end", 1 / 3, {"time": 2, "fuel": 1e-30}),
        ((1, 2), 7, "é", 2 / 3, {"time": 2, "fuel": 1e22}),
        ("é", "go", "end", 1, {"time": 4, "fuel": 2}),
    ]
    sets = {"goal": ["end"], "near by": ["é", (1, 2)], "nowhere": []}
    mdp = bm.Mdp.from_rows(rows, start={"hall way": 0.3, "é": 0.7}, state_sets=sets)
    return mdp.with_defaults(discount=0.9, minimize=True)


def random_model(seed, *, rates=False, chain=False, width=4):
    """With uneven actions, terminal states, two rewards, and rows that need rescaling."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(width + 2, 3 * width + 9))
    states, actions, _, matrix = random_pairs(count, 1 if chain else 3, width, seed)
    kept = np.flatnonzero((rng.random(len(states)) < 0.7) | (states == 0))
    matrix = matrix[kept]
    matrix.data *= rng.uniform(0.1, 9, matrix.nnz) if rates else 1 + 1e-7 * rng.random(matrix.nnz)
    by_transition = matrix.copy()
    by_transition.data = rng.random(matrix.nnz)
    rewards = {"wear": by_transition, "cash": rng.random((len(kept), 1))}
    return bm.Mdp.from_pairs(
        states[kept],
        actions[kept],
        rewards if seed % 2 else {"cash": rewards["cash"]},
        matrix,
        rates=rates,
        start=rng.dirichlet(np.ones(count)),
        state_sets={"goal": [count - 1, count // 2]},
    )


def bits_of(mdp):
    """All that a model holds, such that == means bit for bit."""
    held = mdp._core.to_arrays()
    arrays = [held.states, held.actions, held.row_starts, held.next_states, held.probabilities]
    arrays += [reward.values for reward in held.rewards]
    arrays += [*map(mdp.rewards, mdp.reward_names), mdp.start, mdp.durations]
    arrays += mdp.variables.values()
    return {
        "arrays": [None if array is None else (array.dtype, array.tobytes()) for array in arrays],
        "labels": repr((list(mdp.states), list(mdp.actions))),
        "names": (mdp.reward_names, list(mdp.variables), mdp.state_sets),
        "defaults": (mdp.discount, mdp.minimize, mdp.summary().largest_correction),
    }
