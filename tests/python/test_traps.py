"""Small models that break careless solvers, with answers from exact arithmetic."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from exact import ExactModel
from exact_chains import ExactProcess
from samples import METHODS

TRAPS = [json.loads(p.read_text()) for p in sorted(Path(__file__).parent.glob("traps/*.json"))]


def traps_expecting(kind):
    return [pytest.param(trap, id=trap["name"]) for trap in TRAPS if kind in trap["expect"]]


def check(trap, mdp, method="auto"):
    discount, kind = trap["discount"], trap["criterion"]
    criterion = {
        "discounted": bm.Discounted(discount),
        "finite": bm.FiniteHorizon(trap["horizon"], discount),
        "total": bm.Total(),
        "average": bm.Average(),
    }[kind]
    best = bm.solve(mdp, criterion, minimize=trap["sense"] == "min", method=method)

    expected = np.array(trap["expect"]["values"], float)
    assert best.converged
    np.testing.assert_allclose(best.values, expected, rtol=1e-6, atol=0)
    assert (best.lower <= expected).all()
    assert (expected <= best.upper).all()

    earned = list(map(float, earned_by(best.policy, trap, mdp.states)))
    np.testing.assert_allclose(earned, expected, rtol=1e-6, atol=0)


def earned_by(policy, trap, states):
    if trap["criterion"] in ("total", "average"):
        chain = ExactProcess.of_rows(trap["transitions"], len(states)).chain(policy)
        return chain.totals() if trap["criterion"] == "total" else chain.gains()
    exact = ExactModel(trap["transitions"], states)
    if trap["criterion"] == "finite":
        return exact.finite_value(list(map(exact.by_state, policy)), trap["discount"]).values()
    return exact.discounted_value(exact.by_state(policy), trap["discount"]).values()


def write_csv(trap, path):
    rows = [",".join(map(str, row)) for row in trap["transitions"]]
    path.write_text("\n".join(["state,action,next_state,probability,reward", *rows]))
    return path


@pytest.mark.parametrize("trap", traps_expecting("values"))
def test_trap_from_rows_and_from_csv(trap, tmp_path):
    check(trap, bm.Mdp.from_rows(trap["transitions"]))
    check(trap, bm.load(write_csv(trap, tmp_path / "trap.csv")))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(
    "trap", [t for t in traps_expecting("values") if t.values[0]["criterion"] != "finite"]
)
def test_trap_by_each_method(trap, method):
    check(trap, bm.Mdp.from_rows(trap["transitions"]), method)


@pytest.mark.parametrize("trap", traps_expecting("error"))
def test_broken_trap_is_named(trap, tmp_path):
    with pytest.raises(ValueError, match=re.escape(trap["expect"]["error"])):
        bm.Mdp.from_rows(trap["transitions"])
    message = r"trap\.csv, line \d+: " + re.escape(trap["expect"]["error"])
    with pytest.raises(ValueError, match=message):
        bm.load(write_csv(trap, tmp_path / "trap.csv"))
