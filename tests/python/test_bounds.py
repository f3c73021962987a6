"""On random models, the exact value lies within the bounds, whatever ran."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmanite as bm
from exact import ExactModel, assert_enclosed
from samples import METHODS, random_pairs

seeded = settings(max_examples=120, deadline=None, derandomize=True, database=None)

MACHINES = [
    {"instruction_set": instruction_set, "threads": threads}
    for instruction_set in bm.available_instruction_sets()
    for threads in (1, 2, 3)
]
WEIGHTS = st.sampled_from([1, 1, 2, 3, 7, 1e-3, 1e-9, 1e-18])
DISCOUNTS = st.sampled_from([0, 0.1, 0.5, 0.9, 0.99, 0.999])
STOPS = st.sampled_from(
    [
        {},
        {},
        {"atol": 1e-3},
        {"rtol": 1e-10},
        {"rtol": 0.1},
        {"max_iterations": 1},
        {"max_iterations": 3},
    ]
)


@st.composite
def models(draw):
    """Uneven actions, terminal states, repeated next states, ties, and widely mixed scales."""
    states = range(draw(st.integers(1, 7)))
    scales = st.sampled_from(draw(st.sampled_from([[1], [0.1], [1e-9, 1, 1e12], [1e-200, 1e200]])))
    lowest = draw(st.sampled_from([-4, 0]))
    rows = []
    for state in states:
        scale = draw(scales)
        for action in draw(st.sets(st.integers(0, 3), min_size=1 if state == 0 else 0)):
            weights = draw(st.lists(WEIGHTS, min_size=1, max_size=5))
            for weight in weights:
                next_state, reward = draw(st.sampled_from(states)), draw(st.integers(lowest, 4))
                rows.append((state, action, next_state, weight / sum(weights), reward * scale))
    return bm.Mdp.from_rows(rows, state_labels=states), ExactModel(rows, states)


def stochastic_policy(data, exact):
    policy = {}
    for state, actions in exact.actions.items():
        weights = {action: data.draw(WEIGHTS) for action in actions}
        policy[state] = {action: w / sum(weights.values()) for action, w in weights.items()}
    return policy


def run(solver, stop, *arguments, **options):
    """The solution, even if it is partial. Default accuracy must always be reached."""
    try:
        solution = solver(*arguments, **stop, **options)
    except bm.AccuracyError as error:
        if "atol" not in stop and "rtol" not in stop:
            raise
        return error.solution
    assert solution.converged or "max_iterations" in stop
    if "atol" in stop or "rtol" in stop:
        allowed = stop.get("atol", 0) + stop.get("rtol", 0) * np.abs(solution.values)
        assert (solution.upper - solution.values <= allowed).all()
        assert (solution.values - solution.lower <= allowed).all()
    return solution


@seeded
@given(models(), DISCOUNTS, st.booleans(), STOPS)
def test_discounted_optimum_and_its_policy(model, discount, minimize, stop):
    mdp, exact = model
    optimum = exact.discounted_optimum(discount, minimize)
    earned = {}
    for method, machine in itertools.product(METHODS, MACHINES):
        best = run(
            bm.solve,
            stop,
            mdp,
            bm.Discounted(discount),
            method=method,
            minimize=minimize,
            **machine,
        )
        assert_enclosed(optimum, best)
        policy = tuple(best.policy.tolist())
        if policy not in earned:
            earned[policy] = exact.discounted_value(exact.by_state(policy), discount)
        assert_enclosed(earned[policy], best)
    for state, actions in exact.actions.items():
        tied = {a for a in actions if exact.q(state, a, optimum, discount) == optimum[state]}
        assert tied <= set(best.optimal_actions(state))


@seeded
@given(models(), DISCOUNTS, st.booleans(), STOPS, st.data())
def test_discounted_value_and_loss_of_a_stochastic_policy(model, discount, minimize, stop, data):
    mdp, exact = model
    policy = stochastic_policy(data, exact)
    values = exact.discounted_value(policy, discount)
    for method, machine in itertools.product(["auto", "iteration", "direct"], MACHINES):
        options = {"method": method, "minimize": minimize, **machine}
        result = run(bm.evaluate, stop, mdp, policy, bm.Discounted(discount), **options)
        assert_enclosed(values, result)
    if not stop:
        optimum = exact.discounted_optimum(discount, minimize)
        for state, lower, upper in zip(mdp.states, *result.loss_bounds, strict=True):
            assert float(lower) <= abs(optimum[state] - values[state]) <= float(upper)


@seeded
@given(models(), st.integers(0, 8), DISCOUNTS | st.just(1), st.booleans(), st.data())
def test_finite_optimum_and_policies(model, horizon, discount, minimize, data):
    mdp, exact = model
    final = [data.draw(st.sampled_from([0, 0.1, -3, 1e9])) for _ in mdp.states]
    criterion = bm.FiniteHorizon(horizon, discount, terminal_values=final)
    optimum = exact.finite_optimum(horizon, discount, minimize, final)
    policies = [stochastic_policy(data, exact) for _ in range(horizon)]
    values = exact.finite_value(policies, discount, final)
    for machine in MACHINES:
        best = bm.solve(mdp, criterion, minimize=minimize, **machine)
        assert_enclosed(optimum, best)
        returned = [exact.by_state(step) for step in best.policy.tolist()]
        assert_enclosed(exact.finite_value(returned, discount, final), best)
        if horizon > 0:
            assert_enclosed(values, bm.evaluate(mdp, policies, criterion, **machine))


def banded_pairs(num_states):
    """Rows of a few shapes, which the library stores and multiplies in a way of its own."""
    states, actions = np.divmod(np.arange(3 * num_states), 3)
    successors = np.clip((states + actions)[:, None] + [-2, -1, 1], 0, num_states - 1)
    rows = np.repeat(np.arange(states.size), 3)
    probabilities = np.tile([0.3, 0.6, 0.1], states.size)
    matrix = scipy.sparse.csr_matrix((probabilities, (rows, successors.ravel())))
    return states, actions, np.sin(states / 50) - 0.1 * actions, matrix


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("make", [random_pairs, banded_pairs])
def test_a_model_large_enough_for_threads_gets_one_answer_that_holds(make, minimize):
    """Too large for fractions, so the reference is in extended precision."""
    states, actions, rewards, matrix = make(16_000)
    mdp = bm.Mdp.from_pairs(states, actions, rewards, matrix)
    precise = matrix.astype(np.longdouble)
    precise = precise.multiply(1 / precise.sum(axis=1)).tocsr()
    values = [np.zeros(mdp.num_states, np.longdouble)]
    for _ in range(160):
        q = (rewards + 0.75 * (precise @ values[-1])).reshape(-1, 3)
        values.append(q.min(axis=1) if minimize else q.max(axis=1))

    cases = [(bm.FiniteHorizon(5, 0.75), "auto", values[5])]
    cases += [(bm.Discounted(0.75), method, values[-1]) for method in METHODS if method != "direct"]
    for criterion, method, expected in cases:
        by_instruction_set = {}
        for machine in MACHINES:
            best = bm.solve(mdp, criterion, method=method, minimize=minimize, **machine)
            assert best.instruction_set == machine["instruction_set"]
            assert (best.lower <= expected).all()
            assert (expected <= best.upper).all()
            first = by_instruction_set.setdefault(best.instruction_set, best)
            assert np.array_equal(best.values, first.values)
            assert np.array_equal(best.policy, first.policy)


def moves_on_a_line(num_states, *actions):
    """A matrix for each action, from its chance of each step."""
    states = np.arange(num_states)
    return [
        scipy.sparse.csr_matrix(
            (
                np.tile(list(chances.values()), num_states),
                (
                    states.repeat(len(chances)),
                    np.clip(states[:, None] + list(chances), 0, num_states - 1).ravel(),
                ),
            ),
            (num_states, num_states),
        )
        for chances in actions
    ]


def test_values_that_fade_over_many_orders_of_magnitude_are_proven():
    matrices = moves_on_a_line(
        600, {-1: 1e-4, 2: 0.9999}, {0: 0.976, 2: 0.024}, {-1: 0.65, 0: 0.35}, {0: 0.013, 1: 0.987}
    )
    rewards = np.zeros((600, 4))
    rewards[100] = 1
    rewards[::5, 2] = rewards[2::5, 2] = -np.inf
    best = bm.solve(bm.Mdp.from_arrays(matrices, rewards), bm.Discounted(0.99))

    stacked, expected = scipy.sparse.vstack(matrices), np.zeros(600)
    for _ in range(10_000):
        expected = (rewards.T + 0.99 * (stacked @ expected).reshape(4, -1)).max(axis=0)
    assert 0 < expected[200] < 1e-50
    np.testing.assert_allclose(best.values[:200], expected[:200], rtol=1e-6)


@pytest.mark.parametrize("seed", [84, 99])
def test_policies_do_not_cycle_just_short_of_the_tolerance(seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([300, 700, 2000]))
    moves = []
    for _ in range(3):
        steps = random.choice(np.arange(-2, 3), random.integers(2, 5), replace=False)
        moves.append(dict(zip(steps, random.dirichlet(np.ones(len(steps))), strict=True)))
    terraces = np.arange(size)[:, None] // 100 % 3 + np.zeros(3)
    mdp = bm.Mdp.from_arrays(moves_on_a_line(size, *moves), terraces)
    assert bm.solve(mdp, bm.Discounted(0.999999), max_iterations=400).converged


def test_policies_do_not_cycle_where_single_precision_runs_out_of_sweeps():
    matrices = moves_on_a_line(
        700,
        {-1: 0.26, 0: 0.01, 1: 0.18, 2: 0.55},
        {-2: 0.79, 0: 0.12, 1: 0.04, 2: 0.05},
        {-1: 0.01, 0: 0.92, 1: 0.07},
    )
    mdp = bm.Mdp.from_arrays(matrices, np.sin(np.arange(700) / 37)[:, None] + [0, 0.001, 0.003])
    best = bm.solve(mdp, bm.Discounted(0.999999), max_iterations=400)
    assert best.converged
    direct = bm.solve(mdp, bm.Discounted(0.999999), method="direct")
    np.testing.assert_allclose(best.values, direct.values, rtol=2e-6)
