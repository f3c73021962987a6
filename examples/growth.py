"""Growth in continuous time, with productivity that switches between bust and boom."""

import numpy as np

from bellmanite.control import Box, Grid, HjbProblem, solve_hjb

PRODUCTIVITY = np.array([0.9, 1.1])

economy = HjbProblem(
    Grid(capital=(1, 10, 1000)),
    drift=lambda k, c, regime: PRODUCTIVITY[regime] * k**0.3 - 0.05 * k - c,
    reward=lambda k, c: -1 / c,
    controls=Box(0, 5, formula=lambda k, marginal_value: marginal_value**-0.5),
    discount_rate=0.05,
    boundaries="constrained",
    switching=[[-0.2, 0.2], [0.1, -0.1]],
)
best = solve_hjb(economy)
shares = best.stationary_density().probabilities
for regime, name in enumerate(["bust", "boom"]):
    capital = np.average(economy.grid.coordinates[0], weights=shares[regime])
    print(
        f"{name}: {shares[regime].sum():.0%} of the time, with mean capital {capital:.2f}, "
        f"at which {best.control(capital, regime=regime)[0]:.3f} is consumed"
    )
