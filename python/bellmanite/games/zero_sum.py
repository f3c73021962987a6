"""Stochastic games in which one player's gain is the other's loss."""

from dataclasses import dataclass
from typing import Literal, Unpack

from .. import _core
from ..criteria import Discounted
from ..labels import Label
from ..text import counted, upper_bound
from .game import Game, check_game
from .options import Options, core_options, delivered
from .result import GameResult, shared_fields


@dataclass(frozen=True, eq=False, repr=False)
class ZeroSumSolution(GameResult):
    """The first player's `values`, in the order of `game.states`, and both players' strategies.

    The first strategy earns at least `lower` whatever the opponent does, and the second concedes at
    most `upper`, rounding included. The game's value is between them.
    """

    @property
    def initial_value(self) -> float | None:
        """Under the game's start distribution, if it has one."""
        start = self.game.mdp.start
        return None if start is None else float(start @ self.values)

    def value(self, state: Label) -> float:
        """The first player's."""
        return float(self.values[self.game.mdp.state_index(state)])

    def __repr__(self) -> str:
        return (
            f"<ZeroSumSolution: {counted(self.game.num_states, 'state')}, "
            f"{'' if self.converged else 'not converged, '}"
            f"error at most {upper_bound(self.error_bound)}>"
        )


def solve(
    game: Game,
    discount: float | Discounted | None = None,
    *,
    method: Literal["auto", "shapley", "strategy_iteration"] = "auto",
    **options: Unpack[Options],
) -> ZeroSumSolution:
    """Shapley's equation: V(s) is the value of the matrix game r(s, a, b) + discount * E V(s').

    discount: It may be 1 if the game ends whatever the players do. The default is the game's own.
    method: An iteration solves each state's matrix game. Strategy iteration, the default, also
        solves one Mdp, and usually needs fewer than ten.

    The accuracy, the other keywords and the errors are those of `bellmanite.solve`. The bounds come
    from solving each player's best response as an Mdp.
    """
    core, complaint = _core.solve_zero_sum(
        check_game(game)._core, game._discount(discount), *core_options(options, method)
    )
    return delivered(ZeroSumSolution(**shared_fields(game, core, (-1,))), complaint)
