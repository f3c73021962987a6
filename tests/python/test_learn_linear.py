"""Learning with features, against dense algebra and the published experiments."""

import itertools

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import learn
from bellmanite.learn import problems

BAIRD_START = [1, 1, 1, 1, 1, 1, 10, 1]
SOLID = ["solid"] * 7
BAIRD_BEHAVIOR = np.tile([6 / 7, 1 / 7], (7, 1))


def test_features_follow_their_definitions():
    car, point = problems.mountain_car(), np.array([-0.31, 0.02])
    x = (point - [-1.2, -0.07]) / [1.8, 0.14]
    grid = np.array(list(itertools.product(range(4), repeat=2)))

    def of(features):
        return learn.features_of(features, car, point)

    assert of(learn.Fourier(3)) == pytest.approx(np.cos(np.pi * grid @ x))
    bumps = np.exp(-((grid - 3 * x) ** 2).sum(axis=1) / (2 * 0.5**2))
    assert of(learn.RadialBasis(4, 0.5)) == pytest.approx([*bumps, 1])
    u, v = 2 * x - 1
    assert of(learn.Polynomial(2)) == pytest.approx([1, u, v, u * u, u * v, v * v])
    tiles = [
        np.ravel_multi_index(
            (t, *(x * [4, 6] + np.array([1, 3]) * t % 5 / 5).astype(int)), (5, 5, 7)
        )
        for t in range(5)
    ]
    assert np.flatnonzero(of(learn.TileCoding(5, [4, 6]))).tolist() == tiles
    hashed = of(learn.TileCoding(8, 100, max_features=300))
    assert (len(hashed), hashed.sum()) == (256, 8)
    outside = learn.features_of(learn.TileCoding(), car, [9, -9])
    assert outside.tolist() == learn.features_of(learn.TileCoding(), car, [0.6, -0.07]).tolist()


def test_baird_diverges_under_td_and_not_under_tdc():
    exact = learn.ExactPrediction(
        problems.baird(), problems.baird_features(), SOLID, weighting="uniform"
    )
    errors = exact.errors(BAIRD_START)
    assert (errors.value, errors.projected_bellman) == pytest.approx((5.318432, 8.221408), abs=1e-6)
    weights = exact.expected_updates(BAIRD_START, 1000, 0.01).weights
    assert weights == pytest.approx([114.433716] * 6 + [6.850030, 335.001209], abs=1e-6)
    with pytest.raises(learn.DivergenceError, match="diverged"):
        exact.expected_updates(BAIRD_START, 10**6, 0.01)
    cured = exact.errors(exact.expected_updates(BAIRD_START, 1000, 0.005, 0.05).weights)
    assert cured.projected_bellman < 0.02
    assert cured.value == pytest.approx(2, abs=0.1)

    problem = problems.baird(), problems.baird_features(), SOLID
    settings = {"behavior": BAIRD_BEHAVIOR, "initial": BAIRD_START}
    for step in ({"step_size": 0.005}, {}):
        agent = learn.tdc(*problem, **settings, **step, correction_ratio=10, steps=20_000)
        assert exact.errors(agent.weights).projected_bellman < 0.02
    agent = learn.linear_td(*problem, **settings, step_size=0.01, steps=100)
    for use in (agent.train, lambda: agent.weights):
        with pytest.raises(learn.DivergenceError, match="diverged within"):
            use()


def test_too_large_a_step_is_an_error_and_never_nan():
    with pytest.raises(learn.DivergenceError, match="smaller step size"):
        learn.linear_sarsa(problems.mountain_car(), step_size=0.9)
    # Fitting w to twice itself, after Tsitsiklis and Van Roy.
    doubling = bm.Mdp.from_rows([(0, 0, 1, 1, 1), (1, 0, 1, 1, 1)])
    with pytest.raises(learn.DivergenceError, match="iterations"):
        learn.fitted_value_iteration(doubling, [[1], [2]], discount=0.99)
    with pytest.raises(learn.DivergenceError, match="may never end"):
        learn.ExactPrediction(doubling, np.eye(2), discount=1, weighting="uniform").td_fixed_point()


