"""Shock processes, continuous choices, and the soft Bellman equation."""

from .chains import MarkovChain, rouwenhorst, tauchen
from .continuous import GridSolution, Savings, endogenous_grid, solve_continuous
from .soft import SoftSolution, solve_soft

__all__ = [
    "GridSolution",
    "MarkovChain",
    "Savings",
    "SoftSolution",
    "endogenous_grid",
    "rouwenhorst",
    "solve_continuous",
    "solve_soft",
    "tauchen",
]
