"""What is saved or pickled comes back whole."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import bellmanite as bm
from bellmanite import economics, learn
from bellmanite.formats import FORMATS

TABLE = {
    "state": ["a", "a", "a", "b"],
    "action": ["go", "go", "stay", "go"],
    "next_state": ["b", "end", "a", "end"],
    "probability": [0.5, 0.5, 1, 1],
    "cost": [1, 1, 2, 3],
    "start_probability": [0.25, 0.25, 0.25, 0.5],
    "next_start_probability": [0.5, 0.25, 0.25, 0.25],
    "next_set:goal": [0, 1, 0, 1],
    "set:busy (a, b)": [1, 1, 1, 1],
    "variable:x": [-7, -7, -7, 300],
    "next_variable:x": [300, 5, -7, 5],
    "flag:up": [0, 0, 0, 1],
    "default_discount": [0.9] * 4,
}
NAMES = {"storm-explicit": "m.tra"} | {
    name: "m" + known.suffixes[0] for name, known in FORMATS.items() if known.suffixes
}


def rest_of(mdp):
    sets = {name: states for name, states in mdp.state_sets.items() if name != "init"}
    variables = {
        name: (values.dtype.kind, values.tolist()) for name, values in mdp.variables.items()
    }
    return mdp.states, mdp.start.tolist(), sets, variables, mdp.discount, mdp.minimize


@pytest.mark.parametrize("format", [name for name, known in FORMATS.items() if known.writer])
def test_every_format_keeps_the_rest_of_a_model(format, tmp_path):
    bm.Mdp.from_table(TABLE).save(tmp_path / NAMES[format], format=format)
    assert rest_of(bm.load(tmp_path / NAMES[format])) == (
        ("a", "b", "end"),
        [0.25, 0.5, 0.25],
        {"goal": ["end"], "busy (a, b)": ["a", "b"]},
        {"x": ("i", [-7, 300, 5]), "up": ("b", [False, True, False])},
        0.9,
        True,
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_keeps_it_too(library):
    mdp = bm.Mdp.from_table(TABLE)
    assert rest_of(bm.Mdp.from_table(mdp.to_frame(library))) == rest_of(mdp)


def test_keywords_come_before_a_tables_columns():
    mdp = bm.Mdp.from_table(TABLE, start="b", state_sets={"goal": ["a"]})
    assert (mdp.start.tolist(), mdp.state_sets["goal"]) == ([0, 1, 0], ["a"])


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("variable:x", [1, 2, 1, 300], "row 1: variable:x is 2 for the state a, and 1 in another"),
        ("variable:y", [np.inf] * 4, "row 0: variable:y is inf; it must be finite"),
        ("set:odd", [0, 0, 0, 2], "row 3: set:odd is 2; it must be 0 or 1"),
        ("default_discount", [0.9, 0.9, 0.8, 0.9], "row 2: default_discount must be the same"),
        ("default_discount", [2] * 4, "row 0: default_discount is 2"),
    ],
)
def test_columns_that_disagree_are_refused(column, cells, message):
    with pytest.raises(bm.InputError, match=message):
        bm.Mdp.from_table(TABLE | {column: cells})


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    mdp = bm.Mdp.from_table(TABLE | {"cost:time": [5, 5, 6, 7], "variable:y": [0.5] * 4})
    with pytest.raises(bm.InputError, match="holds one reward, and the model has cost, time"):
        mdp.save(tmp_path / "m.mdp")
    with pytest.raises(bm.InputError, match="the variable y has fractions"):
        mdp.save(tmp_path / "m.tra")
    assert not list(tmp_path.iterdir())
    mdp.save(tmp_path / "m.mdp", reward="time")
    assert bm.solve(bm.load(tmp_path / "m.mdp")).value("b") == pytest.approx(7)


def test_states_by_their_variables():
    best = bm.solve(bm.Mdp.from_table(TABLE))
    assert best.value(x=300) == best.value({"up": True}) == best.value("b")
    assert best.to_frame()["variable:x"].tolist() == [-7, 300, 5]
    for given, message in [({"up": False}, "2 states have up=False"), ({"y": 1}, "unknown var")]:
        with pytest.raises(bm.InputError, match=message):
            best.action(**given)


def shop():
    model = bm.StructuredModel(stock=range(4), market=["slow", "busy"])
    model.choose(order=range(2), price=[1.0, 2.0])
    model.stage(lambda stock, order, price: {"stock": (stock + order) % 4, "reward": price * stock})
    model.markov("market", [[0.9, 0.1], [0.3, 0.7]])
    model.start_at(stock=1, market="slow")
    return model.with_defaults(discount=0.9)


def household():
    resources = lambda assets, income: 1.02 * assets + income  # noqa: E731
    return economics.Savings(
        grid=np.linspace(0, 5, 9), resources=resources, marginal_return=1.02, discount=0.9
    )


CHAIN, FOREST = learn.problems.chain_walk(), bm.problems.forest().with_defaults(discount=0.9)
SOLUTION = "values lower upper policy error_bound initial_value method"
RESULTS = {
    "sweep": (lambda: bm.sweep_discounts(FOREST), "discounts values policies changes"),
    "simulation": (lambda: bm.simulate(bm.solve(FOREST), trajectories=1), "returns interval"),
    "distribution": (lambda: bm.occupancy(bm.solve(shop())), "probabilities error_bound"),
    "structured": (lambda: bm.solve(shop(), trace=True), SOLUTION),
    "structured horizon": (
        lambda: bm.solve(shop(), bm.FiniteHorizon(2, terminal_values=lambda stock: stock)),
        f"{SOLUTION} values_by_step",
    ),
    "structured evaluation": (
        lambda: bm.evaluate(shop(), {"order": 0, "price": 1.0}),
        f"{SOLUTION} loss loss_bounds",
    ),
    "ready-made": (lambda: bm.solve(bm.problems.inventory(), bm.Average()), "gain bias policy"),
    "edges": (lambda: bm.solve(shop()).edges(), "at_lowest"),
    "soft": (lambda: economics.solve_soft(shop()), "values probabilities initial_value"),
    "grid": (lambda: economics.endogenous_grid(household()), "next consumption values"),
    "market": (lambda: bm.problems.aiyagari_market(points=20), "distribution"),
    "agent": (lambda: learn.q_learning(CHAIN, steps=100), "q steps discount"),
    "gymnasium agent": (lambda: learn.sarsa("FrozenLake-v1", steps=100), "q"),
    "simulator agent": (
        lambda: learn.linear_sarsa(learn.problems.mountain_car(), steps=9),
        "weights",
    ),
    "network": (lambda: learn.dqn(CHAIN, steps=100, warm_up=70), "q"),
    "fit": (lambda: learn.lspi(CHAIN, learn.Polynomial(2)), "q weights converged"),
    "prediction": (lambda: learn.ExactPrediction(CHAIN, learn.Fourier(1)).best_fit(), "values"),
    "log": (lambda: learn.from_log([("a", "go", 1, "a")]), "policy counts"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_pickles(name):
    make, attributes = RESULTS[name]
    result = make()
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert " at 0x" not in repr(result)
    assert repr(again) == repr(result)
    for attribute in attributes.split():
        np.testing.assert_array_equal(getattr(again, attribute), getattr(result, attribute))


def test_a_pickled_agent_goes_on_as_one_longer_run():
    runs = pickle.loads(pickle.dumps(learn.over_seeds(learn.q_learning, CHAIN, steps=500, seeds=2)))
    assert (runs.train(steps=500)[1].q == learn.q_learning(CHAIN, steps=1000, seed=1).q).all()


def test_a_pickled_structured_solution_lacks_only_the_rules():
    best = bm.solve(shop())
    again = pickle.loads(pickle.dumps(best))
    assert again.action(stock=3, market="busy") == best.action(stock=3, market="busy")
    pd.testing.assert_frame_equal(again.to_frame(), best.to_frame())
    assert bm.evaluate(shop(), again).loss.max() < 1e-3
    assert copy.deepcopy(best).explain((0, "slow")) == best.explain((0, "slow"))
    for use in (again.edges, lambda: again.explain((0, "slow")), lambda: bm.simulate(again)):
        with pytest.raises(bm.InputError, match="came from a pickle"):
            use()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,go,a,0.5,1", "sum to 0.5"),
        ("b,go,a,-1,1", "probability"),
        ("b,go,a,inf,1", "probability"),
        ("b,go,a,1,-inf", "every action unavailable"),
        ("b,go,a,0.5,inf\nb,go,b,0.5,-inf", "reward"),
    ],
)
def test_a_fault_of_the_model_names_its_line(row, cause, tmp_path):
    path = tmp_path / "m.csv"
    path.write_text(f"state,action,next_state,probability,reward\na,go,b,1,0\n\n{row}\n")
    with pytest.raises(bm.InputError, match=f"m.csv, line 4: .*{cause}"):
        bm.load(path)
