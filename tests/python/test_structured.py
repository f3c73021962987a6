"""Structured models from Python."""

import gc
import itertools
import json
import os
import weakref
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bellmanite as bm
from bellmanite.cli import main

DEMAND = {0: 0.2, 1: 0.5, 2: 0.3}


def shop(cap=6, storage="auto"):
    model = bm.StructuredModel(stock=range(cap + 1))
    model.choose(order=range(cap + 1))

    @model.stage(storage=storage)
    def delivery(stock, order):
        cost = 2 * (order > 0) + order
        return {"stock": stock + order, "reward": -cost, "allowed": stock + order <= cap}

    @model.stage(demand=DEMAND, storage=storage)
    def sales(stock, demand):
        sold = np.minimum(stock, demand)
        return {"stock": stock - sold, "reward": 4 * sold - 0.1 * stock}

    model.start_at(stock=0)
    return model


def flat_shop(cap=6):
    rows = [
        (s, q, s + q - min(s + q, d), p, 4 * min(s + q, d) - 0.1 * (s + q) - 2 * (q > 0) - q)
        for s in range(cap + 1)
        for q in range(cap + 1 - s)
        for d, p in DEMAND.items()
    ]
    return bm.Mdp.from_rows(rows, start=0)


def agree(found, expected):
    assert found.converged
    assert (found.lower.ravel() <= expected.upper).all()
    assert (found.upper.ravel() >= expected.lower).all()


CRITERIA = [bm.Discounted(0.95), bm.FiniteHorizon(5, 0.9), bm.Average()]


@pytest.mark.parametrize("storage", ["table", "matrix_free"])
@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_agrees_with_rows_written_out(criterion, storage):
    best, expected = bm.solve(shop(storage=storage), criterion), bm.solve(flat_shop(), criterion)
    agree(best, expected)
    assert best.policy.tolist() == expected.policy.tolist()
    assert best.initial_value == pytest.approx(expected.initial_value, rel=1e-6)
    assert ("matrix-free" in best.techniques) == (storage == "matrix_free")
    agree(bm.evaluate(best.model, best.policy, criterion), expected)


@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_explains_as_the_flat_model_does(criterion):
    best = bm.solve(shop(), criterion, atol=1e-10)
    expected = bm.solve(flat_shop(), criterion, atol=1e-10).explain(1)
    explanation = best.explain(stock=1)
    assert [a.action for a in explanation.actions] == [a.action for a in expected.actions]
    assert [a.gap for a in explanation.actions] == pytest.approx([a.gap for a in expected.actions])
    assert best.optimal_actions(1) == [best.action(stock=1)]
    own = explanation.value if explanation.bias is None else explanation.bias
    assert explanation.actions[0].q == pytest.approx(own, abs=1e-8)


