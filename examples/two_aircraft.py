"""Collision avoidance: fly straight until the other aircraft could force a loss of separation."""

import numpy as np

import bellmanite as bm

danger = bm.control.reachable_set(bm.control.problems.two_aircraft())
print(danger)
print(f"The grid's error at the boundary is about {danger.grid_error().at_boundary:.2f}.")


def straight_while_safe(x):
    return np.where(danger.value(x.T) > 0.5, 0, danger.control(x.T).T)


start = [19.5, 3, np.pi]
for name, control in [("Flying straight", 0), ("Turning when needed", straight_while_safe)]:
    run = danger.simulate(start, control=control, duration=5)
    outcome = "separation is lost" if run.ended else f"the margin stays above {run.total:.2f}"
    print(f"{name}: {outcome}.")
