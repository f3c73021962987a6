"""The model of a stochastic game."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, floats, integers, whole_number
from ..criteria import Discounted, FiniteHorizon
from ..errors import InputError
from ..inputs.options import is_collection, sized
from ..inputs.rows import is_frame
from ..labels import Label, Labels
from ..mdp import Mdp, check_model
from ..pickling import by_call
from ..text import counted
from . import inputs
from .inputs import GameOptions, declared_players, mdp_options
from .strategies import Play, Seat


class Game:
    """A finite stochastic game. It is immutable, and safe to use from many threads.

    In each state the players choose at the same time, and every combination of their actions there
    has outcomes, as an action of an Mdp does. A state without any ends the game. A reward is one
    number, which the second of two players pays the first, or a tuple with one for each player.

    Every `from_` method but `from_mdp` takes these keywords:

    players: Their names, in order. The default is 0, 1 and so on.
    action_labels: A list for each player, in the order wanted.
    state_labels, start, terminal, normalize, threads: As for an Mdp.
    """

    def __init__(
        self, core: _core.StochasticGame, mdp: Mdp, players: Labels, actions: list[Labels]
    ) -> None:
        """For the package itself. Games come from the `from_` methods."""
        if type(core) is not _core.StochasticGame:
            raise TypeError("make a game with Game.from_rows or another of the from_ methods")
        self._core = core
        self._mdp = mdp
        self._players = players
        self._seats = [
            Seat(mdp._states, own, core.choices(player)) for player, own in enumerate(actions)
        ]

    @classmethod
    def from_mdp(
        cls,
        mdp: Mdp,
        players: Iterable[Label] | None = None,
        action_labels: Iterable[Iterable[Label]] | None = None,
    ) -> Game:
        """From an Mdp whose actions are tuples, with one reward or a named one for each player."""
        if check_model(mdp).minimize:
            raise InputError("a game needs rewards, and this model has costs")
        options = GameOptions(players=players, action_labels=action_labels)
        actions, parts = inputs.parts_of(mdp.actions, options)
        names = sized(declared_players(options), "player", len(actions))
        core = _core.StochasticGame.of(mdp._core, [own.core for own in actions], parts)
        return cls(core, mdp, names, actions)

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]], **options: Unpack[GameOptions]) -> Game:
        """From rows of (state, actions, next_state, probability, reward), in any order.

        `actions` is a tuple with one for each player.
        """
        if is_frame(rows):
            return cls.from_table(rows, **options)
        return cls._of(Mdp.from_rows(inputs.joint_rows(rows), **mdp_options(options)), options)

    @classmethod
    def from_turns(cls, rows: Iterable[Sequence[Any]], **options: Unpack[GameOptions]) -> Game:
        """A turn-based game, from rows of (state, player, action, next_state, probability, reward).

        Those who wait have the one action None. A single reward is the first player's, whoever
        moves.
        """
        if is_frame(rows):
            return cls.from_table(rows, **options)
        players = declared_players(options)
        options["players"] = None if players is None else players.items
        return cls.from_rows(inputs.turn_rows(rows, players), **options)

    @classmethod
    def from_arrays(cls, P: Any, R: ArrayLike, **options: Unpack[GameOptions]) -> Game:
        """From P[s, a, b, s'], and R[s, a, b] for a zero-sum game or R[player, s, a, b].

        Each further player adds an axis after b. `P` may be a SciPy matrix with a row for each
        (s, a, b), in that order.
        """
        return cls._of(inputs.from_arrays(P, R, options), options)

    @classmethod
    def from_payoffs(cls, payoffs: ArrayLike, **options: Unpack[GameOptions]) -> Game:
        """A game of one move, from payoffs[player, a, b], or one matrix for a zero-sum game.

        Its only state repeats, so a discount of 0 plays it once.
        """
        table = floats(payoffs, "payoffs")
        first_action = 0 if table.ndim == 2 else 1
        if table.ndim < 2 or (table.ndim > 2 and len(table) != table.ndim - 1):
            raise InputError(
                "payoffs must be a matrix, or have shape (players, actions, ...) with an axis for "
                f"each player's actions, not {table.shape}"
            )
        stay = np.ones((1, *table.shape[first_action:], 1))
        game = cls.from_arrays(stay, np.expand_dims(table, first_action), **options)
        game._mdp = game._mdp.with_defaults(discount=0)
        return game

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        **options: Unpack[GameOptions],
    ) -> Game:
        """From a CSV, Parquet or Excel file, a data frame or a dict of columns.

        The columns are state, next_state and probability; action_NAME for each player, or player
        and action for turns; and reward, or reward_NAME for each player.
        """
        from .table import read_game

        mdp, players = read_game(table, options, sheet=sheet, encoding=encoding)
        return cls.from_mdp(mdp, players.items, options.get("action_labels"))

    @classmethod
    def _of(cls, mdp: Mdp, options: GameOptions) -> Game:
        return cls.from_mdp(mdp, options.get("players"), options.get("action_labels"))

    @property
    def mdp(self) -> Mdp:
        """The process as one planner would see it: its actions are the joint actions."""
        return self._mdp

    @property
    def states(self) -> Sequence[Label]:
        """The labels, in the order of every array by state."""
        return self._mdp.states

    @property
    def players(self) -> Sequence[Label]:
        """Their names, in the order of joint actions and of every array by player."""
        return self._players.items

    @property
    def actions(self) -> tuple[Sequence[Label], ...]:
        """Each player's, in the order of the columns of their strategy."""
        return tuple(seat.actions.items for seat in self._seats)

    @property
    def num_states(self) -> int:
        """Terminal ones included."""
        return self._mdp.num_states

    @property
    def num_players(self) -> int:
        """From 1 to 64."""
        return len(self._players)

    @property
    def is_zero_sum(self) -> bool:
        """Whether there are two players, whose expected rewards are each other's negatives."""
        return self._core.is_zero_sum

    @property
    def is_turn_based(self) -> bool:
        """Whether at most one player has a choice in each state."""
        return self._core.is_turn_based

    def actions_of(self, state: Label, player: Label) -> list[Label]:
        """Those that a player has in a state."""
        return self._seats[self._players.index(player)].actions_in(state)

    def against(self, strategies: Sequence[Any] | Play, player: Label) -> Mdp:
        """The Mdp that `player` faces when the others follow their strategies, which are as in
        `evaluate`. Its optimal policy is the best response."""
        position = self._players.index(player)
        core = self._core.against(self._probabilities(strategies, position), position)
        mdp = Mdp(core, self._mdp._states, self._seats[position].actions)
        return mdp.with_defaults(discount=self._mdp.discount)

    def unrolled(self, horizon: int) -> Game:
        """The game that ends after `horizon` moves. Its states are (step, state), from step 0 to
        `horizon`, and its discount is this game's, or 1 if that is missing or 0.

        It holds the transitions once for each step, and may have 100 million of them.
        """
        mdp = inputs.unrolled(self._mdp, whole_number(horizon, "horizon"))
        mdp = mdp.with_defaults(discount=self._mdp.discount or 1)
        return Game.from_mdp(mdp, self.players, self.actions)

    def __repr__(self) -> str:
        kinds = ", zero-sum" * self.is_zero_sum + ", turn-based" * self.is_turn_based
        return (
            f"<Game: {counted(self.num_players, 'player')}, {counted(self.num_states, 'state')}, "
            f"{counted(self._mdp.num_pairs, 'joint action')} in all{kinds}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(Game.from_mdp, self._mdp, self.players, self.actions)

    def _discounts(self, discount: Any) -> Floats:
        discount = self._mdp.discount if discount is None else plain_discount(discount)
        if discount is None:
            raise InputError("the game needs a discount")
        discounts = floats(discount, "the discount")
        if discounts.ndim > 1:
            raise InputError(f"the discount cannot have shape {discounts.shape}")
        return discounts

    def _discount(self, discount: Any) -> float:
        if (discounts := self._discounts(discount)).size != 1:
            raise InputError(f"this needs one discount, not {reprlib.repr(discount)}")
        return float(discounts.item())

    def _probabilities(self, strategies: Sequence[Any] | Play, unread: int = -1) -> list[Floats]:
        """For each player, the probability of each of their choices."""
        if isinstance(strategies, Play):
            strategies = strategies.policies
        if isinstance(strategies, Mapping) or not is_collection(strategies):
            raise InputError("strategies must be a list with one for each player")
        if len(listed := list(strategies)) != self.num_players:
            raise InputError(f"there are {len(listed)} strategies for {self.num_players} players")
        return [
            np.zeros(0) if player == unread else self._probabilities_of(player, strategy)
            for player, strategy in enumerate(listed)
        ]

    def _probabilities_of(self, player: int, strategy: Any) -> Floats:
        if isinstance(strategy, str) and strategy == "uniform":
            return self._core.uniform_strategies()[player]
        try:
            return self._seats[player].probabilities(strategy)
        except InputError as error:
            raise InputError(f"player {self.players[player]}: {error}") from None


def plain_discount(discount: Any) -> Any:
    """The number in a criterion. Anything else is left as it is."""
    if isinstance(discount, FiniteHorizon):
        raise InputError(f"for a finite horizon, solve game.unrolled({discount.horizon})")
    if not isinstance(discount, Discounted):
        return discount
    if discount.discount is None or np.ndim(discount.discount) > 0:
        raise InputError(
            "a game's discount cannot be a rate, nor vary with the state or the action"
        )
    return discount.discount


def check_game(game: object) -> Game:
    if not isinstance(game, Game):
        raise InputError(f"expected a Game, not {type(game).__name__}; see Game.from_rows")
    return game


def soccer(rows: int = 4, columns: int = 5) -> Game:
    """Littman's soccer (1994), a zero-sum game that needs mixed strategies, with a discount of 0.9.

    A state is (A's row, A's column, B's row, B's column, who has the ball: 0 or 1), or "goal",
    which ends the game. The moves N, S, E, W and stand are made in a fair random order. Moving into
    the other player cancels the move, and gives that player the ball. Player 0, A, scores 1 by
    carrying the ball off the left through the middle row or two, and B off the right.
    """
    if (size := integers([rows, columns])) is None or not all(abs(size) < 2**31):
        raise InputError(f"the field cannot be {rows!r} by {columns!r}")
    core = _core.StochasticGame.soccer(*size.tolist())
    moves = Labels("action", core.actions(0))
    joint = Labels.of_distinct("action", ((a, b) for a in moves.items for b in moves.items))
    mdp = Mdp(core.mdp, actions=joint).with_defaults(discount=0.9)
    return Game(core, mdp, Labels.of_range("player", 2), [moves, moves])
