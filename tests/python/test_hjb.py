"""HJB equations against closed forms, Riccati equations and a linear program."""

import copy
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are
from scipy.optimize import linprog
from scipy.stats import norm

import bellmanite as bm
from bellmanite.control import Box, Grid, HjbProblem, problems, solve_hjb

SCHEMES = ["upwind", "semi_lagrangian", "central"]


def searched(problem):
    return replace(problem, controls=Box(problem.controls.low, problem.controls.high))


def orders(errors):
    return np.log2(np.divide(errors[:-1], errors[1:]))


def regulator(points, noise=None, **more):
    return HjbProblem(
        Grid(x=(-3, 3, points), v=(-3, 3, points)),
        drift=lambda x, u: (x[1] - x[0], u[0] - x[1] / 2),
        diffusion=noise,
        cost=lambda x, u: x[0] ** 2 + x[1] ** 2 + u[0] ** 2,
        controls=Box(-9, 9, lambda x, p: -p[1] / 2),
        discount_rate=0.5,
        **more,
    )


RICCATI = solve_continuous_are([[-1.25, 1], [0, -0.75]], [[0], [1]], np.eye(2), [[1]])
PROBES = np.array([[0, 0], [0.75, 0.75], [-0.75, 1.5], [1.5, 0]])


def regulator_values(noise):
    matrix = np.zeros((2, 1)) if noise is None else np.array(noise)
    covariance = np.diag(matrix**2) if matrix.ndim == 1 else matrix @ matrix.T
    return np.sum(PROBES @ RICCATI * PROBES, axis=1) + np.trace(covariance @ RICCATI) / 0.5


@pytest.mark.parametrize(
    ("scheme", "noise", "order"),
    [
        ("upwind", None, 1),
        ("upwind", [0.3, 0.4], 1),
        ("upwind", [[0.4, 0], [-0.2, 0.3]], 1),
        ("upwind", [[0.5], [0.2]], 1),
        ("semi_lagrangian", None, 1),
        ("semi_lagrangian", [[0.2], [-0.5]], 1),
    ],
)
def test_a_regulator_converges_to_the_riccati_solution(scheme, noise, order):
    solutions = [solve_hjb(regulator(n, noise), scheme=scheme) for n in (25, 49, 97)]
    errors = [np.abs(s.value(PROBES) - regulator_values(noise)).max() for s in solutions]
    np.testing.assert_allclose(orders(errors), order, atol=0.2)
    finest = solutions[-1]
    assert finest.used_formula
    np.testing.assert_allclose(finest.control(PROBES)[:, 0], -PROBES @ RICCATI[1], atol=0.06)
    estimate = finest.grid.interpolate(finest.grid_errors, PROBES).max()
    assert 0.7 < estimate / errors[-1] < 1.6


@pytest.mark.parametrize(("scheme", "order"), list(zip(SCHEMES, [1, 1, 2], strict=True)))
def test_the_order_on_a_torus_with_correlated_noise(scheme, order):
    # The cost is made so that V = sin(x) cos(y).
    def cost(x, u):
        (s, t), (c, d) = np.sin(x), np.cos(x)
        generated = d * c * d - 0.5 * s * t - (1 + 1.25) / 2 * s * d - 0.5 * c * t
        return s * d - generated + (c * d) ** 2 / 2 + u[0] ** 2 / 2

    def error(points):
        problem = HjbProblem(
            Grid(*[(0, 2 * np.pi, points)] * 2, periodic=[0, 1]),
            drift=lambda x, u: (np.cos(x[1]) + u[0], 0.5),
            diffusion=[[1, 0], [0.5, 1]],
            cost=cost,
            controls=Box(-2, 2, lambda x, p: -p[0]),
            discount_rate=1,
        )
        x, y = problem.grid.states
        return np.abs(solve_hjb(problem, scheme=scheme).values - np.sin(x) * np.cos(y)).max()

    np.testing.assert_allclose(orders([error(n) for n in (24, 48, 96)]), order, atol=0.2)


@pytest.mark.parametrize("change", [lambda problem: problem, searched])
def test_growth(change):
    found = solve_hjb(change(problems.growth()), rtol=1e-9)
    steady = 4.8039866567
    assert found.value(steady) == pytest.approx(-14.6936784673, abs=5e-8)
    assert found.control(steady)[0] == pytest.approx(steady**0.3 - 0.05 * steady, abs=1e-3)


