"""Other people's files, with their published answers. They are read in place, where present."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm

MODELS = Path(__file__).parents[3] / "shared" / "models"
FOLDERS = ("umb", "drn", "prism-explicit", "storm-explicit", "cassandra", "petsc")


def cases():
    if not MODELS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {MODELS}"))]
    return [
        pytest.param(case, id=f"{number}-{Path(case['files'][-1]).name}")
        for number, case in enumerate(json.loads((MODELS / "cases.json").read_text()))
        if Path(case["files"][0]).parent.name in FOLDERS
    ]


def criterion_of(question, mdp):
    if discount := re.search(r"discount ([\d.]+),", question):
        assert mdp.discount in (None, float(discount[1]))
        return None if mdp.discount else bm.Discounted(float(discount[1]))
    if state := re.search(r"reaching state (\d+)", question):
        return bm.Reach(int(state[1]))
    first, second, avoid = re.search(
        r"label (\w+)(?: or (\w+))?(?: without first visiting label (\w+))?", question
    ).groups()
    target = mdp.mask(first) | mdp.mask(second or first)
    return bm.Reach(target, avoid=avoid) if "probability" in question else bm.Total(until=target)


@pytest.mark.parametrize("case", cases())
def test_case(case):
    question, paths = case["question"], [MODELS / name for name in case["files"]]
    if question.startswith("interval"):
        with pytest.raises(bm.InputError, match="an interval model"):
            bm.load(*paths)
        return
    is_pomdp = question.startswith("underlying")
    if is_pomdp:
        with pytest.raises(bm.InputError, match=r"a POMDP.*underlying_mdp=True"):
            bm.load(*paths)
    mdp = bm.load(*paths, underlying_mdp=is_pomdp)
    assert (mdp.num_states, mdp.num_pairs) == (case["size"]["states"], case["size"]["choices"])

    named = re.search(r"'(\w+)'", question)
    best = bm.solve(
        mdp,
        criterion_of(question, mdp),
        minimize=question.startswith("min"),
        reward=named and named[1],
        rtol=1e-10,
        atol=1e-13,
    )
    if "uniformly" in question:
        answer = best.values.mean()
    else:
        answer = best.values[0] if "at state 0" in question else best.initial_value
    expected = case.get("expected_if_rows_rescaled_to_1", case["expected"])
    if expected is None:
        assert answer == np.inf
        return
    assert answer == pytest.approx(expected, rel=case["rel_tol"])
    if "mean_value" in case:
        assert best.values.mean() == pytest.approx(case["mean_value"], rel=1e-8)
