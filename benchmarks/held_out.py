"""Four more families, in the form of workloads.py. No solver may be tuned on them."""

from collections.abc import Callable

import numpy as np

from .workloads import Workload, all_pairs, assemble


def _between(position: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The two grid points around each position, and their weights, along a new last axis."""
    position = np.clip(position, 0, points - 1)
    low = np.minimum(np.floor(position), points - 2)
    return np.stack([low, low + 1], -1), np.stack([low + 1 - position, position - low], -1)


def fishery(scale: float = 1, seed: int = 0) -> Workload:
    """Harvest a prey and its predator, on an interpolated grid with random recruitment."""
    rng = np.random.default_rng(seed)
    side = max(int(170 * scale**0.5), 3)
    s, a = all_pairs(side * side, 16)
    prey, predator = (np.array(np.divmod(s, side)) + 1) / side
    caught = np.array([prey * (a // 4), predator * (a % 4)]) * 0.06
    growth = 0.35 + 0.1 * rng.random()
    next_prey = (prey - caught[0]) * np.exp(growth * (1 - prey) - 0.3 * predator)
    next_predator = (predator - caught[1]) * np.exp(0.5 * prey - 0.1 - 0.2 * predator)
    luck = np.exp(0.08 * np.array([[-1.4, -0.5, 0, 0.5, 1.4], [0.3, -1.2, 0, 1.2, -0.3]]))
    x, along_x = _between(next_prey[:, None] * luck[0] * side - 1, side)
    y, along_y = _between(next_predator[:, None] * luck[1] * side - 1, side)
    successors = (x[..., None] * side + y[..., None, :]).reshape(s.size, -1)
    p = (along_x[..., None] * along_y[..., None, :]).reshape(s.size, -1) / 5
    rewards = np.sqrt(caught[0] + 2 * caught[1]) - 0.01 * (a // 4 + a % 4)
    return assemble(s, a, rewards, successors, p, 0.99)


def repair(scale: float = 1, seed: int = 0) -> Workload:
    """One crew and a plant of unlike machines: the states are the corners of a cube."""
    rng = np.random.default_rng(seed)
    machines = max(round(16 + np.log2(scale) * 0.85), 2)
    s, a = all_pairs(2**machines, machines)
    keep = (s >> a & 1 == 1) | ((s == 0) & (a == 0))
    s, a = s[keep], a[keep]
    broken = s[:, None] >> np.arange(machines) & 1
    strain = 1 + broken.mean(axis=1, keepdims=True)
    rates = (1 - broken) * strain * rng.uniform(0.1, 0.5, machines) / machines
    rates[np.arange(s.size), a] += broken[np.arange(s.size), a] * rng.uniform(0.2, 0.4, machines)[a]
    successors = np.column_stack([s[:, None] ^ 1 << np.arange(machines), s])
    p = np.column_stack([rates, 1 - rates.sum(axis=1)])
    return assemble(s, a, -broken @ rng.uniform(0.02, 0.2, machines), successors, p, 0.998)


def seasons(scale: float = 1, seed: int = 0) -> Workload:
    """Store gas through a year of weeks at a wandering price: every chain has a period of 52."""
    rng = np.random.default_rng(seed)
    levels, prices = max(int(90 * scale**0.5), 2), max(int(30 * scale**0.5), 2)
    s, a = all_pairs(52 * levels * prices, 7)
    week, level, price = np.unravel_index(s, (52, levels, prices))
    next_level = level + a - 3
    keep = (next_level >= 0) & (next_level < levels)
    s, a, week, level, price, next_level = (x[keep] for x in (s, a, week, level, price, next_level))
    usual = (prices - 1) * (0.5 + (0.2 + 0.1 * rng.random()) * np.cos(2 * np.pi * week / 52))
    shocks = np.array([-0.07, 0, 0.07]) * prices
    to, weights = _between((0.85 * price + 0.15 * usual)[:, None] + shocks, prices)
    successors = (((week + 1) % 52 * levels + next_level) * prices)[:, None] + to.reshape(-1, 6)
    p = (weights * np.array([0.3, 0.4, 0.3])[:, None]).reshape(-1, 6)
    rewards = -(a - 3) * (1 + price / prices) - 0.02 * (a - 3) ** 2 - 0.1 * level / levels
    return assemble(s, a, rewards, successors, p, 0.999)


def catalogue(scale: float = 1, seed: int = 0) -> Workload:
    """Recommend one of many items: a reader takes it, strays to a popular one, or starts afresh."""
    rng = np.random.default_rng(seed)
    n = max(int(40_000 * scale), 4)
    s, a = all_pairs(n, 60)
    offered = (s + rng.geometric(min(200 / n, 0.5), s.size) * rng.choice([-1, 1], s.size)) % n
    popular = (n * rng.random(n) ** 4).astype(int)[s]
    successors = np.column_stack([offered, popular, np.zeros_like(s)])
    taken = rng.beta(4, 2, s.size)
    p = np.column_stack([taken, 0.95 * (1 - taken), 0.05 * (1 - taken)])
    return assemble(s, a, taken * rng.lognormal(0, 0.5, n)[offered], successors, p, 0.99)


FAMILIES: dict[str, Callable[..., Workload]] = {
    f.__name__: f for f in (fishery, repair, seasons, catalogue)
}
