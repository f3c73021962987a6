"""A shop whose customers come with the market. The commands take it as shop.py:shop."""

import numpy as np

import bellmanite as bm

shop = bm.StructuredModel(stock=range(21), market=["slow", "busy"])
shop.choose(order=range(21))


@shop.stage
def delivery(stock, order):
    cost = 5 * (order > 0) + order
    return {"stock": stock + order, "reward": -cost, "allowed": stock + order <= 20}


@shop.stage(customers={1: 0.3, 2: 0.4, 3: 0.3})
def sales(stock, market, customers):
    sold = np.minimum(stock, np.where(market == "busy", 2, 1) * customers)
    return {"stock": stock - sold, "reward": 4 * sold - 0.1 * stock}


shop.markov("market", [[0.9, 0.1], [0.2, 0.8]])
shop.start_at(stock=0, market="slow")

if __name__ == "__main__":
    print(bm.solve(shop, bm.Discounted(0.99)))