def test_boyans_weights():
    problem = problems.boyan_chain(), problems.boyan_features()
    known = [-24, -16, -8, 0]
    assert learn.ExactPrediction(*problem).td_fixed_point().weights == pytest.approx(
        known, abs=1e-9
    )
    for method, options in [
        (learn.lstd, {}),
        (learn.lstd, {"lambda_": 0.5}),
        (learn.linear_td, {}),
        (learn.linear_td, {"lambda_": 0.8}),
        (learn.tdc, {}),
        (learn.residual_gradient, {}),
    ]:
        assert method(*problem, steps=500_000, **options).weights == pytest.approx(known, abs=0.4)


def test_the_walk_of_a_thousand_states_in_ten_groups():
    walk = problems.random_walk(num_states=1000, max_jump=100, left_reward=-1)
    groups = learn.Aggregation(lambda state: min(max(state - 1, 0), 999) // 100)
    known = [-0.693224, -0.480506, -0.303327, -0.145828, -0.000943]
    known += [0.122381, 0.249718, 0.388059, 0.543689, 0.730535]
    exact = learn.ExactPrediction(walk, groups)
    assert exact.td_fixed_point().weights == pytest.approx(known, abs=1e-6)
    assert exact.errors(known).value == pytest.approx(0.116735, abs=1e-6)
    assert exact.errors(exact.best_fit().weights).value == pytest.approx(0.054377, abs=1e-6)
    agent = learn.lstd(walk, groups, steps=2e6, points=1)
    assert agent.weights == pytest.approx(known, abs=0.02)
    assert agent.curve.lengths[0] == pytest.approx(83.152, rel=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_each_method_finds_its_own_solution(seed):
    rng = np.random.default_rng(seed)
    mdp = bm.problems.garnet(num_states=8, num_actions=2, branching=3, seed=seed)
    phi = np.column_stack([np.ones(8), rng.normal(size=(8, 2))])
    policy = rng.dirichlet([4, 4], 8)
    chain = np.einsum("sa,sat->st", policy, mdp.transitions().toarray().reshape(8, 2, 8))
    rewards = (policy * mdp.rewards().reshape(8, 2)).sum(axis=1)
    psi = phi - 0.7 * chain @ phi

    def solution(left, followed):
        shares = np.linalg.matrix_power((np.eye(8) + followed) / 2, 4096)[0]
        return np.linalg.solve(left.T * shares @ psi, left.T * shares @ rewards)

    problem, settings = (mdp, phi, policy), {"discount": 0.7, "steps": 1_500_000}
    exact = learn.ExactPrediction(*problem, discount=0.7)
    assert exact.td_fixed_point().weights == pytest.approx(solution(phi, chain))
    assert exact.least_residual().weights == pytest.approx(solution(psi, chain))
    sampled = learn.residual_gradient(*problem, **settings).weights
    assert sampled == pytest.approx(solution(psi, chain), abs=0.02)
    uniform = mdp.transitions().toarray().reshape(8, 2, 8).mean(axis=1)
    for method in (learn.lstd, learn.tdc, learn.linear_td):
        off_policy = method(*problem, behavior="uniform", **settings).weights
        assert off_policy == pytest.approx(solution(phi, uniform), abs=0.03)


@pytest.mark.parametrize("samples", [None, 20_000])
@pytest.mark.parametrize(
    ("chain", "features", "policy"),
    [
        ({}, learn.Polynomial(2), "RRLL"),
        ({"num_states": 20, "paying": (1, 20)}, learn.Polynomial(4), "L" * 10 + "R" * 10),
    ],
)
def test_lspi_on_the_chain(chain, features, policy, samples):
    fit = learn.lspi(problems.chain_walk(**chain), features, samples=samples)
    assert fit.converged
    assert "".join(action[0].upper() for action in fit.policy) == policy


@pytest.mark.parametrize("method", [learn.lspi, learn.fitted_value_iteration])
def test_a_feature_for_each_state_gives_the_exact_solution(method):
    fit = method(problems.chain_walk(num_states=50, paying=(10, 41)), np.eye(50), rtol=1e-9)
    assert fit.value(1) == pytest.approx(1.533288, abs=1e-6)
    assert fit.grade().regret < 1e-6
    robot = bm.problems.delivery_robot()
    fit = method(robot, learn.Aggregation(robot.states), discount=0.9, minimize=True, rtol=1e-9)
    assert fit.q == pytest.approx(bm.solve(robot, bm.Discounted(0.9), minimize=True).q, abs=1e-4)


def steps_to_goal(car, act):
    state = car.start()
    for steps in range(1, 1000):
        state, _, ended = car.advance(state, act(state))
        if ended:
            return steps
    return np.inf


@pytest.mark.parametrize("method", [learn.lspi, learn.fitted_value_iteration])
def test_a_batch_of_samples_drives_the_car_uphill(method):
    car = problems.mountain_car()
    fit = method(
        car,
        learn.TileCoding(4, 6),
        samples=10_000,
        max_iterations=8 if method is learn.lspi else 200,
    )
    assert steps_to_goal(car, fit.act) < 200


@pytest.mark.parametrize(("step", "known"), [(0.1, 136), (0.2, 129), (0.5, 117)])
def test_sarsa_on_the_mountain_car(step, known):
    runs = learn.over_seeds(
        learn.linear_sarsa,
        problems.mountain_car(),
        seeds=10,
        episodes=500,
        points=5,
        discount=1,
        step_size=step / 8,
        epsilon=0,
        max_episode_steps=0,
    )
    assert runs.band("lengths").mean[-1] == pytest.approx(known, rel=0.07)


@pytest.mark.parametrize(
    ("features", "options"),
    [
        (learn.TileCoding(), {}),
        (learn.TileCoding(5, 9), {}),
        (learn.TileCoding(), {"lambda_": 0.9}),
        (learn.Fourier(4), {"lambda_": 0.5}),
        (learn.RadialBasis(7), {"lambda_": 0.5}),
    ],
)
def test_default_step_sizes_learn_the_mountain_car(features, options):
    agent = learn.linear_sarsa(
        problems.mountain_car(), features, steps=200_000, points=4, **options
    )
    assert agent.curve.returns[-1] > -160


def test_sarsa_with_features_respects_a_models_actions():
    robot = bm.problems.delivery_robot()
    agent = learn.linear_sarsa(robot, learn.Aggregation(robot.states), discount=0.95, steps=100_000)
    assert agent.grade().regret == 0
    assert agent.act("elevator") == "ride"


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (learn.TileCoding(0), "tilings must be from 1"),
        (learn.TileCoding(8, [2, 3, 4]), "tiles has 3 numbers for observations of 2"),
        (learn.TileCoding(low=1, high=0), "entry 0 of the observation ranges from 1 to 0"),
        (learn.Fourier(10**4), "the limit is 1048576"),
        (learn.Fourier, r"write Fourier\(\)"),
        (np.eye(3), "need numbered states"),
        (lambda x: [1, np.nan], "feature 1 is nan"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        learn.linear_sarsa(problems.mountain_car(), features, steps=10)


def test_least_squares_methods_need_no_discount():
    cliff = problems.cliff_walking()
    assert learn.lspi(cliff, np.eye(38)).grade().value == pytest.approx(-13)
    assert learn.lspi(problems.windy_grid(), np.eye(70)).grade().value == pytest.approx(-15)
    errors = learn.lstd(cliff, np.eye(38), steps=1e5, grade=True).curve.value_error
    assert np.isnan(errors[0])
    assert np.isfinite(errors[-1])
