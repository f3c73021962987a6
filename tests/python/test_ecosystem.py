"""Gymnasium, QuantEcon, notebooks, and the models that the command line takes besides files."""

import copy
import io
import json
from contextlib import redirect_stdout
from html.parser import HTMLParser
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import scipy.sparse
from gymnasium.utils.env_checker import check_env
from quantecon.markov import DiscreteDP

import bellmanite as bm
from bellmanite.cli import main
from samples import small

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))
CLIFF = max(name for name in gymnasium.registry if name.startswith("CliffWalking-"))


@pytest.mark.parametrize(
    ("name", "value"), [(TAXI, 6.3275), ("FrozenLake-v1", 0.5420), (CLIFF, -(1 - 0.99**13) / 0.01)]
)
def test_toy_text_values(name, value):
    best = bm.solve(bm.Mdp.from_gymnasium(gymnasium.make(name)), bm.Discounted(0.99))
    assert best.initial_value == pytest.approx(value, abs=5e-5)


def test_the_policy_earns_its_value_in_the_environment():
    env = gymnasium.make(TAXI)
    best = bm.solve(bm.Mdp.from_gymnasium(env), bm.Total())
    for seed in range(5):
        state, _ = env.reset(seed=seed)
        promised, earned, terminated = best.value(state), 0, False
        while not terminated:
            state, reward, terminated, _, _ = env.step(best.policy[state])
            earned += reward
        assert earned == pytest.approx(promised)
    for policy in (best.policy[:500].astype(int), np.eye(6)[best.policy[:500].astype(int)]):
        assert bm.evaluate(best.mdp, policy, bm.Total()).values == pytest.approx(best.values)


def test_labels_name_the_numbers_of_an_environment():
    moves = ["up", "right", "down", "left"]
    cliff = bm.Mdp.from_gymnasium(CLIFF, action_labels=moves, start=35)
    assert bm.solve(cliff, bm.Total()).action(36) == "up"
    several = gymnasium.vector.SyncVectorEnv([cliff.to_gymnasium] * 2)
    several.reset(seed=0)
    assert several.step(np.array([0, 2]))[4]["state"].tolist() == ["23", "end"]


def test_a_state_is_only_terminal_when_the_step_says_so():
    class Env:
        P = {  # noqa: RUF012
            1: {0: [(1.0, 1, 1.0, False)]},
            0: {0: [(0.25, 1, 2.0, True), (0.5, 1, 0.0, False), (0.25, 1, 4.0, False)]},
        }
        initial_state_distrib = (1.0, 0.0)

    best = bm.solve(bm.Mdp.from_gymnasium(Env()), bm.Discounted(0.5))
    assert best.initial_value == pytest.approx(0.25 * 2 + 0.25 * 4 + 0.75 * 0.5 * 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "CartPole-v1", "does not list its transitions"),
        (lambda: "Nothing-v0", "gym:Nothing-v0"),
        (lambda: gymnasium.make(TAXI, fickle_passenger=True), "fickle"),
        (lambda: gymnasium.wrappers.TransformReward(gymnasium.make(TAXI), abs), "TransformReward"),
    ],
)
def test_environments_without_a_true_table_are_refused(make, message):
    with pytest.raises(bm.InputError, match=message):
        bm.Mdp.from_gymnasium(make())


@pytest.mark.parametrize("name", ["delivery_robot", "grid_world", "gambler", "forest", "garnet"])
def test_a_model_is_an_environment(name):
    mdp = getattr(bm.problems, name)()
    check_env(mdp.to_gymnasium())
    there_and_back = bm.Mdp.from_gymnasium(copy.deepcopy(mdp.to_gymnasium()))
    values = bm.solve(there_and_back, bm.Discounted(0.9)).values[: mdp.num_states]
    assert values == pytest.approx(bm.solve(mdp, bm.Discounted(0.9)).values)


def test_an_environment_samples_its_model():
    rows = [("a", "go", "b", 0.25, 4), ("a", "go", "a", 0.75, 1), ("b", "quit", "end", 1, 0)]
    env = bm.Mdp.from_rows(rows, start="a").with_defaults(minimize=True).to_gymnasium(max_steps=2)
    env.reset(seed=0)
    steps = [(env.reset(), env.step(0))[1][:4] for _ in range(2000)]
    assert set(steps) == {(0, -1, False, False), (1, -4, False, False)}
    assert np.mean([step[0] for step in steps]) == pytest.approx(0.25, abs=0.04)

    _, info = env.reset(options={"state": "b"})
    assert (info["state"], info["action_mask"].tolist()) == ("b", [0, 1])
    state, _, terminated, truncated, info = env.step(0)
    assert (state, terminated, truncated, info["action"]) == (2, True, False, "quit")
    assert env.step(0)[:4] == (2, 0, True, True)
    with pytest.raises(bm.InputError, match="from 0 to 1"):
        env.step(2)


