"""The GPU's back end through Python. Without `--device cuda`, its code runs on the host."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.cli import main


@pytest.fixture
def device(request):
    return request.config.getoption("device") or "emulated"


def test_the_traps_pass_on_the_device(device):
    traps = Path(__file__).with_name("test_traps.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", traps]
    done = subprocess.run(
        [*command, "-k", "not broken", "--device", device], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_a_solve_and_an_evaluation_say_where_they_ran(device):
    mdp, criterion = bm.problems.garnet(num_states=300), bm.Discounted(0.95)
    best = bm.solve(mdp, criterion, device=device)
    again = bm.evaluate(mdp, best.policy, criterion, device=device)
    for solution in (best, again, again.optimum):
        assert solution.techniques[0].startswith(device)
        assert "confirmation on the cpu" in solution.techniques
    exact = bm.solve(mdp, criterion, method="direct", device="cpu").values
    assert np.all((best.lower <= exact + 1e-11) & (exact - 1e-11 <= best.upper))
    assert again.values == pytest.approx(exact, rel=1e-6)


def test_a_structured_model(device):
    model = bm.problems.de_moor(shelf_life=2, max_order=5, max_demand=9)
    best = bm.solve(model, bm.Discounted(0.9), device=device)
    flat = bm.solve(model.expand(), bm.Discounted(0.9), device="cpu")
    assert "confirmation on the cpu" in best.techniques
    assert best.values.ravel() == pytest.approx(flat.values, rel=1e-6)


def test_the_command_line(device, capsys):
    assert main(["solve", "forest", "--discount", "0.9", "--device", device, "--json"]) == 0
    assert "confirmation on the cpu" in json.loads(capsys.readouterr().out)["techniques"]
    assert main(["solve", "forest", "--discount", "0.9", "--device", "tpu"]) == 2
    assert "unknown device 'tpu'" in capsys.readouterr().err


def test_a_missing_gpu_is_a_clear_error():
    command = [sys.executable, "-m", "bellmanite", "solve", "gambler", "--device", "cuda"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=hidden)
    assert done.returncode == 2
    assert "no GPU can be used here" in done.stderr or "this build has no CUDA" in done.stderr
