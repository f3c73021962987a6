"""Simulation, distributions and the discount sweep, against closed forms and dense algebra."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import stats

import bellmanite as bm


def chain(matrix, **options):
    """A model without choices."""
    size = matrix.shape[0]
    matrix = sp.csr_matrix(matrix)
    return bm.Mdp.from_pairs(np.arange(size), np.zeros(size, int), np.ones(size), matrix, **options)


def random_case(seed, size=12):
    """So sparse that it has cycles, transient states and several recurrent classes."""
    rng = np.random.default_rng(seed)
    P = np.zeros((2, size, size))
    for action, state in itertools.product(range(2), range(size)):
        near = np.clip(state + rng.integers(-1, 3, rng.integers(1, 3)), 0, size - 1)
        P[action, state, near] = rng.random(len(near)) + 0.1
    P /= P.sum(axis=2, keepdims=True)
    policy = np.eye(2)[rng.integers(2, size=size)]
    policy[rng.random(size) < 0.2] = [0.25, 0.75]
    start = rng.dirichlet(np.ones(size))
    mdp = bm.Mdp.from_arrays(P, rng.normal(size=(size, 2)), start=start)
    return mdp, policy, np.einsum("sa,ast->st", policy, P), start


def cesaro_limit(P):
    lazy = (np.eye(len(P)) + P) / 2
    for _ in range(60):
        lazy = lazy @ lazy
        lazy /= lazy.sum(axis=1, keepdims=True)
    return lazy


def birth_death(up, down):
    size = len(up)
    up, down = np.r_[up[:-1], 0], np.r_[0, down[1:]]
    matrix = sp.diags([down[1:], 1 - up - down, up[:-1]], [-1, 0, 1], (size, size), "csr")
    logs = np.r_[0, np.cumsum(np.log(up[:-1].astype(np.longdouble) / down[1:]))]
    exact = np.exp(logs - logs.max())
    return matrix, (exact / exact.sum()).astype(float)


def assert_within_bound(found, exact, slack=1e-13):
    assert np.abs(np.asarray(found) - exact).sum() <= found.error_bound + slack
    assert found.error_bound <= 1e-6


@pytest.mark.parametrize("seed", range(25))
def test_distributions_agree_with_dense_algebra(seed):
    mdp, policy, P, start = random_case(seed)
    assert_within_bound(bm.stationary_distribution(mdp, policy), start @ cesaro_limit(P))

    found = bm.occupancy(mdp, policy, bm.Discounted(0.9), pairs=True)
    assert_within_bound(found, 0.1 * np.linalg.solve(np.eye(len(P)) - 0.9 * P.T, start))
    value = bm.evaluate(mdp, policy, bm.Discounted(0.9), atol=1e-10).initial_value
    assert found.pair_probabilities @ mdp.rewards() / 0.1 == pytest.approx(value, abs=1e-9)

    steps = [0.5**t * start @ np.linalg.matrix_power(P, t) for t in range(4)]
    assert_within_bound(bm.occupancy(mdp, policy, bm.FiniteHorizon(4, 0.5)), sum(steps) / 1.875)

    reached = np.flatnonzero(np.linalg.matrix_power(np.eye(len(P)) + P, len(P))[3])
    assert bm.visited_states(mdp, policy, start=3) == reached.tolist()


def test_periodic_classes_are_weighed_by_the_start():
    rows = [("s", "go", "a", 0.25), ("s", "go", "x", 0.5), ("s", "go", "end", 0.25)]
    rows += [(a, "go", b, 1) for a, b in ["ab", "ba", "xy", "yz", "zx"]]
    mdp = bm.Mdp.from_rows(rows, start="s")
    found = bm.stationary_distribution(mdp)
    shares = {"s": 0, "a": 1 / 8, "b": 1 / 8, "x": 1 / 6, "y": 1 / 6, "z": 1 / 6, "end": 1 / 4}
    assert {state: found.probability(state) for state in mdp.states} == pytest.approx(shares)
    assert found.recurrent_classes == 3
    assert found.likeliest(1) == [("end", 0.25)]
    assert bm.stationary_distribution(mdp, start="b").likeliest() == [("a", 0.5), ("b", 0.5)]


@pytest.mark.parametrize(("up", "down"), [(0.3, 0.3), (0.45, 0.05), (0.05, 0.45), (0.3001, 0.3)])
def test_a_long_line_that_mixes_slowly(up, down):
    matrix, exact = birth_death(np.full(100_000, up), np.full(100_000, down))
    assert_within_bound(bm.stationary_distribution(chain(matrix)), exact, slack=1e-10)


def test_two_wells_keep_their_digits():
    rising = np.arange(201) >= 100
    matrix, exact = birth_death(np.where(rising, 0.4, 0.1), np.where(rising, 0.1, 0.41))
    found = bm.stationary_distribution(chain(matrix))
    assert exact.min() < 1e-55
    np.testing.assert_allclose(found.probabilities, exact, rtol=1e-11)


def test_wells_beyond_the_range_of_doubles_are_loud():
    rising = np.arange(4001) >= 2000
    matrix, _ = birth_death(np.where(rising, 0.4, 0.1), np.where(rising, 0.1, 0.4))
    with pytest.raises(bm.AccuracyError, match="hardly ever") as caught:
        bm.stationary_distribution(chain(matrix))
    assert caught.value.solution.error_bound >= 1


def weighted_graph(size, seed):
    """A walk on it spends its time in proportion to each state's weight."""
    rng = np.random.default_rng(seed)
    ends = np.repeat(np.arange(size), 4), rng.integers(size, size=4 * size)
    weights = sp.coo_matrix((rng.random(4 * size), ends), (size, size))
    return (weights + weights.T).tolil()


