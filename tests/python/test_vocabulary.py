"""The same words mean the same in every part, and each result goes where a solution does."""

import functools
import inspect

import numpy as np
import pytest
from matplotlib.figure import Figure

import bellmanite as bm
from bellmanite import economics, learn

CHAIN = learn.problems.chain_walk()
HOUSEHOLD = economics.Savings(
    grid=np.linspace(0, 9, 2000),
    shocks=economics.rouwenhorst(5, persistence=0.9, volatility=0.2).exp(),
    resources=lambda assets, income: assets + income,
    marginal_return=1,
    discount=0.99,
)


def leaky_ring(leak, size=9000):
    onward = [(state, 0, (state + 1) % size, 1 - leak, 1) for state in range(size)]
    return bm.Mdp.from_rows(onward + [(state, 0, -1, leak, 1) for state in range(size)])


def public_objects():
    """Every function, class, method and property that a user can get to by public names."""
    waiting, seen = [("bm", bm)], set()
    while waiting:
        path, item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        yield path, item
        if inspect.ismodule(item):
            own = [n for n, v in vars(item).items() if getattr(v, "__module__", 0) == item.__name__]
            members = [(name, getattr(item, name)) for name in getattr(item, "__all__", own)]
        elif inspect.isclass(item):
            ours = [kind for kind in item.__mro__ if kind.__module__.startswith("bellmanite")]
            members = [member for kind in ours for member in vars(kind).items()]
        else:
            continue
        kinds = (type, type(bm), property, functools.cached_property, classmethod, staticmethod)
        waiting += [
            (f"{path}.{name}", member)
            for name, member in members
            if name[0] != "_" and (isinstance(member, kinds) or inspect.isfunction(member))
        ]


def test_every_public_name_has_a_docstring():
    def is_described(path, item):
        # Dataclasses and named tuples make up one of their own.
        text = item.__doc__ or ""
        return text and not (inspect.isclass(item) and text.startswith(f"{item.__name__}("))

    found = dict(public_objects())
    assert {"bm.Mdp.save", "bm.learn.problems.catch"} <= found.keys()
    assert sorted(path for path, item in found.items() if not is_described(path, item)) == []


@pytest.mark.parametrize("method", [economics.endogenous_grid, economics.solve_continuous])
def test_grid_methods_take_the_options_of_solve(method):
    stopped = method(HOUSEHOLD, time_limit=0, progress=print)
    assert not stopped.converged
    loose = method(HOUSEHOLD, tolerance=0.5)
    assert loose.converged
    assert loose.iterations < 10


def test_learning_stops_at_a_time_limit_and_keeps_what_it_learned():
    agent = learn.q_learning(CHAIN, steps=1e15, time_limit=0.01)
    assert 0 < agent.steps < 1e15
    assert agent.grade().regret == 0


def test_agents_that_take_turns_share_a_time_limit():
    runs = learn.over_seeds(learn.q_learning, "FrozenLake-v1", seeds=3, steps=0)
    assert all(agent.steps > 0 for agent in runs.train(steps=1e15, time_limit=0.6))


@pytest.mark.parametrize("name", ["policy.csv", "policy.parquet", "policy.xlsx"])
@pytest.mark.parametrize("steps", ["endless", "alike", "varied"])
def test_a_saved_evaluation_loads_as_the_stochastic_policy_that_it_is(tmp_path, name, steps):
    robot = bm.problems.delivery_robot()
    mixed = {"call_elevator": 0.3, "take_stairs": 0.7}
    policy = {"lobby": mixed, "landing": mixed, "elevator": "ride"}
    if steps == "varied":
        policy = [policy, policy | {"landing": "take_stairs"}, bm.uniform_policy(robot)]
    criterion = bm.Discounted(0.9) if steps == "endless" else bm.FiniteHorizon(3)
    first = bm.evaluate(robot, policy, criterion)
    first.save(tmp_path / name)
    for saved in (bm.load_policy(tmp_path / name, robot), first.to_frame()):
        assert bm.evaluate(robot, saved, criterion).values == pytest.approx(first.values, 1e-12)


