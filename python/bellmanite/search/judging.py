"""How good a player is: exact values, the best response to it, and matches.

A player is a function from a state to an action, an `Agent` or a `Planner`.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..convert import Floats, assigned, checked_seed, whole_number
from ..errors import InputError
from ..exclusive import Exclusive
from ..pickling import Versioned
from .games import Game
from .models import game_of

_TIE = 1e-9
_MOST_POSITIONS = 10**7


@dataclass(frozen=True)
class Grade(Versioned):
    """How often a player chose an optimal move. A move is optimal if it keeps the exact value."""

    positions: int
    optimal: float
    """The share of all the positions."""
    decisive_positions: int
    """Those in which some move is not optimal."""
    decisive_optimal: float
    """The share of those."""


class ExactSolver(Exclusive):
    """The undiscounted values of a finite game without chance, for the player to move.

    It runs alpha-beta search, and keeps each state's bounds for later questions. Work that would
    need more than `max_states` of them, 30 million by default, is an InputError.
    """

    def __init__(self, source: Any, *, max_states: float | None = None) -> None:
        super().__init__()
        self.game = game_of(source)
        if self.game.minimize or self.game.discount not in (None, 1):
            raise InputError("this solver maximises a plain sum; for this model, use bm.solve")
        self._core = _core.ExactGameSolver.make(self.game._core, _limited(max_states))

    def value(self, state: Any = None) -> float:
        """By default, of the start."""
        with self._held():
            return self._core.value(self.game._root(state))

    def q(self, state: Any = None) -> Floats:
        """For each of the game's actions, and NaN where it is not available."""
        with self._held():
            return self._core.q(self.game._root(state))

    def best_actions(self, state: Any = None) -> list[Any]:
        """All that are optimal."""
        return [self.game._label(int(at)) for at in np.flatnonzero(_is_optimal(self.q(state)))]

    def act(self, state: Any) -> Any:
        """The first of `best_actions`."""
        if not (actions := self.best_actions(state)):
            raise InputError("no action is available in this state")
        return actions[0]

    def grade(self, player: Any, positions: Iterable[Any] | None = None) -> Grade:
        """By default, in `all_positions`."""
        choose = _function_of(player)
        right, decisive = [], []
        for state in all_positions(self.game) if positions is None else positions:
            q = self.q(state)
            optimal = _is_optimal(q)
            chosen = self.game._actions.index(action := choose(state))
            if np.isnan(q[chosen]):
                raise InputError(f"the player chose {action}, which is not available in {state}")
            right.append(optimal[chosen])
            decisive.append(optimal.sum() < np.isfinite(q).sum())
        hard = [it for it, counts in zip(right, decisive, strict=True) if counts]
        return Grade(len(right), _share(right), len(hard), _share(hard))

    def __repr__(self) -> str:
        return f"<ExactSolver of {self.game!r}>"


class _Positions(Sequence[Any]):
    """Millions of states, unpacked only when they are asked for."""

    def __init__(self, game: Game, rows: Floats) -> None:
        self._game = game
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Positions(self._game, self._rows[index])
        return self._game._unpack(self._rows[index].copy())

    def __repr__(self) -> str:
        return f"<{len(self):,} positions>"


def all_positions(
    source: Any, start: Any = None, *, max_states: float | None = None
) -> Sequence[Any]:
    """Each state of a game without chance that can be reached, and has a move to make."""
    game = game_of(source)
    numbers = _core.all_positions(game._core, game._root(start), _limited(max_states))
    return _Positions(game, numbers.reshape(-1, game._rules.state_size))


def random_positions(source: Any, count: int, *, seed: int = 0) -> list[Any]:
    """Each is one of the positions of a new game of random moves, all equally likely.

    Of a model or a simulator, they are scattered as its exploring starts are.
    """
    game, seed = game_of(source), checked_seed(seed)
    if not 0 <= (count := whole_number(count, "count")) <= _MOST_POSITIONS:
        raise InputError(f"count is {count}; it must be from 0 to {_MOST_POSITIONS:,}")
    return [game._unpack(game._core.scatter(seed, index)) for index in range(count)]


def worst_case(
    source: Any, player: Any, *, seat: int, start: Any = None, max_states: float | None = None
) -> float:
    """What a player earns in seat 0 or 1 against an opponent who knows its every move.

    It is exact, for a finite game without chance. The player is asked once about each state.
    """
    game = game_of(source)
    if seat not in (0, 1):
        raise InputError(f"seat must be 0 or 1, not {reprlib.repr(seat)}")
    chooser, limits = _on_numbers(game, player), _limited(max_states)
    return _core.worst_case(game._core, game._root(start), chooser, int(seat), limits)


def play(
    source: Any,
    *players: Any,
    episodes: int = 100,
    discount: float = 1,
    seed: int = 0,
    max_episode_steps: int | None = None,
) -> Floats:
    """The first player's return in each episode. Two players change seats after each.

    The player "random" takes any available action.
    """
    game = game_of(source)
    given = {"episodes": episodes, "discount": discount, "seed": seed}
    options = assigned(_core.SearchMatchOptions(), given | {"max_episode_steps": max_episode_steps})
    choosers = [None if player == "random" else _on_numbers(game, player) for player in players]
    return _core.play_match(game._core, choosers, options)


def _limited(max_states: float | None) -> _core.ExactSearchOptions:
    return assigned(_core.ExactSearchOptions(), {"max_states": max_states})


def _function_of(player: Any) -> Callable[[Any], Any]:
    function: Callable[[Any], Any] = getattr(player, "act", player)
    if not callable(function):
        raise InputError(
            f"a player is a function, an Agent or a Planner, not {reprlib.repr(player)}"
        )
    return function


def _on_numbers(game: Game, player: Any) -> Callable[[Floats], int]:
    choose = _function_of(player)
    return lambda numbers: int(game._actions.index(choose(game._unpack(numbers))))


def _is_optimal(q: Floats) -> Any:
    best = np.fmax.reduce(q)
    return q >= best - _TIE * abs(best)


def _share(flags: Sequence[Any]) -> float:
    return float(np.mean(flags)) if flags else np.nan
