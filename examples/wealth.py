"""Households save against bad years. How much do they hold in the long run, and how unequally?"""

import numpy as np

import bellmanite as bm
from bellmanite import economics

INTEREST, DISCOUNT, RISK_AVERSION = 0.03, 0.95, 2
earnings = economics.rouwenhorst(5, persistence=0.9, volatility=0.2).exp()
grid = 60 * np.linspace(0, 1, 1000) ** 2  # Dense near the borrowing limit.

household = bm.StructuredModel(income=earnings.values, assets=grid)
household.choose(saved=grid)
economics.budget(
    household, lambda income, assets: income + (1 + INTEREST) * assets, risk_aversion=RISK_AVERSION
)
household.assign(assets="saved")
household.markov("income", earnings.transitions)

best = bm.solve(household, bm.Discounted(DISCOUNT))
shares = bm.stationary_distribution(best).marginal("assets")

mean = shares @ grid
richest_tenth = np.clip(shares.cumsum() - 0.9, 0, shares) @ grid / mean
print(f"Mean wealth is {mean:.2f}, and the richest tenth holds {richest_tenth:.0%} of it.")
print(f"{shares[0]:.1%} have nothing, and {shares[-1]:.1%} are at the top of the grid.")
