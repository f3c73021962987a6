"""Six more families, in the form of workloads.py. Like those, they have had a part in tuning."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy import stats

from .workloads import Workload, all_pairs, assemble


def pendulum(scale: float = 1, seed: int = 0) -> Workload:
    """Swing up with a weak motor, on a grid of angle and speed with bilinear interpolation."""
    rng = np.random.default_rng(seed)
    side, top_speed, step = max(int(360 * scale**0.5), 3), 8.0, 0.05
    s, a = all_pairs(side * side, 7)
    angle = (s // side * 2 / side - 1) * np.pi
    speed = (s % side * 2 / (side - 1) - 1) * top_speed
    torque = (a - 3) * (0.8 + 0.1 * rng.random())
    push = 10 * np.sin(angle) + torque - 0.05 * speed
    next_speed = (speed + step * push)[:, None] + np.array([-0.06, 0.06])
    next_speed = np.clip(next_speed, -top_speed, top_speed)
    x = ((angle[:, None] + step * next_speed) / np.pi + 1) * side / 2
    y = (next_speed / top_speed + 1) * (side - 1) / 2
    x0, y0 = np.floor(x), np.minimum(np.floor(y), side - 2)
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    successors = np.hstack([(x0 + i) % side * side + y0 + j for i, j in corners])
    p = np.hstack([abs(x - x0 - 1 + i) * abs(y - y0 - 1 + j) / 2 for i, j in corners])
    rewards = -step * (angle**2 + 0.1 * speed**2 + 0.01 * torque**2)
    return assemble(s, a, rewards, successors, p, 0.995)


def epidemic(scale: float = 1, seed: int = 0) -> Workload:
    """Choose how far to restrict contacts; next week's number of infected is binomial."""
    rng = np.random.default_rng(seed)
    people = max(int(5000 * scale ** (2 / 3)), 4)
    s, a = all_pairs(people + 1, 8)
    share, restriction = s / people, a / 7
    contacts = (0.22 + 0.03 * rng.random()) * (1 - 0.7 * restriction)
    chance = 0.9 * share + (1 - share) * -np.expm1(-contacts * share - 1e-4)
    width = min(int(7 * people**0.5), people + 1)
    first = np.clip((chance * people).astype(int) - width // 2, 0, people + 1 - width)
    successors = first[:, None] + np.arange(width)
    p = stats.binom.pmf(successors, people, chance[:, None])
    p[p < 1e-15] = 0
    p /= p.sum(axis=1, keepdims=True)
    rewards = -4 * share - 30 * np.maximum(share - 0.2, 0) - 3 * restriction**2
    return assemble(s, a, rewards, successors, p, 0.998)


def near_ties(scale: float = 1, seed: int = 0) -> Workload:
    """The values differ widely between states, but every action is within 1e-5 of the best."""
    rng = np.random.default_rng(seed)
    n, discount = max(int(100_000 * scale), 2), 0.99
    s, a = all_pairs(n, 12)
    reach = n // 12 + 1
    successors = (s[:, None] + rng.integers(-reach, reach + 1, size=(s.size, 6))) % n
    p = rng.dirichlet(np.ones(6), s.size)
    values = np.sin(np.arange(n) * 2 * np.pi / n) + 0.01 * rng.random(n)
    break_even = values[s] - discount * (p * values[successors]).sum(axis=1)
    return assemble(s, a, break_even - 1e-5 * rng.random(s.size), successors, p, discount)


def shuffled(scale: float = 1, seed: int = 0) -> Workload:
    """Three reservoirs down a river, each with a turbine, and the states numbered at random."""
    rng = np.random.default_rng(seed)
    levels = max(int(48 * scale ** (1 / 3)), 2)
    shape = (levels,) * 3
    s, a = all_pairs(levels**3, 8)
    cell_of_state = rng.permutation(levels**3)
    water = np.array(np.unravel_index(cell_of_state[s], shape))
    released = np.minimum(water, 2 * np.array(np.unravel_index(a, (2, 2, 2))))
    kept = water - released
    kept[1:] += released[:-1]
    rain = np.array([[0, 1, 1, 2, 3, 5], [0, 0, 1, 0, 1, 2], [0, 0, 0, 1, 0, 1]])
    p = rng.dirichlet(300 * np.array([0.4, 0.25, 0.12, 0.12, 0.08, 0.03]))
    cells = np.ravel_multi_index(tuple(kept[:, :, None] + rain[:, None]), shape, mode="clip")
    power = (released * (0.3 + water / levels)).sum(axis=0)
    rewards = np.sqrt(power) - 3 * np.maximum(water / levels - 0.8, 0).sum(axis=0)
    return assemble(s, a, rewards, np.argsort(cell_of_state)[cells], p, 0.998)


def network(scale: float = 1, seed: int = 0) -> Workload:
    """Communities with hubs and a slow one-way drift: very uneven action sets and row lengths."""
    rng = np.random.default_rng(seed)
    communities, size = 40, max(int(5000 * scale), 2)
    n = communities * size
    counts = np.minimum(1 + rng.zipf(2.0, n), 300)
    s = np.repeat(np.arange(n), counts)
    a = np.arange(s.size) - np.repeat(np.cumsum(counts) - counts, counts)
    rows = np.repeat(np.arange(s.size), np.minimum(2 + rng.zipf(1.9, s.size), 500))
    drifts = rng.random(rows.size) < 0.03
    community = np.minimum(
        s[rows] // size + drifts * rng.integers(1, 4, rows.size), communities - 1
    )
    successors = community * size + (size * rng.random(rows.size) ** 3).astype(int)
    weights = rng.exponential(size=rows.size) * np.where(drifts, 0.1, 1)
    weights /= np.bincount(rows, weights)[rows]
    matrix = sp.csr_matrix((weights, (rows, successors)), shape=(s.size, n))
    rewards = rng.normal(size=communities)[s // size] + 0.3 * rng.lognormal(size=s.size)
    return Workload(s, a, rewards, matrix, 0.995)


def option(scale: float = 1, seed: int = 0) -> Workload:
    """When to use a put without expiry on the mean of three prices, which diffuse on a lattice."""
    rng = np.random.default_rng(seed)
    side = max(int(64 * scale ** (1 / 3)), 3)
    n = side**3
    s, a = (column[:-1] for column in all_pairs(n + 1, 2))
    place = np.array(np.unravel_index(s % n, (side,) * 3))
    steps = np.hstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    moved = np.ravel_multi_index(tuple(place[:, :, None] + steps[:, None]), (side,) * 3, "clip")
    used = (a == 1) | (s == n)
    p = rng.dirichlet(np.full(6, 2000))
    payoff = np.maximum(1 - np.exp(2 * place / side - 1).mean(axis=0), 0)
    return assemble(s, a, payoff * (a == 1), np.where(used[:, None], n, moved), p, 0.998)


FAMILIES: dict[str, Callable[..., Workload]] = {
    f.__name__: f for f in (pendulum, epidemic, near_ties, shuffled, network, option)
}