@pytest.mark.parametrize("change", [lambda problem: problem, searched])
def test_merton(change):
    found = solve_hjb(change(problems.merton(points=801)), scheme="central")
    wealth = np.array([0.5, 1, 3])
    np.testing.assert_allclose(found.value(np.log(wealth)), -625 / wealth, rtol=1e-3)
    np.testing.assert_allclose(found.control(np.log(wealth)), [[0.5, 0.04]] * 3, rtol=2e-3)


def least_time_errors(found):
    """The errors and their estimates, where the best path stays on the grid."""
    x, v = found.grid.states
    side = np.where(x > -v * np.abs(v) / 2, 1, -1)
    exact = side * v + 2 * np.sqrt(np.abs(side * x + v**2 / 2))
    inner = np.maximum(np.abs(x), np.abs(v)) <= 1.5
    return np.abs(found.values - exact)[inner], found.grid_errors[inner]


@pytest.mark.parametrize("controls", [[-1, 0, 1], Box(-1, 1)])
def test_the_double_integrator_meets_its_least_time(controls):
    found = solve_hjb(replace(problems.double_integrator(points=101), controls=controls))
    assert found.scheme == "characteristics"
    np.testing.assert_allclose(found.value([[1, 0], [0, 1]]), [2, 1 + np.sqrt(2)], atol=0.02)
    errors, estimates = least_time_errors(found)
    assert errors.mean() < 0.05
    assert np.mean(errors <= estimates) > 0.9
    assert found.policy[70, 50] == -1
    run = found.simulate([1, 0], 2.5, step=0.01)
    assert run.times[np.hypot(*run.states.T) < 0.05][0] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("scheme", [*SCHEMES[:2], "characteristics"])
def test_the_order_and_the_estimate_at_a_cusp(scheme):
    solutions = [solve_hjb(problems.double_integrator(points=n), scheme=scheme) for n in (61, 121)]
    errors, estimates = zip(*map(least_time_errors, solutions), strict=True)
    assert orders([e.mean() for e in errors]) > (0.7 if scheme == "characteristics" else 0.3)
    assert np.mean(errors[1] <= 1.5 * estimates[1]) > 0.95


