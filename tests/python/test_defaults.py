"""A discount and a direction that belong to the model."""

import pickle

import pytest

import bellmanite as bm

ROWS = [("a", "cheap", "a", 1, 1), ("a", "dear", "a", 1, 3), ("a", "leave", "end", 1, 5)]


@pytest.fixture
def costs():
    return bm.Mdp.from_rows(ROWS).with_defaults(discount=0.5, minimize=True)


def test_the_defaults_are_used_unless_others_are_given(costs):
    assert bm.solve(costs).value("a") == pytest.approx(2)
    assert bm.solve(costs, minimize=False).value("a") == pytest.approx(6)
    assert bm.solve(costs, bm.Discounted(0.9)).value("a") == pytest.approx(5)
    assert bm.solve(costs, bm.FiniteHorizon(2)).value("a") == 1.5
    assert bm.solve(costs, bm.FiniteHorizon(2, 1)).value("a") == 2
    assert bm.solve(costs.with_defaults(discount=1)).value("a") == pytest.approx(5)
    assert bm.evaluate(costs, {"a": "dear"}).loss[0] == pytest.approx(4)
    assert bm.greedy_policy(costs, [0, 0], 0.5)[0] == "cheap"


def test_costs_do_not_turn_a_probability_round(costs):
    assert bm.solve(costs, bm.Reach("end")).value("a") == 1


def test_the_original_is_unchanged_and_a_pickle_keeps_them(costs):
    plain = bm.Mdp.from_rows(ROWS)
    plain.with_defaults(discount=0.5, minimize=True)
    assert (plain.discount, plain.minimize) == (None, False)
    with pytest.raises(bm.InputError, match="expected a criterion"):
        bm.solve(plain)
    copy = pickle.loads(pickle.dumps(costs))
    assert (copy.discount, copy.minimize) == (0.5, True)


@pytest.mark.parametrize("bad", [{"discount": 2}, {"discount": float("nan")}, {"minimize": "no"}])
def test_bad_defaults_are_refused(costs, bad):
    with pytest.raises(bm.InputError, match="must be"):
        costs.with_defaults(**bad)
