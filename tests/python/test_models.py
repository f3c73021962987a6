"""The ways to make a model."""

import enum
import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import bellmanite as bm
from samples import SMALL_ROWS, SMALL_VALUES, random_pairs, small, table_of

RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(4), size=(2, 4))
P[P < 0.1] = 0
P /= P.sum(axis=2, keepdims=True)
REWARDS = {"state": RNG.random(4), "pair": RNG.random((4, 2)), "transition": RNG.random((2, 4, 4))}
ON_TRANSITIONS = {
    "state": np.broadcast_to(REWARDS["state"][None, :, None], P.shape),
    "pair": np.broadcast_to(REWARDS["pair"].T[:, :, None], P.shape),
    "transition": REWARDS["transition"],
}


def assert_is_the_reference(mdp, kind, reward=None):
    table = table_of(mdp, reward)
    expected = {
        (s, a, to): (P[a, s, to], ON_TRANSITIONS[kind][a, s, to]) for a, s, to in np.argwhere(P)
    }
    assert table.keys() == expected.keys()
    np.testing.assert_allclose([table[key] for key in expected], list(expected.values()))


def test_labels_keep_their_order_of_first_appearance():
    mdp = bm.Mdp.from_rows([("z", "y", "m", 1, 0), ("a", "x", "z", 1, 0)])
    assert (mdp.states, mdp.actions) == (("z", "m", "a"), ("y", "x"))
    assert mdp.terminal.tolist() == [False, True, False]


@pytest.mark.parametrize("form", [list, np.array, lambda rows: list(np.array(rows, int)), iter])
def test_integer_labels_are_sorted(form):
    mdp = bm.Mdp.from_rows(form([(7, 5, -2, 1.0, 3), (3, 1, 7, 1.0, 4)]))
    assert (mdp.states, mdp.actions) == ((-2, 3, 7), (1, 5))
    assert {type(state) for state in mdp.states} == {int}
    assert bm.solve(mdp, bm.Discounted(0.5)).policy.tolist() == [-1, 1, 5]


def test_any_hashable_label_comes_back_as_itself():
    move = enum.Enum("Move", "LEFT")
    labels = [frozenset({1}), ("x", (1, 2)), None, 2.5, 10**30, b"raw", "\ud800", 1, "1"]
    mdp = bm.Mdp.from_rows(
        (label, move.LEFT, "end", Fraction(1), i) for i, label in enumerate(labels)
    )
    best = bm.solve(mdp, bm.Discounted(0.9))
    assert [best.value(label) for label in labels] == pytest.approx(range(len(labels)))
    assert best.action(None) is move.LEFT


def test_named_rewards_in_rows():
    mdp = bm.Mdp.from_rows(
        [("a", "x", "b", 1, {"time": 2, "fuel": 3}), ("b", "x", "c", 1, {"fuel": 1})]
    )
    assert mdp.reward_names == ["time", "fuel"]
    assert bm.solve(mdp, bm.FiniteHorizon(2)).value("a") == pytest.approx(2)
    assert bm.solve(mdp, bm.FiniteHorizon(2), reward="fuel").value("a") == pytest.approx(4)


@pytest.mark.parametrize("kind", REWARDS)
@pytest.mark.parametrize("layout", ["ass", "sas"])
@pytest.mark.parametrize("sparse_p", [False, True])
@pytest.mark.parametrize("sparse_r", [False, True])
def test_from_arrays(kind, layout, sparse_p, sparse_r):
    def laid_out(array, sparse):
        if array.ndim == 3 and layout == "sas":
            array = array.transpose(1, 0, 2)
        if not sparse or array.ndim == 1:
            return array
        return [sp.csc_matrix(block) for block in array] if array.ndim == 3 else sp.csr_array(array)

    mdp = bm.Mdp.from_arrays(
        laid_out(P, sparse_p), laid_out(REWARDS[kind], sparse_r), layout=layout
    )
    assert_is_the_reference(mdp, kind)


def test_from_arrays_with_named_rewards():
    mdp = bm.Mdp.from_arrays(P.tolist(), REWARDS)
    for kind in REWARDS:
        assert_is_the_reference(mdp, kind, reward=kind)


