"""Storm opens what we write and gets our answer, and we open what it writes."""

from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from format_samples import bits_of, everything, random_model

stormpy = pytest.importorskip("stormpy")

WALK = """mdp
const int N = 4;
module walk
  x : [-1..N] init 0;
  tired : bool init false;
  [step] x<N & x>=0 -> 1/3 : (x'=x+1) + 2/3 : (tired'=!tired);
  [step] x<N & x>=0 & tired -> 0.9 : (x'=x+1) + 0.1 : (x'=x-1);
  [] x=-1 -> (x'=0);
endmodule
label "home" = x=N;
rewards "time" [step] true : 3; tired : 0.5; endrewards
rewards x>0 : 1; endrewards
"""
QUEUE = """ctmc
module queue
  x : [0..3] init 0;
  [join] x<3 -> 2 : (x'=x+1);
  [] x>0 -> 5 : (x'=x-1);
endmodule
label "home" = x=3;
rewards "time" true : x; [join] true : 0.25; endrewards
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def storm_values(model, formula):
    environment = stormpy.Environment()
    environment.solver().force_soundness = True
    result = stormpy.model_checking(model, stormpy.parse_property(formula), environment=environment)
    return np.array([result.get_value(state) for state in range(model.nr_states)])


def opened_by_storm(mdp, name):
    if name.endswith(".tra"):
        mdp.save(name, format="storm-explicit")
        kind = "transition_rewards" if mdp.durations is None else "state_rewards"
        rewards = {kind: min(Path().glob(f"{Path(name).stem}.*.rew"))}
        return stormpy.build_model_from_explicit(name, name.replace(".tra", ".lab"), **rewards)
    mdp.save(name)
    return (stormpy.build_model_from_umb if ".umb" in name else stormpy.build_model_from_drn)(name)


@pytest.mark.parametrize("ending", ["drn", "drn.gz", "drn.xz", "umb", "umb.gz", "umb.xz", "tra"])
def test_storm_gets_our_answer(ending, capfd):
    chains = [random_model(3, chain=True), random_model(5, chain=True, rates=True)]
    for number, mdp in enumerate([everything(), random_model(0), random_model(1), *chains]):
        model = opened_by_storm(mdp, f"{number}.{ending}")
        reward = "" if ending == "tra" else f'{{"{mdp.reward_names[0]}"}}'
        ends = '"goal"' if ending.startswith("umb") or not mdp.terminal.any() else '"__terminal__"'
        until = "goal" if ends == '"goal"' else mdp.terminal
        for formula, ours in (
            ('Pmax=? [F "goal"]', bm.solve(mdp, bm.Reach("goal"))),
            (f"R{reward}min=? [F {ends}]", bm.solve(mdp, bm.Total(until), minimize=True)),
        ):
            np.testing.assert_allclose(storm_values(model, formula), ours.values, rtol=1e-5)
        assert list(model.initial_states) == np.flatnonzero(mdp.start).tolist()
    # By default Storm asks a UMB file for variables and action names, which these need not have.
    warnings = "".join(capfd.readouterr()).splitlines()
    assert [line for line in warnings if "requested but" not in line] == []


@pytest.mark.parametrize("text", [WALK, QUEUE], ids=["mdp", "ctmc"])
@pytest.mark.parametrize("ending", ["drn", "umb"])
@pytest.mark.parametrize("labelled", [False, True])
def test_we_get_storms_answer(text, ending, labelled):
    Path("model.prism").write_text(text)
    options = stormpy.BuilderOptions()
    options.set_build_all_labels()
    options.set_build_all_reward_models()
    options.set_build_choice_labels(labelled and text is WALK)
    options.set_build_state_valuations(labelled)
    program = stormpy.parse_prism_program("model.prism", prism_compatibility=True)
    model = stormpy.build_model(program, options=options)
    getattr(stormpy.io, f"export_to_{ending}")(model, f"model.{ending}")
    mdp = bm.load(f"model.{ending}")
    for direction in ("min", "max"):
        ours = bm.solve(mdp, bm.Total("home"), reward="time", minimize=direction == "min")
        theirs = storm_values(model, f'R{{"time"}}{direction}=? [F "home"]')
        np.testing.assert_allclose(ours.values, theirs, rtol=1e-5)
    if text is WALK:
        assert sorted(mdp.reward_names) == ["reward", "time"]
        assert set(mdp.actions) == ({"step", "step#2", "#1"} if labelled else {0, 1})
    if labelled and ending == "umb":
        assert mdp.mask("x>=3 & x<4").tolist() == (mdp.variables["x"] == 3).tolist()


def test_a_prism_model_keeps_its_variables_and_constants_in_umb():
    Path("walk.prism").write_text(WALK)
    mdp = bm.load("walk.prism")
    valuations = opened_by_storm(mdp, "walk.umb").state_valuations
    by_name = {variable.name: variable for variable in valuations.get_all_variables()}
    assert valuations.get_int64_values(by_name["x"]) == mdp.variables["x"].tolist()
    copy = bm.load("walk.umb")
    assert bits_of(copy) == bits_of(mdp)
    assert copy.mask("x=N").tolist() == mdp.mask("home").tolist()
    mdp.save("walk.tra")
    assert "#" not in Path("walk.tra").read_text().partition("\n")[2]
    assert set(bm.load("walk.tra").actions) == set(mdp.actions)
