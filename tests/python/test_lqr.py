"""LQR and Riccati equations, against closed forms, 100-digit policy iteration, and SciPy."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, linalg, optimize, sparse

import bellmanite as bm
from bellmanite.control import lqr, riccati
from riccati_oracle import KINDS, exact, hard_problem

both_times = pytest.mark.parametrize("discrete", [True, False])
CHAIN = np.array([[0.0, 1], [0, 0]])
LAUB = ([[4, 3], [-4.5, -3.5]], [1, -1], np.array([[9.0, 6], [6, 4]]))
EYE = np.eye(2)


def gap(found, truth):
    return abs(found - truth).max() / abs(truth).max()


def scipy_riccati(discrete):
    return linalg.solve_discrete_are if discrete else linalg.solve_continuous_are


def random_system(n, m, seed=0):
    rng = np.random.default_rng(seed)
    C = rng.normal(size=(2 * (n + m), n + m))
    cost = C.T @ C / (n + m)
    A, B = rng.normal(size=(n, n)) / np.sqrt(n), rng.normal(size=(n, m))
    return A, B, cost[:n, :n], cost[n:, n:], cost[:n, n:]


def carex_7(e):
    t = np.sqrt(1 + e * e)
    x12 = 1 / (2 + t)
    X = [[(1 + t) / e**2, x12], [x12, (1 - (e * x12) ** 2) / 4]]
    return False, np.diag([1, -2]), [e, 0], np.ones((2, 2)), 1, X


def carex_9(e):
    t = np.sqrt(1 + 2 * e)
    return False, e * CHAIN, [0, 1], EYE, 1, [[t / e, 1], [1, t]]


CLOSED_FORMS = {
    "CAREX 1": (False, CHAIN, [0, 1], np.diag([1, 2]), 1, [[2, 1], [1, 2]]),
    "CAREX 2": (False, *LAUB, 1, (1 + np.sqrt(2)) * LAUB[2]),
    "CAREX 7": carex_7(1e-6),
    "CAREX 7, harder": carex_7(1e-30),
    "CAREX 9": carex_9(1e6),
    "CAREX 9, harder": carex_9(1e20),
    "DAREX 1": (True, *LAUB, 1, (1 + np.sqrt(5)) / 2 * LAUB[2]),
    "DAREX 1, dear": (True, *LAUB, 1e6, (1 + np.sqrt(1 + 4e6)) / 2 * LAUB[2]),
    "DAREX 3": (True, [[2, -1], [1, 0]], [1, 0], np.diag([0, 1]), 0, EYE),
    "DAREX 5": (True, CHAIN, [0, 1], [[1, 2], [2, 4]], 1, [[1, 2], [2, 2 + np.sqrt(5)]]),
    "DAREX 12": (True, 1e6 * CHAIN, [0, 1], EYE, 1, np.diag([1, 1 + 1e12])),
    "DAREX 15": (True, np.eye(100, k=1), np.eye(100)[-1], np.eye(100), 1, np.diag(range(1, 101))),
    "least energy": (False, 3, 1, 0, 1, [[6]]),
    "least energy, discrete": (True, 2, 1, 0, 1, [[3]]),
    "nothing to do": (False, -EYE, [1, 1], 0 * EYE, 1, 0 * EYE),
    "no control": (True, 0.5, 0, 3, 1, [[4]]),
    "no dynamics": (True, 0, 1, 2, 0, [[2]]),
    "negative Q": (False, -2, 1, -3, 1, [[-1]]),
    "huge costs": (False, 0, 1, 1e200, 1e200, [[1e200]]),
    "tiny costs": (False, 0, 1, 1e-200, 1e-200, [[1e-200]]),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_forms_hold_in_every_entry(name):
    discrete, *matrices, X = CLOSED_FORMS[name]
    best = lqr(*matrices, discrete=discrete)
    assert_allclose(best.cost_to_go, X, rtol=1e-14, atol=1e-25 * np.abs(X).max())
    assert (abs(best.poles) < 1).all() if discrete else (best.poles.real < 0).all()


@both_times
@pytest.mark.parametrize("kind", KINDS)
def test_hard_problems_match_100_digits(kind, discrete):
    for seed in range(8):
        A, B, Q, R, N = hard_problem(kind, discrete, seed)
        try:
            best = lqr(A, B, Q, R, cross=N, discrete=discrete)
        except bm.InputError:
            # The stated limit: where X is so large that 32 digits do not confirm it.
            assert abs(scipy_riccati(discrete)(A, B, Q, R, s=N)).max() > 1e15
            continue
        X, K = exact(A, B, Q, R, N, discrete, best.gain)
        sizes = np.sqrt(abs(X.diagonal())) if kind == "units" else np.sqrt(abs(X).max())
        assert (abs(best.cost_to_go - X) <= 1e-11 * np.outer(sizes, sizes)).all()
        assert gap(best.gain, K) < 1e-11


@both_times
def test_a_problem_with_a_cross_term_matches_scipy(discrete):
    A, B, Q, R, N = random_system(21, 9)
    best = lqr(A, B, Q, R, cross=N, discrete=discrete)
    assert abs(best.poles[:, None] - np.linalg.eigvals(A - B @ best.gain)).min(0).max() < 1e-9
    assert gap(best.cost_to_go, scipy_riccati(discrete)(A, B, Q, R, s=N)) < 1e-11


@both_times
def test_a_large_problem_is_solved_alike_at_any_thread_count(discrete):
    A, B, Q, R, N = random_system(250, 90)
    best = lqr(A, B, Q, R, cross=N, discrete=discrete, threads=1)
    X, K = best.cost_to_go, best.gain
    if discrete:
        assert gap(Q + A.T @ X @ A - (A.T @ X @ B + N) @ K, X) < 1e-12
    else:
        assert gap(Q + A.T @ X + X @ A, K.T @ R @ K) < 1e-12
    assert best.residual < 1e-13
    assert best.poles.sum() == pytest.approx(np.trace(A - B @ K))
    assert abs(best.poles[0]) < 1 if discrete else best.poles[0].real < 0
    assert (np.diff(abs(best.poles) if discrete else best.poles.real) <= 0).all()
    assert_array_equal(lqr(A, B, Q, R, cross=N, discrete=discrete, threads=3).gain, best.gain)


def open_loop_poles(A):
    """Without a control, and with a discount that outweighs A, the poles are A's eigenvalues."""
    rate = 4 * abs(A).sum() or 1
    return lqr(A, np.zeros(len(A)), 0 * A, 1, discrete=False, discount_rate=rate).poles


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 16, 41])
def test_poles_match_lapack(n):
    rng = np.random.default_rng(n)
    M, cycle = rng.normal(size=(n, n)), np.roll(np.eye(n), 1, 0)
    units = 10 ** rng.uniform(-3, 3, n)
    for A in (M, M + M.T, M - M.T, np.triu(M), np.tril(M), 1e100 * M, 1e-100 * M, 0 * M,
              cycle, cycle + cycle.T, np.ones((n, n)), M * units / units[:, None],
              np.eye(n, k=1), np.eye(n, k=-1)):  # fmt: skip
        truth = np.linalg.eigvals(A)
        gaps = abs(open_loop_poles(A)[:, None] - truth)
        assert gaps[optimize.linear_sum_assignment(gaps)].max() <= 1e-12 * abs(truth).max()