@pytest.mark.parametrize(
    "matrix", [np.asarray, np.asfortranarray, sp.csr_matrix, sp.coo_array, sp.dok_array]
)
@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8, float])
def test_from_pairs_in_any_order_and_type(matrix, dtype):
    states, actions = np.divmod(np.random.default_rng(1).permutation(8), 2)
    rewards = {
        "state": REWARDS["state"],
        "pair": REWARDS["pair"][states, actions],
        "transition": matrix(REWARDS["transition"][actions, states]),
    }
    transitions = matrix(P[actions, states])
    mdp = bm.Mdp.from_pairs(states.astype(dtype), actions.astype(dtype), rewards, transitions)
    for kind in REWARDS:
        assert_is_the_reference(mdp, kind, reward=kind)


@pytest.mark.parametrize(
    "labels", [(-1, 1), (5, 10**9), (5, 10**15), ("up", "down"), (0.5, 1.5), ((0, 1), (1, 0))]
)
def test_actions_of_pairs_may_be_labels(labels):
    mdp = bm.Mdp.from_pairs([0, 0, 1], [*labels, labels[0]], [1, 2, 0], np.eye(2)[[1, 1, 1]])
    assert mdp.actions == labels
    assert bm.solve(mdp, bm.Discounted(0.9)).action(0) == labels[1]


def test_pairs_by_label():
    mdp = bm.Mdp.from_pairs(
        ["b", "a"], ["x", "y"], [1, 2], np.eye(2), state_labels="ab", action_labels=["y", "x"]
    )
    assert table_of(mdp) == {("a", "y", "b"): (1, 2), ("b", "x", "a"): (1, 1)}


def test_from_pairs_copies_nothing_in_python():
    arguments = random_pairs(50_000)
    tracemalloc.start()
    try:
        values = bm.solve(bm.Mdp.from_pairs(*arguments), bm.Discounted(0.5), atol=1e-6).values
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(values) == 50_000 > peak


def test_sparse_input_stays_sparse():
    size = 300_000
    stay = sp.identity(size, format="csr")
    mdp = bm.Mdp.from_arrays([stay, stay], [stay, 2 * stay])
    assert mdp.summary().transitions == 2 * size
    np.testing.assert_allclose(bm.solve(mdp, bm.Discounted(0.5)).values, 4, rtol=1e-6)


def test_transitions_and_rewards_rebuild_the_model():
    mdp = small()
    again = bm.Mdp.from_pairs(mdp.pair_states, mdp.pair_actions, mdp.rewards(), mdp.transitions())
    np.testing.assert_allclose(bm.solve(again, bm.Discounted(0.9)).values, SMALL_VALUES, rtol=1e-6)


def test_from_function_explores_what_is_reachable():
    def outcomes(state, step):
        yield state + step, 0.5, 1
        yield state, 0.5
        yield -99, 0, 0

    mdp = bm.Mdp.from_function(2, lambda state: [3, 2] if state < 5 else [], outcomes)
    assert mdp.states == (2, 4, 5, 6, 7)
    assert mdp.start.tolist() == [1, 0, 0, 0, 0]
    assert mdp.outcomes(4, 3) == [(4, 0.5, 0), (7, 0.5, 1)]


def test_from_function_stops_at_terminal_states_and_at_its_limit():
    def count_up(**options):
        return bm.Mdp.from_function(0, ["up"], lambda state, _: {state + 1: 1}, **options)

    assert count_up(terminal=[3]).states == range(4)
    assert count_up(terminal=lambda state: state == 0).num_pairs == 0
    with pytest.raises(bm.InputError, match="more than 100 states"):
        count_up(max_states=100)


@pytest.mark.parametrize(
    ("start", "expected"),
    [("b", [0, 1, 0]), ({"a": 0.25, "end": 0.75}, [0.25, 0, 0.75]), ([0.5, 0.5, 0], [0.5, 0.5, 0])],
)
def test_start(start, expected):
    mdp = bm.Mdp.from_rows(SMALL_ROWS, start=start)
    assert mdp.start.tolist() == expected
    initial_value = bm.solve(mdp, bm.Discounted(0.9)).initial_value
    assert initial_value == pytest.approx(np.dot(expected, SMALL_VALUES))


@pytest.mark.parametrize("states", ["b", ["b"], {"b"}, np.array([False, True, False]), "b".__eq__])
def test_terminal_states_and_state_sets(states):
    mdp = bm.Mdp.from_rows(SMALL_ROWS, terminal=states, state_sets={"goal": states})
    assert mdp.actions_of("b") == []
    assert mdp.state_sets == {"goal": ["b"]}