@pytest.mark.parametrize(("rate", "sign"), [(0, 1), (0.7, 1), (0.7, -1)])
def test_long_steps_follow_a_spiral_with_its_cost_and_discount(rate, sign):
    # The radius shrinks as exp(-t / 2), until it is 0.5.
    def errors(points, scheme=None):
        problem = HjbProblem(
            Grid((-2, 2, points), (-2, 2, points)),
            drift=lambda x: (-x[0] / 2 - 2 * x[1], 2 * x[0] - x[1] / 2),
            target=lambda x: np.hypot(*x) <= 0.5,
            exit_value=sign,
            discount_rate=rate,
            **{"cost" if sign > 0 else "reward": lambda x: sign * (x[0] ** 2 + x[1] ** 2)},
        )
        radius = np.hypot(*problem.grid.states).clip(0.5)
        left = (0.5 / radius) ** (2 * rate)
        exact = (radius**2 - 0.25 * left) / (1 + rate) + left
        return np.abs(sign * solve_hjb(problem, scheme=scheme).values - exact)[radius < 1.8].mean()

    assert errors(81) < min(0.02, errors(81, "upwind") / 10)
    if rate == 0:  # With a discount, errors of both signs still cancel on these grids.
        assert orders([errors(81), errors(161)]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", ["obstacle", "target"])
def test_long_steps_do_not_slip_through_a_thin_diagonal_wall(kind):
    def wall(x):
        return (np.abs(x[0] + x[1]) < 0.01) & (x[0] < 0.8)

    def goal(x):
        return np.hypot(x[0] - 0.5, x[1] - 0.5) < 0.01

    crash = {"target": lambda x: goal(x) | wall(x), "exit_value": lambda x: 99 * wall(x)}
    problem = HjbProblem(
        Grid((-1, 1, 41), (-1, 1, 41)),
        drift=lambda x, u: (np.cos(u[0]), np.sin(u[0])),
        cost=1,
        controls=np.arange(16) * np.pi / 8,
        **(crash if kind == "target" else {"target": goal, "obstacle": wall}),
    )
    around = 2 * np.hypot(1.3, 0.3)
    assert solve_hjb(problem).value([-0.5, -0.5]) == pytest.approx(around, abs=0.15)


def test_the_least_time_of_a_swing_up_crosses_the_seam():
    # A search over the times of up to four switches of the torque gives 2.44.
    problem = HjbProblem(
        Grid(angle=(-np.pi, np.pi, 100), speed=(-8, 8, 101), periodic="angle"),
        drift=lambda x, u: (x[1], 15 * np.sin(x[0]) + 3 * u[0]),
        cost=1,
        controls=[-2, 2],
        target=lambda x: (np.abs(x[0]) < 0.1) & (np.abs(x[1]) < 0.3),
    )
    one, three = (solve_hjb(problem, threads=threads) for threads in (1, 3))
    assert one.value([np.pi, 0]) == pytest.approx(2.44, abs=0.1)
    np.testing.assert_array_equal(one.values, three.values)


@pytest.mark.parametrize("dimensions", [1, 3, 4])
def test_any_dimension(dimensions):
    # The equation and the scheme are both sums over the axes.
    def solved(count):
        problem = HjbProblem(
            Grid(*[(-1, 1, 9)] * count),
            drift=lambda x, u: u,
            diffusion=[0.3] * count,
            cost=lambda x, u: np.sum(x**2 + u**2, axis=0),
            controls=Box([-2] * count, 2, lambda x, p: -p / 2),
            discount_rate=1,
        )
        return solve_hjb(problem).values

    expected = sum(np.meshgrid(*[solved(1)] * dimensions))
    np.testing.assert_allclose(solved(dimensions), expected, rtol=1e-5)
    assert solved(1)[4] == pytest.approx(0.09 * (np.sqrt(5) - 1) / 2, abs=0.025)


def test_the_bounds_hold_the_solution_of_a_linear_program():
    rng = np.random.default_rng(0)
    size, rates = 12, np.array([[0, 0.7], [1.3, 0]])
    drift, cost = rng.normal(size=(2, 2, size, 3))
    noise, stop = rng.uniform(0, 1, (2, size, 3)), rng.normal(-4, 1, (2, size))
    rows, limits = [], []
    for regime, point, k in np.ndindex(drift.shape):
        row = np.zeros((2, size))
        for move in (-1, 1):
            rate = max(move * drift[regime, point, k], 0) + noise[regime, point, k] ** 2 / 2
            row[regime, (point + move) % size] -= rate
        row[1 - regime, point] -= rates[regime, 1 - regime]
        row[regime, point] = 0.2 - row.sum()
        rows.append(row.ravel())
        limits.append(cost[regime, point, k])
    exact = linprog(-np.ones(2 * size), rows, limits, bounds=[(None, s) for s in stop.flat]).x

    def table(numbers):
        return lambda x, u, regime: numbers[regime, x[0].round().astype(int), u[0].astype(int)]

    problem = HjbProblem(
        Grid((0, size, size), periodic=0),
        drift=table(drift),
        diffusion=table(noise),
        cost=table(cost),
        stop_value=lambda x, regime: stop[regime, x[0].round().astype(int)],
        controls=[0, 1, 2],
        discount_rate=0.2,
        switching=rates,
    )
    found = solve_hjb(problem)
    assert (found.lower.ravel() - 1e-12 <= exact).all()
    assert (exact <= found.upper.ravel() + 1e-12).all()
    assert found.error_bound < 1e-5
    stopped = np.isnan(found.policy[..., 0])
    assert 0 < stopped.sum() < stopped.size
    np.testing.assert_array_equal(stopped.ravel(), np.isclose(exact, stop.ravel()))
    chosen = found.control(problem.grid.coordinates[0], regime=1)
    np.testing.assert_array_equal(chosen[~stopped[1]], found.policy[1][~stopped[1]])


def put(points=401, **more):
    return HjbProblem(
        Grid(log_price=(-3, 5, points)),
        drift=0.05 - 0.3**2 / 2,
        diffusion=0.3,
        reward=0,
        discount_rate=0.05,
        **more,
    )


def payoff(x):
    return np.maximum(1 - np.exp(x[0]), 0)


def test_a_perpetual_american_put():
    power = 2 * 0.05 / 0.3**2
    barrier = power / (1 + power)
    found = solve_hjb(put(1601, stop_value=payoff), scheme="central")
    assert found.value(0) == pytest.approx((1 - barrier) * barrier**power, rel=1e-4)
    assert found.stops(np.log([0.98 * barrier, 1.02 * barrier])).tolist() == [True, False]
    run = found.simulate(np.log(0.9 * barrier), 1)
    assert (run.ended, len(run.times), run.total) == (True, 1, pytest.approx(1 - 0.9 * barrier))


def test_black_scholes_is_of_first_order_in_time():
    d = (0.05 + 0.3**2 / 2) / 0.3
    exact = np.exp(-0.05) * norm.cdf(0.3 - d) - norm.cdf(-d)
    problem = put(1601, horizon=1, terminal_value=payoff)
    solutions = [solve_hjb(problem, scheme="central", steps=n) for n in (8, 16, 32)]
    errors = [abs(s.value(0) - exact) for s in solutions]
    np.testing.assert_allclose(orders(errors), 1, atol=0.1)
    assert solutions[-1].grid_errors[600] == pytest.approx(errors[-1], rel=0.2)
    assert solutions[-1].value(-1, time=1) == pytest.approx(1 - np.exp(-1))
    early = solve_hjb(put(stop_value=payoff, horizon=1), scheme="central", steps=100)
    assert early.value(0) == pytest.approx(american_put_on_a_tree(), rel=5e-3)


def american_put_on_a_tree(steps=500):
    up, growth = np.exp(0.3 / np.sqrt(steps)), np.exp(0.05 / steps)
    chance, values = (growth - 1 / up) / (up - 1 / up), np.zeros(steps + 2)
    for step in range(steps, -1, -1):
        held = (chance * values[1:] + (1 - chance) * values[:-1]) / growth
        values = np.maximum(held, 1 - up ** np.arange(-step, step + 1, 2))
    return values[0]


def test_a_finite_horizon_with_a_cost_that_varies():
    # V = (2 - t) x^2 solves it.
    problem = HjbProblem(
        Grid(x=(-2, 2, 401)),
        drift=lambda x, u: u,
        cost=lambda x, u, t: (1 + (2 - t) ** 2) * x[0] ** 2 + u[0] ** 2,
        controls=Box(-5, 5, lambda x, p: -p / 2),
        horizon=1,
        terminal_value=lambda x: x[0] ** 2,
    )
    found = solve_hjb(problem, steps=40)
    assert found.values_by_step.shape == (41, 401)
    assert found.value(1, time=0.51) == pytest.approx(1.49, abs=0.015)
    assert found.control(1, time=0.5)[0] == pytest.approx(-1.5, abs=0.015)
    assert found.simulate(1, step=0.005).total == pytest.approx(2, abs=1e-3)


def test_exit_times_and_values_at_absorbing_ends():
    problem = HjbProblem(
        Grid(x=(0, 1, 21)),
        drift=0,
        diffusion=1,
        cost=1,
        boundaries="absorbing",
        exit_value=lambda x: 3 * x[0],
    )
    found, (x,) = solve_hjb(problem), problem.grid.states
    np.testing.assert_allclose(found.values, x * (1 - x) + 3 * x, rtol=1e-6)
    runs = found.simulate(np.full(600, 0.5), 3, step=1e-3)
    assert all(run.ended for run in runs)
    assert np.mean([run.total for run in runs]) == pytest.approx(1.75, abs=0.15)
    one_sided = solve_hjb(replace(problem, boundaries={"x": ("reflecting", "absorbing")}))
    np.testing.assert_allclose(one_sided.values, 4 - x**2, rtol=1e-6)


def test_a_path_around_an_obstacle_and_a_pocket_with_no_way_out():
    problem = HjbProblem(
        Grid(x=(-2, 2, 61), y=(-2, 2, 61)),
        drift=lambda x, u: (np.cos(u[0]), np.sin(u[0])),
        cost=1,
        controls=Box(-np.pi, np.pi),
        boundaries="constrained",
        target=lambda x: x[0] >= 1.8,
        obstacle=lambda x: (np.hypot(*x) > 0.5) & (np.hypot(*x) < 1),
    )
    found = solve_hjb(problem, scheme="semi-Lagrangian")
    shortest = np.sqrt(1.8**2 - 1) + np.arcsin(1 / 1.8) + 1.8
    assert found.value([-1.8, 0]) == pytest.approx(shortest, abs=2 * problem.grid.spacings[0])
    assert found.value([[0, 0], [0.7, 0]]).tolist() == [np.inf, np.inf]
    run = found.simulate([-1.8, 0], 6, step=0.03)
    assert run.ended
    assert run.total == pytest.approx(shortest, rel=0.02)
    assert np.hypot(*run.states.T).min() > 1 - problem.grid.spacings[0]


def test_a_heading_near_the_seam_of_its_box():
    problem = HjbProblem(
        Grid((-1, 1, 21), (-1, 1, 21)),
        drift=lambda x, u: (np.cos(u[0]), np.sin(u[0])),
        cost=1,
        controls=Box(-np.pi, np.pi),
        boundaries="absorbing",
        exit_value=lambda x: x[0] * np.cos(0.1) - x[1] * np.sin(0.1),
    )
    np.testing.assert_allclose(solve_hjb(problem).policy[1:-1, 1:-1], np.pi - 0.1, atol=2e-3)


def test_two_controls_along_a_constraint():
    # With no assets, and a wish to borrow, consumption is the wage: log c - l^2 / 2 with c = 2 l.
    problem = HjbProblem(
        Grid(assets=(0, 5, 30)),
        drift=lambda x, u: 2 * u[1] - u[0],
        reward=lambda x, u: np.log(u[0]) - u[1] ** 2 / 2,
        controls=Box([0, 0], [7, 3.3]),
        discount_rate=0.1,
        boundaries="constrained",
    )
    found = solve_hjb(problem)
    np.testing.assert_allclose(found.policy[0], [2, 1], rtol=2e-3)
    assert found.values[0] == pytest.approx((np.log(2) - 0.5) / 0.1, rel=1e-5)


def test_the_search_agrees_with_a_formula_and_replaces_a_wrong_one():
    problem = regulator(21, [0.3, 0.3])
    right = solve_hjb(problem)
    np.testing.assert_allclose(solve_hjb(searched(problem)).values, right.values, rtol=1e-5)
    wrong = solve_hjb(replace(problem, controls=Box(-9, 9, lambda x, p: -p[1])))
    np.testing.assert_allclose(wrong.values, right.values, rtol=1e-5)
    assert not wrong.used_formula
    assert "formula was not the best" in repr(wrong)


def test_the_stationary_density_of_switching_ornstein_uhlenbeck_processes():
    problem = HjbProblem(
        Grid(x=(-5, 5, 201)),
        drift=lambda x: -x,
        diffusion=np.sqrt(2),
        cost=lambda x, regime: x[0] ** 2 + regime,
        discount_rate=1,
        switching=[[-1, 1], [3, -3]],
    )
    found = solve_hjb(problem, scheme="central")
    expected = np.outer([0.75, 0.25], norm.pdf(problem.grid.coordinates[0]))
    np.testing.assert_allclose(found.stationary_density().density, expected, atol=2e-4)
    np.testing.assert_allclose(found.values[:, 100], 2 / 3 + np.array([0.2, 0.4]), rtol=1e-3)
    runs = found.simulate(np.zeros(600), 8, step=0.02, seed=1)
    assert np.mean([run.total for run in runs]) == pytest.approx(2 / 3 + 0.2, abs=0.08)
    assert np.mean([run.regimes[100:] for run in runs]) == pytest.approx(0.25, abs=0.03)
    again = found.simulate(0, 8, step=0.02, seed=1)
    np.testing.assert_array_equal(again.states, runs[0].states)


def test_the_density_of_a_process_that_ends_depends_on_its_start():
    problem = HjbProblem(Grid((0, 1, 11)), drift=0, diffusion=1, cost=1, boundaries="absorbing")
    shares = solve_hjb(problem).stationary_density(0.25).probabilities
    np.testing.assert_allclose(shares[[0, -1]], [0.75, 0.25], atol=1e-6)


def test_the_pendulum_swings_up_and_the_car_arrives():
    run = solve_hjb(problems.pendulum(points=60)).simulate([np.pi, 0], 25, step=0.1)
    assert np.cos(run.states[-1, 0]) > 0.99
    assert np.abs(run.controls).max() == 0.5
    drive = solve_hjb(problems.car()).simulate([-1.5, -1.5, 0.8], 10)
    assert drive.ended
    assert drive.total == pytest.approx(drive.times[-1])
    assert np.hypot(3, 3) - 0.25 < drive.total < 4.6


def test_the_answer_does_not_depend_on_threads_or_on_later_changes():
    gain = np.array([1.0])
    problem = replace(regulator(70, [0.2, 0.2]), drift=lambda x, u: (x[1], gain * u[0]))
    one, three = (solve_hjb(problem, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.values, three.values)
    before = one.simulate([1, 1], 1, step=0.1).states
    gain[0] = -1
    np.testing.assert_array_equal(one.simulate([1, 1], 1, step=0.1).states, before)


@pytest.mark.parametrize("limit", [{"max_iterations": 2}, {"time_limit": 0}])
@pytest.mark.parametrize(
    "problem", [regulator(41), regulator(41, horizon=1), problems.double_integrator(points=41)]
)
def test_a_limit_returns_quietly(problem, limit):
    found = solve_hjb(problem, **limit)
    assert not found.converged
    assert (found.lower <= found.upper).all()
    assert found.control([1, 1]).shape == (1,)


@pytest.mark.parametrize(
    "problem",
    [
        regulator(9, [1, 1], horizon=1, switching=[[0, 1], [2, 0]], stop_value=3),
        problems.double_integrator(points=11),
    ],
)
def test_a_pickle_keeps_the_tables_and_takes_the_problem_back(problem):
    found = solve_hjb(problem)
    loaded = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(found))))
    assert repr(loaded) == repr(found)
    np.testing.assert_array_equal(loaded.policy, found.policy)
    np.testing.assert_array_equal(loaded.value(PROBES, time=0.5), found.value(PROBES, time=0.5))
    np.testing.assert_array_equal(loaded.stops(PROBES), found.stops(PROBES))
    with pytest.raises(bm.InputError, match="call with_problem"):
        loaded.control(PROBES)
    with pytest.raises(bm.InputError, match="the problem has the axes"):
        loaded.with_problem(regulator(5))
    run = pickle.loads(pickle.dumps(found.simulate([1, 0], 0.5, step=0.1)))
    for whole in (loaded.with_problem(problem), copy.deepcopy(found)):
        np.testing.assert_array_equal(whole.simulate([1, 0], 0.5, step=0.1).states, run.states)