def test_a_discount_and_noise_match_quantecon():
    quantecon = pytest.importorskip("quantecon")
    A, B, Q, R, N = random_system(4, 2)
    C = np.random.default_rng(1).normal(size=(4, 2))
    given = {"cross": N, "noise": C @ C.T, "discount": 0.9, "discrete": True}
    X, K, constant = quantecon.LQ(R, Q, A, B, C, N.T, beta=0.9).stationary_values()
    best = lqr(A, B, Q, R, **given)
    assert max(gap(best.cost_to_go, X), gap(best.gain, K)) < 1e-9
    assert best.constant == pytest.approx(constant)

    peer = quantecon.LQ(R, Q, A, B, C, N.T, beta=0.9, T=7, Rf=2 * Q)
    plan = lqr(A, B, Q, R, horizon=7, terminal_cost=2 * Q, **given)
    for step in reversed(range(7)):
        peer.update_values()
        assert max(gap(plan.cost_to_go[step], peer.P), gap(plan.gain[step], peer.F)) < 1e-12
        assert plan.constant[step] == pytest.approx(peer.d)


def test_a_discount_rate_and_noise_match_the_scalar_solution():
    # rate X = 2 a X - X^2 + 1, and rate * constant = noise X.
    best = lqr(1, 1, 1, 1, discrete=False, discount_rate=0.5, noise=3)
    assert best.cost_to_go == pytest.approx(2)
    assert (best.constant, best.average_cost, best.value([2])) == pytest.approx((12, 6, 20))
    assert best.poles == pytest.approx([-1])
    assert lqr(1, 1, 1, 1, discrete=False, noise=3).constant == np.inf
    assert lqr(1, 1, 1, 1, discrete=False).constant == 0


