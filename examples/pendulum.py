"""Swing a pendulum up with a motor that is too weak to lift it, and balance it there.

Run it with --plot to see the value function and the path.
"""

import sys

import numpy as np

from bellmanite.control import Box, Grid, HjbProblem, solve_hjb

MASS, LENGTH, GRAVITY, FRICTION = 1.0, 1.0, 9.81, 0.1
MOST_TORQUE = 4.0  # Holding it level would take 9.81.


# Each function gets many states and controls at once. The angle is 0 at the top.
def dynamics(state, control):
    angle, speed = state
    torque = control[0] + MASS * GRAVITY * LENGTH * np.sin(angle) - FRICTION * speed
    return speed, torque / (MASS * LENGTH**2)


def cost(state, control):
    angle, speed = state
    return 10 * (1 - np.cos(angle)) + 0.1 * speed**2 + 0.1 * control[0] ** 2


problem = HjbProblem(
    Grid(angle=(-np.pi, np.pi, 80), speed=(-9, 9, 81), periodic="angle"),
    drift=dynamics,
    cost=cost,
    controls=Box(-MOST_TORQUE, MOST_TORQUE),
    discount_rate=0.1,
)
best = solve_hjb(problem, scheme="semi_lagrangian")
print(best)

hanging = [np.pi, 0]
run = best.simulate(hanging, duration=8, step=0.02)
print(f"From hanging, the cost is about {best.value(hanging):.1f}; this run's was {run.total:.1f}.")
print(f"It is upright after {run.times[np.cos(run.states[:, 0]) < 0.99][-1]:.1f} s.")
print(f"Tilted by 0.1, it pushes back with {best.control([0.1, 0])[0]:.2f} N m.")

if "--plot" in sys.argv:
    from matplotlib import pyplot

    best.plot(trajectories=run)
    run.plot()
    pyplot.show()
