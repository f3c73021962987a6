"""Shock processes, logit choices and continuous choices, against independent answers."""

import pickle
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import bellmanite as bm
from bellmanite import economics as ec


def long_run(transitions):
    return np.linalg.matrix_power(transitions, 1 << 14)[0]


def test_tauchen_gives_each_point_the_mass_nearest_to_it():
    values, transitions = ec.tauchen(7, persistence=0.9, volatility=0.1, mean=2, width=2.5)
    reach = 2.5 * 0.1 / np.sqrt(1 - 0.81)
    assert values == pytest.approx(np.linspace(2 - reach, 2 + reach, 7))
    edges = np.r_[-np.inf, (values[1:] + values[:-1]) / 2, np.inf]
    expected = np.diff(norm.cdf(edges, (2 + 0.9 * (values - 2))[:, None], 0.1))
    assert transitions == pytest.approx(expected, abs=1e-14)
    # Differences of the distribution function would lose the upper tail.
    assert transitions[0, -1] == transitions[-1, 0] > 0


@pytest.mark.parametrize(("points", "persistence"), [(2, 0.5), (5, -0.7), (11, 0.99), (60, 0)])
def test_rouwenhorst_matches_the_moments_exactly(points, persistence):
    values, transitions = ec.rouwenhorst(points, persistence=persistence, volatility=0.2, mean=1)
    assert transitions.sum(axis=1) == pytest.approx(1, abs=1e-14)
    expected = transitions @ values
    assert expected - 1 == pytest.approx(persistence * (values - 1), abs=1e-13)
    assert transitions @ values**2 - expected**2 == pytest.approx(0.04)
    assert long_run(transitions) @ (values - 1) ** 2 == pytest.approx(0.04 / (1 - persistence**2))


@pytest.mark.parametrize("method", [ec.tauchen, ec.rouwenhorst])
@pytest.mark.parametrize(
    "bad",
    [{"points": 1}, {"points": 2.5}, {"points": 10**9}, {"persistence": 1}, {"volatility": 0}],
)
def test_bad_processes_are_refused_by_name(method, bad):
    with pytest.raises(bm.InputError, match=next(iter(bad))):
        method(**{"points": 5, "persistence": 0.5, "volatility": 1, **bad})


def random_model(rng):
    size = rng.integers(2, 6)
    rows = []
    for state in range(size - rng.integers(2)):
        for action in range(rng.integers(1, 4)):
            reward = rng.normal() * 10.0 ** rng.integers(-1, 3)
            weights = rng.multinomial(16, np.ones(size) / size)
            rows += [(state, action, to, w / 16, reward) for to, w in enumerate(weights) if w]
    return bm.Mdp.from_rows(rows)


def exact_soft_values(mdp, discount, temperature, start):
    """Newton's method on a residual of 50 digits."""
    discount, temperature = Decimal(str(discount)), Decimal(str(temperature))
    values = [Decimal(value) for value in start]
    with localcontext(prec=50):
        for _ in range(60):
            residual, slope = np.zeros(len(values)), np.eye(len(values))
            for s, state in enumerate(mdp.states):
                rows = [mdp.outcomes(state, action) for action in mdp.actions_of(state)]
                rows = [[(mdp.state_index(to), p, r) for to, p, r in row] for row in rows]
                q = [
                    sum(Decimal(p) * (Decimal(r) + discount * values[to]) for to, p, r in row)
                    for row in rows
                ]
                if not q:
                    continue
                weights = [((one - max(q)) / temperature).exp() for one in q]
                residual[s] = max(q) + temperature * sum(weights).ln() - values[s]
                for weight, row in zip(weights, rows, strict=True):
                    for to, p, _ in row:
                        slope[s, to] -= float(discount * weight / sum(weights)) * p
            if np.abs(residual).max() < 1e-35:
                return values
            steps = np.linalg.solve(slope, residual) * ~mdp.terminal
            values = [value + Decimal(step) for value, step in zip(values, steps, strict=True)]
    raise AssertionError("the reference did not converge")


@pytest.mark.parametrize("seed", range(60))
def test_soft_bounds_hold_at_every_step(seed):
    rng = np.random.default_rng(seed)
    mdp = random_model(rng)
    discount = rng.choice([0, 0.5, 0.95, 0.9999]).item()
    temperature = rng.choice([1e-4, 0.3, 1, 500]).item()
    best = ec.solve_soft(mdp, discount, temperature=temperature)
    assert best.converged
    exact = exact_soft_values(mdp, discount, temperature, best.values)
    assert best.values == pytest.approx(np.array(exact, float), rel=1e-6)
    found = [
        ec.solve_soft(mdp, discount, temperature=temperature, max_iterations=n) for n in (1, 2)
    ]
    with pytest.raises(bm.AccuracyError, match="can be proven only") as raised:
        ec.solve_soft(mdp, discount, temperature=temperature, atol=0)
    for solution in [best, *found, raised.value.solution]:
        for low, value, high in zip(solution.lower, exact, solution.upper, strict=True):
            assert Decimal(low) <= value <= Decimal(high)