def walk_on(weights):
    degrees = np.asarray(weights.sum(axis=1)).ravel()
    return chain(sp.diags(1 / degrees) @ weights.tocsr()), degrees / degrees.sum()


def test_a_large_chain_without_locality_is_iterated():
    mdp, exact = walk_on(weighted_graph(30_000, 0))
    found = bm.stationary_distribution(mdp, threads=1)
    assert found.techniques == ["bicgstab"]
    assert_within_bound(found, exact)
    assert np.array_equal(found, bm.stationary_distribution(mdp, threads=3))
    for discount in (0.999, 1 - 1e-9):
        found = bm.occupancy(mdp, criterion=bm.Discounted(discount), start=exact)
        assert_within_bound(found, exact)


def test_halves_that_hardly_meet_are_not_taken_for_converged():
    weights = sp.block_diag([weighted_graph(400, 1), 3 * weighted_graph(400, 2)], "lil")
    weights[0, 799] = weights[799, 0] = 1e-18
    mdp, exact = walk_on(weights)
    assert_within_bound(bm.stationary_distribution(mdp), exact)


def test_halves_too_tangled_to_eliminate_are_refined():
    weights = sp.block_diag([weighted_graph(5000, 1), 3 * weighted_graph(5000, 2)], "lil")
    weights[0, 9999] = weights[9999, 0] = 1e-5
    mdp, exact = walk_on(weights)
    found = bm.stationary_distribution(mdp)
    assert "elimination" not in found.techniques
    assert_within_bound(found, exact)


def test_a_grid_that_diffuses():
    line, along = birth_death(np.full(80, 0.3), np.full(80, 0.31))
    grid = sp.kronsum(line, line) / 2
    assert_within_bound(bm.stationary_distribution(chain(grid)), np.kron(along, along))


def test_continuous_time_counts_time_and_not_jumps():
    mdp = bm.Mdp.from_rates([("up", 0, "down", 1, 5), ("down", 0, "up", 4, 0)], start="up")
    assert_within_bound(bm.stationary_distribution(mdp), [0.8, 0.2])
    up = 0.8 + 0.2 * 0.5 / 5.5
    assert_within_bound(bm.occupancy(mdp, criterion=bm.Discounted(rate=0.5)), [up, 1 - up])
    assert bm.simulate(mdp, criterion=bm.Average()).mean == pytest.approx(4)
    assert bm.simulate(mdp, criterion=bm.Discounted(rate=0.5)).mean == pytest.approx(5 * up / 0.5)


def test_a_criterion_ends_the_visits():
    best = bm.solve(bm.problems.gambler(goal=8), bm.Reach(8))
    ends = bm.occupancy(best, start=3)
    assert ends.probability(8) == pytest.approx(best.value(3), rel=1e-6)
    assert ends.probability(0) + ends.probability(8) == pytest.approx(1)
    line = bm.Mdp.from_rows([(s, 0, s + 1, 1, 1) for s in range(9)], start=0)
    assert bm.visited_states(line, criterion=bm.FiniteHorizon(2)) == [0, 1, 2]
    assert bm.visited_states(line, criterion=bm.Total(until=3)) == [0, 1, 2, 3]
    rows = [("a", "stay", "a", 1), ("a", "go", "b", 1)]
    late = [{"a": "stay"}, {"a": "go"}]
    mdp = bm.Mdp.from_rows(rows, start="a")
    assert bm.visited_states(mdp, late, bm.FiniteHorizon(2)) == ["a", "b"]


