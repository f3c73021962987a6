"""The ways to give a policy."""

import numpy as np
import pytest

import bellmanite as bm
from samples import small

CRITERION = bm.Discounted(0.9)


@pytest.mark.parametrize(
    "policy",
    [
        ["stay", "go", None],
        np.array(["stay", "go", "anything"]),
        {"a": "stay", "b": "go"},
        {"a": {"stay": 1}, "b": "go", "end": None},
        lambda state: {"a": "stay", "b": "go"}[state],
        lambda state: np.array([1.0, 0.0]) if state == "a" else [0, 1],
        [[1, 0], [0, 1], [0, 0]],
        np.array([[1, 0], [0, 1], [0.5, 0.5]], np.float32),
        bm.StochasticPolicy([1, 0, 1]),
    ],
)
def test_forms_of_one_policy(policy):
    result = bm.evaluate(small(), policy, CRITERION, atol=1e-9)
    np.testing.assert_allclose(result.values, [5, 10, 0])
    np.testing.assert_allclose(result.loss, [5, 0, 0], atol=1e-8)
    assert result.policy.tolist() == ["stay", "go", None]
    assert bm.evaluate(small(), policy, bm.FiniteHorizon(4)).value("a") == pytest.approx(2)


@pytest.mark.parametrize(
    "policy",
    [
        [["stay", "go", None], ["go", "go", None]],
        np.array([["stay", "go", None], ["go", "go", None]]),
        [{"a": "stay", "b": "go"}, lambda state: {"go": 1}],
        np.array([[[1.0, 0], [0, 1], [0, 0]], [[0, 1], [0, 1], [0, 0]]]),
    ],
)
def test_forms_of_a_policy_by_step(policy):
    assert bm.evaluate(small(), policy, bm.FiniteHorizon(2)).value("a") == pytest.approx(1.5)


def test_loss_when_minimising():
    result = bm.evaluate(small(), {"a": "go", "b": "go"}, CRITERION, minimize=True)
    assert result.loss[0] == pytest.approx(5, rel=1e-5)
    assert result.optimum.action("a") == "stay"


@pytest.mark.parametrize("criterion", [CRITERION, bm.FiniteHorizon(2), bm.FiniteHorizon(0)])
@pytest.mark.parametrize("as_given", [np.asarray, np.ndarray.tolist])
@pytest.mark.parametrize("actions", [(0, 1), (-1, 1), ("x", "y"), ((0, 1), (1, 0)), (1, "y")])
def test_the_returned_policy_is_taken_back(actions, as_given, criterion):
    rows = [
        (s, action, (s + i) % 2, 1, s + i * 0.25)
        for s in (0, 1)
        for i, action in enumerate(actions)
    ]
    mdp = bm.Mdp.from_rows(rows)
    best = bm.solve(mdp, criterion)
    result = bm.evaluate(mdp, as_given(best.policy), criterion)
    np.testing.assert_allclose(result.values, best.values, rtol=2e-6)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (["go", "go"], "2 actions for 3 states"),
        (["fly", "go", None], "state a: .* unknown action 'fly'"),
        (["go", "stay", None], "state b.*stay"),
        ({"a": "go"}, "state b: the policy has no action"),
        ({"a": "go", "b": "go", "c": "go"}, "unknown state 'c'"),
        ({"a": {"go": 0.5}, "b": "go"}, "state a.*0.5"),
        ({"a": {"go": 1.5, "stay": -0.5}, "b": "go"}, "state a, action stay"),
        (np.full((3, 2), 0.5), "state b, action stay"),
        (np.full((2, 2), 0.5), r"shape \(3, 2\)"),
        (lambda state: [1], "state a: the policy has 1 probabilities for 2 actions"),
        ("go", "a policy is"),
    ],
)
def test_bad_policy(policy, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(small(), policy, CRITERION)


def test_bad_policy_names_its_step():
    steps = [{"a": "go", "b": "go"}, {"a": "go"}]
    with pytest.raises(bm.InputError, match="step 1: state b"):
        bm.evaluate(small(), steps, bm.FiniteHorizon(2))
    with pytest.raises(bm.InputError, match="2 steps for a horizon of 3"):
        bm.evaluate(small(), steps, bm.FiniteHorizon(3))