def test_soft_probabilities_and_entropy():
    mdp = bm.problems.garnet(num_states=3000, num_actions=5, branching=3)
    best = ec.solve_soft(mdp, bm.Discounted(0.999), temperature=0.2, threads=2)
    assert best.iterations <= 7
    q = bm.q_from_v(mdp, best.values, 0.999)
    assert best.q == pytest.approx(q, abs=1e-6)
    assert 0.2 * logsumexp(q / 0.2, axis=1) == pytest.approx(best.values, abs=1e-6)
    assert best.log_probabilities == pytest.approx((q - best.values[:, None]) / 0.2, abs=1e-6)
    assert best.probabilities == pytest.approx(np.exp(best.log_probabilities))
    assert list(best.choices(7).values()) == best.probabilities[7].tolist()
    earned = bm.evaluate(mdp, best.policy, bm.Discounted(0.999)).values
    assert np.all(earned < best.values)
    assert np.all(best.values < earned + 0.2 * np.log(5) / 0.001)

    alone = ec.solve_soft(mdp, 0.999, temperature=0.2, threads=1)
    assert np.array_equal(alone.values, best.values)
    assert ec.solve_soft(mdp, 0.999, temperature=0.2, initial_values=best.values).iterations <= 2
    assert np.array_equal(pickle.loads(pickle.dumps(best)).probabilities, best.probabilities)


def test_soft_costs_and_unavailable_actions():
    rows = [("a", "x", "end", 1, 1), ("a", "y", "end", 1, 3), ("a", "z", "end", 1, np.inf)]
    best = ec.solve_soft(bm.Mdp.from_rows(rows), 0.9, minimize=True)
    assert best.values == pytest.approx([-np.log(np.exp(-1) + np.exp(-3)), 0])
    assert best.choices("a") == pytest.approx({"x": 0.880797078, "y": 0.119202922})
    assert best.q[0].tolist() == pytest.approx([1, 3, np.inf])
    assert best.probabilities[1].tolist() == [0, 0, 0]


def test_a_low_temperature_gives_the_hard_optimum():
    mdp = bm.problems.grid_world(slip=0.2)
    hard = bm.solve(mdp, bm.Discounted(0.99))
    assert ec.solve_soft(mdp, 0.99, temperature=1e-9).values == pytest.approx(hard.values, abs=1e-5)


@pytest.mark.parametrize(
    ("discount", "options", "message"),
    [
        (1, {}, "discount is 1"),
        (bm.Total(), {}, "one discount"),
        (0.9, {"temperature": 0}, "temperature is 0"),
        (0.9, {"initial_values": [np.nan] * 3}, "state 0: initial value"),
    ],
)
def test_bad_soft_input(discount, options, message):
    with pytest.raises(bm.InputError, match=message):
        ec.solve_soft(bm.problems.forest(), discount, **options)


BROCK_MIRMAN = ec.Savings(
    grid=np.geomspace(0.02, 1, 400),
    resources=lambda k, z: z * k**0.65,
    marginal_return=lambda k, z: 0.65 * z * k**-0.35,
    discount=0.95,
)


@pytest.mark.parametrize(
    ("method", "accuracy"), [(ec.endogenous_grid, 1e-9), (ec.solve_continuous, 5e-3)]
)
def test_brock_mirman_closed_form(method, accuracy):
    best = method(BROCK_MIRMAN)
    assert best.converged
    assert best.next[:, 0] == pytest.approx(0.6175 * best.grid**0.65, rel=accuracy)
    assert best.consumption + best.next == pytest.approx(best.grid[:, None] ** 0.65)
    assert best.values[:, 0] == pytest.approx(-34.78560755 + 1.69934641 * np.log(best.grid), 2e-5)
    assert best.euler_errors().max() < 2e-5 + 4 * accuracy


def test_euler_errors_of_a_wrong_saving_rate():
    """Saving a share s of output, the equation asks for c* = c * s / (0.65 * 0.95)."""
    wrong = 0.5 * BROCK_MIRMAN.grid**0.65
    assert BROCK_MIRMAN.euler_errors(wrong) == pytest.approx(1 - 0.5 / 0.6175, abs=1e-4)


@pytest.mark.parametrize("risk_aversion", [0.5, 1, 2, 3.5])
def test_both_methods_agree_with_a_borrowing_limit(risk_aversion):
    problem = ec.Savings(
        grid=-0.2 + 80 * np.linspace(0, 1, 450) ** 2.5,
        shocks=ec.rouwenhorst(3, persistence=0.8, volatility=0.3).exp(),
        resources=lambda a, y: 1.02 * a + y,
        marginal_return=1.02,
        discount=0.94,
        risk_aversion=risk_aversion,
    )
    quick, searched = ec.endogenous_grid(problem), ec.solve_continuous(problem)
    assert not quick.at_top.any()
    assert quick.next[0, 0] == searched.next[0, 0] == -0.2
    assert quick.consumption == pytest.approx(searched.consumption, rel=0.04)
    assert quick.values == pytest.approx(searched.values, abs=1e-3)
    # The search is optimal for the interpolated model, in which both are valued.
    assert np.all(quick.values <= searched.values + 1e-4)
    assert np.mean(quick.euler_errors()) < 2e-5
    assert quick.euler_errors([-0.2])[0, 0] == 0


