"""The ready-made structured models, against published values, closed forms and brute force."""

import functools
import itertools
import json

import numpy as np
import pytest
from scipy.stats import poisson

import bellmanite as bm
from bellmanite import economics, problems
from bellmanite.cli import main


def test_rbc_check_values():
    best = bm.solve(problems.rbc())
    assert best.policy[2, 999] == pytest.approx(0.1465391437, abs=1e-10)
    # The reference stops at a change of 1e-7, which leaves it up to 1.9e-6 off.
    assert best.values[2, 999] == pytest.approx(-0.9700255700, abs=1.9e-6 + best.error_bound)
    z, k = np.ix_(*best.model.variables.values())
    exact = 0.33333333333 * 0.95 * z * k**0.33333333333
    closer = bm.solve(best.model, rtol=1e-10)
    assert np.abs(closer.policy - exact).max() == pytest.approx(6.4e-6, abs=1e-7)
    alone = bm.solve(problems.rbc(), threads=1)
    assert np.array_equal(alone.values, best.values)


def test_brock_mirman():
    model = problems.stochastic_growth(
        capital_share=0.65, depreciation=1, risk_aversion=1, discount=0.95, shocks=([1], [[1]])
    )
    k = model.variables["capital"]
    best = bm.solve(model)
    assert best.policy[0] == pytest.approx(0.6175 * k**0.65, abs=k[1] - k[0])
    assert best.values[0] == pytest.approx(-34.78560755 + 1.69934641 * np.log(k), rel=1e-6)


def test_growth_agrees_with_the_endogenous_grid_method():
    model = problems.stochastic_growth()
    k = model.variables["capital"]
    savings = economics.Savings(
        grid=k,
        shocks=economics.rouwenhorst(7, persistence=0.9, volatility=0.02).exp(),
        resources=lambda k, z: z * k**0.36 + 0.9 * k,
        marginal_return=lambda k, z: 0.36 * z * k**-0.64 + 0.9,
        discount=0.96,
        risk_aversion=2,
    )
    smooth = economics.endogenous_grid(savings).next
    assert bm.solve(model).policy == pytest.approx(smooth.T, abs=k[1] - k[0])


def test_mccall_reservation_wage():
    best = bm.solve(problems.job_search(), rtol=1e-10)
    assert 0.01 * best.value(employed=0, wage=10) == pytest.approx(47.3164997666, abs=5e-9)
    assert best.policy[0].tolist() == [0] * 38 + [1] * 13


def test_job_search_with_separation():
    wages = np.linspace(10, 20, 9)
    searching = 0
    for _ in range(1000):
        working = (wages + 0.9 * 0.2 * searching) / (1 - 0.9 * 0.8)
        offered = np.maximum(working, 8 + 0.9 * searching)
        searching = offered.mean()
    best = bm.solve(problems.job_search(wages=wages, benefit=8, separation=0.2), bm.Discounted(0.9))
    assert best.values == pytest.approx(np.array([offered, working]))


def expected_values(soft, maintenance_cost):
    """Rust's EV(x), from the Q of keeping the engine."""
    return (soft.q[:, 0] + 0.001 * maintenance_cost * np.arange(90)) / 0.9999


def test_bus_engines_check_values():
    buses = problems.bus_engines(
        replacement_cost=10, maintenance_cost=2, jumps=(0.2, 0.3, 0.15, 0.35)
    )
    published = [-1722.82039049, -1722.92372157, -1727.39789526]
    soft = economics.solve_soft(buses)
    assert expected_values(soft, 2)[[0, 1, 89]] == pytest.approx(published, abs=2e-8)

    soft = economics.solve_soft(problems.bus_engines())
    assert expected_values(soft, 2.293)[0] == pytest.approx(-1278.634121, abs=1e-6)
    chances = [4.21177e-5, 0.00434816, 0.0345203, 0.0727027]
    assert soft.probabilities[[0, 30, 60, 89], 1] == pytest.approx(chances, rel=2e-6)