CRITERIA = [
    bm.Discounted(0.9),
    bm.Discounted(np.linspace(0, 0.95, 24)),
    bm.FiniteHorizon(6, 0.8, terminal_values=np.arange(12.0)),
    bm.FiniteHorizon(3, rewards=np.arange(72.0).reshape(3, 24) % 7),
    bm.FiniteHorizon(2, models=[random_case(seed)[0] for seed in (8, 9)]),
    bm.FiniteHorizon(0, terminal_values=np.arange(12.0)),
    bm.Reach([7, 5], avoid=4),
    bm.Reach(7, within=3),
    bm.Average(),
    bm.Average(np.linspace(1, 3, 24)),
]


@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_simulation_agrees_with_evaluation(criterion):
    for seed in range(3):
        mdp, policy, _, _ = random_case(seed)
        episodes = 200 if isinstance(criterion, bm.Average) else 4000
        for known in (bm.solve(mdp, criterion), bm.evaluate(mdp, policy, criterion)):
            found = bm.simulate(known, episodes=episodes, confidence=0.99999, seed=seed)
            assert found.lower - 1e-5 <= known.initial_value <= found.upper + 1e-5
            assert found.upper - found.lower < 1.5
            assert found.truncated == 0


def test_intervals_cover_as_often_as_they_say():
    best = bm.solve(bm.problems.garnet(num_states=20), bm.FiniteHorizon(5))
    runs = [bm.simulate(best, start=0, episodes=30, seed=s, confidence=0.8) for s in range(500)]
    assert 370 <= sum(run.lower <= best.value(0) <= run.upper for run in runs) <= 430


@pytest.mark.parametrize("episodes", [2, 3, 4, 17, 501, 502, 20_000])
def test_intervals_are_students_and_wilsons(episodes):
    mdp, policy, _, _ = random_case(1)
    found = bm.simulate(mdp, policy, bm.FiniteHorizon(3), episodes=episodes, confidence=0.99)
    error = stats.sem(found.returns)
    wanted = stats.t.interval(0.99, episodes - 1, found.returns.mean(), error)
    assert found.interval == pytest.approx(wanted, rel=1e-7)
    found = bm.simulate(mdp, policy, bm.Reach(7), episodes=episodes)
    wanted = stats.binomtest(int(found.returns.sum()), episodes).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(wanted))


def test_an_episode_depends_only_on_the_seed_and_its_number():
    best = bm.solve(bm.problems.garnet(), bm.Discounted(0.8))
    one = bm.simulate(best, episodes=20_000, threads=1, seed=4)
    assert np.array_equal(
        one.returns, bm.simulate(best, episodes=20_000, threads=3, seed=4).returns
    )
    assert np.array_equal(one.returns[:50], bm.simulate(best, episodes=50, seed=4).returns)
    assert not np.isin(bm.simulate(best, episodes=50, seed=5).returns, one.returns).any()


def test_trajectories_are_what_was_scored():
    mdp = bm.problems.delivery_robot()
    found = bm.simulate(mdp, bm.uniform_policy(mdp), bm.Discounted(0.9), trajectories=40)
    for kept, earned, length in zip(found.trajectories, found.returns, found.lengths, strict=False):
        assert (kept.states[0], kept.states[-1], len(kept)) == ("lobby", "office", length)
        assert kept.rewards @ 0.9 ** np.arange(length) == pytest.approx(earned)
        for t, action in enumerate(kept.actions):
            outcomes = [(o.next_state, o.reward) for o in mdp.outcomes(kept.states[t], action)]
            assert (kept.states[t + 1], kept.rewards[t]) in outcomes
    assert pickle.loads(pickle.dumps(found)).interval == found.interval


def test_endless_episodes_are_settled_by_the_graph():
    def loop(first, second):
        rows = [("s", 0, "a", 0.5, 1), ("s", 0, "goal", 0.5, 1)]
        return bm.Mdp.from_rows(
            [*rows, ("a", 0, "b", 1, first), ("b", 0, "a", 1, second)], start="s"
        )

    assert bm.simulate(loop(0, 0), criterion=bm.Total()).interval == (1, 1)
    assert bm.simulate(loop(0, -1), criterion=bm.Total()).mean == -np.inf
    assert bm.simulate(loop(0, 0), criterion=bm.Total(until="goal")).mean == np.inf
    assert bm.simulate(loop(0, 0), criterion=bm.Reach("goal")).lengths.max() == 1
    with pytest.raises(bm.InputError, match="state a: from here the policy gains and loses"):
        bm.simulate(loop(1, -1), criterion=bm.Total())


