"""Level sets against closed forms, and against their own closed loops."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.control import (
    AffineDynamics,
    Ball,
    Box,
    Dynamics,
    Grid,
    ReachProblem,
    problems,
    reachable_set,
    signed_distance,
)

LINE = Grid((-4, 4, 161))
AIR = problems.two_aircraft(points=(27, 21, 24))


def interval(x):
    return np.abs(x[0]) - 0.5


def walker(dimensions):
    return AffineDynamics(control_matrix=np.eye(dimensions), controls=Ball([0] * dimensions, 1))


def ends(found):
    inside = LINE.coordinates[0][found.values <= 0]
    return pytest.approx((inside[0], inside[-1]), abs=0.051)


@pytest.mark.parametrize(
    ("scheme", "order", "points"),
    [("upwind1", 1, 80), ("eno2", 2, 160), ("weno3", 3, 320), ("weno5", 5, 40)],
)
def test_order_of_convergence(scheme, order, points):
    def error(count):
        grid = Grid((0, 2 * np.pi, count), periodic=0)
        problem = ReachProblem(
            grid, AffineDynamics(1), target=lambda x: np.sin(x[0]), horizon=0.5, tube=False
        )
        values = reachable_set(problem, scheme=scheme, cfl=0.05).values
        return np.abs(values - np.sin(grid.coordinates[0] + 0.5)).mean()

    assert np.log2(error(points) / error(2 * points)) > order - 0.2


@pytest.mark.parametrize(
    ("scheme", "order"), [("upwind1", 1), ("eno2", 2), ("weno3", 3), ("weno5", 3)]
)
@pytest.mark.parametrize("forward", [False, True])
def test_order_of_convergence_in_time(scheme, order, forward):
    """On one grid, the change from halving the step is the error in time alone."""
    problem = ReachProblem(
        Grid((0, 2 * np.pi, 24), periodic=0),
        AffineDynamics(lambda x, t: 4 + np.cos(3 * t) + np.sin(x[0])),
        target=lambda x: np.sin(x[0]),
        horizon=1,
        tube=False,
        forward=forward,
    )
    found = [reachable_set(problem, scheme=scheme, cfl=cfl).values for cfl in (0.4, 0.2, 0.1)]
    coarse, fine = np.abs(np.diff(found, axis=0)).mean(axis=1)
    assert np.log2(coarse / fine) > order - 0.2


@pytest.mark.parametrize(("dimensions", "points"), [(1, 41), (2, 41), (3, 25), (4, 17)])
def test_eikonal_arrivals_are_distances(dimensions, points):
    grid = Grid(*[(-2, 2, points)] * dimensions)
    radius = np.linalg.norm(grid.states, axis=0)
    found = reachable_set(ReachProblem(grid, walker(dimensions), target=radius - 1, horizon=0.7))
    shell = (radius > 1) & (radius < 1.5)
    assert np.abs(found.arrivals - (radius - 1))[shell].max() < 0.2 * grid.spacings[0]
    assert np.isinf(found.arrivals[radius > 1.8]).all()


def test_signed_distance_of_one_cell():
    found = signed_distance(Grid((0, 2, 3), (0, 2, 3)), [[1, 1, 1], [1, -1, 1], [1, 1, 1]])
    corner, edge, centre = 1.20710678, 0.5, -0.35355339
    expected = [[corner, edge, corner], [edge, centre, edge], [corner, edge, corner]]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    ring = signed_distance(Grid((0, 6, 6), periodic=0), np.arange(6) == 0)
    assert ring.tolist() == [-0.5, 0.5, 1.5, 2.5, 1.5, 0.5]


def test_double_integrator():
    def least_time(x, v):
        side = np.where(x > -v * np.abs(v) / 2, 1, -1)
        return side * v + 2 * np.sqrt(side * x + v**2 / 2)

    # The states within time 1 of the origin are the target, so the rest take 1 less.
    grid = Grid((-3, 3, 151), (-3, 3, 151))
    target = least_time(*grid.states) - 1
    dynamics = AffineDynamics(lambda x: [x[1], 0], control_matrix=[0, 1], controls=Box(-1, 1))
    found = reachable_set(ReachProblem(grid, dynamics, target=target, horizon=2))
    assert found.time_to_reach([[1, 0], [0, 1]]) + 1 == pytest.approx([2, 1 + 2**0.5], abs=0.03)
    assert found.control([[1, 0], [-1, 0]]).tolist() == [[-1], [1]]
    run = found.simulate([1, 0])
    assert run.ended
    assert run.times[-1] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tube": False}, (-3, 0)),
        ({}, (-3, 0.5)),
        ({"forward": True, "tube": False}, (0, 3)),
        ({"forward": True}, (-0.5, 3)),
        ({"obstacle": lambda x: np.abs(x[0] + 2) - 0.3}, (-1.7, 0.5)),
    ],
)
def test_sets_on_a_line(options, expected, general):
    inputs = {"controls": Box(0, 3), "disturbances": Box(-0.5, 0.5)}
    dynamics = (
        Dynamics(lambda x, u, d: u + d, **inputs)
        if general
        else AffineDynamics(control_matrix=1, disturbance_matrix=1, **inputs)
    )
    problem = ReachProblem(LINE, dynamics, target=interval, horizon=1, **options)
    assert ends(reachable_set(problem)) == expected


def test_dynamics_that_vary_in_time():
    # The state swings out by 2 and back, from a standstill.
    swing = AffineDynamics(lambda x, t: np.sin(t))
    problem = ReachProblem(LINE, swing, target=interval, horizon=2 * np.pi)
    assert ends(reachable_set(problem)) == (-2.5, 0.5)
    assert ends(reachable_set(replace(problem, tube=False))) == (-0.5, 0.5)
    ahead = reachable_set(replace(problem, forward=True))
    assert ends(ahead) == (-0.5, 2.5)
    assert ahead.simulate(1.5).states[[0, -1], 0] == pytest.approx([0.5, 1.5], abs=0.02)


def test_moving_target():
    problem = ReachProblem(LINE, walker(1), target=lambda x, t: interval(x - 2 * t), horizon=1)
    found = reachable_set(problem)
    assert ends(found) == (-0.5, 3.5)
    assert found.simulate(3).ended


def test_optimizer_and_forward_runs():
    grid = Grid((-2, 2, 31), (-2, 2, 31))
    exact = ReachProblem(grid, walker(2), target=lambda x: np.hypot(*x) - 0.5, horizon=1)
    exact = replace(exact, forward=True)
    heading = Dynamics(
        lambda x, u: [np.cos(u[0]), np.sin(u[0])],
        controls=Box(-np.pi, np.pi),
        optimizer=lambda x, p: np.arctan2(-p[1], -p[0]),
    )
    found = reachable_set(replace(exact, dynamics=heading))
    np.testing.assert_allclose(found.values, reachable_set(exact).values, atol=1e-9)
    run = found.simulate([0.6, 0.8])
    np.testing.assert_allclose(run.states[[0, -1]], [[0.3, 0.4], [0.6, 0.8]], atol=0.02)
    assert run.times[[0, -1]] == pytest.approx([0, 0.5], abs=0.02)


def test_aircraft_games_end_as_the_value_says():
    found = reachable_set(AIR)
    starts = np.random.default_rng(0).uniform([4, -5, 2], [16, 5, 4], (60, 3))
    values = found.value(starts)
    totals = np.array([run.total for run in found.simulate(starts)])
    assert (values > 0.5).sum() > 10 < (values < -0.5).sum()
    assert ((totals > 0) == (values > 0))[np.abs(values) > 0.5].all()
    assert found.simulate([19, 0, np.pi], control=0).ended


@pytest.mark.parametrize("way", [(1, 0), (0.5**0.5, 0.5**0.5)])
@pytest.mark.parametrize("minimize", [True, False])
def test_a_run_from_straight_behind_an_obstacle_picks_a_side(way, minimize):
    way = np.array(way)
    pushed = AffineDynamics(disturbance_matrix=np.eye(2), disturbances=Ball([0, 0], 1))
    problem = ReachProblem(
        Grid((-3, 3, 81), (-3, 3, 81)),
        walker(2) if minimize else pushed,
        target=lambda x: np.hypot(*(x - 2 * way[:, None])) - 0.5,
        obstacle=lambda x: np.hypot(*x) - 1,
        horizon=5,
        minimize=minimize,
    )
    run = reachable_set(problem).simulate(-2 * way)
    assert run.ended
    assert run.total <= 0
    # Two tangents, and a sixth of the circle between them.
    assert run.times[-1] == pytest.approx(2 * 3**0.5 + np.pi / 3 - 0.5, abs=0.15)


def test_a_run_from_straight_before_a_danger_picks_a_side():
    swept = AffineDynamics([1, 0], control_matrix=np.eye(2), controls=Ball([0, 0], 0.5))
    grid = Grid((-4, 2, 61), (-3, 3, 61))
    problem = ReachProblem(grid, swept, target=lambda x: np.hypot(*x) - 1, horizon=6)
    run = reachable_set(replace(problem, minimize=False)).simulate([-3, 0])
    # It can leave at 30 degrees, and so pass the center at 1.5.
    assert run.total == pytest.approx(0.5, abs=0.05)


def test_a_run_across_the_seam_of_a_periodic_axis():
    ring = Grid((0, 10, 100), periodic=0)
    found = reachable_set(
        ReachProblem(ring, walker(1), target=lambda x: interval(x - 1), horizon=3)
    )
    for start in 9, -1, 29:
        run = found.simulate(start)
        assert run.ended
        assert run.states[-1, 0] - start == pytest.approx(1.5, abs=0.02)
    # The sign of this matrix would turn past the seam.
    dynamics = AffineDynamics(control_matrix=lambda x: 1 + x[0], controls=Box(-1, 1))
    found = reachable_set(ReachProblem(ring, dynamics, target=lambda x: abs(x - 5), horizon=0.1))
    assert found.control([3, -7]).tolist() == [[1], [1]]


@pytest.mark.parametrize("forward", [False, True])
def test_a_pickle_keeps_the_values_and_steers_with_its_problem(forward):
    dynamics = AffineDynamics(lambda x, t: t, control_matrix=1, controls=Box(-1, 1))
    problem = ReachProblem(LINE, dynamics, target=interval, horizon=1, forward=forward)
    found = reachable_set(problem, scheme="eno2")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(found))))
    assert repr(copy) == repr(found)
    assert np.array_equal(copy.values_at(0.3), found.values_at(0.3))
    assert np.array_equal(copy.time_to_reach([-0.7, 0.9]), found.time_to_reach([-0.7, 0.9]))
    for call in partial(copy.control, 0), partial(copy.simulate, 0), copy.grid_error:
        with pytest.raises(bm.InputError, match="call with_problem"):
            call()
    again = copy.with_problem(problem)
    assert np.array_equal(again.simulate(0.9).states, found.simulate(0.9).states)
    assert again.grid_error() == found.grid_error()
    for change in {"horizon": 2}, {"grid": Grid((-4, 5, 161))}, {"minimize": False}:
        with pytest.raises(bm.InputError, match=f"was solved with {next(iter(change))}="):
            copy.with_problem(replace(problem, **change))


def test_grid_error_covers_the_error():
    grid = Grid((-2, 2, 41), (-2, 2, 41))
    problem = ReachProblem(grid, walker(2), target=lambda x: np.hypot(*x) - 0.5, horizon=1)
    found = reachable_set(problem, scheme="upwind1")
    exact = np.hypot(*grid.states) - 1.5
    error = np.abs(found.values - exact)[np.abs(exact) < 0.1].max()
    assert 0.7 * error < found.grid_error().at_boundary < 3 * error


def test_threads_precision_and_units_do_not_matter():
    problem = replace(AIR, horizon=0.3)
    values = reachable_set(problem, threads=1).values
    assert np.array_equal(reachable_set(problem, threads=3).values, values)
    for unit in (1e-20, 1, 1e20):
        scaled = replace(problem, target=unit * AIR.target(AIR.grid.states))
        found = reachable_set(scaled, single_precision=True)
        np.testing.assert_allclose(found.values / unit, values, atol=1e-3)


def test_limits_return_a_part():
    found = reachable_set(AIR, max_iterations=3)
    assert (found.converged, found.iterations) == (False, 3)
    with pytest.raises(bm.InputError, match="the set is known from"):
        found.value([0, 0, 0], time=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dynamics": AffineDynamics(lambda x: np.sqrt(x[0]))}, r"drift is nan at state \(x0=-4"),
        (
            {"dynamics": Dynamics(lambda x, u: np.log(u), controls=[1, -2])},
            r"velocity is nan at state \(x0=-4\), control \(-2\)",
        ),
        ({"dynamics": AffineDynamics([1, 2])}, "drift must give 1 entries"),
        ({"dynamics": AffineDynamics(1e200)}, "steps"),
        ({"dynamics": AffineDynamics(controls=Box(0, 1))}, "both control_matrix and controls"),
        ({"target": lambda x: x[0] < 0}, "not true or false"),
        ({"target": lambda x: np.linalg.norm(x) - 1}, "target gives a state different answers"),
        ({"dynamics": AffineDynamics(lambda x: x / np.sum(x * x))}, "needs axis=0"),
        ({"dynamics": AffineDynamics(lambda t, x: t)}, r"drift must take \(x\), and after that t"),
        ({"dynamics": Dynamics(lambda x: x, controls=[1])}, r"velocity must take \(x, u\)"),
        ({"horizon": -1}, "horizon is -1"),
    ],
)
def test_bad_problems(change, message):
    problem = ReachProblem(LINE, walker(1), target=interval, horizon=1)
    with pytest.raises(bm.InputError, match=message):
        reachable_set(replace(problem, **change))
