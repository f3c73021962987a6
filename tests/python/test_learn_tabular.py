"""Tabular learning, against exact solutions and the published experiments."""

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import learn
from bellmanite.learn import problems

CONTROL = {
    "q": (learn.q_learning, {}),
    "double": (learn.double_q_learning, {}),
    "sarsa": (learn.sarsa, {}),
    "sarsa-lambda": (learn.sarsa, {"lambda_": 0.6}),
    "expected": (learn.expected_sarsa, {}),
    "dyna": (learn.dyna_q, {"planning_steps": 3}),
    "sweeping": (learn.prioritized_sweeping, {"planning_steps": 3}),
}
PREDICTION = {
    "first-visit": (learn.monte_carlo, {}),
    "every-visit": (learn.monte_carlo, {"first_visit": False}),
    "td": (learn.td, {}),
    "n-step": (learn.td, {"n": 4}),
    "replacing": (learn.td, {"lambda_": 0.7}),
    "accumulating": (learn.td, {"lambda_": 0.7, "accumulating": True}),
}


def each(methods):
    return pytest.mark.parametrize(("method", "options"), methods.values(), ids=methods)


def grid(mdp, values, rows, columns):
    return [[values[mdp.state_index((r, c))] for c in range(columns)] for r in range(rows)]


@each(CONTROL)
@pytest.mark.parametrize("seed", [0, 1])
def test_defaults_converge_on_a_random_model(method, options, seed):
    mdp = bm.problems.garnet(num_states=12, num_actions=3, branching=3, seed=seed)
    best = bm.solve(mdp, bm.Discounted(0.9))
    agent = method(mdp, discount=0.9, steps=500_000, **options)
    earned = bm.evaluate(mdp, agent.policy, bm.Discounted(0.9)).values
    assert earned == pytest.approx(best.values, rel=0.01)
    assert agent.values == pytest.approx(best.values, rel=0.06)
    grade = agent.grade()
    assert grade.regret == pytest.approx(best.values.mean() - earned.mean(), abs=1e-4)
    assert grade.value_error == pytest.approx(
        np.sqrt(np.mean((agent.values - best.values) ** 2)), abs=1e-4
    )


@each(CONTROL)
def test_defaults_explore_a_long_chain(method, options):
    # Seven waits in a row pay best, and cutting pays at once.
    forest = bm.problems.forest(num_states=8)
    assert method(forest, discount=0.96, steps=300_000, **options).grade().regret == 0


@pytest.mark.parametrize("discount", [0.9, 0.99, 0.999, 1])
@pytest.mark.parametrize("method", [learn.q_learning, learn.double_q_learning])
def test_defaults_cope_with_many_noisy_actions(method, discount):
    grade = method(bm.problems.gambler(), discount=discount, steps=3e6).grade()
    assert grade.value > 0.95 * grade.optimal_value


@pytest.mark.parametrize(
    ("method", "steps"), [(learn.dyna_q, 300_000), (learn.prioritized_sweeping, 100_000)]
)
def test_planning_does_not_trust_lucky_actions(method, steps):
    grade = method(bm.problems.gambler(), discount=0.99, steps=steps).grade()
    assert grade.value > 0.93 * grade.optimal_value


def river_swim(length):
    rows = [(s, "drift", max(s - 1, 0), 1, 0.005 * (s == 0)) for s in range(length)]
    for s in range(length):
        for move, chance in {1: 0.35, 0: 0.6, -1: 0.05}.items():
            rows.append((s, "swim", min(max(s + move, 0), length - 1), chance, s == length - 1))
    return bm.Mdp.from_rows(rows, start=0)


@pytest.mark.parametrize("method", [learn.q_learning, learn.dyna_q, learn.prioritized_sweeping])
@pytest.mark.parametrize("as_gymnasium", [False, True])
def test_defaults_explore_against_the_current(method, as_gymnasium):
    river = river_swim(12)
    env = river.to_gymnasium(max_episode_steps=1000) if as_gymnasium else river
    agent = method(env, discount=0.95, steps=20_000)
    assert (agent.q[:, 1] > agent.q[:, 0]).all()


def test_defaults_find_the_stock_levels_that_random_orders_never_reach():
    grade = learn.q_learning(bm.problems.inventory().expand(), discount=0.99).grade()
    assert grade.regret < 0.01 * abs(grade.optimal_value)


