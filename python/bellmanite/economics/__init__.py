"""Shock processes, searches, continuous choices, and the soft Bellman equation."""

from .chains import MarkovChain, rouwenhorst, tauchen
from .continuous import GridSolution, Savings, endogenous_grid, solve_continuous
from .searches import budget, search
from .soft import SoftSolution, solve_soft

__all__ = [
    "GridSolution",
    "MarkovChain",
    "Savings",
    "SoftSolution",
    "budget",
    "endogenous_grid",
    "rouwenhorst",
    "search",
    "solve_continuous",
    "solve_soft",
    "tauchen",
]
