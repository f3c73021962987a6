"""Stationary Nash equilibria, and how far any strategies are from one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, Unpack

from .. import _core
from ..convert import Floats
from ..criteria import Discounted
from ..labels import Label
from ..text import counted, upper_bound
from .game import Game, check_game
from .options import Options, core_options, delivered
from .result import GameResult, shared_fields
from .strategies import Play

Discounts: TypeAlias = float | Discounted | Sequence[float] | None


@dataclass(frozen=True, eq=False, repr=False)
class Profile(GameResult):
    """Strategies, their `values` between `lower` and `upper`, and the gains from deviating.

    Arrays are players by states, and the bounds include rounding.
    """

    state_gains: Floats
    """No plan, stationary or not, gains a player more by deviating alone, from that state on."""
    gains: Floats
    """The largest of each player's."""

    @property
    def initial_values(self) -> Floats | None:
        """Each player's under the game's start distribution, if it has one."""
        start = self.game.mdp.start
        return None if start is None else self.values @ start

    def value(self, state: Label, player: Label) -> float:
        """What the strategies are worth to a player, from a state on."""
        return float(
            self.values[self.game._players.index(player), self.game.mdp.state_index(state)]
        )

    def __repr__(self) -> str:
        return (
            f"<Profile: {counted(self.game.num_players, 'player')}, "
            f"{counted(self.game.num_states, 'state')}, "
            f"{'' if self.converged else 'not converged, '}"
            f"deviating gains at most {upper_bound(float(self.gains.max()))}>"
        )


def nash(
    game: Game,
    discount: Discounts = None,
    *,
    method: Literal["auto", "strategy_iteration", "homotopy"] = "auto",
    seed: int = 0,
    **options: Unpack[Options],
) -> Profile:
    """A stationary Nash equilibrium, for any number of players.

    discount: One for all players, or one for each. The default is the game's own.
    rtol, atol: In no state does a player gain more than atol + rtol * |V(s)| by deviating. With
        neither, the limit is 5e-7 of their largest value, or of the largest reward that they expect
        in one step. Failing that raises AccuracyError, with the last strategies and their gains.
    method: Strategy iteration costs a pass over the game and an Mdp for each player a sweep, and
        may cycle. The homotopy converges on almost every game, but each step factors a matrix of
        order states * players, 2,048 at most. The default tries one after the other.
    seed: Another may lead to another equilibrium.

    The other keywords are those of `bellmanite.solve`.
    """
    found = _core.nash(
        check_game(game)._core, game._discounts(discount), *core_options(options, method, seed)
    )
    return _profile(game, *found)


def evaluate(
    game: Game,
    strategies: Sequence[Any] | Play,
    discount: Discounts = None,
    **options: Unpack[Options],
) -> Profile:
    """The values of stationary strategies, and each player's gain from their best response.

    strategies: A result or a learner, or a list with one for each player: "uniform", or a policy in
        any form that `bellmanite.evaluate` takes.

    The accuracy is that of `bellmanite.evaluate`. It costs three Mdp solves for each player.
    """
    found = _core.evaluate_strategies(
        check_game(game)._core,
        game._probabilities(strategies),
        game._discounts(discount),
        *core_options(options),
    )
    return _profile(game, *found)


def _profile(game: Game, core: _core.StrategyProfile, complaint: str | None) -> Profile:
    shape = (game.num_players, game.num_states)
    fields = shared_fields(game, core, shape)
    profile = Profile(**fields, state_gains=core.state_gains.reshape(shape), gains=core.gains)
    return delivered(profile, complaint)