def test_a_function_of_one_number_gets_a_hint():
    with pytest.raises(TypeError) as raised:
        solve_hjb(replace(LINE, drift=lambda x, u: math.sin(x[0])))
    assert "drift gets many points at once" in raised.value.__notes__[0]


def test_an_accuracy_beyond_doubles_is_loud():
    with pytest.raises(bm.AccuracyError) as raised:
        solve_hjb(regulator(9, [1, 1]), rtol=1e-18)
    assert not pickle.loads(pickle.dumps(raised.value)).solution.converged


LINE = HjbProblem(
    Grid(x=(0, 1, 11)), drift=lambda x, u: u, cost=1, controls=[-1, 1], discount_rate=1
)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"drift": lambda x, u: np.sqrt(0.65 - u * x)},
            r"state \(x=0.7\), control \(1\): component 0 of the drift is NaN",
        ),
        ({"cost": lambda x, u: np.log(u[0])}, r"\(x=0\), control \(-1\): the cost is NaN"),
        ({"cost": -np.inf}, "the cost is -inf"),
        ({"diffusion": np.inf}, "the diffusion is infinite"),
        ({"diffusion": 1e200}, "too large"),
        ({"drift": lambda x, u: (x[0], x[0])}, "drift must have 1 components"),
        ({"cost": lambda x, u: x[0][:3]}, r"cost has shape \(3,\)"),
        ({"cost": lambda x, u: None}, "cost returned None"),
        ({"cost": lambda x, u, z: 1}, r"cost must take \(x, u\)"),
        ({"cost": lambda x, u, t: 1}, "needs a horizon"),
        ({"reward": 1}, "either a cost or a reward"),
        ({"controls": []}, "empty"),
        ({"controls": [np.nan]}, "control 0 has the component nan"),
        ({"controls": Box(1, 0)}, "finite ends that rise"),
        ({"controls": Box(0, np.inf)}, "finite ends that rise"),
        ({"controls": Box([0] * 9, 1)}, "the limit is 8"),
        ({"controls": [1], "boundaries": "constrained"}, r"\(x=1\): every control"),
        ({"boundaries": "open"}, "unknown boundary 'open'"),
        ({"target": lambda x: x > 2}, "no point of the grid is in the target"),
        ({"exit_value": 1}, "exit_value needs a target"),
        ({"terminal_value": 1}, "terminal_value needs a horizon"),
        ({"horizon": 0}, "the horizon is 0"),
        ({"discount_rate": -1}, "the discount rate is -1"),
        ({"discount_rate": 0}, "every value is infinite"),
        ({"discount_rate": 0, "cost": -1}, "can gain for ever"),
        ({"switching": [[0, -1], [1, 0]]}, "from regime 0 to 1 is -1"),
        ({"switching": [[0, 1]]}, "2 switching rates for 1 regimes"),
        ({"grid": Grid((0, 1, 2**31 - 2)), "horizon": 1}, "GB of memory"),
    ],
)
def test_bad_problems(changes, message):
    with pytest.raises(bm.InputError, match=message):
        solve_hjb(replace(LINE, **changes))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda found: found.value(0, regime=1), "the regime is 1"),
        (lambda found: found.control(np.nan), "not finite"),
        (lambda found: found.simulate(2, 1), "outside the grid"),
        (lambda found: found.with_problem(replace(LINE, cost=None, reward=1)), "has a reward"),
        (
            lambda found: solve_hjb(replace(LINE, diffusion=1), scheme="characteristics"),
            "takes no diffusion",
        ),
        (lambda found: found.simulate(0), "give a duration"),
        (lambda found: found.simulate(0, 1, step=1e-15), "GB of memory"),
    ],
)
def test_bad_uses(use, message):
    with pytest.raises(bm.InputError, match=message):
        use(solve_hjb(LINE))


