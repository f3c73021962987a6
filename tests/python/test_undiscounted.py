"""Total, Reach and Average as a user meets them, and models in continuous time."""

import math
import pickle

import numpy as np
import pytest
import scipy.sparse

import bellmanite as bm
from samples import METHODS, small, table_of

INF = math.inf
LAKE = "S...\n.P.P\n...P\nP..G"


@pytest.fixture(scope="module")
def bridge():
    """The bridge is quick and may break. The ferry is safe and often late."""
    rows = [
        ("home", "bridge", "town", 0.9, 1),
        ("home", "bridge", "river", 0.1, 1),
        ("home", "ferry", "town", 0.25, 2),
        ("home", "ferry", "home", 0.75, 2),
        ("river", "swim", "river", 1, 1),
    ]
    return bm.Mdp.from_rows(rows, start="home", state_sets={"goal": ["town"]})


@pytest.fixture(scope="module")
def repairs():
    """Up for 2 hours on average, earning 10 an hour. Repairs take 1 hour or a quarter."""
    rows = [
        ("up", "run", "down", 0.5, 10),
        ("down", "slow", "up", 1, -1),
        ("down", "fast", "up", 4, -8),
    ]
    return bm.Mdp.from_rates(rows)


@pytest.mark.parametrize(
    "target",
    [
        "goal",
        "town",
        ["town"],
        {"town"},
        [False, True, False],
        np.array([False, True, False]),
        lambda state: state.startswith("t"),
    ],
)
def test_ways_to_give_states(bridge, target):
    assert bridge.mask(target).tolist() == [False, True, False]
    best = bm.solve(bridge, bm.Reach(target), minimize=True)
    assert best.values == pytest.approx([0.9, 1, 0])
    assert bm.solve(bridge, bm.Total(until=target), minimize=True).initial_value == pytest.approx(8)
    assert pickle.loads(pickle.dumps(best)).explain("home") == best.explain("home")


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_better_action_spreads_along_a_line_in_few_iterations(shuffled):
    size, fire = 3000, 1e-4
    forest = bm.problems.forest(num_states=size, fire_probability=fire)
    numbers = np.random.default_rng(0).permutation(size) if shuffled else np.arange(size)
    mdp = bm.Mdp.from_pairs(
        numbers[forest.pair_states],
        forest.pair_actions,
        forest.rewards(),
        forest.transitions()[:, np.argsort(numbers)],
    )
    best = bm.solve(mdp, bm.Average())
    assert best.values == pytest.approx(4 * (1 - fire) ** (size - 1))
    assert best.iterations < size / 10


def test_a_criterion_keeps_its_own_states(bridge):
    states = ["town"]
    criteria = [bm.Reach(states), bm.Reach(state for state in states)]
    states[0] = "river"
    for criterion in criteria * 2:
        assert bm.solve(bridge, criterion).values.tolist() == [1, 1, 0]


def test_discount_one_is_total(bridge):
    for criterion in (bm.Discounted(1), bm.Total()):
        best = bm.solve(bridge, criterion, minimize=True)
        assert best.values == pytest.approx([8, 0, INF])
        assert best.error_bound < 1e-5


def test_infinite_values_in_q_explain_and_loss(bridge):
    best = bm.solve(bridge, bm.Total(), minimize=True)
    assert best.q[0] == pytest.approx([INF, 8, INF])
    ferry, over = best.explain("home").actions
    assert (ferry.action, ferry.gap, over.q, over.gap) == ("ferry", 0, INF, INF)
    assert best.optimal_actions("home") == ["ferry"]
    assert best.optimal_actions("river") == ["swim"]
    assert "worse by inf" in str(best.explain("home"))
    assert "nan" not in str(best.explain("river"))

    rash = bm.evaluate(bridge, {"home": "bridge", "river": "swim"}, bm.Total(), minimize=True)
    assert rash.values.tolist() == [INF, 0, INF]
    assert rash.initial_value == INF
    assert rash.loss.tolist() == [INF, 0, 0]


