"""Stochastic games, beside closed forms, exact fractions and best responses found in NumPy."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bellmanite as bm
from bellmanite import games
from bellmanite.cli import main
from bellmanite.games import Game

METHODS = ["shapley", "strategy_iteration"]
PRICES = str(Path(__file__).parents[2] / "examples/prices.csv")
BIG_MATCH = [
    ("play", ("wait", "L"), "play", 1, 1),
    ("play", ("wait", "R"), "play", 1, 0),
    ("play", ("stop", "L"), "lost", 1, 0),
    ("play", ("stop", "R"), "won", 1, 1),
    ("lost", ("wait", "L"), "lost", 1, 0),
    ("won", ("wait", "L"), "won", 1, 1),
]


def random_arrays(seed, states, actions, successors=None, whole=False):
    rng = np.random.default_rng(seed)
    P = rng.exponential(size=(states, *actions, states))
    if successors:
        P *= np.sort(P)[..., [-successors]] <= P
    R = rng.random((len(actions), states, *actions))
    return P / P.sum(-1, keepdims=True), np.floor(3 * R) if whole else R


def facing(table, strategies, player):
    """Averages out the others' actions, which leaves states by the player's own."""
    for other in reversed(range(len(strategies))):
        if other != player:
            shape = [len(table)] + [1] * (table.ndim - 1)
            shape[1 + other] = -1
            table = (table * strategies[other].reshape(shape)).sum(1 + other)
    return table


def best_response(P, r, discount, solve=np.linalg.solve):
    """By policy iteration, in the arithmetic of the arrays."""
    states, policy = np.arange(len(P)), np.zeros(len(P), int)
    for _ in range(100):
        values = solve(np.eye(len(P), dtype=int) - discount * P[states, policy], r[states, policy])
        policy, before = (r + discount * (P @ values)).argmax(1), policy
        if (policy == before).all():
            break
    return values


def solve_exactly(matrix, side):
    both = np.c_[matrix, side]
    for k in range(len(side)):
        both[k] = both[k] / both[k, k]
        both -= np.outer(both[:, k] * (np.arange(len(side)) != k), both[k])
    return both[:, -1]


def fractions(array, normalized=False):
    exact = np.vectorize(Fraction, otypes=[object])(array)
    return exact / exact.sum(-1, keepdims=True) if normalized else exact


def assert_proven(P, R, discount, found):
    strategies = [fractions(own, True) for own in found.strategies]
    for player, sign, bound in ((0, 1, found.upper), (1, -1, found.lower)):
        moves = facing(fractions(P, True), strategies, player)
        paid = sign * facing(fractions(R), strategies, player)
        best = best_response(moves, paid, Fraction(discount), solve_exactly)
        assert all(best <= sign * fractions(bound))
    assert np.all((found.lower <= found.values) & (found.values <= found.upper))


def assert_gains(P, R, discounts, found):
    for player, discount in enumerate(np.broadcast_to(discounts, len(R))):
        moves, paid = (facing(table, found.strategies, player) for table in (P, R[player]))
        own = found.strategies[player]
        chain = np.einsum("sa,sat->st", own, moves)
        values = np.linalg.solve(np.eye(len(P)) - discount * chain, (own * paid).sum(1))
        np.testing.assert_allclose(found.values[player], values, rtol=1e-7, atol=1e-12)
        slack = found.state_gains[player] - (best_response(moves, paid, discount) - values)
        assert slack.min() > -1e-12
        assert slack.max() < 1e-6
        assert found.gains[player] == found.state_gains[player].max()


@pytest.mark.parametrize("method", METHODS)
def test_littmans_soccer(method):
    """The figures come from sweeps to a change of 1e-10, which leaves nine times that."""
    game = games.soccer()
    found = games.solve(game, method=method, atol=1e-11)
    assert game.num_states == 760 + 1
    assert found.method == method
    assert found.value((2, 3, 1, 1, 0)) == pytest.approx(0.2184844403, abs=1e-9)
    assert found.value((2, 3, 1, 1, 1)) == pytest.approx(-0.2184844403, abs=1e-9)
    assert found.initial_value == pytest.approx(0, abs=1e-10)
    assert np.abs(found.values).sum() == pytest.approx(408.146948, abs=1e-6)
    q = bm.q_from_v(game.mdp, found.values, 0.9)[:760].reshape(760, 5, 5)
    assert np.count_nonzero(q.max(1).min(1) - q.min(2).max(1) > 1e-9) == 56


@pytest.mark.parametrize(("size", "discount"), [((4, 5), 0.9999), ((3, 5), 0.99), ((1, 4), 0.9)])
def test_patient_soccer_is_fair_and_takes_few_iterations(size, discount):
    game = games.soccer(*size)
    found = games.solve(game, discount)
    assert found.iterations < 100
    for state in game.states[:-1:7]:
        a_row, a_column, b_row, b_column, ball = state
        mirrored = (b_row, size[1] - 1 - b_column, a_row, size[1] - 1 - a_column, 1 - ball)
        assert found.value(state) == pytest.approx(-found.value(mirrored), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("discount", [0, 0.5, 0.99])
def test_the_big_match_is_worth_a_half(method, discount):
    found = games.solve(Game.from_rows(BIG_MATCH), discount, method=method, rtol=1e-8)
    assert found.value("play") * (1 - discount) == pytest.approx(0.5, rel=1e-8)
    assert found.strategy("play", 0)["wait"] == pytest.approx(1 / (2 - discount), rel=1e-6)
    assert found.upper[1] == found.lower[1] == 0


@pytest.mark.parametrize("seed", range(12))
def test_bounds_hold_in_exact_arithmetic(seed):
    P, R = random_arrays(seed, 4, (3, 2), successors=1 + seed % 3, whole=seed % 2)
    R = (R[0] - seed % 4 / 3) * 10.0 ** (40 * (seed % 5 - 2))
    game, discount = Game.from_arrays(P, R), [0.3, 0.95, 0.99999][seed // 4]
    found = games.solve(game, discount)
    assert found.converged
    assert found.error_bound <= 5e-7 * np.abs(found.values).max()
    assert_proven(P, R, discount, found)
    assert_proven(P, R, discount, games.solve(game, discount, method="shapley", max_iterations=2))
    assert_proven(P, R, discount, games.solve(game, discount, time_limit=0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("far_end", [0, -1e6])
def test_tiny_values_get_six_digits(method, far_end):
    """Each round is matching pennies for the right to go on, which halves the value."""
    rows = [
        (state, (a, b), state - 1 if a == b else "out", 1, float(state == 1 and a == b))
        for state, a, b in product(range(1, 200), range(2), range(2))
    ]
    rows += [("fair", (a, b), "fair", 1, far_end * (-1) ** (a + b)) for a in (0, 1) for b in (0, 1)]
    game = Game.from_rows([*rows, ("fine", (0, 0), "out", 1, far_end)])
    found = games.solve(game, 0.9, method=method)
    for state in (1, 50, 199):
        assert found.value(state) == pytest.approx(0.5 * 0.45 ** (state - 1), rel=5e-7, abs=0)
        position = game.mdp.state_index(state)
        assert found.upper[position] - found.lower[position] <= 1e-6 * found.value(state)


@pytest.mark.parametrize("method", METHODS)
def test_values_that_cancel_take_no_digits_from_others(method):
    """A symmetric game, which is worth 0, beside a separate one with tiny rewards."""
    P, R = random_arrays(6, 8, (3, 3), 3)
    both = scipy.sparse.block_diag([P.reshape(-1, 8), (P + P.swapaxes(1, 2)).reshape(-1, 8) / 2])
    game = Game.from_arrays(both, np.r_[1e-25 * R[0], R[1] - R[1].swapaxes(1, 2)])
    found, alone = games.solve(game, 0.95, method=method), Game.from_arrays(P, R[0])
    expected = 1e-25 * games.solve(alone, 0.95, rtol=1e-10).values
    for each in (found.values, found.lower, found.upper):
        np.testing.assert_allclose(each[:8], expected, rtol=1e-6)
        np.testing.assert_allclose(each[8:], 0, atol=1e-10)


@pytest.mark.parametrize("discount", [1, 0.5])
def test_a_finite_horizon_is_backward_induction(discount):
    P, R = random_arrays(7, 5, (2, 3), 2)
    found = games.solve(Game.from_arrays(P, R[0], start=3).unrolled(4), discount)
    values = np.zeros(5)
    for step in reversed(range(4)):
        values = [games.matrix_game(q).value for q in R[0] + discount * P @ values]
        np.testing.assert_allclose([found.value((step, s)) for s in range(5)], values, rtol=5e-7)
    assert found.initial_value == pytest.approx(values[3])
    assert games.nash(DILEMMA.unrolled(10)).value((0, 0), 1) == pytest.approx(10)
    assert games.solve(MATCH.unrolled(7)).value((0, "play")) == pytest.approx(3.5)


@pytest.mark.parametrize("method", METHODS)
def test_nim_in_turns_without_a_discount(method):
    rows = [
        (
            (pile, player),
            player,
            take,
            (pile - take, 1 - player),
            1,
            (take == pile) * (-1) ** player,
        )
        for pile, player, take in product(range(1, 22), range(2), range(1, 4))
        if take <= pile
    ]
    game = Game.from_turns(rows)
    found = games.solve(game, 1, method=method)
    assert game.is_turn_based
    assert game.actions == ((1, 2, 3, None),) * 2
    for pile in range(1, 22):
        assert found.value((pile, 0)) == pytest.approx(1 if pile % 4 else -1)
        assert not pile % 4 or found.strategy((pile, 0), 0) == {pile % 4: 1}
    greedy = games.evaluate(game, [found.policies[0], lambda state: min(state[0], 3)], 1)
    assert greedy.gains[1] == pytest.approx(2)


@pytest.mark.parametrize("seed", range(4))
def test_turns_beside_plain_iteration(seed):
    P, R = random_arrays(seed, 30, (3,), successors=1 + seed % 2)
    mover = np.arange(30) % 2
    rows = [(s, mover[s], a, t, P[s, a, t], R[0, s, a] - 0.5) for s, a, t in np.argwhere(P)]
    values = np.zeros(30)
    for _ in range(600):
        q = R[0] - 0.5 + 0.95 * P @ values
        values = np.where(mover, q.min(1), q.max(1))
    found = games.solve(Game.from_turns(rows), 0.95)
    np.testing.assert_allclose(found.values, values, rtol=5e-7)
    assert set(np.concatenate(found.strategies, axis=None)) == {0, 1}


def test_a_missed_accuracy_is_loud():
    P, R = random_arrays(0, 4, (2, 2))
    with pytest.raises(bm.AccuracyError, match=r"state \d: the error can be proven") as caught:
        games.solve(Game.from_arrays(P, R[0]), 0.9, atol=1e-20)
    assert_proven(P, R[0], 0.9, pickle.loads(pickle.dumps(caught.value)).solution)
    with pytest.raises(bm.AccuracyError, match=r"no equilibrium .* player \d may gain") as caught:
        games.nash(Game.from_arrays(P, R), 0.9, atol=0, method="homotopy")
    assert not caught.value.solution.converged
    assert_gains(P, R, 0.9, caught.value.solution)


@pytest.mark.parametrize("method", ["auto", "homotopy"])
@pytest.mark.parametrize(
    ("states", "actions", "successors", "whole", "discounts"),
    [
        (16, (4, 4), None, False, 0.95),
        (8, (3, 2), 1, False, (0.5, 0.99)),
        (8, (3, 3), 1, True, 0.9),
        (5, (2, 3, 2), 2, True, 0.9),
        (2, (2, 2, 2, 2), None, False, 0.9),
        (6, (3,), 2, False, 0.9),
    ],
)
def test_nash_leaves_nothing_to_gain(method, states, actions, successors, whole, discounts):
    for seed in range(5):
        P, R = random_arrays(seed, states, actions, successors, whole)
        found = games.nash(Game.from_arrays(P, R), discounts, method=method, seed=seed)
        assert found.converged
        assert found.gains.max() < 1e-6
        assert_gains(P, R, discounts, found)


@pytest.mark.parametrize("method", ["auto", "homotopy"])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_games_of_one_move(method, scale):
    def strategies(*payoffs):
        found = games.nash(Game.from_payoffs(scale * np.array(payoffs)), method=method)
        return np.concatenate(found.strategies, axis=None)

    np.testing.assert_array_equal(strategies([[3, 0], [5, 1]], [[3, 5], [0, 1]]), [0, 1, 0, 1])
    inspection = strategies([[2, 0], [0, 1]], [[0, 3], [1, 0]])
    np.testing.assert_allclose(inspection, [1 / 4, 3 / 4, 1 / 3, 2 / 3])
    forbidden = strategies([[2, 0], [0, 1], [-1e12, -1e12]], [[0, 3], [1, 0], [5, 5]])
    np.testing.assert_allclose(forbidden, [1 / 4, 3 / 4, 0, 1 / 3, 2 / 3])


def test_seeds_find_different_equilibria():
    game = Game.from_payoffs([np.eye(3), np.eye(3)])
    assert len({games.nash(game, seed=seed).strategies[0].argmax() for seed in range(20)}) == 3


def test_nash_of_a_zero_sum_game_has_its_value():
    P, R = random_arrays(1, 6, (3, 3), 2)
    game = Game.from_arrays(P, [R[0], -R[0]])
    values = games.solve(game, 0.9).values
    for method in ("auto", "homotopy"):
        found = games.nash(game, 0.9, method=method)
        np.testing.assert_allclose(found.values, [values, -values], rtol=1e-6)


def test_gains_of_other_strategies():
    P, R = random_arrays(2, 7, (2, 3, 2), 3)
    game = Game.from_arrays(P, R)
    table = np.random.default_rng(0).dirichlet(np.ones(3), 7)
    found = games.evaluate(game, ["uniform", table, lambda state: state % 2], 0.9)
    assert found.gains.min() > 0.1
    assert_gains(P, R, 0.9, found)
    reply = bm.solve(game.against(found, 1), bm.Discounted(0.9))
    np.testing.assert_allclose(reply.values, found.values[1] + found.state_gains[1], rtol=1e-6)
    assert (
        games.evaluate(game, [found.policies[0], reply.policy, found.policies[2]], 0.9).gains[1]
        < 1e-6
    )
    cut = games.nash(game, 0.9, method="homotopy", max_iterations=1)
    assert not cut.converged
    assert cut.iterations == 1
    assert_gains(P, R, 0.9, cut)


def test_threads_change_nothing():
    rng = np.random.default_rng(3)
    R, pairs = rng.random((2, 600, 4, 4)), np.arange(600 * 16)
    P = scipy.sparse.csr_array((np.ones(len(pairs)), (pairs, rng.integers(600, size=len(pairs)))))
    for solver, game in (
        (games.solve, Game.from_arrays(P, R[0])),
        (games.nash, Game.from_arrays(P, R)),
    ):
        with ThreadPoolExecutor(3) as pool:
            one, *others = pool.map(
                lambda n, s=solver, g=game: s(g, 0.5, threads=n, max_iterations=5), [1, 2, 3]
            )
        for other in others:
            np.testing.assert_array_equal(one.values, other.values)
            np.testing.assert_array_equal(one.strategies, other.strategies)


def test_the_iteration_alone_solves_a_sparse_game():
    P, R = random_arrays(1, 100, (3, 3), 6)
    found = games.nash(Game.from_arrays(P, R), 0.95, method="strategy_iteration")
    assert found.gains.max() < 1e-6
    assert_gains(P, R, 0.95, found)


@pytest.mark.parametrize("opponent", [None, "uniform"])
def test_minimax_q_learns_the_value(opponent):
    P, R = random_arrays(4, 5, (2, 3), 2)
    game = Game.from_arrays(P, R[0] - 0.5)
    learner = games.minimax_q(game, 0.8, steps=100_000, opponent=opponent)
    np.testing.assert_allclose(learner.values, games.solve(game, 0.8).values, atol=0.02)
    assert games.evaluate(game, learner, 0.8).gains.max() < 0.05
    in_parts = games.MinimaxQ(game, 0.8).train(777, opponent=opponent)
    assert in_parts.strategy(0, 0)
    assert in_parts.steps == 777
    in_parts.train(100_000 - 777, opponent=opponent)
    np.testing.assert_array_equal(in_parts.values, learner.values)


def test_minimax_q_on_a_game_that_the_caller_plays():
    payoffs = np.array([[3, -1], [-2, 1]])
    learner = games.MinimaxQ((1, 2, 2), 0.9, epsilon=0.5)
    for _ in range(200):
        actions = tuple(learner.act(0, player, explore=True) for player in (0, 1))
        learner.update(0, actions, payoffs[actions], None)
    np.testing.assert_array_equal(learner.q(0), payoffs)
    assert learner.strategy(0, 1) == pytest.approx({0: 2 / 7, 1: 5 / 7})
    assert np.mean([learner.act(0, 0) for _ in range(2000)]) == pytest.approx(4 / 7, abs=0.04)
    halving = games.MinimaxQ((1, 1, 1), 0.5, step_size=0.5, step_decay=0.5, initial=4)
    for expected in (3, 2.625):
        halving.update(0, (0, 0), 0, 0)
        assert halving.values[0] == expected


@pytest.mark.parametrize("options", [{}, {"step_size": 0.9, "step_decay": 0.999, "initial": 1}])
def test_a_saved_learner_goes_on_exactly(tmp_path, options):
    game, path = games.soccer(2, 4), tmp_path / "learner.npz"
    learner = games.minimax_q(game, steps=777, seed=2**63, **options)
    learner.save(path)
    copies = [games.MinimaxQ.load(path, game), pickle.loads(pickle.dumps(learner))]
    learner.train(3000)
    for copy in copies:
        assert copy.train(3000).steps == 3777
        np.testing.assert_array_equal(copy.values, learner.values)
        np.testing.assert_array_equal(copy.strategies, learner.strategies)
    for other, message in ((None, "give the game"), (games.soccer(1, 8), "other states")):
        with pytest.raises(bm.InputError, match=f"learner.npz: .*{message}"):
            games.MinimaxQ.load(path, other)
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"array0": arrays["array0"][1:]})
    with pytest.raises(bm.InputError, match="damaged"):
        games.MinimaxQ.load(path, game)
    taught = games.MinimaxQ((2, 1, 2), 0.5)
    taught.update(1, (0, 1), 3, None)
    taught.save(path)
    np.testing.assert_array_equal(games.MinimaxQ.load(path).q(1), [[0, 3]])


def test_the_command(tmp_path, capsys):
    table, output = tmp_path / "duel.csv", tmp_path / "out.csv"
    cells = zip(product("ab", "LR"), (3, -1, -2, 1), strict=True)
    rows = [f"s,{row},{column},s,1,{reward}" for (row, column), reward in cells]
    table.write_text("\n".join(["state,action_1,action_2,next_state,probability,reward", *rows]))
    assert main(["game", str(table), "--discount", "0.5", "--json", "-o", str(output)]) == 0
    fields, written = json.loads(capsys.readouterr().out), pd.read_csv(output)
    np.testing.assert_allclose(fields["values"], [[2 / 7], [-2 / 7]], rtol=5e-7)
    assert np.all(np.diff([fields["lower"], fields["values"], fields["upper"]], axis=0) >= 0)
    assert written[["player", "action"]].values.tolist() == [[1, "a"], [1, "b"], [2, "L"], [2, "R"]]
    np.testing.assert_allclose(written.probability, np.array([3, 4, 2, 5]) / 7)
    assert main(["game", PRICES, "--horizon", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["values"][0][0] == pytest.approx(3)
    assert main(["game", str(table), "--discount", "0.5", "--atol", "1e-30"]) == 3
    assert "Not converged" in capsys.readouterr().out
    assert main(["game", PRICES]) == 2
    table.write_text("state,player,action,next_state,probability,reward\ns,1,x,t,1,4\ns,1,y,t,1,2")
    assert main(["game", str(table), "--discount", "1", "-o", str(output)]) == 0
    assert pd.read_csv(output).fillna("").values.tolist() == [
        ["s", 0, "", 1, pytest.approx(2)],
        ["s", 1, "y", 1, pytest.approx(-2)],
    ]


def test_every_form_gives_the_same_game(tmp_path):
    P, R = random_arrays(5, 3, (2, 3), 2)
    rows = [(s, (a, b), t, P[s, a, b, t], R[:, s, a, b]) for s, a, b, t in np.argwhere(P)][::-1]
    columns = ["state", "action_1", "Action 2", "next_state", "probability", "reward_2", "reward_1"]
    frame = pd.DataFrame([(s, *ab, t, p, *r[::-1]) for s, ab, t, p, r in rows], columns=columns)
    frame.to_csv(tmp_path / "game.csv", index=False)
    game = Game.from_arrays(P, R)
    game.mdp.save(tmp_path / "game.umb")
    expected = games.nash(game, 0.9)
    for other in (
        Game.from_rows(rows),
        Game.from_table(frame),
        Game.from_table(tmp_path / "game.csv"),
        Game.from_arrays(scipy.sparse.csr_array(P.reshape(-1, 3)), R),
        Game.from_mdp(bm.load(tmp_path / "game.umb")),
        pickle.loads(pickle.dumps(game)),
    ):
        np.testing.assert_allclose(games.nash(other, 0.9).values, expected.values, rtol=1e-8)
    P[...], R[...] = 0, 0
    np.testing.assert_array_equal(games.nash(game, 0.9).values, expected.values)


def test_turns_from_a_table_with_named_players():
    table = {
        "state": ["offer", "offer", "reply", "reply"],
        "player": ["entrant", "entrant", "incumbent", "incumbent"],
        "action": ["enter", "stay out", "fight", "share"],
        "next_state": ["reply", "end", "end", "end"],
        "probability": [1, 1, 1, 1],
        "reward_entrant": [0, 0, -1, 1],
        "reward_incumbent": [0, 2, -1, 1],
    }
    found = games.nash(Game.from_table(table), 1)
    assert found.strategy("offer", "entrant") == {"enter": 1}
    assert found.strategy("reply", "incumbent") == {"share": 1}
    assert found.value("offer", "incumbent") == pytest.approx(1)


MATCH = Game.from_rows(BIG_MATCH)
DILEMMA = Game.from_payoffs([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: Game.from_rows(BIG_MATCH[1:]),
            r"state play: the joint action \(wait, L\) is missing",
        ),
        (lambda: Game.from_rows([(0, (0, 1), 0, 0.5, 0)]), r"state 0, action \(0, 1\): prob"),
        (
            lambda: Game.from_rows([(0, (0, 1), 0, 1, 0), (0, (1, 1), 0, 1, -np.inf)]),
            r"\(1, 1\): reward is infinite",
        ),
        (lambda: Game.from_rows([(0, (0, 1), 0, 1, (1, np.nan))]), "reward 1 is NaN"),
        (lambda: Game.from_rows([(0, (0, 1, 2), 0, 1, 0)]), "has 1 for 3 players"),
        (lambda: Game.from_rows([(0, (0, 1), 0, 1, 0), (1, (0, 1), 0, 1, (1, 2))]), "every reward"),
        (lambda: Game.from_rows([(0, "go", 0, 1, 0)]), "must be a tuple"),
        (lambda: Game.from_rows([(0, 0, 1, 0, 1, 0)]), r"row 0 must be \(state, actions"),
        (lambda: Game.from_rows([]), "no states"),
        (lambda: Game.from_turns([(0, "max", 0, 0, 1, 0)]), "unknown player 'max'"),
        (lambda: Game.from_turns([(0, 0, 0, 0, 1, 0), (0, 1, 0, 0, 1, 0)]), "is missing"),
        (lambda: Game.from_arrays(np.ones((1, 2, 3, 1)), np.ones((1, 3, 2))), "P must have shape"),
        (lambda: Game.from_table(MATCH.mdp.to_frame()), "no column player"),
        (lambda: games.solve(DILEMMA), "use nash"),
        (lambda: games.solve(MATCH), "needs a discount"),
        (lambda: games.solve(MATCH, 1), "going for ever"),
        (lambda: games.solve(MATCH, bm.FiniteHorizon(3, 0.5)), r"game.unrolled\(3\)"),
        (lambda: games.nash(DILEMMA, bm.Discounted([0.5, 0.9])), "vary with the state"),
        (lambda: MATCH.unrolled(10**12), "the horizon is"),
        (lambda: games.solve(MATCH, 1.5), "the discount is 1.5"),
        (lambda: games.solve(Game.from_payoffs([[1e304]]), 0.99), "scale the rewards down"),
        (lambda: games.nash(DILEMMA, [0.5] * 3), "3 discounts for 2 players"),
        (lambda: games.nash(games.soccer(5, 6), method="homotopy"), "2048 at most"),
        (lambda: games.evaluate(DILEMMA, ["uniform", [[0.5, 0.4]]]), "player 1.*sum to 0.9"),
        (lambda: games.evaluate(MATCH, [lambda s: "go", "uniform"], 0.5), "player 0: state play"),
        (lambda: games.minimax_q(DILEMMA), "sum to 0"),
        (lambda: games.MinimaxQ(MATCH, 0.5).update("won", ("stop", "L"), 0, None), "state won"),
        (lambda: games.MinimaxQ((1, 1, 1), 0.5).train(), "no game to play"),
        (lambda: games.soccer(1000, 1000), "at most 10000 cells"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()