def test_a_discount_allows_a_constant_state():
    best = lqr(EYE, [1, 0], [[1, -1], [-1, 1]], 1, discrete=True, discount=0.95)
    assert best.control([1, 1]) == pytest.approx(0, abs=1e-15)
    assert best.poles[0] == pytest.approx(1)


@both_times
def test_a_game_has_a_riccati_solution_and_no_minimum(discrete):
    A, B, Q, _, _ = random_system(3, 2)
    R = np.diag([1.0, -400])
    peer = scipy_riccati(discrete)
    assert gap(riccati(A, B, Q, R, discrete=discrete), peer(A, B, Q, R)) < 1e-10
    with pytest.raises(bm.InputError, match="no gain is best"):
        lqr(A, B, Q, R, discrete=discrete)


TURN = np.array([[0.6, -0.8], [0.8, 0.6]])
ILL_POSED = [
    (True, np.diag([2, 0.5]), [0, 1], EYE, 1, "not stabilisable.* eigenvalue 2 "),
    (True, TURN @ np.diag([2, 0.5]) @ TURN.T, TURN[:, 1], EYE, 1, "not stabilisable.* 2 "),
    (True, EYE, [1, 1], EYE, 1, "not stabilisable.* eigenvalue 1 "),
    (True, TURN, [0, 0], EYE, 1, r"not stabilisable.* 0.6\+0.8i"),
    (False, CHAIN, [1, 0], EYE, 1, "not stabilisable.* eigenvalue 0 "),
    (False, 0, 0, 0, 1, "not stabilisable"),
    (True, 1, 1, 0, 1, "eigenvalue 1 is on the unit circle, and the cost does not see it"),
    (True, TURN, [0, 1], 0 * EYE, 1, "on the unit circle, and the cost does not see it"),
    (False, CHAIN, [0, 1], np.diag([0, 1]), 1, "eigenvalue 0 is on the imaginary axis"),
    (False, TURN @ CHAIN @ TURN.T, [0, 1], 0 * EYE, 1, "imaginary axis"),
    (False, 0, 1, -1, 1, "the cost is indefinite"),
    (True, 0.5, 1, -1, 1, "the cost is indefinite"),
    (False, 1, 1, 1, 0, "R is singular"),
    (False, 1, 1, 1, -1, "R is not positive definite"),
    (True, 2, [[1, 1]], 1, 0 * EYE, "not unique"),
    (True, 0.5, 1, 0, 0, "R is singular"),
    (True, CHAIN, [0, 1], [[1, -1], [-1, 1]], 0, "R is singular"),
]