def test_aiyagari_check_values():
    market = problems.aiyagari_market(interest=0.03)
    assert market.supply == pytest.approx(7.432334, abs=1e-6)
    assert market.distribution.sum(axis=1) == pytest.approx([0.5, 0.5])
    market = problems.aiyagari_equilibrium()
    assert market.interest == pytest.approx(0.031706, abs=1e-6)
    assert market.capital == pytest.approx(8.0328, abs=2e-4)
    with pytest.raises(bm.InputError, match="raise max_assets"):
        problems.aiyagari_equilibrium(max_assets=2, points=30)


def reorder_cost(s, up_to, mean, fixed_cost, lead_time):
    """By renewal theory: the cost of an order cycle over its length."""
    units = np.arange(200)
    chances, covered = poisson.pmf(units, mean), poisson.pmf(units, mean * (lead_time + 1))
    visits = [1 / (1 - chances[0])]
    while len(visits) < up_to - s:
        visits.append(visits[0] * np.dot(chances[1 : len(visits) + 1], visits[::-1]))
    left = (up_to - np.arange(len(visits)))[:, None] - units
    return (fixed_cost + visits @ (np.maximum(left, -9 * left) @ covered)) / sum(visits)


@pytest.mark.parametrize("lead_time", [0, 1, 2, 3])
def test_inventory_finds_the_best_reorder_rule(lead_time):
    rules = [(s, up_to) for up_to in range(1, 18) for s in range(-1, up_to)]
    cost, rule = min((reorder_cost(*rule, 2, 10, lead_time), rule) for rule in rules)
    model = problems.inventory(
        lead_time=lead_time, mean_demand=2, fixed_cost=10, max_stock=25, max_order=26
    )
    best = bm.solve(model, bm.Average())
    assert -best.gain == pytest.approx(cost)
    assert problems.reorder_rule(best) == rule
    other = bm.evaluate(model, problems.reorder_policy(model, 4, 9), bm.Average())
    assert -other.gain == pytest.approx(reorder_cost(4, 9, 2, 10, lead_time))


def test_lost_sales_by_recursion():
    @functools.cache
    def value(steps, stock, due):
        if steps == 0:
            return 0
        return max(
            -(3 + 0.5 * order) * (order > 0)
            + sum(
                chance * min(demand - stock, 9 * (stock - demand))
                + chance * value(steps - 1, min(max(stock - demand, 0) + due, 5), order)
                for demand, chance in enumerate((0.2, 0.5, 0, 0.3))
            )
            for order in range(4)
        )

    model = problems.inventory(
        lead_time=2,
        demand=(0.2, 0.5, 0, 0.3),
        fixed_cost=3,
        unit_cost=0.5,
        max_stock=5,
        max_order=3,
        max_backlog=0,
    )
    expected = [[value(7, stock, due) for due in range(4)] for stock in range(6)]
    assert bm.solve(model, bm.FiniteHorizon(7)).values == pytest.approx(np.array(expected))


def test_one_machine_takes_the_largest_cost_times_chance():
    chances, costs = np.random.default_rng(0).uniform(0.1, 0.9, (2, 7))
    model = problems.machine_scheduling(
        finish_probabilities=chances, waiting_costs=costs, machines=1
    )
    best = bm.solve(model)
    for waiting in list(np.ndindex(model.shape))[1:]:
        assert best.policy[waiting] == 1 + np.argmax(chances * costs * waiting)


def test_two_machines_by_recursion():
    chances, costs = (0.5, 0.2, 0.8, 0.3, 0.4), (2, 6, 1, 3, 4)

    @functools.cache
    def cost(waiting):
        options = []
        for running in itertools.combinations(waiting, min(2, len(waiting))):
            total, stays = sum(costs[job] for job in waiting), 0
            for ends in itertools.product((False, True), repeat=len(running)):
                chance = np.prod(
                    [abs(1 - end - chances[j]) for j, end in zip(running, ends, strict=True)]
                )
                if any(ends):
                    total += 0.99 * chance * cost(waiting - set(itertools.compress(running, ends)))
                else:
                    stays = chance
            options.append(total / (1 - 0.99 * stays))
        return min(options)

    best = bm.solve(problems.machine_scheduling())
    assert -best.initial_value == pytest.approx(cost(frozenset(range(5))))