@each(CONTROL)
def test_defaults_reach_the_level_of_a_long_horizon(method, options):
    grade = method(bm.problems.garnet(), discount=0.999, steps=200_000, **options).grade()
    assert grade.regret < 0.02 * grade.optimal_value


def test_centring_is_stable_without_chance():
    ring = bm.Mdp.from_rows(
        [
            (s, move, (s + move) % 50, 1, -((s - 9) ** 2) / 100)
            for s in range(50)
            for move in (-1, 2)
        ]
    )
    best = bm.solve(ring, bm.Discounted(0.999))
    agent = learn.q_learning(ring, discount=0.999, steps=300_000)
    assert agent.values == pytest.approx(best.values, rel=0.01)


def test_a_checkpoint_may_lack_the_state_of_centring(tmp_path):
    mdp = bm.problems.garnet()
    settings = {"discount": 0.9, "step_size": 0.1, "epsilon": 0.1}
    learn.sarsa(mdp, steps=1000, **settings).save(tmp_path / "agent.npz")
    with np.load(tmp_path / "agent.npz") as saved:
        shorter = {name: saved[name][:-1] for name in ("numbers", "integers")}
        np.savez(tmp_path / "shorter.npz", **{**saved, **shorter})
    resumed = learn.load(tmp_path / "shorter.npz", mdp).train(steps=1000)
    assert (resumed.q == learn.sarsa(mdp, steps=2000, **settings).q).all()


def test_default_steps_stay_large_where_nothing_terminates():
    grade = learn.q_learning(bm.problems.garnet(num_actions=30), discount=0.99).grade()
    assert grade.value > 0.99 * grade.optimal_value


@each(PREDICTION)
def test_prediction_finds_the_values_of_a_given_policy(method, options):
    mdp = bm.problems.garnet(num_states=8, num_actions=3, seed=2)
    policy = np.random.default_rng(0).dirichlet(np.ones(3), 8)
    agent = method(mdp, policy, discount=0.8, steps=400_000, max_episode_steps=50, **options)
    assert agent.values == pytest.approx(
        bm.evaluate(mdp, policy, bm.Discounted(0.8)).values, abs=0.05
    )
    assert agent.grade().regret is None
    with pytest.raises(ValueError, match="picks no actions"):
        agent.act(0)


@each(CONTROL | PREDICTION)
def test_a_time_limit_never_cuts_the_bootstrap(method, options):
    forever = bm.Mdp.from_rows([("here", "stay", "here", 1, 1)])
    agent = method(forever, discount=0.9, steps=3000, step_size=0.5, max_episode_steps=2, **options)
    assert agent.value("here") == pytest.approx(10)
    assert agent.episodes == 1500


@pytest.mark.parametrize("n", [1, 2, 3, 5, 50])
def test_n_step_returns_follow_their_definition(n):
    rewards = np.random.default_rng(n).normal(size=11)
    line = bm.Mdp.from_rows([(s, 0, s + 1, 1, r) for s, r in enumerate(rewards)], start=0)
    initial = np.append(np.arange(11.0), 0)
    agent = learn.td(line, n=n, discount=0.9, step_size=1, episodes=1, initial=initial)
    expected = [
        np.polyval(np.append(rewards[s : s + n], initial[min(s + n, 11)])[::-1], 0.9)
        for s in range(11)
    ]
    assert agent.values[:11] == pytest.approx(expected)


@each(CONTROL)
def test_costs_and_unavailable_actions(method, options):
    rows = [
        ("a", "cheap", "b", 1, 1),
        ("a", "dear", "end", 1, 5),
        ("a", "barred", "end", 1, np.inf),
        ("b", "on", "end", 1, 2),
    ]
    agent = method(bm.Mdp.from_rows(rows), discount=1, minimize=True, steps=20_000, **options)
    assert agent.q[0] == pytest.approx([3, 5, np.inf, np.inf], abs=0.02)
    assert [agent.act(state) for state in ("a", "b", "end")] == ["cheap", "on", None]
    with pytest.raises(ValueError, match="state a, action barred"):
        method(bm.Mdp.from_rows(rows), **options)


def test_ties_break_at_random():
    mdp = bm.Mdp.from_rows([(0, a, 1, 1, a == 2) for a in range(5)])
    curve = learn.q_learning(mdp, epsilon=0, step_size=0, steps=50_000, points=1).curve
    assert curve.returns[0] == pytest.approx(0.2, abs=0.01)