def test_explain_for_reach_leaves_the_rewards_out(bridge):
    best = bm.solve(bridge, bm.Reach("goal"))
    assert best.q[0, :2] == pytest.approx([0.9, 1])
    for action in best.explain("home").actions:
        assert sum(outcome.contribution for outcome in action.outcomes) == pytest.approx(action.q)


def test_reach_within_has_steps(bridge):
    criterion = bm.Reach("goal", avoid="river", within=2)
    best = bm.solve(bridge, criterion)
    assert best.policy[:, 0].tolist() == ["ferry", "bridge"]
    assert best.values_by_step[:, 0] == pytest.approx([0.925, 0.9, 0])
    assert best.value("town", step=2) == 1
    assert best.q_at(1)[0, :2] == pytest.approx([0.9, 0.25])
    assert best.explain("home", step=1).value == pytest.approx(0.9)
    patient = bm.evaluate(bridge, {"home": "ferry", "river": "swim"}, criterion)
    assert patient.loss == pytest.approx([0.925 - 0.4375, 0, 0])


def test_a_tiny_probability_keeps_its_digits():
    rows = [(s, 0, to, p) for s in range(5) for to, p in ((s + 1, 1e-3), (6, 1 - 1e-3))]
    assert bm.solve(bm.Mdp.from_rows(rows), bm.Reach(5)).value(0) == pytest.approx(1e-15, 1e-6, 0)


def test_a_sum_without_a_limit_names_its_states():
    seesaw = bm.Mdp.from_rows([("left", "go", "right", 1, 1), ("right", "go", "left", 1, -1)])
    with pytest.raises(bm.InputError, match=r"left.*right"):
        bm.solve(seesaw, bm.Total())


def test_gain_and_bias():
    seesaw = bm.Mdp.from_rows([("left", "go", "right", 1, 3), ("right", "go", "left", 1, 1)])
    best = pickle.loads(pickle.dumps(bm.solve(seesaw, bm.Average())))
    assert best.gain == pytest.approx([2, 2])
    assert best.bias == pytest.approx([0.5, -0.5])
    assert best.pair_q == pytest.approx(best.bias)
    assert "worth 2 on average, with a bias of 0.5" in str(best.explain("left"))
    discounted = bm.solve(seesaw, bm.Discounted(0.5))
    assert discounted.gain is discounted.bias is None


@pytest.mark.parametrize("durations", ["hours", [1, 4], [[1, 4]]])
def test_durations(durations):
    jobs = bm.Mdp.from_rows(
        [(0, "short", 0, 1, {"pay": 3, "hours": 1}), (0, "long", 0, 1, {"pay": 8, "hours": 4})]
    )
    assert bm.solve(jobs, bm.Average()).action(0) == "long"
    best = bm.solve(jobs, bm.Average(durations))
    assert (best.action(0), best.value(0)) == ("short", pytest.approx(3))


@pytest.mark.parametrize(
    "discount", [[0.5, 0.9], np.array([0.5, 0.5, 0.9]), [[0.5, 0.5], [0.9, np.nan]]]
)
def test_discounts_by_state_pair_or_table(discount):
    mdp = bm.Mdp.from_rows([(0, 0, 0, 1, 1), (0, 1, 1, 1, 0), (1, 0, 1, 1, 1)])
    best = bm.solve(mdp, bm.Discounted(discount))
    assert best.values == pytest.approx([5, 10])
    assert pickle.loads(pickle.dumps(best)).pair_q == pytest.approx([3.5, 5, 10])


