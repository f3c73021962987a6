"""How much to order in each week of a season. The model is explored from two functions."""

from scipy.stats import binom

import bellmanite as bm

CAPACITY, WEEKS = 12, 8
PRICE, UNIT_COST, ORDER_COST, HOLDING_COST = 8, 3, 6, 0.5
DEMAND = binom.pmf(range(9), 8, 0.5)


def orders(stock: int) -> range:
    return range(CAPACITY - stock + 1)


def outcomes(stock: int, order: int) -> list[tuple[int, float, float]]:
    cost = UNIT_COST * order + (ORDER_COST if order else 0)
    weeks = []
    for demand, probability in enumerate(DEMAND):
        sold = min(demand, stock + order)
        left = stock + order - sold
        weeks.append((left, probability, PRICE * sold - cost - HOLDING_COST * left))
    return weeks


shop = bm.Mdp.from_function(0, orders, outcomes)
clearance = {stock: 1.0 * stock for stock in shop.states}
best = bm.solve(shop, bm.FiniteHorizon(WEEKS, terminal_values=clearance))

print(f"The season is worth {best.initial_value:.2f}. Orders by stock, 0 to {CAPACITY}:")
for week, row in enumerate(best.policy, start=1):
    print(f"week {week}:", *(f"{order:2}" for order in row))
