"""Models in which a policy can linger for so long that doubles cannot tell its actions apart."""

import random
from fractions import Fraction

import numpy as np
import pytest

import bellmanite as bm
from exact_chains import ExactProcess


def field(side, pits, slip, seed):
    cells = np.where(np.random.default_rng(seed).random((side, side)) < pits, "P", ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    return bm.problems.grid_world("\n".join(map("".join, cells)), slip=slip)


@pytest.mark.parametrize(
    "layout",
    [(14, 0.12, 0.1, 12), (14, 0.12, 0.1, 14), (24, 0.12, 0.1, 14), (40, 0.1, 0.2, 3)],
    ids=str,
)
def test_a_slippery_field_with_pits(layout):
    mdp = field(*layout)
    best = bm.solve(mdp, bm.Reach("goal"))
    assert best.converged
    assert (bm.solve(mdp, bm.Reach("goal", within=500)).lower <= best.upper).all()
    earned = bm.evaluate(mdp, best.policy, bm.Reach("goal"))
    np.testing.assert_allclose(earned.values, best.values, rtol=1e-6)


def lingering_rows(seed, size):
    """State `size` is the goal, and the next is a pit. Every action may move on round a ring."""
    rng = random.Random(seed)
    rows = []
    for state in range(size):
        for action in range(3):
            rare = 10.0 ** -rng.choice([3, 9, 18, 30])
            weights = [(rng.randrange(size), 1 - rare), ((state + 1) % size, rare)]
            if state == 0 or rng.random() < 0.3:
                leak = 10.0 ** -rng.choice([17, 25, 40])
                weights += [(size, leak * rng.randint(1, 9)), (size + 1, leak * rng.randint(1, 9))]
            rows += [(state, action, to, weight, 0) for to, weight in weights]
    return rows


def exact_optimum(exact, policy, goal, sign):
    """Policy iteration in fractions. Every policy ends."""
    while True:
        values = exact.chain(policy).probabilities({goal})
        before = dict(policy)
        for state, steps in enumerate(exact.choices):
            for action, step in steps.items():
                q = sum(p * values[to] for to, p in step.successors.items())
                if sign * q > sign * values[state]:
                    policy[state] = action
        if policy == before:
            return values


@pytest.mark.parametrize("minimize", [False, True], ids=["max", "min"])
@pytest.mark.parametrize("seed", range(12))
def test_chances_against_fractions(seed, minimize):
    size = 9
    rows = lingering_rows(seed, size)
    mdp = bm.Mdp.from_rows(rows, state_labels=range(size + 2))
    best = bm.solve(mdp, bm.Reach({size}), minimize=minimize)
    exact = ExactProcess.of_rows(rows, size + 2)
    policy = {state: best.action(state) if state < size else None for state in range(size + 2)}
    earned = exact.chain(policy).probabilities({size})
    optimum = exact_optimum(exact, policy, size, -1 if minimize else 1)
    for state in range(size):
        lower, upper = Fraction(best.lower[state]), Fraction(best.upper[state])
        assert lower <= optimum[state] <= upper
        assert lower <= earned[state] <= upper
        assert upper - lower <= 1e-6 * optimum[state]