def test_continuous_time(repairs):
    assert repairs.durations.tolist() == [2, 1, 0.25]
    assert small().durations is None
    best = bm.solve(repairs, bm.Average())
    assert (best.action("down"), best.value("up")) == ("fast", pytest.approx(8))
    generator = np.array([[-0.5, 0.5], [4, -4]])
    expected = np.linalg.solve(0.1 * np.eye(2) - generator, [10, -8])
    chain = bm.Mdp.from_arrays([generator], [10, -8], rates=True)
    for mdp in (repairs, chain):
        for criterion in (bm.Discounted(rate=0.1), bm.Discounted(math.exp(-0.1))):
            assert bm.solve(mdp, criterion).values == pytest.approx(expected)


def test_rates_survive_a_pickle_and_a_file(repairs, tmp_path):
    repairs.save(tmp_path / "repairs.csv")
    assert "rate" in (tmp_path / "repairs.csv").read_text().splitlines()[0].split(",")
    for copy in (pickle.loads(pickle.dumps(repairs)), bm.load(tmp_path / "repairs.csv")):
        assert copy.durations.tolist() == [2, 1, 0.25]
        assert table_of(copy) == table_of(repairs)


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        (lambda: bm.Reach("gaol"), "target: unknown state 'gaol'.*the state sets are goal"),
        (lambda: bm.Reach("goal", avoid=["rivr"]), "avoid: .*did you mean 'river'"),
        (lambda: bm.Total(until=[True]), "until has 1 booleans for 3 states"),
        (lambda: bm.Reach("goal", within=-1), "-1"),
        (lambda: bm.Reach("goal", within=2.5), "within cannot be 2.5"),
        (lambda: bm.Average("hours"), "hours"),
        (lambda: bm.Average([1, 2]), r"durations must have shape \(3,\)"),
        (lambda: bm.Average([1, -2, 1]), "state home, action ferry"),
        (lambda: bm.Discounted([0.5, 1.5, 0.5]), "state home, action ferry"),
        (lambda: bm.Discounted(rate=-0.1), "rate"),
        (lambda: bm.Discounted(rate="high"), "the rate must be a number"),
        (lambda: bm.Discounted(0.9, rate=0.1), "either a discount or a rate"),
        (lambda: bm.Discounted(), "either a discount or a rate"),
    ],
)
def test_bad_criterion(bridge, criterion, message):
    with pytest.raises(bm.InputError, match=message):
        bm.solve(bridge, criterion())


@pytest.mark.parametrize("criterion", [bm.FiniteHorizon(3), bm.Reach("down", within=3)])
def test_steps_are_refused_in_continuous_time(repairs, criterion):
    with pytest.raises(bm.InputError, match="continuous time"):
        bm.solve(repairs, criterion)


def test_a_negative_rate_is_named():
    with pytest.raises(bm.InputError, match="state up, action run"):
        bm.Mdp.from_rates([("up", "run", "down", -2, 0)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("slip", [0, 2 / 3])
def test_the_policy_leaves_the_free_loops_of_a_frozen_lake(slip, method):
    lake = bm.problems.grid_world(LAKE, slip=slip, step_reward=0, pit_reward=0, goal_reward=1)
    for criterion in (bm.Total(), bm.Reach((3, 3))):
        best = bm.solve(lake, criterion, method=method)
        assert best.initial_value == pytest.approx(14 / 17 if slip else 1)
        walked = bm.evaluate(lake, best.policy, bm.FiniteHorizon(2000))
        assert walked.initial_value == pytest.approx(best.initial_value)


def test_a_chain_of_ten_million_states():
    n = 10_000_000
    states = np.arange(n + 1, dtype=np.int32)
    matrix = scipy.sparse.csr_array((np.ones(n), states[1:], states), shape=(n, n + 1))
    chain = bm.Mdp.from_pairs(states[:n], states[:n] * 0, np.ones(n), matrix)
    assert bm.solve(chain, bm.Total()).value(0) == pytest.approx(n)
    assert bm.solve(chain, bm.Reach(n)).value(0) == 1
    assert bm.solve(chain, bm.Average()).bias[0] == pytest.approx(n)