@pytest.mark.parametrize(("discrete", "A", "B", "Q", "R", "reason"), ILL_POSED)
def test_a_problem_without_a_solution_says_why(discrete, A, B, Q, R, reason):
    with pytest.raises(bm.InputError, match=reason):
        lqr(A, B, Q, R, discrete=discrete)


@both_times
@pytest.mark.parametrize("defect", ["stabilisable", "does not see"])
def test_a_defect_is_found_in_any_basis(defect, discrete):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        A, B, C = rng.normal(size=(5, 5)), rng.normal(size=(5, 2)), rng.normal(size=(3, 5))
        A[:2, :2] = [np.diag([1, 0.3]), EYE + CHAIN, TURN][seed % 3] if discrete else [
            np.diag([0, -1]), CHAIN, CHAIN - CHAIN.T
        ][seed % 3]  # fmt: skip
        if defect == "stabilisable":
            A[:2, 2:] = B[:2] = 0
            A[:2, :2] += seed % 2 * EYE
        else:
            A[2:, :2] = C[:, :2] = 0
        basis = np.linalg.qr(rng.normal(size=(5, 5)))[0] if seed > 5 else np.eye(5)
        A, B, C = basis @ A @ basis.T, basis @ B, C @ basis.T
        with pytest.raises(bm.InputError, match=defect):
            lqr(A, B, C.T @ C, EYE, discrete=discrete)


def test_a_solution_beyond_32_digits_is_refused():
    with pytest.raises(bm.InputError, match="could be found with 32 digits"):
        lqr(np.diag(np.arange(2.0, 22)), np.ones(20), np.eye(20), 1, discrete=True)


def least_cost_of_all_controls(A, B, Q, R, N, terminal, start):
    """By one least-squares problem over the whole horizon."""
    steps, n, m = B.shape
    state, form = np.eye(n, n + steps * m), 0
    for t in range(steps):
        point = np.vstack([state, np.eye(m, n + steps * m, n + t * m)])
        form = form + point.T @ np.block([[Q[t], N[t]], [N[t].T, R[t]]]) @ point
        state = np.hstack([A[t], B[t]]) @ point
    form = form + state.T @ terminal @ state
    best = np.r_[start, -np.linalg.solve(form[n:, n:], form[n:, :n] @ start)]
    return best @ form @ best, best[n:].reshape(steps, m)


def test_a_varying_discrete_problem_matches_least_squares():
    A, B, Q, R, N = map(np.array, zip(*(random_system(3, 2, t) for t in range(6)), strict=True))
    start = np.array([1.0, -2, 0.5])
    cost, controls = least_cost_of_all_controls(A, B, Q, R, N, Q[0], start)
    for given in (A, lambda t: A[t]):
        plan = lqr(given, B, Q, R, cross=N, terminal_cost=Q[0], horizon=6, discrete=True)
        run = plan.simulate(start)
        assert (plan.value(start), run.total) == pytest.approx((cost, cost), rel=1e-12)
        assert_allclose(run.controls[:-1], controls, atol=1e-12)
        assert_allclose(plan.control(run.states[4], 4), controls[4], atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_a_singular_r_has_the_least_cost_over_a_horizon(seed):
    # The output answers the controls three steps late, and the last control repeats the first.
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(4, 4)))[0] if seed else np.eye(4)
    A = basis @ (np.eye(4, k=1) + np.tril(rng.normal(size=(4, 4))) / 3) @ basis.T
    B = basis @ np.array([[0, 0, 0], [0, 0, 0], [1, 0.5, 0.3], [0.2, 1, 0.06]])
    C, D = basis[:, :1].T, np.array([[0.0, seed % 2, 0]])
    plan = lqr(A, B, C.T @ C, D.T @ D, horizon=6, discrete=True)
    state, rows = np.eye(4, 22), []
    for t in range(6):
        control = np.eye(3, 22, 4 + 3 * t)
        rows += [C @ state, D @ control]
        state = A @ state + B @ control
    rows = np.vstack(rows)
    left = rows[:, :4] - rows[:, 4:] @ np.linalg.lstsq(rows[:, 4:], rows[:, :4], rcond=1e-10)[0]
    assert gap(plan.cost_to_go[0], left.T @ left) < 1e-12
    run = plan.simulate(np.ones(4))
    spent = ((run.states[:-1] @ C.T) ** 2).sum() + ((run.controls @ D.T) ** 2).sum()
    assert spent == pytest.approx(plan.value(np.ones(4)), rel=1e-12)
    assert abs(plan.gain[-3:]).max() < 1e-12