@pytest.mark.parametrize("seed", range(3))
def test_sequencing_against_all_orders(seed):
    durations, due_dates, weights = np.random.default_rng(seed).uniform(0, [[9], [20], [5]], (3, 7))
    orders = np.array(list(itertools.permutations(range(7))))
    late = np.maximum(durations[orders].cumsum(axis=1) - due_dates[orders], 0)
    model = problems.job_sequencing(durations=durations, due_dates=due_dates, weights=weights)
    least = (weights[orders] * late).sum(axis=1).min()
    assert -bm.solve(model, bm.FiniteHorizon(7)).initial_value == pytest.approx(least)


def test_resource_allocation_by_recursion():
    requests = [((1, 0), 100, 0.3), ((0, 1), 120, 0.25), ((1, 1), 170, 0.25), ((1, 1), 400, 0.1)]

    @functools.cache
    def value(periods, one, other):
        if min(one, other) < 0:
            return -np.inf
        if periods == 0:
            return 0
        wait = value(periods - 1, one, other)
        return wait + sum(
            chance * max(revenue + value(periods - 1, one - a, other - b) - wait, 0)
            for (a, b), revenue, chance in requests
        )

    best = bm.solve(problems.resource_allocation(capacities=(6, 4)), bm.FiniteHorizon(21))
    assert best.initial_value == pytest.approx(value(20, 6, 4))


def test_admission_follows_naors_threshold():
    def welfare(limit):
        shares = 0.9 ** np.arange(limit + 1)
        shares /= shares.sum()
        return 1.8 * 12 * (1 - shares[-1]) - 1.5 * shares @ np.arange(limit + 1)

    limit = max(range(30), key=welfare)
    model = problems.queue_control(
        arrival_rates=[1.8], service_rates=[2], holding_costs=[1.5], admission_rewards=[12]
    )
    best = bm.solve(model, bm.Average())
    assert best.gain == pytest.approx(welfare(limit))
    assert best.policy["admit_1"].tolist() == [1] * limit + [0] * (31 - limit)


def test_service_follows_cost_times_rate():
    """With everyone worth admitting, it is a priority queue, whose mean lengths are known."""
    model = problems.queue_control(admission_rewards=(500, 500), capacity=50)
    best = bm.solve(model, bm.Average(), atol=1e-6)
    assert np.all(best.policy["serve"][:25, 1:25] == 2)
    first = 0.25 / 0.75
    second = 0.4 * (1 / 0.75 + (0.5 / 4 + 0.4) / (0.75 * 0.35))
    assert best.gain == pytest.approx(450 - 1.5 * first - second, abs=1e-5)


@pytest.mark.parametrize(
    ("make", "parameters", "message"),
    [
        (problems.inventory, {"demand": [0.5, 0.4]}, "demand must sum to 1"),
        (problems.inventory, {"lead_time": -1}, "lead_time"),
        (problems.inventory, {"lead_time": 9}, "states"),
        (problems.machine_scheduling, {"waiting_costs": [1]}, "waiting_costs has 1 entries"),
        (problems.job_sequencing, {"durations": "abc"}, "durations"),
        (problems.resource_allocation, {"capacities": [3]}, "needs"),
        (problems.queue_control, {"service_rates": [1, 0]}, "service_rates"),
        (problems.job_search, {"wages": [2, 1]}, "wages must rise"),
        (problems.stochastic_growth, {"width": 1}, "width"),
        (problems.rbc, {"points": 1}, "points"),
        (problems.aiyagari, {"interest": -0.05}, "interest"),
        (problems.bus_engines, {"jumps": [2, -1]}, "jumps"),
    ],
)
def test_bad_parameters_are_named(make, parameters, message):
    with pytest.raises(bm.InputError, match=message):
        make(**parameters)


