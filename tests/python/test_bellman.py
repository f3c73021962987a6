"""The operators against the same equations in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bellmanite as bm
from samples import small

RNG = np.random.default_rng(0)
P, R = RNG.dirichlet(np.ones(5), size=(3, 5)), RNG.normal(size=(5, 3))
V, Q, POLICY = RNG.normal(size=5), RNG.normal(size=(5, 3)), RNG.dirichlet(np.ones(3), size=5)
MDP = bm.Mdp.from_arrays(P, R)


def q_of(values):
    return R + 0.9 * (P @ values).T


@pytest.mark.parametrize(
    ("minimize", "best", "arg"), [(False, np.max, np.argmax), (True, np.min, np.argmin)]
)
def test_optimality(minimize, best, arg):
    sense = {"minimize": minimize}
    assert_allclose(bm.q_from_v(MDP, V, 0.9, **sense), q_of(V))
    assert_allclose(bm.v_from_q(MDP, Q, **sense), best(Q, axis=1))
    assert_allclose(bm.optimality_backup(MDP, V, 0.9, **sense), best(q_of(V), axis=1))
    assert_allclose(bm.optimality_backup_q(MDP, Q, 0.9, **sense), q_of(best(Q, axis=1)))
    assert_allclose(bm.bellman_residual(MDP, V, 0.9, **sense), best(q_of(V), axis=1) - V)
    assert np.array_equal(bm.greedy_policy(MDP, V, 0.9, **sense), arg(q_of(V), axis=1))
    assert np.array_equal(bm.greedy_policy_q(MDP, Q, **sense), arg(Q, axis=1))


def test_expectation():
    assert_allclose(bm.v_from_q(MDP, Q, POLICY), (POLICY * Q).sum(axis=1))
    assert_allclose(bm.v_from_q(MDP, Q, [2] * 5), Q[:, 2])
    assert_allclose(bm.v_from_q(MDP, Q, bm.uniform_policy(MDP)), Q.mean(axis=1))
    assert_allclose(bm.expectation_backup(MDP, POLICY, V, 0.9), (POLICY * q_of(V)).sum(axis=1))
    assert_allclose(bm.expectation_backup_q(MDP, POLICY, Q, 0.9), q_of((POLICY * Q).sum(axis=1)))


def test_uneven_actions_as_a_table_and_by_pair():
    table = bm.q_from_v(small(), {"b": 10}, 1)
    by_pair = bm.q_from_v(small(), {"b": 10}, 1, pairs=True)
    assert table.tolist() == [[0.5, 6], [-np.inf, 10], [-np.inf, -np.inf]]
    assert by_pair.tolist() == [0.5, 6, 10]
    assert bm.v_from_q(small(), table).tolist() == [6, 10, 0]
    assert bm.optimality_backup_q(small(), by_pair, 1).tolist() == [6.5, 9, 10]
    assert bm.greedy_policy_q(small(), table).tolist() == ["go", "go", None]


def test_bad_input():
    with pytest.raises(bm.InputError, match="the discount must be a number"):
        bm.optimality_backup(MDP, V, bm.Discounted(0.9))
    with pytest.raises(bm.InputError, match="V must have one number for each of 5 states"):
        bm.optimality_backup(MDP, [1, 2], 0.9)
    with pytest.raises(bm.InputError, match=r"Q must have shape \(5, 3\)"):
        bm.v_from_q(MDP, Q.T)