def test_a_free_control_is_not_idle_beside_a_huge_terminal_cost():
    plan = lqr(1, [[1, 1]], 1, np.diag([1, 0]), terminal_cost=1e18, horizon=1, discrete=True)
    assert_allclose(plan.gain[0], [[0], [1]], atol=1e-12)
    B, terminal = [[1, 1], [0, 1]], np.diag([1e18, 1])
    plan = lqr(EYE, B, EYE, 0 * EYE, terminal_cost=terminal, horizon=1, discrete=True)
    assert_allclose(plan.gain[0], np.linalg.inv(B), atol=1e-12)


def test_a_recursion_that_cancels_keeps_its_digits():
    plan = lqr(1.1, 0.7, 0, 0.3, terminal_cost=1e18, horizon=1, discrete=True)
    assert plan.cost_to_go[0] == pytest.approx(1.1**2 * 0.3 / 0.7**2, rel=1e-12)


@both_times
def test_a_long_horizon_approaches_the_infinite_one(discrete):
    A, B, Q, R, N = random_system(5, 2)
    given = {"cross": N, "noise": Q, "discrete": discrete}
    given |= {"discount": 0.8} if discrete else {"discount_rate": 0.2}
    plan, best = lqr(A, B, Q, R, horizon=200, **given), lqr(A, B, Q, R, **given)
    assert max(gap(plan.cost_to_go[0], best.cost_to_go), gap(plan.gain[0], best.gain)) < 1e-10
    assert plan.constant[0] == pytest.approx(best.constant, rel=1e-9)


@pytest.mark.parametrize("speed", [1, 1e7])
def test_a_continuous_horizon_matches_the_closed_form_however_stiff(speed):
    plan = lqr(0, 1, 1, speed**-2, noise=1, horizon=2, steps=4, discrete=False)
    left = speed * (2 - plan.times)
    assert_allclose(plan.cost_to_go.ravel(), np.tanh(left) / speed, rtol=1e-12)
    assert_allclose(plan.constant, (np.logaddexp(left, -left) - np.log(2)) / speed**2, rtol=1e-9)


def test_a_varying_continuous_problem_matches_scipys_integrator():
    A0, B0, Q, R, N = random_system(3, 2)
    A, B = (lambda t: A0 * np.cos(2 * t)), (lambda t: B0 * (1 + t))

    def slope(t, y):
        X = y[:9].reshape(3, 3)
        S = B(t).T @ X + N.T
        change = A(t).T @ X + X @ A(t) - S.T @ np.linalg.solve(R, S) + Q - 0.3 * X
        return -np.r_[change.ravel(), t * np.sum(Q * X) - 0.3 * y[9]]

    given = {"cross": N, "noise": lambda t: t * Q, "discount_rate": 0.3, "terminal_cost": Q}
    plan = lqr(A, B, Q, R, horizon=3, steps=3, discrete=False, **given)
    truth = integrate.solve_ivp(
        slope, (3, 0), np.r_[Q.ravel(), 0], "DOP853", plan.times[::-1], rtol=1e-13, atol=1e-13
    ).y.T[::-1]
    assert gap(plan.cost_to_go.reshape(4, 9), truth[:, :9]) < 1e-9
    assert gap(plan.constant, truth[:, 9]) < 1e-9
    assert_allclose(plan.gain[1], np.linalg.solve(R, B(1).T @ plan.cost_to_go[1] + N.T))


