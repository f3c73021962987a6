"""When to reorder, and how much, from a spreadsheet of past sales. The answer is a workbook."""

from pathlib import Path

import numpy as np
import pandas as pd

import bellmanite as bm

SHELF, PRICE, UNIT_COST, DELIVERY_COST, HOLDING_COST = 30, 12, 7, 20, 0.4

history = pd.read_csv(Path(__file__).with_name("sales.csv"))
demand = history["units"].value_counts(normalize=True)

shop = bm.StructuredModel(stock=range(SHELF + 1))
shop.choose(order=range(SHELF + 1))


@shop.stage
def delivery(stock, order):
    cost = DELIVERY_COST * (order > 0) + UNIT_COST * order
    return {"stock": stock + order, "reward": -cost, "allowed": stock + order <= SHELF}


@shop.stage(wanted=demand)
def sales(stock, wanted):
    sold = np.minimum(stock, wanted)
    return {"stock": stock - sold, "reward": PRICE * sold - HOLDING_COST * (stock - sold)}


best = bm.solve(shop, bm.Average())
best.save("reordering.xlsx")
reorder_at, up_to = bm.problems.reorder_rule(best)
print(f"At {reorder_at} units or fewer, order up to {up_to}. That earns {best.gain:.2f} a week.")

habit = bm.evaluate(shop, lambda stock: np.maximum(8 - stock, 0), bm.Average())
print(f"Topping up to 8 each week earns {habit.gain:.2f}.")