def test_an_agent_goes_where_a_solution_does():
    agent, best = learn.q_learning(CHAIN, steps=50_000), bm.solve(CHAIN)
    assert [agent.action(state) for state in CHAIN.states] == agent.to_frame()["action"].tolist()
    assert bm.evaluate(CHAIN, agent).values == pytest.approx(best.values)
    assert bm.simulate(agent).mean == bm.simulate(best).mean
    for analysis in (bm.occupancy, bm.stationary_distribution):
        assert np.array_equal(analysis(agent), analysis(best))
    assert agent.curve.to_frame()["steps"].iloc[-1] == 50_000
    for plot in (bm.plot.values, bm.plot.policy):
        assert plot(agent, ax=Figure().subplots()).has_data()


def test_a_stochastic_result_stands_for_its_probabilities():
    soft = economics.solve_soft(CHAIN)
    mixed = bm.evaluate(CHAIN, soft)
    assert mixed.is_stochastic
    assert np.array_equal(bm.evaluate(CHAIN, mixed).values, mixed.values)
    assert bm.simulate(soft).mean == bm.simulate(mixed).mean


def test_distributions_of_a_structured_model():
    model = bm.StructuredModel(weather=["dry", "wet"], tank=range(3))
    model.choose(fill=[0, 1])
    model.stage(lambda tank, fill: {"tank": np.minimum(tank + fill, 2), "reward": tank})
    model.markov("weather", [[0.9, 0.1], [0.3, 0.7]])
    model.start_at(weather="dry", tank=0)
    best = bm.solve(model, bm.Discounted(0.5))
    long_run = bm.stationary_distribution(best)
    assert long_run.probabilities == pytest.approx(np.outer([0.75, 0.25], [0, 0, 1]))
    assert long_run.probability(weather="wet", tank=2) == pytest.approx(0.25)
    assert long_run.likeliest(1)[0][0] == ("dry", 2)
    assert bm.plot.distribution(long_run, ax=Figure().subplots()).has_data()
    assert bm.occupancy(best).marginal("tank") == pytest.approx([0.5, 0.25, 0.25])
    assert bm.occupancy(best, start=("wet", 1)).marginal("tank") == pytest.approx([0, 0.5, 0.5])
    assert bm.stationary_distribution(model, 0).marginal("tank") == pytest.approx([1, 0, 0])
    plan = bm.solve(model, bm.FiniteHorizon(4, terminal_values=lambda tank: tank))
    assert bm.occupancy(plan).marginal("tank") == pytest.approx([0.25, 0.25, 0.5])
    assert bm.visited_states(model, 0) == [("dry", 0), ("wet", 0)]
    with pytest.raises(bm.InputError, match="no long run"):
        bm.stationary_distribution(plan)


@pytest.mark.parametrize(
    ("mdp", "asked", "ran"),
    [
        (bm.problems.delivery_robot(), "auto", "direct"),
        (bm.problems.delivery_robot(), "value_iteration", "direct"),
        (bm.problems.gambler(), "value_iteration", "value_iteration"),
        (leaky_ring(0.5), "auto", "gauss_seidel"),
    ],
)
def test_a_total_names_the_method_that_ran(mdp, asked, ran):
    assert bm.solve(mdp, bm.Total(), method=asked).method == ran


def test_a_total_reports_how_its_error_shrinks():
    seen = []

    def listen(progress):
        if np.isfinite(progress.error_bound):
            seen.append(progress.error_bound)
            assert progress.target > 0
            if seen[-1] < seen[0]:
                raise StopIteration

    with pytest.raises(StopIteration):
        bm.solve(leaky_ring(1e-5), bm.Total(), method="value_iteration", progress=listen, threads=1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: bm.simulate(bm.solve(CHAIN), episodes=2, seed=seed),
        lambda seed: learn.problems.catch().start(seed),
        lambda seed: bm.search.tic_tac_toe().start(seed),
        lambda seed: bm.control.lqr(1, 1, 1, 1, discrete=True).simulate(1, 1, seed=seed),
        lambda seed: bm.sequences.Hmm([1], [[1]], [[1]]).sample(1, seed=seed),
    ],
)
def test_every_part_takes_the_same_seeds(draw):
    for seed in (0, 1e3, np.int8(3), 2**64 - 1):
        draw(seed)
    for seed in (-1, 0.5, 2**64):
        with pytest.raises(bm.InputError, match="seed"):
            draw(seed)


def test_every_public_module_lists_its_names():
    modules = [(path, item) for path, item in public_objects() if inspect.ismodule(item)]
    assert [path for path, module in modules if not hasattr(module, "__all__")] == []
