"""Draws the README's picture: `python docs/picture.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bellmanite as bm

figure = Figure(figsize=(11, 3.1), layout="constrained")
maze_axes, bound_axes, pendulum_axes = figure.subplots(1, 3)

maze = bm.problems.grid_world(slip=0.2)
bm.plot.policy(bm.solve(maze, bm.Discounted(0.95)), ax=maze_axes)
maze_axes.set_title("A slippery maze", loc="left", weight="bold", size=11)

rental = bm.problems.car_rental()
methods = ("value_iteration", "auto")
solves = [bm.solve(rental, bm.Discounted(0.9), method=method, trace=True) for method in methods]
bm.plot.convergence(*solves, ax=bound_axes)
bound_axes.set_title("The proven error, as a solve runs", loc="left", weight="bold", size=11)

pendulum = bm.control.solve_hjb(bm.control.problems.pendulum(), scheme="semi_lagrangian")
pendulum.plot(trajectories=pendulum.simulate([np.pi, 0], 14, step=0.02), ax=pendulum_axes)
pendulum_axes.set_title("Swinging a pendulum up", loc="left", weight="bold", size=11)

figure.savefig(Path(__file__).with_name("overview.png"), dpi=90)
