"""The ready-made problems against values computed independently."""

import inspect

import numpy as np
import pytest

import bellmanite as bm
from samples import METHODS, table_of

GRID_UNIFORM = [
    [3.308996, 8.789292, 4.427619, 5.322368, 1.492179],
    [1.521588, 2.992318, 2.250140, 1.907572, 0.547403],
    [0.050822, 0.738171, 0.673113, 0.358186, -0.403141],
    [-0.973592, -0.435495, -0.354882, -0.585605, -1.183075],
    [-1.857701, -1.345231, -1.229267, -1.422918, -1.975179],
]
GRID_OPTIMAL = [
    [21.977485, 24.419428, 21.977485, 19.419428, 17.477485],
    [19.779737, 21.977485, 19.779737, 17.801763, 16.021587],
    [17.801763, 19.779737, 17.801763, 16.021587, 14.419428],
    [16.021587, 17.801763, 16.021587, 14.419428, 12.977485],
    [14.419428, 16.021587, 14.419428, 12.977485, 11.679737],
]


@pytest.fixture(scope="module")
def grid():
    return bm.problems.grid_world(
        ".A.B.\n.....\n...b.\n.....\n.a...",
        step_reward=0,
        bump_reward=-1,
        jump_rewards={"A": 10, "B": 5},
    )


@pytest.fixture(scope="module")
def rental():
    return bm.problems.car_rental()


@pytest.mark.parametrize("method", ["auto", "iteration", "direct"])
def test_grid_under_the_uniform_policy(grid, method):
    result = bm.evaluate(grid, np.full((25, 4), 0.25), bm.Discounted(0.9), method=method, atol=1e-8)
    np.testing.assert_allclose(result.values.reshape(5, 5), GRID_UNIFORM, atol=6e-7, rtol=0)
    loss = np.subtract(GRID_OPTIMAL, GRID_UNIFORM)
    np.testing.assert_allclose(result.loss.reshape(5, 5), loss, atol=2e-6, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_grid_optimum_and_its_ties(grid, method):
    best = bm.solve(grid, bm.Discounted(0.9), method=method, atol=1e-8)
    np.testing.assert_allclose(best.values.reshape(5, 5), GRID_OPTIMAL, atol=6e-7, rtol=0)
    assert best.optimal_actions((0, 1)) == ["up", "down", "left", "right"]
    assert best.optimal_actions((4, 0)) == ["up", "right"]
    assert best.optimal_actions((1, 4)) == ["left"]


@pytest.mark.parametrize("method", METHODS)
def test_car_rental_optimum(rental, method):
    best = bm.solve(rental, bm.Discounted(0.9), method=method, atol=1e-7)
    expected = {
        (0, 0): 421.414063,
        (10, 10): 574.948324,
        (20, 20): 636.989607,
        (20, 0): 554.947706,
        (0, 20): 567.768509,
    }
    assert {state: best.value(state) for state in expected} == pytest.approx(expected, abs=1e-6)
    moved = [best.action((20, second)) for second in range(21)]
    assert moved == [5, 5, 5, 5, 4, 4, 3, 3, 3, 3, 2, 2, 2, 2, 2, 1, 1, 1, 0, 0, 0]


def test_policy_iteration_on_car_rental_takes_the_textbook_steps(rental):
    best = bm.policy_iteration(
        rental, bm.Discounted(0.9), initial_policy=lambda state: 0, trace=True
    )
    assert [iterate.policy_changes for iterate in best.trace] == [318, 272, 79, 8, 0]
    assert np.array_equal(best.trace[-1].policy, best.policy)


@pytest.mark.parametrize("method", ["auto", "iteration", "direct"])
def test_small_grid_under_the_uniform_policy(method):
    grid = bm.problems.grid_world("G...\n....\n....\n...G")
    result = bm.evaluate(grid, bm.uniform_policy(grid), bm.Total(), method=method)
    expected = [[0, 14, 20, 22], [14, 18, 20, 20], [20, 20, 18, 14], [22, 20, 14, 0]]
    np.testing.assert_allclose(-result.values.reshape(4, 4), expected, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_four_by_three_world(method):
    world = bm.problems.grid_world(
        "...G\n.#.P\nS...", slip=0.2, step_reward=-0.04, goal_reward=1, pit_reward=-1
    )
    best = bm.solve(world, bm.Total(), method=method, atol=1e-8)
    # The book's last cells are worth +1 and -1. Here the move into them pays that.
    top, middle = [0.811558, 0.867808, 0.917808, 0], [0.761558, 0.660274, 0]
    expected = [*top, *middle, 0.705308, 0.655308, 0.611416, 0.387925]
    np.testing.assert_allclose(best.values, expected, atol=6e-7, rtol=0)


def test_cliff_walking():
    cliff = bm.problems.grid_world("\n".join(["." * 12] * 3 + ["S" + "C" * 10 + "G"]))
    best = bm.solve(cliff, bm.Total())
    assert best.initial_value == pytest.approx(-13)

    def exploring(state):
        greedy = best.optimal_actions(state)
        return {a: 0.025 + 0.9 * (a in greedy) / len(greedy) for a in cliff.actions}

    explored = bm.evaluate(cliff, exploring, bm.Total(), atol=1e-8)
    assert explored.initial_value == pytest.approx(-50.800048, abs=6e-7)


@pytest.mark.parametrize(
    "criterion", [bm.FiniteHorizon(200), bm.Total(), bm.Reach("goal")], ids=str
)
def test_gambler(criterion):
    best = bm.solve(bm.problems.gambler(), criterion, atol=1e-10)
    expected = {1: 0.002065625, 25: 0.16, 50: 0.4, 51: 0.403098437, 75: 0.64, 99: 0.964332967}
    assert {state: best.value(state) for state in expected} == pytest.approx(expected, abs=1e-9)


def test_forest():
    best = bm.solve(bm.problems.forest(), bm.Discounted(0.9))
    np.testing.assert_allclose(best.values, [26.244, 29.484, 33.484], rtol=1e-6)


def test_robot_takes_the_stairs_when_the_elevator_is_mostly_full():
    def first_move(**parameters):
        robot = bm.problems.delivery_robot(**parameters)
        return bm.solve(robot, bm.Discounted(0.95)).action("lobby")

    assert first_move() == "call_elevator"
    assert first_move(elevator_full=0.9) == "take_stairs"


NOT_MODELS = {"aiyagari_equilibrium", "aiyagari_market", "reorder_policy", "reorder_rule"}


@pytest.mark.parametrize("name", sorted(set(bm.problems.__all__) - NOT_MODELS))
def test_defaults_are_those_of_the_library(name):
    core = getattr(bm._core, name.removeprefix("stochastic_").title().replace("_", ""))()
    parameters = inspect.signature(getattr(bm.problems, name)).parameters
    fields = {
        field for field in dir(core) if field[0] != "_" and not callable(getattr(core, field))
    }
    assert set(parameters) == fields
    for parameter in parameters.values():
        if parameter.default is not None:
            assert np.array_equal(getattr(core, parameter.name), parameter.default)


def test_garnet_follows_its_seed():
    first, again, other = (table_of(bm.problems.garnet(seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("parameters", [{"elevator_full": 2}, {"elevator_full": "often"}])
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(bm.InputError, match="elevator_full"):
        bm.problems.delivery_robot(**parameters)
