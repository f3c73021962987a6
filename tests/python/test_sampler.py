"""Drawing a model's outcomes."""

import collections

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import _core

# Evenly spread bits give each outcome its share to within a draw or two for each column.
DRAWS = 20_000
BITS = [(2 * i + 1) * 2**63 // DRAWS for i in range(DRAWS)]


@pytest.mark.parametrize("width", [1, 2, 7, 40])
def test_outcomes_come_with_their_probability_and_reward(width):
    chances = np.random.default_rng(width).dirichlet(np.full(width, 0.5))
    rows = [(0, 0, state, chance, 10.0 + state) for state, chance in enumerate(chances)]
    sampler = _core.Sampler(bm.Mdp.from_rows(rows)._core, "")
    seen = collections.Counter(sampler.step(0, 0, bits) for bits in BITS)
    shares = [seen[state, 10.0 + state] / DRAWS for state in range(width)]
    assert shares == pytest.approx(chances, abs=width / DRAWS)


def test_a_model_without_a_start_begins_in_any_state_that_has_actions():
    sampler = _core.Sampler(bm.Mdp.from_rows([(0, 0, 1, 1, 0), (2, 0, 1, 1, 0)])._core, "")
    assert collections.Counter(map(sampler.start, BITS)) == {0: DRAWS // 2, 2: DRAWS // 2}
    with pytest.raises(ValueError, match="state 1, action 0: the state has no such action"):
        sampler.step(1, 0, 0)