def test_a_jump_in_a_function_matches_a_list():
    parts = np.array([0.0, 4, 4]).reshape(3, 1, 1)
    listed = lqr(1, 1, parts, 1, horizon=1, steps=6, discrete=False)
    called = lqr(1, 1, lambda t: 4.0 * (t > 1 / 3), 1, horizon=1, steps=2, discrete=False)
    assert gap(called.cost_to_go, listed.cost_to_go[::3]) < 1e-9


@pytest.mark.parametrize("steps", [1, 2, 100])
def test_a_short_pulse_is_seen_at_any_steps(steps):
    plan = lqr(
        0, 1, lambda t: 100.0 * (3.3 < t < 3.311), 1, horizon=10, steps=steps, discrete=False
    )
    assert plan.value(1) == pytest.approx(1 / (3.3 + 0.1 / np.tanh(0.11)), rel=1e-9)


def test_a_period_in_step_with_the_times_is_seen():
    plan = lqr(0, 0, lambda t: 1 + np.cos(2 * np.pi * t), 1, horizon=64, steps=4, discrete=False)
    assert plan.value(1) == pytest.approx(64, rel=1e-9)


def test_a_function_is_integrated_whatever_the_units():
    costs = np.diag([1e14, 1])
    given = {"horizon": 5, "steps": 1, "discrete": False}
    plan = lqr(0 * EYE, np.diag([1, 0]), lambda t: costs * [1, 1 + np.cos(700 * t)], costs, **given)
    assert plan.cost_to_go[0, 1, 1] == pytest.approx(5 + np.sin(3500) / 700, rel=1e-9)


def test_a_varying_cost_that_can_be_cancelled_is_solved():
    # The cost is 3 (u + k x)^2.
    given = {"horizon": 2, "noise": 1, "discrete": False}
    plan = lqr(0, 1, lambda t: 3 * np.sin(t) ** 2, 3, cross=lambda t: 3 * np.sin(t), **given)
    assert_allclose(plan.gain.ravel(), np.sin(plan.times), atol=1e-14)


@pytest.mark.parametrize("kind", ["matrix", "list", "function"])
def test_the_solution_between_times_is_as_accurate(kind):
    parts = np.array([1.0, 2 if kind == "list" else 1]).reshape(2, 1, 1)
    B = {"matrix": parts[0], "list": parts, "function": lambda t: parts[0]}[kind]
    plan = lqr(0, B, 0, 1, noise=1, terminal_cost=1e6, horizon=1, discrete=False)
    late = parts[1, 0, 0]
    parts[:] = 7
    loaded = pickle.loads(pickle.dumps(plan))
    for time in (0.003, 0.497, 0.503, 0.995, 1 - 1e-7, 1):
        X = 1 / (1e-6 + late**2 * min(1 - time, 0.5) + max(0.5 - time, 0))
        for one in (plan, copy.deepcopy(plan), *([] if kind == "function" else [loaded])):
            assert one.control(1, time) == pytest.approx(-X * (late if time > 0.5 else 1), rel=1e-8)
        if time > 0.5:
            assert plan.value(1, time) == pytest.approx(X + np.log(1e6 / X) / late**2, rel=1e-8)
    assert loaded.value(1, 0.5) == plan.value(1, 0.5)
    if kind == "function":
        with pytest.raises(bm.InputError, match="leaves out the problem's functions"):
            loaded.control(1, 0.503)


def test_a_function_copes_with_a_huge_terminal_cost_and_names_an_escape():
    plan = lqr(0, lambda t: 1, 0, 1, terminal_cost=1e18, horizon=2, steps=2, discrete=False)
    assert_allclose(plan.cost_to_go.ravel(), [0.5, 1, 1e18], rtol=1e-9)
    assert_allclose(plan.simulate(1).states.ravel(), [1, 0.5, 0], atol=1e-7)
    with pytest.raises(bm.InputError, match=r"infinity at time 0\.429203"):
        lqr(0, lambda t: 1, -1, 1, horizon=2, discrete=False)