def test_a_table_of_an_environment_honours_terminated():
    taxi = gymnasium.make(TAXI).unwrapped
    rows = [(s, a, *row) for s in taxi.P for a in taxi.P[s] for row in taxi.P[s][a]]
    names = "state", "action", "probability", "next_state", "reward", "terminated"
    mdp = bm.Mdp.from_table(dict(zip(names, zip(*rows, strict=True), strict=True)))
    values = bm.solve(mdp, bm.Discounted(0.99)).values[:500]
    assert values @ taxi.initial_state_distrib == pytest.approx(6.3275, abs=5e-5)


@pytest.mark.parametrize("form", ["product", "dense pairs", "sparse pairs"])
def test_a_discrete_dp_as_it_is(form):
    # Puterman's example 3.1.1, whose values at 0.95 are -60/7 and -20.
    if form == "product":
        ddp = DiscreteDP([[5, 10], [-1, -np.inf]], [[(0.5, 0.5), (0, 1)], [(0, 1), (0, 0)]], 0.95)
    else:
        matrix = scipy.sparse.csr_matrix if form == "sparse pairs" else np.array
        ddp = DiscreteDP(
            [5, 10, -1], matrix([(0.5, 0.5), (0, 1), (0, 1)]), 0.95, [0, 0, 1], [0, 1, 0]
        )
    best = bm.solve(bm.Mdp.from_quantecon(ddp))
    assert best.values == pytest.approx([-60 / 7, -20])
    assert best.policy.tolist() == [0, 0]
    assert bm.simulate(ddp, [1, 0], start=0).mean == pytest.approx(-9)
    assert bm.stationary_distribution(ddp, [0, 0]).probabilities.tolist() == [0, 1]
    assert bm.sweep_discounts(ddp).changes[0].low == pytest.approx(10 / 11, abs=1e-4)


def shown(result):
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(result._repr_html_())
    return tags, texts


def test_a_notebook_shows_labels_as_text():
    label = "<script>alert(1)</script>"
    mdp = bm.Mdp.from_rows([(label, label, "end", 1, 7)], start=label)
    evaluation = bm.evaluate(mdp, [label, None], bm.Reach(label))
    for result in (mdp, bm.solve(mdp, bm.Discounted(0.5)), evaluation):
        tags, texts = shown(result)
        assert "script" not in tags
        assert label in texts
    assert "optimum" not in vars(evaluation)
    large = bm.solve(bm.problems.garnet(num_states=500), bm.Discounted(0.5))
    assert "... and 480 more states; see to_frame()" in shown(large)[1]


SCRIPT = """\
import bellmanite as bm
print("building")
def make(pay=1):
    return bm.Mdp.from_rows([(0, 0, 0, 1 / pay * pay, pay)], start=0)
mdp = make()
import datetime
dated = bm.Mdp.from_rows([(datetime.date(2030, 1, 2), frozenset(), "end", 1, 1)])
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("model.py").write_text(SCRIPT)
    small().save("model.csv")
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize(
    ("model", "value"),
    [
        (f"gym:{TAXI} --discount 0.99", 6.3275),
        ("gym:FrozenLake-v1 --set is_slippery=false --discount 0.9", 0.9**5),
        ("delivery-robot --set elevator_full=0 --total", 18),
        ("delivery_robot --set elevator_full=0", -1 + 0.95 * 19),
        ("model.py:mdp --discount 0.5", 2),
        ("model.py:make --set pay=4 --discount 0.5", 8),
    ],
)
def test_models_of_the_command_line(run, model, value):
    code, out, _ = run(f"solve {model} --json")
    assert code == 0
    assert json.loads(out)["initial_value"] == pytest.approx(value, abs=5e-5)


def test_labels_of_any_class_are_text_in_json(run):
    result = json.loads(run("solve model.py:dated --total --json")[1])
    assert (result["states"], result["policy"]) == (["2030-01-02", "end"], ["frozenset()", None])


def test_a_command_prints_to_a_string():
    with redirect_stdout(io.StringIO()) as printed:
        assert main(["check", "gambler"]) == 0
    assert "valid model" in printed.getvalue()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gamblr", "no such file or problem"),
        ("gambler --set gaol=3", "KEY among goal"),
        ("gambler --outcome 0", "--outcome is for a model in a data file"),
        ("model.csv --set a=1", "--set is for a problem"),
        ("model.py", "name the model in it"),
        ("model.py:other", "defines no 'other'"),
        ("model.py:bm", "expected an Mdp"),
        ("model.py:make --set pay=0", "model.py, line 4: ZeroDivisionError"),
        ("absent.py:mdp", "absent.py: No such file"),
        ("gym:FrozenLake-v1 --set colour=3", "colour"),
        ("gym:FrozenLake-v1 --set desc=5", "cannot be made: ValueError"),
        ("gym:Taxi-v0", TAXI),
    ],
)
def test_bad_models_of_the_command_line(run, model, message):
    code, _, error = run(f"check {model}")
    assert code == 2
    assert message in error