@pytest.mark.parametrize("wrong", [0.02, 1])
def test_a_net_return_is_not_taken_for_the_gross_one(wrong):
    problem = ec.Savings(
        grid=[0, 1, 2], resources=lambda a, y: 1.02 * a + y, marginal_return=wrong, discount=0.9
    )
    for work in (ec.endogenous_grid, lambda given: given.euler_errors([0, 0.5, 1])):
        with pytest.raises(bm.InputError, match=r"have a slope of 1\.02"):
            work(problem)


def test_a_grid_that_is_too_short_is_reported():
    short = ec.Savings(**{**vars(BROCK_MIRMAN), "grid": np.linspace(0.05, 0.2, 16)})
    expected = 0.6175 * short.grid**0.65 > 0.2
    assert np.array_equal(ec.endogenous_grid(short).at_top[:, 0], expected)
    assert "3 at the top" in repr(ec.endogenous_grid(short))
    assert ec.solve_continuous(short).at_top[-1, 0]


def test_linear_quadratic_closed_form():
    """With costs x^2 + (x' - x)^2, V = -p x^2 where p = 1 + 0.9 p / (1 + 0.9 p)."""
    p = max(np.roots([0.9, -0.8, -1]))
    grid = np.linspace(-2, 2, 801)
    best = ec.solve_continuous(lambda x, z, to: -(x**2) - (to - x) ** 2, grid=grid, discount=0.9)
    assert best.values[:, 0] == pytest.approx(-p * grid**2, abs=1e-4)
    assert best.next[:, 0] == pytest.approx(grid / (1 + 0.9 * p), abs=3e-3)
    assert best.consumption is None


def test_the_search_finds_the_higher_of_several_peaks():
    grid, shocks = np.linspace(0, 3, 25), ([0, 1], [[0.7, 0.3], [0.4, 0.6]])

    def reward(x, z, to):
        return np.sin(7 * to + z) + 0.3 * x * z - 0.2 * (to - x) ** 2

    best = ec.solve_continuous(
        reward, grid=grid, shocks=shocks, discount=0.8, lowest=lambda x, z: x - 1, samples=400
    )
    fine = np.linspace(0, 3, 4801)
    expected = best.values @ np.transpose(shocks[1])
    for z in (0, 1):
        q = reward(grid[:, None], z, fine) + 0.8 * np.interp(fine, grid, expected[:, z])
        brute = np.where(fine >= grid[:, None] - 1 - 1e-12, q, -np.inf).max(axis=1)
        assert best.values[:, z] == pytest.approx(brute, abs=1e-5)


def test_an_iteration_limit_returns_quietly():
    for method in (ec.endogenous_grid, ec.solve_continuous):
        early = method(BROCK_MIRMAN, max_iterations=2)
        assert (early.converged, early.iterations) == (False, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": [1, 0.5]}, "grid must rise"),
        ({"grid": [0, 1]}, "state 0, shock 1: resources of 0 leave nothing"),
        ({"discount": 1}, "discount is 1"),
        ({"risk_aversion": -1}, "risk_aversion is -1"),
        ({"shocks": ([1, 2], [[0.5, 0.4], [0, 1]])}, "shock 0: .* sum to 0.9"),
        ({"shocks": ([1, 2], [1, 0, 0, 1])}, "shape"),
        ({"resources": lambda k, z: k[:3]}, r"resources has shape \(3,\)"),
        ({"marginal_return": lambda k, z: k}, "solve_continuous needs neither"),
        ({"marginal_return": lambda k, z: k**-0.35}, "state 0.02, .* have a slope of 2.55"),
    ],
)
def test_bad_savings_problems(change, message):
    with pytest.raises(bm.InputError, match=message):
        ec.endogenous_grid(ec.Savings(**{**vars(BROCK_MIRMAN), **change}))


@pytest.mark.parametrize(
    ("reward", "limits", "message"),
    [
        (
            lambda x, z, to: np.log(x - to),
            {},
            "state 1, shock 1, next state .*: the reward is -?nan",
        ),
        (lambda x, z, to: np.log(x - to), {"highest": lambda x, z: x}, "state 1.* finite reward"),
        (lambda x, z, to: x, {"lowest": 3}, "at least 3 and at most 2"),
    ],
)
def test_bad_continuous_problems(reward, limits, message):
    with pytest.raises(bm.InputError, match=message):
        ec.solve_continuous(reward, grid=[1, 2], discount=0.9, **limits)
