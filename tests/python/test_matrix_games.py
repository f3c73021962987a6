"""Matrix games, beside SciPy's linear programs and exact fractions."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import linprog

import bellmanite as bm
from bellmanite.games import matrix_game

ORDINARY = {
    "normal": lambda rng, m, n: rng.normal(size=(m, n)),
    "three values": lambda rng, m, n: rng.integers(-1, 2, (m, n)),
    "two values": lambda rng, m, n: rng.integers(2, size=(m, n)),
    "symmetric": lambda rng, m, n: (a := rng.integers(-1, 2, (m, m))) - a.T,
    "rank two": lambda rng, m, n: rng.normal(size=(m, 2)) @ rng.normal(size=(2, n)),
    "repeats": lambda rng, m, n: rng.normal(size=(3, 3))[rng.integers(3, size=m)][
        :, rng.integers(3, size=n)
    ],
}
BADLY_SCALED = {
    "offset": lambda rng, m, n: 1e9 + rng.normal(size=(m, n)),
    "lines": lambda rng, m, n: (
        rng.normal(size=(m, n)) * 10 ** rng.uniform(-8, 8, n) * 10 ** rng.uniform(-8, 8, (m, 1))
    ),
    "entries": lambda rng, m, n: rng.normal(size=(m, n)) * 10 ** rng.uniform(-100, 100, (m, n)),
    "positive": lambda rng, m, n: 10 ** rng.uniform(-140, 140, (m, n)),
    "penalties": lambda rng, m, n: np.where(rng.random((m, n)) < 0.2, -1e15, rng.random((m, n))),
    "largest": lambda rng, m, n: rng.uniform(-1, 1, (m, n)) * 1.7e308,
    "small": lambda rng, m, n: rng.normal(size=(m, n)) * 1e-250,
}


def by_linear_program(payoffs):
    rows, columns = payoffs.shape
    return linprog(
        [0] * columns + [1],
        A_ub=np.c_[payoffs, -np.ones(rows)],
        b_ub=np.zeros(rows),
        A_eq=[[1] * columns + [0]],
        b_eq=[1],
        bounds=[(0, None)] * columns + [(None, None)],
    ).fun


def assert_proven(payoffs, found):
    exact = np.vectorize(lambda number: Fraction(float(number)), otypes=[object])
    matrix, (x, y) = exact(payoffs), map(exact, found.strategies)
    assert min(x) >= 0
    assert min(y) >= 0
    assert Fraction(found.lower) <= min(x @ matrix) / sum(x)
    assert max(matrix @ y) / sum(y) <= Fraction(found.upper)
    assert found.lower <= found.value <= found.upper
    assert max(found.upper - found.value, found.value - found.lower) <= found.error_bound


@pytest.mark.parametrize(
    ("payoffs", "value", "rows", "columns"),
    [
        ([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], 0, [1 / 3] * 3, [1 / 3] * 3),
        ([[3, -1], [-2, 1]], 1 / 7, [3 / 7, 4 / 7], [2 / 7, 5 / 7]),
        ([[4, 2], [3, 1]], 2, [1, 0], [0, 1]),
        ([[7]], 7, [1], [1]),
        ([[3, 1, 2]], 1, [1], [0, 1, 0]),
        (scipy.sparse.eye_array(4), 0.25, [0.25] * 4, [0.25] * 4),
    ],
)
def test_known_games(payoffs, value, rows, columns):
    found = pickle.loads(pickle.dumps(matrix_game(payoffs)))
    assert found.value == pytest.approx(value, rel=1e-15, abs=0)
    np.testing.assert_allclose(np.concatenate(found.strategies), rows + columns, rtol=1e-15)


@pytest.mark.parametrize("kind", ORDINARY)
def test_beside_a_linear_program(kind):
    rng = np.random.default_rng(1)
    for most in [4] * 8 + [12] * 6 + [50]:
        payoffs = ORDINARY[kind](rng, *rng.integers(most // 2, most + 1, 2))
        found = matrix_game(payoffs)
        assert found.value == pytest.approx(by_linear_program(payoffs), abs=1e-8)
        assert found.error_bound < 1e-12
        assert_proven(payoffs, found)


@pytest.mark.parametrize("kind", BADLY_SCALED)
def test_bad_scaling_keeps_the_digits(kind):
    rng = np.random.default_rng(2)
    for _ in range(20):
        payoffs = BADLY_SCALED[kind](rng, *rng.integers(2, 9, 2))
        found = matrix_game(payoffs)
        assert found.error_bound <= 5e-7 * abs(found.value)
        assert_proven(payoffs, found)


@pytest.mark.parametrize("decades", [1, 10, 50, 150])
def test_a_diagonal_game_has_a_closed_form(decades):
    diagonal = np.logspace(-decades, decades, 7)
    value = 1 / np.sum(1 / diagonal)
    found = matrix_game(np.diag(diagonal), rtol=1e-12)
    assert found.value == pytest.approx(value, rel=1e-12, abs=0)
    np.testing.assert_allclose(found.strategies[0], value / diagonal, rtol=1e-10)


@pytest.mark.parametrize("shape", [(300, 300), (3, 20_000), (20_000, 3)])
def test_large_games(shape):
    payoffs = np.random.default_rng(3).integers(-1, 2, shape) + np.eye(*shape) / 7
    found = matrix_game(payoffs)
    x, y = found.strategies
    assert (payoffs @ y).max() - (x @ payoffs).min() < 1e-12


def test_limits_are_quiet_and_a_miss_is_loud():
    payoffs = np.random.default_rng(4).normal(size=(20, 20))
    for limit in ({"max_iterations": 3}, {"time_limit": 0}):
        found = matrix_game(payoffs, **limit)
        assert not found.converged
        assert found.iterations <= 3
        assert_proven(payoffs, found)
    with pytest.raises(bm.AccuracyError, match="can be proven only") as caught:
        matrix_game(payoffs, atol=0)
    assert_proven(payoffs, caught.value.solution)


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([[1, 2], [3, np.nan]], "row 1, column 1: the payoff is nan"),
        ([[1, -np.inf]], "row 0, column 1: the payoff is -inf"),
        ([[]], "1 rows and 0 columns"),
        ([1, 2], r"shape \(rows, columns\)"),
        (np.ones((2, 2, 2)), "Game.from_payoffs"),
    ],
)
def test_bad_payoffs(payoffs, message):
    with pytest.raises(bm.InputError, match=message):
        matrix_game(payoffs)
