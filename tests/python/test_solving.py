"""The options of a solve, and what a solution tells."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp

import bellmanite as bm
from samples import SLOW_DISCOUNT, SMALL_ROWS, SMALL_VALUES, slow_ring, small

CRITERION = bm.Discounted(0.9)


@pytest.fixture
def best():
    return bm.solve(small(), CRITERION, atol=1e-10)


def test_solution_by_label_and_by_array(best):
    np.testing.assert_allclose(best.values, SMALL_VALUES)
    assert best.policy.tolist() == ["go", "go", None]
    np.testing.assert_allclose(best.q, [[9.5, 10], [-np.inf, 10], [-np.inf, -np.inf]])
    np.testing.assert_allclose(best.pair_q, [9.5, 10, 10])
    assert (best.value("a"), best.action("a"), best.action("end")) == (
        pytest.approx(10),
        "go",
        None,
    )
    assert best.converged
    assert best.error_bound <= 1e-10
    assert best.initial_value is None
    assert best.values_by_step is None


def test_arrays_are_read_only_views_that_outlive_the_solution():
    best = bm.solve(small(), CRITERION, trace=True)
    values, first = best.values, best.trace[0].values
    before = first.copy()
    assert np.shares_memory(values, best.values)
    assert not values.flags.writeable
    del best
    gc.collect()
    bm.solve(small(), bm.Discounted(0.1), trace=True)
    np.testing.assert_allclose(values, SMALL_VALUES, rtol=1e-6)
    assert np.array_equal(first, before)


def test_receipt_adds_up(best):
    go, stay = best.explain("a").actions
    assert (go.action, go.optimal, go.gap) == ("go", True, 0)
    assert (stay.action, stay.optimal, stay.gap) == ("stay", False, pytest.approx(0.5))
    assert [(o.next_state, o.probability, o.reward) for o in go.outcomes] == [
        ("a", 0.5, 0),
        ("b", 0.5, 2),
    ]
    assert sum(outcome.contribution for outcome in go.outcomes) == pytest.approx(go.q)
    lines = [line.split() for line in str(best.explain("a")).splitlines()]
    assert ["stay", "a", "1", "0.5", "9", "9.5"] in lines
    assert ["Q", "9.5", "worse", "by", "0.5"] in lines
    assert str(best.explain("end")) == "State end is worth 0: it is terminal."


def test_long_receipt_is_folded():
    mdp = bm.problems.garnet(num_actions=15, branching=30)
    receipt = bm.solve(mdp, CRITERION).explain(0)
    assert "23 others" in str(receipt)
    assert "3 more actions" in str(receipt)
    assert "others" not in receipt.text(None, None)


@pytest.mark.parametrize(
    "method",
    [bm.value_iteration, bm.gauss_seidel, bm.policy_iteration, bm.modified_policy_iteration],
)
def test_textbook_names(method):
    best = method(small(), CRITERION, threads=np.int64(1))
    assert (best.method, best.threads) == (method.__name__, 1)
    np.testing.assert_allclose(best.values, SMALL_VALUES, rtol=1e-6)


def test_warm_start_saves_iterations():
    mdp = bm.problems.forest(num_states=30)
    cold = bm.value_iteration(mdp, CRITERION, atol=1e-11)
    warm = bm.value_iteration(mdp, CRITERION, atol=1e-9, initial_values=cold.values)
    assert warm.iterations <= 2 < cold.iterations


def test_trace_of_value_iteration_follows_the_operator():
    trace = bm.value_iteration(small(), CRITERION, initial_values={"a": 1}, trace=True).trace
    assert trace[0].values.tolist() == [1, 0, 0]
    np.testing.assert_allclose(trace[1].values, bm.optimality_backup(small(), [1, 0, 0], 0.9))


@pytest.mark.parametrize("limit", [{"max_iterations": 1e1}, {"time_limit": 0.05}])
def test_a_limit_returns_quietly(limit):
    stopped = bm.value_iteration(slow_ring(), bm.Discounted(SLOW_DISCOUNT), **limit)
    assert not stopped.converged
    assert (stopped.lower < 1e7).all()
    assert (stopped.upper > 1e7).all()


def test_missed_accuracy_is_loud():
    with pytest.raises(bm.AccuracyError) as caught:
        bm.solve(small(), CRITERION, atol=1e-30)
    assert not caught.value.solution.converged
    assert caught.value.solution.action("a") == "go"


def test_progress_is_reported_and_can_cancel():
    seen = []

    def watch(progress):
        seen.append(progress)
        if len(seen) == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        bm.value_iteration(slow_ring(), bm.Discounted(SLOW_DISCOUNT), progress=watch)
    assert seen[0].iterations < seen[1].iterations


def test_a_huge_q_table_is_refused():
    states = np.arange(20_000)
    mdp = bm.Mdp.from_pairs(states, states, np.ones(states.size), sp.identity(states.size))
    best = bm.solve(mdp, CRITERION)
    with pytest.raises(bm.InputError, match="use pair_q"):
        _ = best.q
    np.testing.assert_allclose(best.pair_q, 10, rtol=1e-6)


def test_finite_horizon_by_step():
    best = bm.backward_induction(small(), bm.FiniteHorizon(2, terminal_values={"a": 100}))
    np.testing.assert_allclose(best.values_by_step, [[101, 10, 0], [100.5, 10, 0], [100, 0, 0]])
    assert best.policy.tolist() == [["stay", "go", None]] * 2
    assert (best.value("a", step=2), best.action("b", step=1)) == (100, "go")
    np.testing.assert_allclose(best.q_at(1)[0], [100.5, 51])
    assert best.explain("a", step=1).value == pytest.approx(100.5)


def test_rewards_that_vary_by_step():
    by_pair, by_state, table = [7, 0, 0], np.array([1.0, 2, 3, 4]), np.full((4, 2), 0.5)
    mdp = bm.Mdp.from_rows(SMALL_ROWS, state_labels=["a", "b", "end", "spare"])
    criterion = bm.FiniteHorizon(3, rewards=[by_pair, by_state, table])
    by_state[:] = 0
    assert bm.solve(mdp, criterion).value("a") == pytest.approx(8.5)


def test_models_that_vary_by_step():
    labels = {"state_labels": ["a", "b", "end"], "action_labels": ["stay", "go"]}
    closed = bm.Mdp.from_rows([("a", "stay", "b", 1, -1), ("b", "stay", "b", 1, 0)], **labels)
    criterion = bm.FiniteHorizon(2, models=[closed, small()])
    best = bm.solve(small(), criterion)
    assert best.value("a") == pytest.approx(9)
    assert best.q[0].tolist() == [pytest.approx(9), -np.inf]
    assert bm.evaluate(small(), best.policy, criterion).value("a") == pytest.approx(9)
    mixed = [{"a": "stay", "b": "stay"}, bm.uniform_policy(small())]
    assert bm.evaluate(small(), mixed, criterion).value("a") == pytest.approx(9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bm.solve(small(), 0.9), r"Discounted\(0.99\)"),
        (lambda: bm.solve(SMALL_ROWS, CRITERION), "expected an Mdp"),
        (lambda: bm.solve(small(), bm.Discounted(1.5)), "discount"),
        (lambda: bm.solve(small(), bm.Discounted(np.nan)), "discount"),
        (lambda: bm.solve(small(), bm.Discounted("high")), "discount"),
        (lambda: bm.solve(small(), bm.FiniteHorizon(-1)), "horizon"),
        (lambda: bm.solve(small(), bm.FiniteHorizon(2.5)), "whole number"),
        (lambda: bm.solve(small(), bm.FiniteHorizon(10**15)), "memory|horizon"),
        (lambda: bm.FiniteHorizon(2, models=[small()]), "1 steps for a horizon of 2"),
        (lambda: bm.solve(small(), bm.FiniteHorizon(1, terminal_values=[1])), "terminal_values"),
        (lambda: bm.solve(small(), CRITERION, method="magic"), "magic"),
        (lambda: bm.solve(small(), CRITERION, atol=-1), "atol"),
        (lambda: bm.solve(small(), CRITERION, atol="tight"), "atol cannot be 'tight'"),
        (lambda: bm.solve(small(), CRITERION, threads=-1), "threads"),
        (lambda: bm.solve(small(), CRITERION, reward="fuel"), "no reward named 'fuel'"),
        (lambda: bm.solve(small(), CRITERION, progress=True), "progress must be a function"),
        (lambda: bm.solve(small(), CRITERION, initial_values=[np.nan, 0, 0]), "state a"),
        (lambda: bm.backward_induction(small(), CRITERION), "horizon"),
        (lambda: bm.solve(small(), CRITERION).value("c"), "unknown state 'c'"),
        (lambda: bm.solve(small(), CRITERION).action("a", step=1), "finite horizon"),
        (lambda: bm.solve(small(), bm.FiniteHorizon(2)).action("a", step=2), "no step 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()


def test_a_misspelled_keyword_is_refused():
    with pytest.raises(TypeError, match="minimise"):
        bm.solve(small(), CRITERION, minimise=True)


def test_sweeps_follow_the_wave_down_a_long_corridor():
    rows, columns = 1200, 20
    size = rows * columns
    row, column = np.divmod(np.arange(size), columns)
    moves = []
    for down, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        to = np.clip(row + down, 0, rows - 1) * columns + np.clip(column + right, 0, columns - 1)
        to[0] = 0
        moves.append(sp.csr_array((np.ones(size), (np.arange(size), to)), (size, size)))
    matrices = [0.9 * move + 0.1 * sum(moves) / 4 for move in moves]
    rewards = np.where(np.arange(size) == 0, 0.0, -1.0)
    mdp = bm.Mdp.from_arrays(matrices, np.repeat(rewards[:, None], 4, axis=1))
    best = bm.solve(mdp, bm.Discounted(0.999), atol=1e-6)
    assert "marching" in best.techniques
    backed_up = rewards + 0.999 * np.max([matrix @ best.values for matrix in matrices], axis=0)
    assert np.abs(backed_up - best.values).max() < 2e-6 * 0.001