def test_an_indefinite_cost_is_solved_until_it_escapes():
    plan = lqr(0, 1, -1, 1, horizon=1.5, steps=1, discrete=False)
    assert plan.cost_to_go[0] == pytest.approx(-np.tan(1.5), rel=1e-12)
    for horizon in (2, 2 * np.pi, 40):
        with pytest.raises(bm.InputError, match=f"infinity at time {str(horizon - np.pi / 2)[:6]}"):
            lqr(0, 1, -1, 1, horizon=horizon, steps=1, discrete=False)
    with pytest.raises(bm.InputError, match=r"at step 1: .* negative eigenvalue"):
        lqr(1, 1, -0.6, 1, horizon=4, discrete=True)
    with pytest.raises(bm.InputError, match=r"at step 3: .* singular"):
        lqr(1, 1, 1, 0, cross=1, horizon=4, discrete=True)


@both_times
def test_a_cost_that_overflows_is_refused(discrete):
    with pytest.raises(bm.InputError, match="range of doubles"):
        lqr(10, 0, 1, 1, horizon=1000, discrete=discrete)


def test_a_continuous_run_is_exact_at_its_times():
    A, B, Q, R, _ = random_system(3, 1)
    best = lqr(A, B, Q, R, discrete=False, discount_rate=0.1)
    start = np.ones(3)
    run = best.simulate(start, 4, step=0.5)
    closed = A - B @ best.gain
    assert_allclose(run.states, [linalg.expm(closed * t) @ start for t in run.times], rtol=1e-12)
    assert_allclose(run.controls, best.control(run.states))

    def cost(t):
        x = linalg.expm(closed * t) @ start
        return np.exp(-0.1 * t) * (x @ Q @ x + best.control(x) @ R @ best.control(x))

    assert run.total == pytest.approx(integrate.quad(cost, 0, 2)[0])
    given = {"terminal_cost": best.cost_to_go, "discount_rate": 0.1, "horizon": 2, "steps": 4}
    assert_allclose(lqr(A, B, Q, R, discrete=False, **given).simulate(start).states, run.states)


@both_times
def test_noisy_runs_have_the_right_covariance_and_cost(discrete):
    A, B, Q, R, _ = random_system(2, 1)
    noise = np.outer([1, 2], [1, 2])
    best = lqr(A, B, Q, R, noise=noise, discrete=discrete)
    closed = A - B @ best.gain
    lyapunov = linalg.solve_discrete_lyapunov if discrete else linalg.solve_continuous_lyapunov
    covariance = lyapunov(closed, noise if discrete else -noise)
    given = {"terminal_cost": best.cost_to_go, "horizon": 40_000 if discrete else 2000}
    given |= {} if discrete else {"steps": 2000}
    plan = lqr(A, B, Q, R, noise=noise, discrete=discrete, **given)
    for run, slack in (best.simulate([0, 0], 40_000, step=1), 0.05), (plan.simulate([0, 0]), 0.2):
        assert gap(np.cov(run.states.T), covariance) < slack
        assert run.total / run.times[-1] == pytest.approx(best.average_cost, rel=slack)
    assert_array_equal(plan.simulate([1, 0], seed=3).states, plan.simulate([1, 0], seed=3).states)
    assert plan.simulate([1, 0], seed=4).total != plan.simulate([1, 0], seed=3).total
    assert not plan.simulate([0, 0], noise=False).states.any()


