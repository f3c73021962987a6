"""Plots. They need matplotlib: `pip install 'bellmanite[plot]'`.

Each draws on `ax`, or else on a new figure, and returns the axes.
"""

from .curves import convergence, simulation, sweep
from .network import graph
from .states import distribution, policy, values

__all__ = ["convergence", "distribution", "graph", "policy", "simulation", "sweep", "values"]