def test_expansion_has_the_rows_written_out():
    found, expected = shop().expand(), flat_shop()
    assert found.pair_actions.tolist() == expected.pair_actions.tolist()
    assert found.rewards() == pytest.approx(expected.rewards())
    assert shop().expand(lambda stock: 6 - stock).pair_actions.tolist() == [6, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_simulation_encloses_the_value(criterion):
    best = bm.solve(shop(), criterion)
    runs = bm.simulate(best, episodes=400, confidence=0.999, trajectories=1)
    assert runs.lower <= best.initial_value <= runs.upper
    assert runs.trajectories[0].actions[0] == best.action(stock=0)
    assert bm.simulate(best, episodes=400, threads=1).mean == runs.mean


def test_policy_as_a_function_and_its_loss():
    model = shop()
    mine = bm.evaluate(model, lambda stock: np.where(stock < 2, 4 - stock, 0), bm.Discounted(0.9))
    expected = bm.evaluate(flat_shop(), lambda s: 4 - s if s < 2 else 0, bm.Discounted(0.9))
    agree(mine, expected)
    assert mine.loss == pytest.approx(expected.loss, abs=1e-4)
    with pytest.raises(bm.InputError, match=r"stock=2\), action \(order=5\): .* forbidden"):
        bm.evaluate(model, 5, bm.Discounted(0.9))


def test_edges_match_the_stationary_distribution():
    best = bm.solve(shop(cap=3), bm.Average())
    shares = bm.stationary_distribution(flat_shop(3), best.policy).probabilities
    full = shares[np.arange(4) + best.policy == 3].sum()
    edges = best.edges()
    assert full > 0.3
    assert edges.at_highest["stock"] == pytest.approx(full, abs=0.01)
    assert edges.at_lowest["order"] == pytest.approx(shares[best.policy == 0].sum(), abs=0.01)
    assert bm.solve(shop(cap=30), bm.Average()).edges().at_highest["stock"] == 0


def test_a_grid_interpolates_linearly():
    grid = np.array([0.0, 0.5, 2.0, 4.0])
    model = bm.StructuredModel(x=grid, y=grid)
    model.stage(lambda x, y: {"x": 0.7 * x + 0.1, "y": 0.25 * y + 1, "reward": x + 2 * y})
    best = bm.solve(model, bm.Discounted(0.9), atol=1e-11)
    # A linear value function is interpolated exactly.
    a, b = 1 / (1 - 0.9 * 0.7), 2 / (1 - 0.9 * 0.25)
    exact = a * grid[:, None] + b * grid + 0.9 * (0.1 * a + b) / 0.1
    assert best.values == pytest.approx(exact, abs=1e-10)


def test_rounding_does_not_reach_a_forbidden_neighbour():
    model = bm.StructuredModel(k=np.arange(11) / 10)
    model.choose(a=range(10))
    model.stage(lambda a: {"k": 0.1 * a + 0.1, "reward": a})
    model.stage(lambda k: {"allowed": k < 0.35})
    assert bm.solve(model, bm.Discounted(0.9)).action(k=0) == 2


def test_the_labels_of_frames_and_series_count():
    model = bm.StructuredModel(x=["b", "a"])
    sizes = pd.Series([4, 4, 4, 8]).value_counts(normalize=True)
    model.stage(lambda x, size: {"reward": size * (x == "a")}, size=sizes)
    model.markov("x", pd.DataFrame([[1, 0], [1, 0]], index=["a", "b"], columns=["a", "b"]))
    assert bm.solve(model, bm.Discounted(0.5)).values == pytest.approx([5, 10])


def test_a_sparse_shock_on_many_values():
    size = 2000
    ring = scipy.sparse.eye(size, k=1, format="lil") / 2
    ring[:, 0] = 0.5
    ring[-1, 0] = 1
    model = bm.StructuredModel(age=range(size))
    model.stage(lambda age: {"reward": age == 1})
    model.markov("age", ring)
    # From 0 it is at 1 with chance 1/2 after one step, and 1/4 from then on.
    assert bm.solve(model, bm.Discounted(0.5)).value(age=0) == pytest.approx(0.25 + 0.125)


def machine():
    model = bm.StructuredModel(status=["good", "worn"], price=[1, 3])
    model.choose(repair=[False, True], run=range(2))

    @model.stage
    def work(status, price, repair, run):
        now = np.where(repair, "good", status)
        earned = run * price * np.where(now == "good", 2, 0.5) - 3 * repair
        return [
            {"probability": 0.3 * run, "status": "worn", "reward": earned},
            {"probability": 1 - 0.3 * run, "status": now, "reward": earned},
        ]

    model.markov("price", [[0.9, 0.1], [0.5, 0.5]])
    return model


def test_names_several_choices_and_listed_outcomes():
    best = bm.solve(machine(), bm.Discounted(0.9))
    rows = []
    for status, price, repair, run in itertools.product(["good", "worn"], [1, 3], [0, 1], [0, 1]):
        now = "good" if repair else status
        earned = run * price * (2 if now == "good" else 0.5) - 3 * repair
        for after, p in (("worn", 0.3 * run), (now, 1 - 0.3 * run)):
            for later, q in zip((1, 3), (0.9, 0.1) if price == 1 else (0.5, 0.5), strict=True):
                rows.append(((status, price), (repair, run), (after, later), p * q, earned))
    expected = bm.solve(bm.Mdp.from_rows(rows), bm.Discounted(0.9))
    for state in expected.mdp.states:
        assert best.value(state) == pytest.approx(expected.value(state), rel=2e-6)
        assert best.action(state) == expected.action(state)
    assert best.policy["repair"][1, 1] == best.action(status="worn", price=3).repair
    assert "(status=worn, price=3)" in best.explain(("worn", 3)).text()
    again = bm.evaluate(best.model, best.policy, best.criterion)
    assert again.values == pytest.approx(best.values, rel=2e-6)


def test_results_as_a_table(tmp_path):
    bm.solve(machine(), bm.Discounted(0.9)).save(tmp_path / "best.csv")
    lines = (tmp_path / "best.csv").read_text().splitlines()
    assert lines[0] == "status,price,repair,run,value,lower,upper"
    assert lines[4].startswith("worn,3,")


def test_rules_are_called_on_batches():
    calls = SimpleQueue()  # A rule would get its own copy of a list.
    model = bm.StructuredModel(x=range(300), y=range(300))

    @model.stage(step={-1: 0.5, 1: 0.5})
    def walk(x, y, step):
        calls.put(len(x))
        return {"x": (x + step) % 300, "reward": x + y}

    best = bm.solve(model, bm.Discounted(0.5))
    bm.solve(model, bm.FiniteHorizon(3))
    assert 0 < calls.qsize() < 30
    bm.simulate(best, episodes=200, start=(5, 5))
    assert calls.qsize() < 200


def test_a_rule_sees_a_loop_as_it_was():
    model = bm.StructuredModel(x=range(2))
    for prize in (1, 10):
        model.stage(lambda: {"reward": prize})  # noqa: B023
    assert bm.solve(model, bm.FiniteHorizon(1)).value(x=0) == 11


def test_a_rule_sees_an_array_as_it_was():
    prize = np.zeros(1000)
    models = []
    for place in (3, 4):
        prize[:] = np.arange(1000) == place
        models.append(bm.StructuredModel(x=range(1000)))
        models[-1].stage(lambda x: {"reward": prize[x]})
    assert [bm.solve(model, bm.Discounted(0.5)).values.argmax() for model in models] == [3, 4]


def test_a_vector_runs_along_the_events():
    model = bm.StructuredModel(x=range(3))
    model.stage(lambda x, to: {"x": to, "probability": [0.2, 0.3, 0.5], "reward": x}, to=range(3))
    assert bm.solve(model, bm.FiniteHorizon(2)).values == pytest.approx([1.3, 2.3, 3.3])


@pytest.mark.parametrize("size", [4, 32])
def test_a_vector_along_the_points_is_refused_even_with_as_many_events(size):
    chances = dict.fromkeys(range(size), 1 / size)
    with pytest.raises(bm.InputError, match=r"has shape|depends on the other points"):
        bm.StructuredModel(x=range(size)).stage(lambda x, e: {"reward": x.ravel()}, e=chances)


def test_a_rule_may_multiply_matrices_in_single_precision():
    grid, weights = np.linspace(0, 1, 50), np.random.default_rng(0).normal(size=(64, 1))
    model = bm.StructuredModel(x=grid)
    model.stage(lambda x: {"reward": np.cos(x * np.arange(64), dtype="f") @ weights.astype("f")})
    exact = np.cos(np.outer(grid, np.arange(64))) @ weights
    assert bm.solve(model, bm.FiniteHorizon(1)).values == pytest.approx(exact.ravel(), abs=1e-4)


def test_a_rule_that_reads_the_world_outside_is_refused_once_that_changes(monkeypatch):
    monkeypatch.setenv("PRICE", "1")
    model = bm.StructuredModel(x=range(2))
    model.stage(lambda x: {"reward": int(os.environ["PRICE"]) * x})
    monkeypatch.setenv("PRICE", "2")
    with pytest.raises(bm.InputError, match="answers have changed since it was added"):
        bm.solve(model, bm.Discounted(0.9))


def test_a_stage_that_forbids_everything():
    model = bm.StructuredModel(x=range(300), y=range(300))
    model.choose(act=range(9))
    model.stage(lambda x, act: {"allowed": x + act < 0})
    model.stage(lambda x, act: {"x": x + act})
    with pytest.raises(bm.InputError, match="every action is forbidden"):
        bm.solve(model, bm.Discounted(0.9))


def test_edges_count_a_cap_that_binds_only_at_first():
    model = bm.StructuredModel(step=range(30))
    model.choose(spend=range(3))
    model.stage(
        lambda step, spend: {"step": np.minimum(step + 1, 29), "reward": spend * (18.5 - step)}
    )
    model.start_at(step=0)
    best = bm.solve(model, bm.Discounted(0.9))
    assert best.edges().at_highest["spend"] == pytest.approx(1 - 0.9**19)
    assert (best.action(step=18), best.action(step=19)) == (2, 0)
    assert bm.evaluate(model, best, best.criterion).loss.max() < 1e-3


def test_a_model_that_its_rule_refers_to_is_freed():
    def make():
        model = bm.StructuredModel(x=range(2))
        model.stage(lambda x: {"reward": x * model.num_states})
        bm.solve(model, bm.Discounted(0.5))
        return weakref.ref(model)

    gone = make()
    gc.collect()
    assert gone() is None


def test_what_cannot_be_reached_is_not_faulted():
    model = bm.StructuredModel(x=range(4), z=range(2))
    model.choose(more=range(4))
    model.stage(lambda x, more: {"allowed": x + more < 4, "reward": more})
    model.markov("z", [[0.5, 0.5], [0.5, 0.5]])
    model.stage(lambda x, more: {"x": x + more})
    assert bm.solve(model, bm.FiniteHorizon(2)).values[:, 0] == pytest.approx([3, 2, 1, 0])


def test_costs_limits_and_warm_starts():
    model = shop()
    with pytest.raises(bm.InputError, match="cannot be changed"):
        bm.solve(model, bm.Discounted(0.9), minimize=True).model.choose(other=range(2))
    agree(
        bm.solve(model, bm.Discounted(0.9), minimize=True),
        bm.solve(flat_shop(), bm.Discounted(0.9), minimize=True),
    )
    best = bm.solve(model, bm.Discounted(0.99), atol=1e-9)
    early = bm.solve(model, bm.Discounted(0.99), max_iterations=2)
    assert not early.converged
    assert ((early.lower <= best.values) & (best.values <= early.upper)).all()
    assert bm.solve(model, bm.Discounted(0.99), initial_values=best.values).iterations == 1
    assert bm.solve(model, bm.Discounted(0.99), initial_policy=best.policy).iterations == 1


def queue(size, arrival):
    model = bm.StructuredModel(waiting=range(size))
    model.choose(admit=range(2), fast=range(2))

    @model.stage
    def event(waiting, admit, fast):
        joins = admit * (waiting < size - 1)
        served = (1 - arrival) * (0.9 + 0.1 * fast)
        cost = 3 * waiting / size + 0.1 * fast
        return [
            {"probability": arrival, "waiting": waiting + joins, "reward": 12 * joins - cost},
            {"probability": served, "waiting": np.maximum(waiting - 1, 0), "reward": -cost},
            {"probability": 1 - arrival - served, "reward": -cost},
        ]

    return model


@pytest.mark.parametrize("criterion", [bm.Average(), bm.Discounted(0.99999)], ids=repr)
@pytest.mark.parametrize(("size", "arrival"), [(31, 0.47), (300, 0.6), (3000, 0.5)])
def test_chains_that_mix_slowly(size, arrival, criterion):
    model = queue(size, arrival)
    expected = bm.solve(model.expand(), criterion)
    agree(bm.solve(model, criterion), expected)
    agree(bm.solve(model, criterion, method="direct"), expected)


def test_a_cut_short_horizon_allows_for_the_rewards_of_every_step():
    model = bm.StructuredModel(x=range(2))
    model.choose(big=range(2))
    model.stage(lambda big: {"reward": 100 * big}, storage="matrix_free")
    policy = np.array([[1, 1], [0, 0], [0, 0]])
    early = bm.evaluate(model, policy, bm.FiniteHorizon(3), max_iterations=1)
    assert early.lower[0] <= 100 <= early.upper[0]


def test_gains_that_differ_are_an_accuracy_error():
    model = bm.StructuredModel(x=range(2))
    model.stage(lambda x: {"reward": x})
    with pytest.raises(bm.AccuracyError, match=r"between .* expand the model") as caught:
        bm.solve(model, bm.Average())
    assert caught.value.solution.lower.max() <= 0
    assert caught.value.solution.upper.min() >= 1


def test_what_cannot_fit_is_refused_before_it_starts():
    model = bm.StructuredModel(**{name: range(200) for name in "abcd"})
    model.choose(act=range(1000))
    calls = SimpleQueue()

    @model.stage(storage="table")
    def everything(a, b, c, d, act):
        calls.put(len(a))
        return {"reward": a + b + c + d + act}

    assert model.memory_estimate().tables == 8 * 200**4 * 1000
    with pytest.raises(bm.InputError, match=r"12800\.0 GB for the stages' tables"):
        bm.solve(model, bm.Discounted(0.9))
    with pytest.raises(bm.InputError, match="the flat model needs"):
        model.expand()
    assert 0 < sum(calls.get() for _ in range(calls.qsize())) < 1000


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x: {"x": x + 1}, "stage 1, at x=2: x becomes 3, which is not one of its 3 values"),
        (lambda x: {"x": x / 2}, "at x=1: x becomes 0.5"),
        (lambda x: {"probability": 0.5}, "at x=0: probabilities sum to 0.5"),
        (lambda x: [{"probability": -1}, {"probability": 2}], "probability is -1"),
        (lambda x: {"reward": 0 / x}, "at x=0: reward is nan"),
        (lambda x: {"reward": 1 / x}, "at x=0: reward is inf, which forbids .* minimising"),
        (lambda x: {"allowed": x > 0}, r"state \(x=0\): every action is forbidden"),
        (lambda y: {}, "it reads y, but the variables are x, later"),
        (lambda x: {"rewards": x}, "it returns rewards, but the variables are"),
        (lambda x: x, "it must return a dict"),
        (lambda x: {"reward": np.ones(7)}, r"reward has shape \(7,\)"),
        (lambda x: {"reward": "much"}, "reward must be real numbers"),
        (lambda x: {"reward": 1e308}, "and the limit is"),
        (lambda x: {"reward": np.max(x - 1, 0)}, "depends on the other points"),
        (lambda x: {"reward": np.max(x, 0) - 1e9 * (x == 0)}, "depends on the other points"),
        (lambda x: {"reward": np.random.default_rng().random(x.shape)}, "or on chance"),
        (lambda x: {"reward": x.ravel()}, r"reward has shape \(32,\)"),
        (lambda x: {"allowed": np.sqrt(x - 1)}, "allowed must be booleans"),
        (lambda x: {"reward": np.ma.log(x)}, "reward must be a plain array"),
        (lambda later: {}, "it reads later before any stage has set it"),
        (lambda: {"act": 0}, "it cannot change the choice act"),
    ],
)
def test_bad_rules(rule, message):
    model = bm.StructuredModel(x=range(3))
    model.temporary(later=range(2))
    model.choose(act=range(2))
    with pytest.raises(bm.InputError, match=message):  # noqa: PT012
        model.stage(rule)
        bm.solve(model, bm.Discounted(0.9))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: bm.StructuredModel(x=5), "x needs its values as a range"),
        (lambda: bm.StructuredModel(x=[0, "off"]), "mixes names and numbers"),
        (lambda: machine().stage(lambda: {"status": "god"}), "becomes 'god'; its values are good"),
        (lambda: bm.sweep_discounts(shop()), "expand"),
        (lambda: bm.StructuredModel(x=[]), "x: a variable cannot have 0 values"),
        (lambda: bm.StructuredModel(x=[2, 1]), "x: .* must increase"),
        (lambda: bm.StructuredModel(x=range(10**12)), "x: the limit is"),
        (lambda: bm.StructuredModel(reward=[1]), "cannot name a variable"),
        (lambda: bm.StructuredModel(x=[1]).markov("x", np.eye(2)), r"has shape \(2, 2\)"),
        (lambda: bm.StructuredModel(x=[1]).assign(x="y"), "unknown variable 'y'"),
        (lambda: shop().choose(late=range(2)), "choices come first"),
        (lambda: bm.solve(bm.StructuredModel(), bm.Average()), "needs a state variable"),
        (lambda: bm.solve(shop(), bm.Total()), r"needs a flat model, .* expand\(\)"),
        (lambda: bm.solve(shop(), bm.Discounted(1)), "needs a flat model"),
        (lambda: bm.solve(shop(), bm.Discounted(0.9), method="gauss_seidel"), "round a cycle"),
        (lambda: bm.solve(shop(), bm.Average()).value(stock=9), "9 is not among the values"),
        (lambda: bm.solve(shop(), bm.Average()).value(stok=1), "a value for each of stock"),
        (lambda: bm.evaluate(shop(), [0, 0], bm.Average()), r"the policy has shape \(2,\)"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(bm.InputError, match=message):
        mistake()


def test_an_exception_in_a_rule_comes_through_from_any_thread():
    model = bm.StructuredModel(x=range(100_000))

    @model.stage
    def fragile(x):
        if (x == 77_777).any():
            raise KeyError("mine")
        return {"reward": x}

    with pytest.raises(KeyError, match="mine"):
        bm.solve(model, bm.Discounted(0.9))


def growth():
    model = bm.StructuredModel(capital=np.linspace(0.1, 1, 7))
    model.choose(saved=np.linspace(0.1, 1, 7))
    model.stage(lambda capital, saved: {"reward": np.sqrt(1 + capital**0.3 - saved)})
    model.assign(capital="saved")
    return model


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "xlsx"])
@pytest.mark.parametrize("criterion", CRITERIA[:2], ids=repr)
@pytest.mark.parametrize("make", [machine, growth])
def test_a_saved_policy_is_read_back(tmp_path, make, criterion, ending):
    best = bm.solve(make(), criterion)
    best.save(path := tmp_path / f"best.{ending}")
    assert bm.load_policy(path, best.model).tolist() == best.policy.tolist()