def test_any_kind_of_array_serves_and_is_not_kept():
    A, B, Q, R, _ = random_system(3, 2)
    best = lqr(A, B, Q, R, discrete=True)
    others = (np.asfortranarray(A), sparse.csr_array(B), Q.tolist(), R.astype(">f8"))
    assert_array_equal(lqr(*others, discrete=True).gain, best.gain)
    closed = A - B @ best.gain
    A[:] = 0
    assert abs(best.poles[0]) == pytest.approx(abs(np.linalg.eigvals(closed)).max())
    assert not best.gain.flags.writeable
    loaded = pickle.loads(pickle.dumps(lqr(1, 1, 1, 1, noise=2, discount=0.5, discrete=True)))
    assert loaded.constant == pytest.approx(2 * np.sqrt(2))
    assert loaded.residual < 1e-15
    assert repr(loaded) == "<LqrSolution: 1 state, 1 control, discrete time>"
    plan = pickle.loads(pickle.dumps(lqr(1, 1, 1, 1, horizon=2, discrete=True)))
    assert plan.simulate(2).total == 6
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: best.simulate([1, 2, 3], 999).total, range(8)))) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.ones((2, 3))}, "A is 2 by 3; it must be 2 by 2"),
        ({"A": []}, "A is empty"),
        ({"A": [[0, np.nan], [0, 0]]}, "A is nan in row 0, column 1"),
        ({"A": "text"}, "A must be an array of real numbers"),
        ({"A": 1j * EYE}, "A must be an array of real numbers"),
        ({"A": np.ones((1, 1, 2, 2))}, "no matrix"),
        ({"A": np.ones((3, 2, 2))}, "needs a finite horizon"),
        ({"A": np.ones((3, 2, 2)), "horizon": 4}, "lists 3 matrices"),
        ({"A": np.ones((0, 2, 2)), "horizon": 4}, "empty list"),
        ({"A": lambda t: np.eye(2 + t), "horizon": 4}, "A at time 3 is 5 by 5"),
        ({"B": [[0, 1]]}, "B is 1 by 2; it must be 2 by 2"),
        ({"B": np.ones((2, 0))}, "B is empty"),
        ({"Q": [[1, 1], [0, 1]]}, "Q is not symmetric"),
        ({"R": np.inf}, "R is inf"),
        ({"cross": EYE}, "cross is 2 by 2; it must be 2 by 1"),
        ({"noise": -EYE}, "noise is not a covariance"),
        ({"discount": 1.5}, "discount is 1.5"),
        ({"discount": np.nan}, "discount"),
        ({"discount_rate": 0.1}, "discount_rate is for continuous time"),
        ({"discount": 0.9, "discrete": False}, "discount is for discrete time"),
        ({"discrete": "no"}, "True or False"),
        ({"horizon": 2.5}, "whole number"),
        ({"horizon": 0, "discrete": False}, "above 0"),
        ({"horizon": 1e12}, "from 1 to 1e9"),
        ({"horizon": 3, "steps": 3}, "steps is for continuous time"),
        ({"horizon": 3, "terminal_cost": 1}, "terminal_cost is 1 by 1"),
        ({"terminal_cost": EYE}, "need a horizon"),
        ({"threads": -1}, "threads is -1"),
        ({"progress": 3}, "progress must be a function"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(bm.InputError, match=message):
        lqr(**{"A": CHAIN, "B": [0, 1], "Q": EYE, "R": 1, "discrete": True} | change)


def test_bad_use_of_a_solution_is_named():
    best, plan = lqr(1, 1, 1, 1, discrete=False), lqr(1, 1, 1, 1, horizon=3, discrete=True)
    for call, message in [
        (lambda: best.simulate(1, 5), "give step"),
        (lambda: best.simulate(1, -1, step=1), "steps is -1"),
        (lambda: best.simulate(1, 10**15, step=1), "GB of memory"),
        (lambda: best.simulate([1, 2], 5, step=1), "start has 2 entries"),
        (lambda: plan.simulate(np.nan), "nan"),
        (lambda: plan.simulate(1, seed=-1), "seed"),
        (lambda: best.control([1, 2]), "shape"),
        (lambda: plan.control(1, 3), "from 0 to 2"),
    ]:
        with pytest.raises(bm.InputError, match=message):
            call()