def test_rows_are_rescaled_only_when_close_or_asked():
    close = bm.Mdp.from_rows([(0, 0, 0, 0.5, 0), (0, 0, 1, 0.500004, 0)])
    assert close.summary().largest_correction == pytest.approx(4e-6)
    counts = bm.Mdp.from_rows([(0, 0, 0, 3, 0), (0, 0, 1, 1, 0)], normalize=True)
    assert [outcome.probability for outcome in counts.outcomes(0, 0)] == [0.75, 0.25]


@pytest.mark.parametrize("minimize", [False, True])
def test_an_infinitely_bad_action_is_unavailable(minimize):
    bad = np.inf if minimize else -np.inf
    mdp = bm.Mdp.from_arrays([[[1]], [[0]]], [[3, bad]])
    best = bm.solve(mdp, bm.Discounted(0.5), minimize=minimize)
    assert best.q.tolist() == [[pytest.approx(6), bad]]


def rows(*given, **options):
    return lambda: bm.Mdp.from_rows(given or SMALL_ROWS, **options)


def pairs(states=(0, 1), actions=(0, 0), rewards=(1, 2), transitions=((1, 0), (0, 1)), **options):
    return lambda: bm.Mdp.from_pairs(states, actions, rewards, transitions, **options)


def explore(outcomes):
    return lambda: bm.Mdp.from_function("s", ["a"], lambda state, action: outcomes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (rows(("lobby", "stairs", "up", 0.9, 0)), "state lobby, action stairs: .* sum to 0.9"),
        (rows(((1, 2), frozenset(), 0, -1, 0)), r"state \(1, 2\), action frozenset\(\): negative"),
        (rows(("s", "a", "s", "half", 0)), "state s, action a: probability is 'half'"),
        (rows(("s", "a", "s", 1, None)), "state s, action a: reward is None"),
        (rows(("s", "a", "s", 1, 0), ("s", "a")), "row 1 must be"),
        (rows(([1], "a", "s", 1, 0)), "state labels must be hashable"),
        (lambda: bm.Mdp.from_rows([]), "state"),
        (rows(start="A"), "start: unknown state 'A'"),
        (rows(start={"a": 0.5}), "start probabilities sum to 0.5"),
        (rows(terminal=["ends"]), "terminal: unknown state 'ends'; did you mean 'end'"),
        (rows(terminal=[True]), "1 booleans for 3 states"),
        (rows(state_labels=["a", "b"]), "unknown state 'end'"),
        (rows(state_labels=["a", "a"]), "'a' twice"),
        (pairs(states=(0, 2)), "state 2"),
        (pairs(states=("a", "b")), "state_labels"),
        (pairs(states=(0,)), "2 actions for 1 "),
        (pairs(states=(0, 0)), "state 0, action 0: it has two rows"),
        (pairs(actions=(-1, 1), rewards=(np.nan, 0)), "state 0, action -1: reward is NaN"),
        (pairs(actions=None), "actions must have one entry"),
        (pairs(rewards=(1, 2, 3)), r"rewards must have shape \(2,\)"),
        (pairs(rewards=(1j, 2)), "real numbers"),
        (pairs(transitions=(1, 1)), "transitions must have shape"),
        (pairs(transitions=((1,), (0, 1))), "transitions must be an array"),
        (pairs(state_labels="abc"), "3 state_labels for 2 states"),
        (lambda: bm.Mdp.from_arrays(P.transpose(1, 0, 2), np.zeros(4)), "pass layout='sas'"),
        (lambda: bm.Mdp.from_arrays(P, np.zeros((2, 4))), "transpose it"),
        (lambda: bm.Mdp.from_arrays(P, np.zeros(4), layout="saa"), "layout must be"),
        (lambda: bm.Mdp.from_arrays([sp.eye(2), sp.eye(3)], [0, 0]), r"P\[1\] has shape \(3, 3\)"),
        (explore([]), "state s, action a: there are no outcomes"),
        (explore(("s", 1, 0)), "state s, action a: outcomes must be a list"),
        (explore([(["s"], 1, 0)]), "not hashable"),
    ],
)
def test_bad_input_names_its_place_and_cause(make, message):
    with pytest.raises(bm.InputError, match=message):
        make()


def test_a_misspelled_keyword_is_refused():
    with pytest.raises(TypeError, match="normalise"):
        pairs(normalise=True)()


def test_unpickled_index_arrays_are_not_copied():
    indices = pickle.loads(pickle.dumps(np.arange(5, dtype=np.int32)))
    assert bm.convert.integers(indices) is indices
