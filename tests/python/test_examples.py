"""The examples' answers, against calculations that share no code with the library."""

import runpy
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_reordering_finds_the_best_of_all_reorder_rules(run):
    found = run("reordering")
    stocks = np.arange(found["SHELF"] + 1)

    def gain(point, level):
        shelf = np.where(stocks <= point, level, stocks)
        rewards = -20.0 * (shelf > stocks) - 7 * (shelf - stocks)
        moves = np.zeros((len(stocks), len(stocks)))
        for wanted, chance in found["demand"].items():
            left = np.maximum(shelf - wanted, 0)
            moves[stocks, left] += chance
            rewards += chance * (12 * (shelf - left) - 0.4 * left)
        equations = np.eye(len(stocks)) - moves
        equations[:, 0] = 1
        return np.linalg.solve(equations, rewards)[0]

    gains = {(point, level): gain(point, level) for level in stocks for point in range(level)}
    assert max(gains, key=gains.get) == (found["reorder_at"], found["up_to"])
    assert found["best"].gain == pytest.approx(max(gains.values()), rel=1e-6)
    assert found["habit"].gain == pytest.approx(gains[7, 8], rel=1e-6)
    assert pd.read_excel("reordering.xlsx")["order"][0] == found["up_to"]


def test_wealth_agrees_with_the_euler_equation(run):
    found = run("wealth")
    grid, (income, moves) = found["grid"], found["earnings"]
    cash = income[:, None] + 1.03 * grid
    saved = np.zeros_like(cash)
    for _ in range(400):
        consumed = (0.95 * 1.03 * moves @ (cash - saved) ** -2.0) ** -0.5
        saved = np.array([np.interp(cash[z], consumed[z] + grid, grid) for z in range(len(income))])
    below = np.searchsorted(grid, saved, "right").clip(1, len(grid) - 1) - 1
    up = ((saved - grid[below]) / np.diff(grid)[below]).ravel()
    cells = (below + len(grid) * np.arange(len(income))[:, None]).ravel()
    shares = np.full(cash.size, 1 / cash.size)
    for _ in range(1500):
        held = np.bincount(cells, shares * (1 - up), cash.size)
        held += np.bincount(cells + 1, shares * up, cash.size)
        shares = (moves.T @ held.reshape(cash.shape)).ravel()
    wealth = shares.reshape(cash.shape).sum(axis=0)
    assert found["mean"] == pytest.approx(wealth @ grid, rel=0.01)
    assert found["shares"][0] == pytest.approx(wealth[0], abs=0.005)
    assert found["shares"][-1] < 1e-6


def test_retransmission_agrees_with_exact_fractions(run):
    for tries, (least, worst) in run("retransmission")["failures"].items():

        @cache
        def failure(sent, lost, jams, tries=tries):
            if lost == tries or sent == 16:
                return int(lost == tries)
            ways = [(Fraction(1, 50), jams), *[(Fraction(1, 2), jams + 1)] * (jams < 3)]
            return max(
                loss * failure(sent, lost + 1, used) + (1 - loss) * failure(sent + 1, 0, used)
                for loss, used in ways
            )

        assert worst == pytest.approx(failure(0, 0, 0), rel=1e-6, abs=0)
        unjammed = 1 - (1 - Fraction(1, 50) ** tries) ** 16
        assert least == pytest.approx(unjammed, rel=1e-6, abs=0)


def test_the_lesson_ends_at_plain_value_iteration(run):
    found = run("q_learning_lesson")
    maze = found["maze"]
    values = np.zeros(maze.num_states)
    moves, rewards = maze.transitions(), maze.rewards()
    for _ in range(600):
        values[~maze.terminal] = (rewards + 0.95 * moves @ values).reshape(-1, 4).max(axis=1)
    assert found["exact"].values == pytest.approx(values, rel=1e-6)
    assert found["agent"].values == pytest.approx(values, abs=0.1)
    assert found["earned"] == pytest.approx(maze.start @ values, rel=1e-5)
    assert found["right"] == len(found["cells"])
