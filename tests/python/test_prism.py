"""PRISM-language and JANI models."""

import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import stormpy

import bellmanite as bm
from bellmanite.cli import main

BENCHMARKS = Path(__file__).parents[3] / "shared/models"

WALK = """
mdp
const int N;
const double p;
const bool careful = true;
formula left = N - x;
module walk
  x : [0..N] init 0;
  fallen : bool init false;
  [step] x<N & !fallen -> 0.5 : (x'=x+1) + 0.5 : true;
  [jump] x<N & !fallen -> p : (x'=N) + 1-p : (fallen'=true);
  [jump] x<N & !fallen & careful -> true;
  [] x=N -> true;
endmodule
label "home" = x=N;
rewards "time" x<N : 1; [step] true : 2; endrewards
rewards "jumps" [jump] true : 1; endrewards
"""
REPAIR = """
ctmc
module machine
  up : bool init true;
  [fail] up -> 0.5 : (up'=false);
  [fix] !up -> 4 : (up'=true);
endmodule
rewards up : 10; [fix] true : 9; endrewards
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walk.nm").write_text(WALK)


def load_text(text, name="model.prism", **options):
    Path(name).write_text(text)
    return bm.load(name, **options)


@pytest.fixture
def walk():
    return bm.load("walk.nm", constants={"N": 3, "p": 0.75})


def test_labels_rewards_actions_and_start_come_along(walk):
    assert set(walk.state_sets) == {"init", "deadlock", "home"}
    assert list(walk.variables) == ["fallen", "x"]
    assert walk.reward_names == ["time", "jumps"]
    assert walk.variables["x"][walk.mask("home")].tolist() == [3]
    assert walk.start.tolist() == walk.mask("x=0 & !fallen").tolist()
    assert sorted(walk.actions_of(0)) == ["jump", "jump#2", "step"]
    best = bm.solve(walk, bm.Total(until="home"), minimize=True)
    assert (best.action(0), best.initial_value) == ("step", pytest.approx(18))


def test_jani_gives_the_same_answers(walk):
    jani, _ = stormpy.parse_prism_program("walk.nm").to_jani([])
    stormpy.io.export_jani_to_file("walk.jani", jani)
    mdp = bm.load("walk.jani", constants="N=3, p=0.75")
    assert mdp.num_states == walk.num_states
    for until in ("home", "x=N", lambda state: state.x == 3):
        best = bm.solve(mdp, bm.Total(until), minimize=True, reward="time")
        assert best.initial_value == pytest.approx(18)


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("x=1 | fallen", lambda s: s.x == 1 or s.fallen),
        ('!"home" & left <= 2', lambda s: 1 <= s["x"] < 3),
        ("fallen => x > N/2", lambda s: not s.fallen or s.x > 1.5),
        ("fallen = (mod(x, 2) != 0)", lambda s: s.fallen == s.x % 2),
        ("(fallen ? -x : pow(x, 2)) >= max(1, floor(p), ceil(p))", lambda s: ~s.fallen & (s.x > 0)),
        ("min(x * 100, 250) + 1 < 251", lambda s: s.x * 100 < 250),
        ("careful", lambda s: True),
    ],
)
def test_predicates(walk, expression, function):
    mask = walk.mask(expression)
    assert mask.any()
    assert np.array_equal(mask, walk.mask(function))


def test_predicates_among_the_options():
    mdp = bm.load("walk.nm", constants="N=3,p=0.75", terminal="home", state_sets={"lost": "fallen"})
    assert np.array_equal(mdp.terminal, mdp.mask("home"))
    assert bm.solve(mdp, bm.Reach("lost")).initial_value == pytest.approx(0.25)


def test_a_pickle_needs_no_file(walk):
    saved = pickle.dumps(walk)
    Path("walk.nm").unlink()
    assert np.array_equal(pickle.loads(saved).mask("left=0"), walk.mask("home"))


def test_continuous_time_with_rewards_on_states_and_jumps():
    mdp = load_text(REPAIR, "repair.sm")
    assert mdp.reward_names == ["reward"]
    assert bm.solve(mdp, bm.Average()).initial_value == pytest.approx((20 + 9) / 2.25)


def test_several_initial_states_and_no_rewards():
    mdp = load_text("dtmc module m x : [0..2]; [] x<2 -> (x'=x+1); endmodule init x<2 endinit")
    assert mdp.reward_names == ["steps"]
    assert bm.solve(mdp, bm.Total(until="deadlock")).initial_value == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("text", "constants", "message"),
    [
        (WALK, "N=3", "no value for the constant p"),
        (WALK, "N=3,p=0.5,M=1", "'M'"),
        (WALK, "N=many,p=0.5", "many"),
        (WALK, [3, 0.5], "constants must be a dict"),
        (WALK.replace("endmodule", ""), "N=3,p=0.5", "model.prism: .*error"),
        (WALK.replace("x+1", "x+2"), "N=3,p=0.5", "model.prism: .*out of its range"),
        (WALK.replace("1-p", "0.1"), "N=3,p=0.5", "model.prism: .*sum"),
        (WALK.replace("mdp", "pomdp observables x endobservables"), "N=3,p=0.5", "type is POMDP"),
        ("smg player a m endplayer module m x : bool; [] x -> true; endmodule", "", "type is SMG"),
    ],
    ids=range(9),
)
def test_bad_model(text, constants, message):
    with pytest.raises(bm.InputError, match=message):
        load_text(text, constants=constants)


def test_bad_jani():
    with pytest.raises(bm.InputError, match=r"model\.jani: "):
        load_text("{", "model.jani")


@pytest.mark.parametrize("target", ["hom", '"hom" & x=1', "x+1", "x=", lambda state: state.y])
def test_bad_predicate_lists_the_variables(walk, target):
    with pytest.raises(bm.InputError, match=r"target: .*fallen"):
        bm.solve(walk, bm.Reach(target))


def test_without_stormpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", None)
    with pytest.raises(bm.InputError, match="pip install stormpy"):
        bm.load("walk.nm")


def test_command_line(capfd):
    model = ["walk.nm", "--constants", "N=3,p=0.75"]
    assert main(["solve", *model, "--until", "x=N", "--minimize", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["initial_value"] == pytest.approx(18)
    assert main(["explain", *model, "x=2 & !fallen", "--reach", "home"]) == 0
    assert "jump#2" in capfd.readouterr().out
    assert main(["solve", *model, "--reach", "hom", "--json"]) == 2
    out, err = capfd.readouterr()
    assert not out
    assert "the labels are" in err


def small_benchmarks():
    if not BENCHMARKS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {BENCHMARKS}"))]
    utility = {
        "files": ["prism-language/eajs.2.prism"],
        "format": "prism-language",
        "constants": {"energy_capacity": 100},
        "formula": 'R{"utilityLocal"}max=? [ F "emptyBattery" ]',
        "property": "ExpUtil",
        "states": 12_828,
        "expected": 26428 / 6561,
    }
    return [
        pytest.param(case, id=f"{Path(case['files'][0]).stem}-{case['states']}-{case['property']}")
        for case in [*json.loads((BENCHMARKS / "cases.json").read_text()), utility]
        if case["format"] == "prism-language" and case["states"] < 40_000
    ]


@pytest.mark.parametrize("case", small_benchmarks())
def test_benchmark_has_its_exact_answer_inside_the_bounds(case):
    mdp = bm.load(BENCHMARKS / case["files"][0], constants=case["constants"])
    kind, reward, direction, stay, target = re.fullmatch(
        r'([PRT])(?:\{"(\w+)"\})?(min|max|>=1|)(?:=\?)? \[ ?(?:F|(.*) U) (.*?) ?\]', case["formula"]
    ).groups()
    criterion = bm.Total(target)
    if kind == "P":
        criterion = bm.Reach(target, avoid=stay and f"!({stay}) & !({target})")
    best = bm.solve(mdp, criterion, reward=reward, minimize=direction in ("min", ">=1"))
    start = mdp.start.argmax()
    assert best.lower[start] <= case["expected"] <= best.upper[start]
    assert best.initial_value == pytest.approx(case["expected"], rel=1e-6, abs=0)
    earned = bm.evaluate(mdp, best.policy, criterion, reward=reward)
    np.testing.assert_allclose(earned.values, best.values, rtol=2e-6)