def test_plots():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    found = solve_hjb(problems.pendulum(points=12))
    run = found.simulate([3, 3], 2, step=0.1)
    ax = found.plot(trajectories=run, ax=figure.add_subplot())
    np.testing.assert_allclose(ax.collections[0].get_array(), found.values.T)
    assert np.nanmax(np.abs(ax.lines[0].get_xdata())) <= np.pi
    assert found.plot_control(ax=figure.add_subplot()).collections[0].get_array().max() == 0.5
    assert len(run.plot(ax=figure.add_subplot()).lines) == 3


@pytest.mark.parametrize(
    ("name", "mixing"),
    [
        ("cost", lambda x: np.linalg.norm(x)),
        ("cost", lambda x, u: np.abs(x).max() + u[0] ** 2),
        ("obstacle", lambda x: np.linalg.norm(x - 0.5) <= 0.2),
        ("drift", lambda x, u: u - x / (1 + np.sum(x**2))),
        ("controls", bm.control.Box([-1, -1], [1, 1], lambda x, p: -p / (1 + np.linalg.norm(p)))),
    ],
)
def test_a_function_that_mixes_the_states_of_a_batch_is_refused(name, mixing):
    grid = bm.control.Grid((-1, 1, 21), (-1, 1, 21))
    parts = {
        "drift": lambda x, u: u,
        "cost": lambda x: np.linalg.norm(x, axis=0),
        "controls": [[0, 1], [1, 0], [0, -1], [-1, 0]],
        "discount_rate": 1,
    }
    assert bm.control.solve_hjb(bm.control.HjbProblem(grid, **parts)).converged
    with pytest.raises(bm.InputError, match="needs axis=0"):
        bm.control.solve_hjb(bm.control.HjbProblem(grid, **parts | {name: mixing}))
