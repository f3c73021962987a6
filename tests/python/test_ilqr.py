"""Iterative LQR, against LQR and SciPy's optimisers."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import bellmanite as bm
from bellmanite.control import ilqr, lqr

A, B = np.array([[1, 0.2], [-0.1, 1.05]]), np.array([[0.3, 0.1], [0.2, 0.4]])
WEIGHTS = np.array([[2, 0.3, 0.1, 0], [0.3, 1, 0, 0.2], [0.1, 0, 0.5, 0.4], [0, 0.2, 0.4, 0.6]])


def linear(x, u):
    return A @ x + B @ u


def quadratic(x, u):
    point = np.concatenate([x, u])
    return point @ WEIGHTS @ point


def swing(x, u):
    speed = x[1] + 0.2 * (u[0] - np.sin(x[0]))
    return [x[0] + 0.2 * speed, speed]


def total(controls, dynamics, cost, state, terminal_cost=lambda x: 0):
    paid = 0
    for control in controls:
        paid, state = paid + cost(state, control), np.array(dynamics(state, control))
    return paid + terminal_cost(state)


@pytest.mark.parametrize("has_derivatives", [True, False])
def test_a_linear_problem_gives_the_lqr_solution(has_derivatives):
    derivatives = {
        "dynamics_derivatives": lambda x, u: (A, B),
        "cost_derivatives": lambda x, u: (2 * WEIGHTS @ np.r_[x, u], 2 * WEIGHTS),
        "terminal_derivatives": lambda x: (2 * x, 2 * np.eye(2)),
    }
    given = {"terminal_cost": lambda x: x @ x} | (derivatives if has_derivatives else {})
    plan = ilqr(linear, quadratic, [1, -2], horizon=12, num_controls=2, **given)
    Q, R, N = WEIGHTS[:2, :2], WEIGHTS[2:, 2:], WEIGHTS[:2, 2:]
    best = lqr(A, B, Q, R, cross=N, terminal_cost=np.eye(2), horizon=12, discrete=True)
    assert (plan.converged, plan.iterations) == (True, 1)
    assert plan.cost == pytest.approx(best.value([1, -2]), rel=1e-10)
    assert_allclose(plan.gain, best.gain, atol=1e-12 if has_derivatives else 1e-5)
    assert plan.simulate([3, 1]).total == pytest.approx(best.value([3, 1]), rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_limits_give_the_constrained_minimum_and_are_never_passed(seed):
    rng = np.random.default_rng(seed)
    start, low, high = 3 * rng.normal(size=2), -rng.uniform(size=2), rng.uniform(size=2)

    def strict(function):
        def checked(x, u):
            assert ((low <= u) & (u <= high)).all()
            return function(x, u)

        return checked

    given = {"horizon": 8, "num_controls": 2, "low": low, "high": high}
    plan = ilqr(strict(linear), strict(quadratic), start, **given)
    peer = optimize.minimize(
        lambda u: total(u.reshape(8, 2), linear, quadratic, start),
        np.zeros(16),
        bounds=list(zip(low, high, strict=True)) * 8,
        tol=1e-14,
    )
    assert plan.cost == pytest.approx(peer.fun, rel=1e-8)
    held = (plan.controls == low) | (plan.controls == high)
    assert held.any()
    assert not plan.gain[held].any()


def test_a_hanging_pendulum_leaves_its_saddle_for_a_minimum():
    cost, terminal = (lambda x, u: 0.01 * u[0] ** 2), (lambda x: 10 * np.cos(x[0]) + x[1] ** 2)
    plan = ilqr(swing, cost, [0, 0], horizon=25, terminal_cost=terminal, low=-1, high=1)
    assert plan.converged
    assert np.cos(plan.states[-1, 0]) < -0.99
    assert (np.diff(plan.history) < 0).all()
    polished = optimize.minimize(
        lambda u: total(u[:, None], swing, cost, [0, 0], terminal),
        plan.controls.ravel(),
        bounds=[(-1, 1)] * 25,
    )
    assert polished.fun == pytest.approx(plan.cost, rel=1e-7)


def test_functions_may_depend_on_the_step_and_the_least_cost_may_be_zero():
    def miss(x, u, t):
        return (x + u - np.sin(t)) ** 2

    plan = ilqr(lambda x, u, t: x + u, miss, 0, horizon=9, time_varying=True)
    assert plan.converged
    assert_allclose(plan.states[1:, 0], np.sin(range(9)), atol=1e-8)


def test_vectorized_functions_give_the_same_plan_in_fewer_calls():
    calls = []

    def cost(x, u, t):
        calls.append(t)
        return u[0] * u[0] + (x[0] - t / 3000) * (x[0] - t / 3000)

    def plan(vectorized):
        calls.clear()
        given = {"horizon": 5000, "time_varying": True, "max_iterations": 1, "high": 0.5}
        found = ilqr(lambda x, u, t: swing(x, u), cost, [0, 0], vectorized=vectorized, **given)
        return found.controls, len(calls)

    (plain, many), (batched, few) = plan(False), plan(True)
    assert_allclose(batched, plain, atol=1e-7)
    assert few < many / 5
    with pytest.raises(bm.InputError, match="each column by itself"):
        ilqr(swing, lambda x, u: np.sum(x**2) + u[0] ** 2, [1, 0], horizon=5, vectorized=True)


def test_a_linear_cost_drives_controls_to_their_limits():
    given = {"low": [-1, 2], "high": [3, 2], "num_controls": 2, "terminal_cost": lambda x: -x}
    plan = ilqr(lambda x, u: x + u.sum(), lambda x, u: 0, 0, horizon=4, **given)
    assert plan.cost == pytest.approx(-20)


def test_a_step_into_nan_is_shortened():
    def utility(x, u):
        return -np.log(u[0]) if u[0] > 0 else np.nan

    def bequest(x):
        return utility(x, x)

    given = {"terminal_cost": bequest, "initial_controls": 0.23}
    plan = ilqr(lambda x, u: x - u, utility, 1, horizon=4, **given)
    assert_allclose(plan.controls, 0.2, rtol=1e-4)


def test_limits_on_work_return_quietly_and_failures_do_not():
    given = {"horizon": 25, "terminal_cost": lambda x: (x[0] - 3) ** 2}
    for limit, iterations in ({"max_iterations": 1}, 1), ({"time_limit": 0}, 0):
        plan = ilqr(swing, lambda x, u: u @ u, [0, 0], **given, **limit)
        assert (plan.converged, plan.iterations) == (False, iterations)
        assert "not converged" in repr(plan)
    wrong = {"dynamics_derivatives": lambda x, u: (1, -1), "terminal_cost": lambda x: x**2}
    with pytest.raises(bm.AccuracyError, match="may be wrong") as caught:
        ilqr(lambda x, u: x + u, lambda x, u: u**2, 1, horizon=3, **wrong)
    assert caught.value.solution.cost == 1
    with pytest.raises(bm.AccuracyError, match="without end"):
        ilqr(lambda x, u: x + u, lambda x, u: float(u[0]), 1, horizon=3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dynamics": lambda x, u: [1, 2, 3]}, r"dynamics has the shape \(3,\)"),
        ({"dynamics": lambda x, u: x + (np.nan if x[0] > 1 else 1)}, r"step 1, state \(2, 3\)"),
        ({"dynamics": None}, "dynamics must be a function"),
        ({"cost": lambda x, u: None}, "cost is None"),
        ({"cost": lambda x, u: np.inf}, "the cost is not finite at step 0"),
        ({"cost_derivatives": lambda x, u: 1}, "two arrays"),
        ({"dynamics_derivatives": lambda x, u: (A, B * np.nan)}, "a derivative of the dynamics"),
        ({"start": []}, "start is empty"),
        ({"start": [1, np.nan]}, "nan"),
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 10**13}, "GB of memory"),
        ({"low": 1, "high": 0}, "control 0 has no value from 1 to 0"),
        ({"high": [1, 2, 3]}, "high has the shape"),
        ({"initial_controls": np.ones((4, 2))}, "initial_controls has the shape"),
        ({"rtol": -1}, "rtol is -1"),
    ],
)
def test_bad_input_is_named(change, message):
    given = {
        "dynamics": linear,
        "cost": quadratic,
        "start": [1, 2],
        "horizon": 3,
        "num_controls": 2,
    }
    with pytest.raises(bm.InputError, match=message):
        ilqr(**given | change)


def test_a_plan_keeps_the_data_that_its_functions_read():
    weight = np.ones(1)
    plan = ilqr(lambda x, u: x + u, lambda x, u: weight * (x**2 + u**2), 1, horizon=2)
    weight[:] = 5
    assert plan.simulate().total == plan.cost == pytest.approx(1.5)


def test_the_example_swings_up_and_stays_up():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pendulum_swing_up.py"))
    plan, run, held = example["main"]()
    assert abs(plan.controls).max() == example["MOST_TORQUE"]
    assert_allclose(run.states[-1], [np.pi, 0], atol=0.1)
    assert_allclose(held, [np.pi, 0], atol=1e-3)