@pytest.mark.parametrize(
    "name",
    [
        "inventory",
        "machine-scheduling",
        "job-sequencing",
        "resource-allocation",
        "queue-control",
        "job-search",
        "stochastic-growth",
        "rbc",
        "aiyagari",
        "bus-engines",
    ],
)
def test_each_runs_from_the_command_line(name, capsys):
    assert main(["examples", name, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["converged"]


def saver(utility, **beliefs):
    model = bm.StructuredModel(k=np.linspace(0.1, 2, 150), z=[0.9, 1.1])
    model.choose(saved=np.linspace(0.1, 2, 150))
    if utility is None:
        economics.budget(model, lambda k, z: z * (1 + k**2 / (1 + k)), risk_aversion=2)
    else:

        @model.stage
        def consume(k, z, saved):
            left = z * (1 + k**2 / (1 + k)) - saved
            return {"reward": utility(np.maximum(left, 1e-9)), "allowed": left > 0}

    model.assign(k="saved")
    model.markov("z", [[0.8, 0.2], [0.3, 0.7]])
    if beliefs:
        economics.search(model, **beliefs)
    return model.with_defaults(discount=0.95)


@pytest.mark.parametrize("utility", [np.log, lambda c: 2 + np.sin(20 * c)], ids=["true", "false"])
@pytest.mark.parametrize(
    "beliefs",
    [
        {"rising_in": "k"},
        {"concave": True},
        {"rising_in": "k", "concave": True},
        {"falling_in": "k"},
    ],
)
def test_a_search_changes_no_answer(utility, beliefs):
    best = bm.solve(saver(utility, **beliefs))
    assert any(technique.endswith("search") for technique in best.techniques)
    assert best.values.ravel() == pytest.approx(bm.solve(saver(utility).expand()).values, rel=1e-6)


def test_a_budget_is_the_same_as_its_rule():
    by_rule = bm.solve(saver(lambda c: -1 / c))
    assert bm.solve(saver(None)).values == pytest.approx(by_rule.values, rel=1e-6)


def test_a_state_that_can_afford_nothing_is_named():
    with pytest.raises(bm.InputError, match=r"assets=-10\): every action is forbidden"):
        bm.solve(problems.aiyagari(min_assets=-10))


def test_with_a_machine_for_each_job_none_waits():
    model = problems.machine_scheduling(
        finish_probabilities=[0.5, 0.2], waiting_costs=[1, 1], machines=50
    )
    assert -bm.solve(model).initial_value == pytest.approx(1 / (1 - 0.495) + 1 / (1 - 0.792))


def test_soft_results_go_by_a_structured_models_variables():
    model = problems.job_search()
    soft, flat = economics.solve_soft(model), economics.solve_soft(model.expand())
    assert soft.value(employed=0, wage=47) == soft.values[0, 37] == flat.values[37]
    assert soft.choices((0, 47)) == dict(enumerate(soft.probabilities[0, 37])) == flat.choices(37)
    assert economics.solve_soft(model, initial_values=soft.values).iterations <= 2
    assert bm.stationary_distribution(soft.mdp, soft.policy).probabilities[:51].sum() == 0


@pytest.mark.parametrize("change", [{"floor": 3e-4}, {"weight": 2}, {"risk_aversion": 2}])
def test_a_checkpoint_knows_every_number_of_a_budget(change, tmp_path):
    def solve(floor=1e-4, **keywords):
        grid = np.linspace(0, 1, 6000)
        model = bm.StructuredModel(k=grid)
        model.choose(saved=grid)
        economics.budget(model, np.r_[floor, grid[1:] + 1e-4], **keywords)
        model.assign(k="saved")
        bm.solve(model, bm.FiniteHorizon(3), checkpoint=tmp_path / "file")

    solve()
    with pytest.raises(bm.InputError, match="another model"):
        solve(**change)


def test_structured_checkpoints_tell_models_apart(tmp_path):
    for make, other in [
        (problems.rbc, lambda: problems.rbc(points=17_821)),
        (problems.aiyagari, lambda: problems.aiyagari(interest=0.030001)),
        (problems.bus_engines, lambda: problems.bus_engines(replacement_cost=10)),
        (lambda: saver(np.log, rising_in="k"), lambda: saver(np.sqrt, rising_in="k")),
    ]:
        path = tmp_path / "solve.checkpoint"
        path.unlink(missing_ok=True)
        assert not bm.solve(make(), checkpoint=path, max_iterations=2).converged
        resumed = bm.solve(make(), checkpoint=path)
        assert "resumed from a checkpoint" in resumed.techniques
        assert np.allclose(resumed.values, bm.solve(make()).values, rtol=1e-6, atol=0)
        with pytest.raises(bm.InputError, match="another model"):
            bm.solve(other(), checkpoint=path)