def test_double_q_learning_does_not_overestimate_noise():
    rows = [("s", "risk", "t", 1, 0)] + [
        ("t", a, end, 0.5, reward) for a in range(10) for end, reward in (("x", 1), ("y", -1))
    ]
    mdp, settings = bm.Mdp.from_rows(rows, start="s"), {"discount": 1, "epsilon": 1}
    single, double = (
        np.mean(
            [
                a.value("s")
                for a in learn.over_seeds(m, mdp, seeds=40, steps=4000, step_size=0.1, **settings)
            ]
        )
        for m in (learn.q_learning, learn.double_q_learning)
    )
    assert single > 0.25
    assert abs(double) < 0.06


def test_a_state_that_only_stays_put_ends_the_episode():
    mdp = bm.Mdp.from_rows([(0, 0, 1, 1, 5), (1, 0, 1, 1, 0), (1, 1, 1, 1, 0)])
    agent = learn.q_learning(mdp, steps=100, initial=7)
    assert agent.episodes == 100
    assert bm.evaluate(mdp, agent.policy, bm.Discounted(0.9)).values == pytest.approx(agent.values)


def test_taxi_is_learned_to_within_one_percent():
    pytest.importorskip("gymnasium")
    taxi = bm.Mdp.from_gymnasium("Taxi-v4")
    optimum = bm.solve(taxi, bm.Discounted(0.99)).initial_value
    runs = learn.over_seeds(learn.q_learning, taxi, discount=0.99, steps=2e6, seeds=10)
    earned = [bm.evaluate(taxi, agent.policy, bm.Discounted(0.99)).initial_value for agent in runs]
    assert runs[int(np.argmax(earned))].grade().regret == 0
    assert sum(value >= 0.99 * optimum for value in earned) >= 9


def test_the_textbook_models_have_their_known_values():
    def start_value(mdp):
        return bm.solve(mdp, bm.Discounted(mdp.discount)).initial_value

    assert start_value(problems.cliff_walking()) == pytest.approx(-13)
    assert start_value(problems.windy_grid()) == pytest.approx(-15)
    assert start_value(problems.dyna_maze()) == pytest.approx(0.513342, abs=1e-6)
    walk = problems.random_walk(num_states=19, left_reward=-1)
    assert bm.solve(walk, bm.Total()).values[1:-1] == pytest.approx(
        np.arange(1, 20) / 10 - 1, abs=1e-6
    )
    cliff = problems.cliff_walking()
    q = bm.solve(cliff, bm.Total()).q.round(3)
    greedy = q == q.max(axis=1, keepdims=True)
    soft = 0.025 + 0.9 * greedy / greedy.sum(axis=1, keepdims=True)
    assert bm.evaluate(cliff, soft, bm.Total()).initial_value == pytest.approx(-50.800048, abs=1e-4)


def test_the_small_grids_are_learned():
    small = bm.problems.grid_world("G...\n....\n....\n...G")
    learned = grid(small, learn.td(small, discount=1, steps=3e6).values, 4, 4)
    known = [[0, -14, -20, -22], [-14, -18, -20, -20], [-20, -20, -18, -14], [-22, -20, -14, 0]]
    assert np.array(learned) == pytest.approx(np.array(known), abs=0.5)
    jumps = bm.problems.grid_world(
        ".A.B.\n.....\n...b.\n.....\n.a...",
        step_reward=0,
        bump_reward=-1,
        jump_rewards={"A": 10, "B": 5},
    )
    agent = learn.q_learning(jumps, discount=0.9, steps=500_000, epsilon=1, step_size=1)
    top = [21.977485, 24.419428, 21.977485, 19.419428, 17.477485]
    assert grid(jumps, agent.values, 1, 5)[0] == pytest.approx(top, abs=1e-6)


def test_sarsa_keeps_further_from_the_cliff_than_q_learning():
    # Each mean of 200 runs has a standard error of 0.5, and the published one of 0.3.
    settings = {"episodes": 500, "points": 5, "step_size": 0.5, "epsilon": 0.1, "seeds": 200}
    cliff = learn.environment(problems.cliff_walking())
    for method, known in ((learn.q_learning, -50.1), (learn.sarsa, -26.6)):
        band = learn.over_seeds(method, cliff, **settings).band()
        assert band.mean[-1] == pytest.approx(known, abs=2)
        assert band.upper[-1] - band.lower[-1] == pytest.approx(1.8, abs=0.6)


