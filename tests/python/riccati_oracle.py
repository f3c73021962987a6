"""Riccati solutions by policy iteration in 100-digit decimals, and hard problems to try them on."""

from decimal import Decimal, localcontext

import numpy as np

decimals = np.vectorize(Decimal, otypes=[object])


def solved(matrix, sides):
    rows = np.hstack([matrix, sides])
    for k in range(len(rows)):
        best = k + np.argmax(abs(rows[k:, k]))
        rows[[k, best]] = rows[[best, k]]
        pivot = rows[k] / rows[k, k]
        rows = rows - np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, len(rows) :]


def cost_of_loop(loop, cost, discrete):
    if not discrete:
        shift = Decimal(float(np.exp(np.log(abs(np.linalg.eigvals(loop.astype(float)))).mean())))
        one = decimals(np.eye(len(loop)))
        resolvent = solved(loop - shift * one, one)
        loop, cost = one + 2 * shift * resolvent, 2 * shift * resolvent.T @ cost @ resolvent
    for _ in range(64):
        cost, loop = cost + loop.T @ cost @ loop, loop @ loop
        if abs(loop).max() < 1e-40:
            return cost
        if abs(loop).max() > 1e90:
            break
    raise AssertionError("the gain does not stabilise")


def exact(A, B, Q, R, N, discrete, gain):
    """The stabilising solution and its gain, starting from any gain that stabilises."""
    with localcontext(prec=100):
        A, B, K, N = map(decimals, (A, B, gain, N))
        Q, R = ((decimals(M) + decimals(M).T) / 2 for M in (Q, R))
        for _ in range(60):
            X = cost_of_loop(A - B @ K, Q + K.T @ R @ K - N @ K - K.T @ N.T, discrete)
            last = K
            K = solved(R + B.T @ X @ B, B.T @ X @ A + N.T) if discrete else solved(R, B.T @ X + N.T)
            if abs(K - last).max() <= abs(K).max() / 10**13:
                return X.astype(float), K.astype(float)
    raise AssertionError("policy iteration did not settle")


KINDS = ["plain", "units", "cheap", "dear", "undetectable", "indefinite", "singular", "slow",
         "one input", "non-normal", "stiff"]  # fmt: skip


def hard_problem(kind, discrete, seed, most_states=6):
    """A, B, Q, R and N of a problem that has a stabilising solution."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = rng.integers(2, most_states + 1)
    m = 1 if kind == "one input" else rng.integers(1, n + 1)
    A, B, C, D = (rng.normal(size=shape) for shape in [(n, n), (n, m), (n + m, n), (n + m, m)])
    turn = np.linalg.qr(rng.normal(size=(n, n)))[0]
    if kind in ("cheap", "dear"):
        D *= 10 ** (rng.uniform(2, 7) * (1 if kind == "dear" else -1))
    elif kind == "undetectable":
        hidden = rng.integers(1, n + 1)
        A[hidden:, :hidden] = C[:, :hidden] = 0
        if seed % 2:
            A, C = turn @ A @ turn.T, C @ turn.T
    elif kind == "singular" and discrete:
        D[:, : rng.integers(1, m + 1)] = 0
    elif kind == "slow":
        step = 10 ** -rng.uniform(2, 9)
        A, B = discrete * np.eye(n) + step * A, step * B
    elif kind == "one input":
        A *= 3
    elif kind == "non-normal":
        A = (
            turn
            @ (np.triu(A, 1) * 10 ** rng.uniform(1, 8 / n + 1) + np.diag(A.diagonal()))
            @ turn.T
        )
    elif kind == "stiff":
        A *= 10 ** rng.uniform(-4, 1 if discrete else 5, size=(n, 1))
    Q, R, N = C.T @ C, D.T @ D, C.T @ D * (kind in ("plain", "units", "singular"))
    if kind == "units":
        x, u = 10 ** rng.uniform(-12, 12, size=(n, 1)), 10 ** rng.uniform(-12, 12, size=(m, 1))
        A, B, Q, R, N = A * x.T / x, B * u.T / x, Q * (x * x.T), R * (u * u.T), N * (x * u.T)
    elif kind == "indefinite":
        # Adding the change of x'P x to the cost moves X by P, and leaves the gain as it is.
        P = rng.normal(size=(n, n)) * 5
        P += P.T
        if discrete:
            Q, R, N = Q + A.T @ P @ A - P, R + B.T @ P @ B, A.T @ P @ B
        else:
            Q, N = Q + A.T @ P + P @ A, P @ B
    return A, B, (Q + Q.T) / 2, (R + R.T) / 2, N
