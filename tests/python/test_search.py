"""Tree search and its judges, against published counts, closed forms and `bm.solve`."""

import pickle
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import learn, search

BOARD = search.tic_tac_toe()
Heaps = namedtuple("Heaps", "sizes player")


def nim(*sizes):
    def actions(state):
        return [3 * heap + less for heap, size in enumerate(state.sizes) for less in range(size)]

    def step(state, action):
        state.sizes[action // 3] -= action % 3 + 1
        over = not state.sizes.any()
        return Heaps(state.sizes, 1 - state.player), over, over

    start = Heaps(np.array(sizes), 0)
    return search.game(
        start, actions, step, num_actions=9, player=lambda s: s.player, largest_return=1
    )


def test_tic_tac_toe_has_its_published_counts():
    @cache
    def games(state):
        return sum(games(BOARD.advance(state, move)[0]) for move in BOARD.actions(state)) or 1

    assert games(BOARD.start()) == 255_168
    assert games.cache_info().currsize == 5478
    assert len(search.all_positions(BOARD)) == 4520
    returns = search.play(BOARD, "random", "random", episodes=40_000)
    assert np.mean(returns[::2] > 0) == pytest.approx(0.584921, abs=0.012)
    assert np.mean(returns[1::2] > 0) == pytest.approx(0.288095, abs=0.012)


def test_known_positions_are_solved_and_proven():
    solver = search.ExactSolver(BOARD)
    for moves, value, best in (([1, 8], 1, [2]), ([4, 0, 8], 0, [2, 6])):
        state = BOARD.after(moves)
        assert (solver.value(state), solver.best_actions(state)) == (value, best)
        plan = search.plan(BOARD, state, simulations=1e5, exploration=100)
        assert (plan.proven, plan.value, plan.action in best) == (True, value, True)
    for columns in (4, 5):
        assert search.ExactSolver(search.connect_four(rows=4, columns=columns)).value() == 0


def test_nim_follows_boutons_theorem():
    game = nim(1, 2, 3)
    solver = search.ExactSolver(game)
    for state in search.all_positions(game):
        value = 1 if np.bitwise_xor.reduce(state.sizes) else -1
        plan = search.plan(game, state)
        assert solver.value(state) == plan.value == value
        assert plan.proven
        assert plan.action in solver.best_actions(state)


def test_the_worst_case_finds_the_hole_in_a_player():
    def first_free(state):
        return BOARD.actions(state)[0]

    solver = search.ExactSolver(BOARD)
    assert [search.worst_case(BOARD, solver, seat=seat) for seat in (0, 1)] == [0, 0]
    assert [search.worst_case(BOARD, first_free, seat=seat) for seat in (0, 1)] == [-1, -1]
    grade = solver.grade(first_free, [BOARD.start(), BOARD.after([0]), BOARD.after([4])])
    assert grade == search.Grade(3, 2 / 3, 2, 0.5)
    with pytest.raises(bm.InputError, match="not available"):
        search.worst_case(BOARD, lambda state: 0, seat=0)


def test_more_simulations_play_better():
    game = search.connect_four()
    players = (search.Planner(game, simulations=count) for count in (1000, 30))
    assert search.play(game, *players, episodes=20).mean() > 0.7


@pytest.mark.parametrize("rule", ["uct", "puct"])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_random_model_matches_backward_induction(rule, minimize):
    mdp = bm.problems.garnet(num_states=20, num_actions=3, branching=3, seed=4)
    exact = bm.solve(mdp, bm.FiniteHorizon(3), minimize=minimize)
    for state in range(4):
        plan = search.plan(mdp, state, horizon=3, simulations=20_000, rule=rule, minimize=minimize)
        assert plan.value == pytest.approx(exact.value(state), abs=0.03)
        assert not plan.proven


def test_a_model_without_chance_is_proven():
    mdp = bm.problems.grid_world("S..\n.#.\n..G")
    plan = search.plan(mdp, horizon=4, exploration=100)
    assert (plan.proven, plan.value) == (True, -4)


def test_the_scale_of_rewards_makes_no_difference():
    def visits(scale):
        rows = [(0, a, s, 0.5, scale * (a + 3 * s)) for a in range(3) for s in (1, 2)]
        return search.plan(bm.Mdp.from_rows(rows), 0, simulations=500).visits.tolist()

    assert visits(1) == visits(2.0**-40) == visits(2.0**40)


@pytest.mark.parametrize("storage", ["table", "matrix_free"])
def test_a_structured_model_has_the_actions_and_values_of_its_table(storage):
    model = bm.StructuredModel(stock=range(6))
    model.choose(order=range(4))
    model.temporary(held=range(10))
    model.stage(
        lambda stock, order, extra: {"held": stock + order + extra, "reward": -order},
        extra={0: 0.9, 1: 0.1},
    )
    model.stage(
        lambda held, demand: {
            "stock": np.clip(held - demand, 0, 5),
            "reward": 3 * np.minimum(held, demand),
            "allowed": held <= 6,
        },
        demand={0: 0.3, 1: 0.4, 2: 0.3},
        storage=storage,
    )
    game, exact = search.game_of(model), bm.solve(model, bm.FiniteHorizon(2))
    for stock in range(6):
        assert game.actions(stock) == [order for order in range(4) if stock + order <= 5]
    plan = search.plan(game, 0, horizon=2, simulations=30_000)
    assert plan.value == pytest.approx(exact.value(stock=0), abs=0.1)


def test_simulators_and_gymnasium_tables():
    catch = learn.problems.catch(rows=6)
    assert search.play(catch, search.Planner(catch, simulations=300), episodes=10).mean() == 1
    walk = learn.simulator(
        lambda rng: [0.0],
        lambda state, action, rng: (state + action + rng.normal(0, 0.01), action, False),
        actions=2,
        low=[0],
        high=[9],
    )
    assert search.plan(walk, simulations=100, horizon=3).action == 1
    assert search.plan("CliffWalking-v1", 35, simulations=200).action == 2
    with pytest.raises(bm.InputError, match="put into any state"):
        search.plan("CartPole-v1")


def test_a_game_with_chance():
    def step(total, action, rng):
        return (total, total, True) if action == 0 else (int(rng.integers(1, 7)), 0, False)

    # With one more throw of a die to come, keep a 4 and throw a 3 again.
    die = search.game(1, lambda total: (0, 1), step, num_actions=2, chance=True)
    plans = [search.plan(die, total, horizon=2, simulations=1500) for total in (3, 4)]
    assert [plan.action for plan in plans] == [1, 0]
    assert plans[0].value == pytest.approx(3.5, abs=0.25)


def test_an_evaluator_guides_the_search_in_batches():
    solver, sizes = search.ExactSolver(BOARD), []

    def evaluate(states):
        sizes.append(len(states))
        return np.tile(np.arange(9.0), (len(states), 1)), [solver.value(it) for it in states]

    plan = search.plan(BOARD, BOARD.after([0]), evaluator=evaluate, batch_size=8, simulations=200)
    assert (plan.action, max(sizes), plan.visits.sum()) == (4, 8, 200)
    assert plan.priors == pytest.approx(np.arange(1, 9) / 36)
    assert search.plan(BOARD, evaluator=evaluate, simulations=0).action == 8
    only_values = search.plan(BOARD, evaluator=lambda states: [0.25], simulations=1)
    assert only_values.value == -0.25


def test_a_planner_reuses_its_tree_only_where_that_is_right():
    game = search.connect_four()
    planner = search.Planner(game, simulations=1000)
    first = planner.plan()
    assert planner.plan(game.after([first.action])).reused == first.visits.max() - 1
    assert planner.plan(game.after([0, 0, 0, 6, 6, 6])).reused == 0
    assert planner.plan(horizon=9).reused == planner.plan(game.after([3]), horizon=9).reused == 0
    assert planner.plan(game.after([3, 3]), horizon=8).reused > 0
    forgetful = search.Planner(game, simulations=10, reuse=False)
    assert forgetful.plan().reused == forgetful.plan().reused == 0


def test_budgets_and_seeds():
    game = search.connect_four()
    assert search.plan(game, time_limit=0).simulations >= 1
    assert search.plan(game, time_limit=0.01).seconds >= 0.01
    assert search.plan(game, time_limit=99, simulations=7).simulations == 7
    one, same, other = (search.plan(game, simulations=300, seed=seed).q for seed in (1, 1, 2))
    assert one.tolist() == same.tolist() != other.tolist()


def test_games_and_plans_can_be_pickled():
    plan = search.plan(pickle.loads(pickle.dumps(BOARD)), simulations=50)
    assert str(pickle.loads(pickle.dumps(plan))) == str(search.plan(BOARD, simulations=50))


def test_a_planner_is_for_one_thread_and_survives_an_exception():
    faults = []

    def evaluate(states):
        if not faults:
            with ThreadPoolExecutor(1) as pool:
                faults.append(pool.submit(go).exception())
            raise KeyError
        return [0] * len(states)

    go = search.Planner(BOARD, evaluator=evaluate, simulations=9).plan
    with pytest.raises(KeyError):
        go()
    assert "busy" in str(faults[0])
    assert go().visits.sum() == 9


def counter(**changes):
    parts = {"start": (0,), "actions": lambda s: [0], "step": lambda s, a: ((1,), 0, False)}
    return search.game(**parts | {"num_actions": 1} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: search.plan(BOARD, BOARD.after([0, 3, 1, 4, 2])), "nothing to plan"),
        (lambda: search.plan(BOARD, (1, 0, 8, 0)), "not a state"),
        (lambda: search.plan(BOARD, (0, 0)), "4 numbers, not 2"),
        (lambda: BOARD.after([0, 0]), "action 0 is not available"),
        (lambda: search.connect_four(rows=65), "rows must be from 1 to 64, not 65"),
        (lambda: search.plan(BOARD, evaluator=lambda s: [np.nan]), "value of nan"),
        (lambda: search.plan(BOARD, evaluator=lambda s: ([[1]], [0])), r"shape \(1, 1\)"),
        (lambda: search.plan(BOARD, evaluator=lambda s: ([[-1] * 9], [0])), "prior of -1"),
        (lambda: search.plan(counter(actions=lambda s: [1])), "lists the action 1"),
        (lambda: search.plan(counter(step=lambda s, a: (s, np.inf, 0))), "reward is inf"),
        (lambda: search.plan(counter(step=lambda s, a: ((1, 2), 0, 0))), "2 numbers, not 1"),
        (lambda: search.plan(counter(step=lambda s, a: ((2**60,), 0, 0))), r"2\^53"),
        (lambda: search.plan(counter(start=2**60)), r"2\^53"),
        (lambda: search.plan(counter(step=lambda s, a: s)), "step must return"),
        (lambda: search.plan(counter(player=lambda s: 2)), "0 or 1, not 2"),
        (lambda: counter(start="text"), "made of numbers"),
        (lambda: counter(symmetries=[([1], [0])]), "must permute"),
        (lambda: search.ExactSolver(counter()).value(), "over 2000 moves"),
        (lambda: search.ExactSolver(search.connect_four(), max_states=99).value(), "too large"),
        (lambda: search.ExactSolver(learn.problems.catch()), "without chance"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()


@pytest.mark.parametrize("players", [1, 2])
def test_rewards_that_round_are_solved_as_by_plain_recursion(players):
    def check(seed, size=30):
        random = np.random.default_rng(seed)
        after = np.minimum(np.arange(size)[:, None] + random.integers(1, 7, (size, 3)), size)
        rewards = random.normal(size=(size, 3)).round(1)
        mover = random.integers(players, size=size + 1)
        values = np.zeros(size + 1)
        for state in reversed(range(size)):
            signs = np.where(mover[after[state]] == mover[state], 1, -1)
            values[state] = max(rewards[state] + signs * values[after[state]])
        game = search.game(
            0,
            lambda s: range(3),
            lambda s, a: (after[s, a], rewards[s, a], after[s, a] == size),
            num_actions=3,
            player=mover.item if players == 2 else None,
        )
        solver = search.ExactSolver(game)
        assert [solver.value(state) for state in range(size)] == values[:size].tolist()

    for seed in range(40):
        check(seed)


def test_a_game_that_breaks_what_proofs_rest_on_is_refused():
    random = np.random.default_rng(0)
    for message, actions, step in (
        ("largest_return is 1, but .* 3", range(2), lambda s, a: (s, 3, True)),
        ("largest_return is 1, but .* 2", [1], lambda s, a: (s + 1, a, s == 1)),
        ("chance=True", range(2), lambda s, a: (s, random.random(), True)),
        ("not a mask", [False, True], lambda s, a: (s, 0, True)),
    ):
        game = search.game(0, lambda s, it=actions: it, step, num_actions=2, largest_return=1)
        with pytest.raises(bm.InputError, match=message):
            search.plan(game, discount=1)
        with pytest.raises(bm.InputError, match=message):
            search.ExactSolver(game).value()


def test_a_flag_in_a_state_stays_one():
    game = search.game((True, 0), lambda s: [0], lambda s, a: ((False, 1), 0, True), num_actions=1)
    assert repr(game.after([0])) == "(False, 1)"


def test_a_grade_refuses_a_move_that_is_not_available():
    with pytest.raises(bm.InputError, match="chose 0, which is not available"):
        search.ExactSolver(BOARD).grade(lambda state: 0)