@pytest.mark.parametrize(("step_size", "known"), [(0.05, 0.0355), (0.1, 0.0556), (0.15, 0.0704)])
def test_td_on_the_random_walk(step_size, known):
    walk = problems.random_walk()
    runs = learn.over_seeds(
        learn.td,
        walk,
        seeds=300,
        episodes=100,
        points=1,
        step_size=step_size,
        initial=0.5,
        grade=True,
    )
    assert runs.band("value_error").mean[0] == pytest.approx(known, rel=0.1)


@pytest.mark.parametrize(("planning_steps", "known"), [(0, 25), (5, 5), (50, 3)])
def test_planning_shortens_the_dyna_maze(planning_steps, known):
    runs = learn.over_seeds(
        learn.dyna_q,
        problems.dyna_maze(),
        seeds=100,
        episodes=30,
        planning_steps=planning_steps,
        step_size=0.1,
        epsilon=0.1,
        max_episode_steps=0,
    )
    lengths = runs.band("lengths").mean
    assert lengths[0] == pytest.approx(868.73, rel=0.3)
    assert 1 + np.argmax(lengths < 25) == pytest.approx(known, abs=1 + known // 10)


@pytest.mark.parametrize(
    ("goal", "corner", "total"),
    [((7, 9), 0.0837984073, 31.539014), ((9, 9), 0.0562870287, 31.223106)],
)
def test_planning_with_options_in_four_rooms(goal, corner, total):
    # A goal that is worth 1 is a reward of one discount on entering it.
    rooms = problems.four_rooms(goal=goal, goal_reward=0.9)
    options = problems.hallway_options()
    both = bm.solve(*learn.option_model(rooms, options, 0.9), rtol=1e-10)
    assert both.value((1, 1)) == pytest.approx(corner, abs=1e-10)
    assert both.values.sum() + 1 == pytest.approx(total, abs=1e-6)
    alone = bm.solve(*learn.option_model(rooms, options, 0.9, primitives=False))
    assert (alone.values <= both.values + 1e-6).all()
    assert alone.action((1, 1)) == "north-west to (3, 6)"


def random_option(mdp, seed):
    rng = np.random.default_rng(seed)
    policy = rng.integers(mdp.num_actions, size=mdp.num_states)
    return learn.Option(f"o{seed}", range(4), policy, rng.choice([0, 0.3, 1], mdp.num_states))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("branching", [1, 3])  # With 1, an option's runs fall into several regions.
def test_option_models_match_dense_algebra(seed, branching):
    mdp = bm.problems.garnet(num_states=9, num_actions=2, branching=branching, seed=seed)
    option = random_option(mdp, seed)
    pairs = 2 * np.arange(9) + option.policy
    step = 0.9 * mdp.transitions().toarray()[pairs]
    going_on = np.linalg.inv(np.eye(9) - step * (1 - option.termination))
    smdp, criterion = learn.option_model(mdp, [option], 0.9)
    own = smdp.pair_actions == 2
    assert smdp.rewards()[own] == pytest.approx((going_on @ mdp.rewards()[pairs])[:4])
    discounted = smdp.transitions().toarray() * np.asarray(criterion.discount)[:, None]
    assert discounted[own] == pytest.approx((going_on @ (step * option.termination))[:4])


@pytest.mark.parametrize("method", [learn.smdp_q_learning, learn.intra_option_q_learning])
@pytest.mark.parametrize("primitives", [True, False])
def test_option_values_are_learned(method, primitives):
    mdp = bm.problems.garnet(num_states=9, num_actions=2, branching=3, seed=5)
    options = [random_option(mdp, seed) for seed in (1, 2)]
    exact = bm.solve(*learn.option_model(mdp, options, 0.8, primitives=primitives))
    agent = method(mdp, options, primitives=primitives, discount=0.8, steps=1e6, epsilon=1)
    assert agent.choices == [0, 1, "o1", "o2"]
    assert agent.option_q == pytest.approx(exact.q, abs=0.05)


def test_an_option_that_never_stops_needs_a_discount():
    loop = bm.Mdp.from_rows([(0, "stay", 0, 1, -1), (0, "go", 1, 1, -5)])
    endless = [learn.Option("wait", [0], {0: "stay"})]
    assert bm.solve(*learn.option_model(loop, endless, 0.5)).q[0] == pytest.approx([-2, -5, -2])
    with pytest.raises(ValueError, match="option 'wait': it may never stop"):
        learn.option_model(loop, endless, 1)
    with pytest.raises(ValueError, match="option 'lost', state 0: it may start here"):
        learn.smdp_q_learning(loop, [learn.Option("lost", [0], {})])


def test_a_log_gives_frequencies_and_names_what_it_lacks(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "state,action,reward,next_state,terminated\n"
        "a,go,-1,b,false\na,go,-3,b,false\na,go,-2,a,false\n"
        "b,go,10,goal,true\nb,jump,-1,far,false\n"
    )
    fit = learn.from_log(path, discount=0.5)
    assert fit.mdp.outcomes("a", "go") == [
        ("a", pytest.approx(1 / 3), -2),
        ("b", pytest.approx(2 / 3), -2),
    ]
    assert fit.solution.value("a") == pytest.approx((-2 + 10 / 3) / (1 - 1 / 6))
    assert fit.uncovered == [("a", "jump"), ("far", "go"), ("far", "jump")]
    assert fit.unexplored == ["far"]
    assert fit.solution.value("far") == pytest.approx(-6)
    assert fit.counts.sum() == 5
    assert learn.from_log(path, discount=0.5, unexplored_value=100).solution.action("b") == "jump"


def test_a_termination_ends_the_process_even_in_a_state_that_is_left_elsewhere():
    fit = learn.from_log([(0, 0, 1, 1, False), (1, 0, 2, 0, True)], discount=1)
    assert list(fit.mdp.states) == [0, 1, "end"]
    assert fit.solution.values == pytest.approx([3, 2, 0])


def test_a_policy_from_a_log_can_be_graded_on_the_true_model():
    mdp = bm.problems.garnet(num_states=10, num_actions=3, seed=3)
    rng, chances = np.random.default_rng(0), mdp.transitions().toarray()
    log = [
        (pair // 3, pair % 3, mdp.rewards()[pair], int(after))
        for pair in range(29)
        for after in rng.choice(10, 400, p=chances[pair])
    ]
    fit = learn.from_log(log, discount=0.9, like=mdp)
    assert fit.uncovered == [(9, 2)]
    assert fit.solution.values == pytest.approx(
        bm.evaluate(mdp, fit.policy, bm.Discounted(0.9)).values, rel=0.02
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"discount": 1.5}, "discount must be from 0 to 1"),
        ({"step_size": 2}, "step_size must be from 0 to 1"),
        ({"step_size": "fast"}, "step_size must be"),
        ({"epsilon": float("nan")}, "epsilon must be from 0 to 1"),
        ({"epsilon": learn.Decay(1, 0, 0)}, "at least 1 step"),
        ({"steps": -1}, "steps must be from 0"),
        ({"steps": 1.5}, "steps cannot be 1.5"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"initial": [1, 2]}, "initial has 2 numbers for 148 state-action pairs"),
        ({"max_episode_steps": -2}, "max_episode_steps cannot be -2"),
        ({"reward": "time"}, "no reward named 'time'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        learn.q_learning(problems.cliff_walking(), **options)


@pytest.mark.parametrize("flagged", [False, True])
def test_a_log_knows_an_absorbing_goal_from_the_model_it_is_like(flagged):
    stay, onward = np.eye(4), np.eye(4)[[1, 2, 2, 3]]
    mdp = bm.Mdp.from_arrays([stay, onward], [[-1, -1], [-1, -1], [0, 0], [-1, -1]])
    log = [(0, 0, -1, 0, False), (0, 1, -1, 1, False), (1, 0, -1, 1, False), (1, 1, -1, 2, True)]
    fit = learn.from_log([row[: 4 + flagged] for row in log], discount=0.9, like=mdp)
    assert (fit.unexplored, fit.uncovered) == ([3], [(3, 0), (3, 1)])
    values = bm.evaluate(mdp, fit.policy, bm.Discounted(0.9)).values
    assert values == pytest.approx([-1.9, -1, 0, -10])
    with pytest.raises(ValueError, match="row 0: terminated is 'False'"):
        learn.from_log([(0, 0, 1, 1, "False")])
