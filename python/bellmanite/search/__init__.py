"""Planning by tree search, AlphaZero and MuZero.

>>> import bellmanite as bm
>>> game = bm.search.tic_tac_toe()
>>> bm.search.plan(game, game.after([0, 3, 1, 4])).action
2
"""

from .agent import Agent, Curve, alpha_zero, mu_zero
from .boards import BoardGame, connect_four, tic_tac_toe
from .functions import game
from .games import Game
from .judging import ExactSolver, Grade, all_positions, play, random_positions, worst_case
from .models import game_of
from .planner import Planner, plan
from .plans import Plan
from .storage import load

__all__ = [
    "Agent",
    "BoardGame",
    "Curve",
    "ExactSolver",
    "Game",
    "Grade",
    "Plan",
    "Planner",
    "all_positions",
    "alpha_zero",
    "connect_four",
    "game",
    "game_of",
    "load",
    "mu_zero",
    "plan",
    "play",
    "random_positions",
    "tic_tac_toe",
    "worst_case",
]
