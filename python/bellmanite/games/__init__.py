"""Matrix games and stochastic games."""

from .equilibrium import Profile, evaluate, nash
from .game import Game, soccer
from .learning import MinimaxQ, minimax_q
from .matrix import MatrixSolution, matrix_game
from .zero_sum import ZeroSumSolution, solve

__all__ = [
    "Game",
    "MatrixSolution",
    "MinimaxQ",
    "Profile",
    "ZeroSumSolution",
    "evaluate",
    "matrix_game",
    "minimax_q",
    "nash",
    "soccer",
    "solve",
]