def test_episodes_cut_short_widen_the_interval():
    mdp = bm.Mdp.from_rows([(0, 0, 0, 1, 1)])
    found = bm.simulate(mdp, criterion=bm.Discounted(0.9), steps=5)
    assert found.truncated == 1000
    assert found.interval == pytest.approx((10 * (1 - 0.9**5), 10))
    assert bm.simulate(mdp, criterion=bm.Total(), steps=5).interval == (5, np.inf)


def test_runs_for_an_average_grow_until_they_settle():
    mdp = bm.Mdp.from_rows([(0, 0, 0, 0.9999, 0), (0, 0, 1, 0.0001, 0), (1, 0, 1, 1, 1)], start=0)
    found = bm.simulate(mdp, criterion=bm.Average(), episodes=200)
    assert found.lower <= 1 <= found.upper < 1.01


def test_long_work_can_be_cancelled():
    def cancel(_progress):
        raise KeyboardInterrupt

    mdp = bm.Mdp.from_rows([(0, 0, 0, 1, 1)])
    with pytest.raises(KeyboardInterrupt):
        bm.simulate(mdp, criterion=bm.Average(), episodes=1, steps=10**15, progress=cancel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes is 0"),
        ({"episodes": 1e15}, "memory"),
        ({"steps": 0}, "steps is 0"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"confidence": 95}, "confidence is 95"),
        ({"trajectories": 1001}, "trajectories is 1001"),
        ({"start": "attic"}, "unknown state 'attic'"),
        ({"start": {"lobby": 0.5}}, "sum to 0.5"),
        ({"reward": "fun"}, "fun"),
        ({"policy": bm.Total()}, "expected a policy"),
        ({"policy": ["ride"] * 4}, "state lobby, action ride"),
    ],
)
def test_bad_input_is_named(options, message):
    best = bm.solve(bm.problems.delivery_robot(), bm.Discounted(0.9))
    with pytest.raises(bm.InputError, match=message):
        bm.simulate(best, **options)


def test_the_sweep_brackets_each_exact_threshold():
    # Waiting a step for 1 beats taking p / 10 now, from a discount of p / 10 on.
    rows = [("wait", "collect", "end", 1, 1)]
    for p in (3, 7, 9):
        rows += [
            (p, "now", "end", 1, p / 10),
            (p, "later", "wait", 1, 0),
            (p, "twin", "wait", 1, 0),
        ]
    sweep = bm.sweep_discounts(bm.Mdp.from_rows(rows), [0.99, 0, 0.65])
    assert [(change.state, change.below) for change in sweep.changes] == [
        (p, "now") for p in (3, 7, 9)
    ]
    for change in sweep.changes:
        assert change.low <= Fraction(change.state, 10) <= change.high < change.low + 1e-5
    assert sweep.discounts.tolist() == [0, 0.65, 0.99]
    assert "changes 3 times" in repr(sweep)
    with pytest.raises(bm.InputError, match="a discount is 1"):
        bm.sweep_discounts(sweep.mdp, [0.5, 1])


def test_a_sweep_in_continuous_time():
    # Staying earns 1 / rate, and moving 3 / (rate (1 + rate)): they meet at a rate of 2.
    rows = [("s", "stay", "s", 5, 1), ("s", "move", "t", 1, 0), ("t", "stay", "t", 2, 3)]
    (change,) = bm.sweep_discounts(bm.Mdp.from_rates(rows)).changes
    assert change.low <= np.exp(-2) <= change.high < change.low + 1e-5


@pytest.mark.parametrize("minimize", [False, True])
def test_each_policy_of_a_sweep_is_optimal(minimize):
    mdp = bm.problems.garnet(num_states=30, branching=2)
    sweep = bm.sweep_discounts(mdp, minimize=minimize)
    assert sweep.changes
    for discount, policy, values in zip(sweep.discounts, sweep.policies, sweep.values, strict=True):
        own = bm.evaluate(mdp, policy, bm.Discounted(discount), minimize=minimize)
        np.testing.assert_allclose(own.optimum.values, values, rtol=1e-5)
        assert own.loss_bounds[0].max() == 0
    for change in sweep.changes:
        best = bm.solve(mdp, bm.Discounted(change.low - 1e-4), minimize=minimize, rtol=1e-10)
        assert best.action(change.state) == change.below
