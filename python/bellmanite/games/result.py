"""What the solvers of stochastic games return alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .. import _core
from ..convert import Floats, read_only
from ..labels import Labels
from ..pickling import Versioned
from .game import Game
from .strategies import Play, Seat


@dataclass(frozen=True, eq=False, repr=False)
class GameResult(Play, Versioned):
    game: Game
    values: Floats
    lower: Floats
    upper: Floats
    error_bound: float
    """The largest distance from `values` to either bound."""
    converged: bool
    method: str
    """What really ran."""
    iterations: int
    seconds: float
    _probabilities: tuple[Floats, ...]

    @cached_property
    def strategies(self) -> tuple[Floats, ...]:
        """For each player, a table of probabilities: states by that player's actions."""
        return super().strategies

    def _seating(self) -> tuple[Labels, Sequence[Seat], Sequence[Floats]]:
        return self.game._players, self.game._seats, self._probabilities


def shared_fields(
    game: Game, core: _core.ZeroSumSolution | _core.StrategyProfile, shape: tuple[int, ...]
) -> dict[str, Any]:
    return {
        "game": game,
        **{name: getattr(core, name).reshape(shape) for name in ("values", "lower", "upper")},
        **{n: getattr(core, n) for n in ("error_bound", "converged", "iterations", "seconds")},
        "method": core.method.name,
        "_probabilities": tuple(map(read_only, core.strategies())),
    }