def test_a_policy_table_with_a_gap(tmp_path):
    (path := tmp_path / "policy.csv").write_text("stock,order\n0,1\n2,0\n")
    with pytest.raises(bm.InputError, match="state 1 has no row"):
        bm.load_policy(path, shop())
    with pytest.raises(bm.InputError, match="capital"):
        bm.load_policy(path, growth())


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, expect=0):
        assert main(line.split()) == expect
        out, err = capsys.readouterr()
        return err if expect else json.loads(out) if "--json" in line else out

    return run


def test_the_command_line_solves_and_evaluates(run):
    found = run("solve de-moor --set oldest_first=true --json --output best.csv")
    assert found["initial_value"] == pytest.approx(-1510.470057, rel=1e-6)
    assert (found["states"][12], found["policy"][12]) == ([1, 1], 4)
    assert found["edges"]["at_highest"]["order"] == 0
    same = run("evaluate de-moor best.csv --set oldest_first=true --json")
    assert max(same["loss"]) < 2e-3
    worse = run("evaluate de-moor best.csv").splitlines()
    assert worse[2].split() == ["stock_1", "stock_2", "order", "value", "optimum"]
    assert "at highest" in run("solve mirjalili --horizon 2")
    assert "needs a flat model" in run("solve hendrix --reach 0", expect=2)


def test_the_command_line_on_a_script(run):
    script = f"{__file__}:machine"
    assert run(f"check {script} --json")["stages"] == ["work", "price"]
    assert "a flat table would take" in run(f"check {script}")
    for state in ("worn,3", "price=3,status=worn"):
        assert "State (status=worn, price=3)" in run(f"explain {script} {state} --discount 0.9")
    assert "a value for each of status, price" in run(f"explain {script} 3 --average", expect=2)
    assert run(f"explain {__file__}:growth 0.25 --horizon 3 --step 1 --json")["state"] == 0.25
    value = bm.solve(machine(), bm.Discounted(0.9)).value(("worn", 3))
    runs = run(
        f"simulate {script} --discount 0.9 --start worn,3 --confidence .999 --trajectories 1 --json"
    )
    assert runs["lower"] <= value <= runs["upper"]
    assert "Episode 0" in run(f"simulate {script} --horizon 2 --trajectories 1")
    run(f"convert {script} flat.csv")
    assert run("solve flat.csv --discount 0.9 --json")["values"][3] == pytest.approx(value)
