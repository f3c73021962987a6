"""Learning a zero-sum game from play."""

from __future__ import annotations

import os
import reprlib
import threading
import zlib
from collections.abc import Sequence
from numbers import Real
from typing import Any, TypedDict, Unpack

from .. import _core
from ..convert import (
    Floats,
    Listener,
    assigned,
    check_keywords,
    check_listener,
    integers,
    whole_number,
)
from ..criteria import Discounted
from ..errors import InputError
from ..formats.agent_archive import read_archive, write_archive
from ..formats.label_text import text_of
from ..inputs.options import is_collection
from ..labels import Label, Labels
from ..pickling import by_call
from ..text import counted
from .game import Game, check_game, plain_discount
from .strategies import Play, Seat

FORMAT = 1
_KIND = "bellmanite minimax-Q learner"
_CHECKPOINT = ("q", "visits", "steps", "step_size", "random", "playing", "episode_steps")


class LearnerOptions(TypedDict, total=False):
    seed: int
    epsilon: float | None
    step_size: float | None
    step_decay: float
    initial: float


class TrainingOptions(TypedDict, total=False):
    opponent: Any
    max_episode_steps: int
    exploring_starts: bool
    time_limit: float | None
    progress: Listener | None


class AllOptions(LearnerOptions, TrainingOptions, total=False):
    pass


class MinimaxQ(Play):
    """Littman's minimax-Q: Q(s, a, b) += step * (r + discount * val Q(s') - Q(s, a, b)).

    val is the value of the matrix game, and a step solves one at most. With the default steps, Q
    converges to the game's if every joint action goes on being tried. The estimates have no bounds;
    `evaluate` tells how good the strategies are.

    game: A zero-sum Game; or the shape (states, actions, actions) of a game that the caller plays
        with `act` and `update`.
    epsilon: The chance that a player explores. By default it shrinks with a state's visits.
    step_size: By default it shrinks with the visits of a joint action. One that is given is
        multiplied by `step_decay` after each step.
    initial: Where Q begins.
    """

    def __init__(
        self,
        game: Game | tuple[int, int, int],
        discount: float | Discounted | None = None,
        **options: Unpack[LearnerOptions],
    ) -> None:
        check_keywords(options, LearnerOptions.__annotations__)
        settings = assigned(_core.MinimaxQOptions(), options)
        self._options = {name: getattr(settings, name) for name in LearnerOptions.__annotations__}
        self._lock = threading.RLock()
        self.game = game if isinstance(game, Game) else None
        if isinstance(game, Game):
            self._discount = game._discount(discount)
            self._core = _core.MinimaxQ(game._core, self._discount, settings)
            self._players, self._seats = game._players, game._seats
            return
        shape = integers(game) if isinstance(game, tuple | list) else None
        if shape is None or len(shape) != 3 or not all(abs(shape) < 2**31):
            raise InputError(
                f"expected a Game or (states, actions, actions), not {reprlib.repr(game)}"
            )
        factor = plain_discount(discount)
        if not isinstance(factor, Real):
            raise InputError(f"this needs one discount, not {discount!r}")
        states, rows, columns = shape.tolist()
        self._discount = float(factor)
        self._core = _core.MinimaxQ.of_shape(states, rows, columns, self._discount, settings)
        self._players = Labels.of_range("player", 2)
        self._seats = [
            Seat(
                Labels.of_range("state", states),
                Labels.of_range("action", count),
                self._core.choices(i),
            )
            for i, count in enumerate((rows, columns))
        ]

    def train(self, steps: int = 1_000_000, **options: Unpack[TrainingOptions]) -> MinimaxQ:
        """Plays the game. The result depends on the seed and on the steps in all.

        opponent: The second player's strategy, as in `evaluate`. By default both sides learn.
        max_episode_steps: Starts a new episode after this many, 100 by default; 0 means never.
        exploring_starts: Starts anywhere, as a game without a start distribution does.
        time_limit: In seconds. It ends the training early, and quietly.
        """
        check_keywords(options, TrainingOptions.__annotations__)
        listener = check_listener(options.pop("progress", None))
        settings = {**options, "steps": whole_number(steps, "steps")}
        if (opponent := options.get("opponent")) is not None and self.game is not None:
            settings["opponent"] = self.game._probabilities_of(1, opponent)
        with self._lock:
            self._core.train(assigned(_core.MinimaxQTraining(), settings), listener)
        return self

    def act(self, state: Label, player: Label, *, explore: bool = False) -> Label:
        """Draws from the player's learned strategy; or, exploring, sometimes at random."""
        position = self._players.index(player)
        seat = self._seats[position]
        with self._lock:
            return seat.actions.items[
                self._core.act(seat.states.index(state), position, bool(explore))
            ]

    def update(
        self, state: Label, actions: Sequence[Label], reward: float, next_state: Label
    ) -> None:
        """Learns from one step, in which the first player got `reward`. A `next_state` of None
        means that the game ended."""
        if not is_collection(actions) or len(actions) != 2 or not isinstance(reward, Real):
            raise InputError(
                f"a step has two actions and a reward, not {reprlib.repr(actions)} and {reward!r}"
            )
        states = self._seats[0].states
        row, column = (seat.actions.index(a) for seat, a in zip(self._seats, actions, strict=True))
        after = None if next_state is None else states.index(next_state)
        with self._lock:
            self._core.update(states.index(state), row, column, float(reward), after)

    @property
    def steps(self) -> int:
        """Those that it has learned from."""
        with self._lock:
            return self._core.steps

    @property
    def values(self) -> Floats:
        """The first player's estimates, by state."""
        with self._lock:
            return self._core.values()

    def q(self, state: Label) -> Floats:
        """The learned matrix game: the first player's actions in that state by the second's."""
        shape = [len(seat.actions_in(state)) for seat in self._seats]
        with self._lock:
            return self._core.q(self._seats[0].states.index(state)).reshape(shape)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all that `load` needs to go on exactly, whole or not at all, but not the game."""
        write_archive(path, {"kind": _KIND, "format": FORMAT} | self._stored(), {})

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: Game | None = None) -> MinimaxQ:
        """The learner that `save` wrote. If it had a game, give that again, or one with the same
        states and actions."""
        try:
            stored = read_archive(path, _KIND, FORMAT)[0]
            try:
                return _resumed(None if game is None else check_game(game), stored)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{path}: the file is damaged") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(_resumed, self.game, self._stored())

    def _stored(self) -> dict[str, Any]:
        with self._lock:
            checkpoint = self._core.checkpoint()
        first, second = self._seats
        shape = [len(first.states), len(first.actions), len(second.actions)]
        return {
            "shape": shape if self.game is None else None,
            "layout": self._layout(),
            "discount": self._discount,
            "options": self._options,
            "checkpoint": {name: getattr(checkpoint, name) for name in _CHECKPOINT},
        }

    def _layout(self) -> int:
        """A checksum of what the entries of Q stand for."""
        checksum = 0
        for seat in self._seats:
            names = "\n".join(map(text_of, [*seat.states.items, *seat.actions.items]))
            for part in (names.encode(errors="replace"), seat.choice_states, seat.choice_actions):
                checksum = zlib.crc32(part, checksum)
        return checksum

    def __repr__(self) -> str:
        states = counted(len(self._seats[0].states), "state")
        return f"<MinimaxQ: {states}, {counted(self.steps, 'step')}>"

    def _seating(self) -> tuple[Labels, Sequence[Seat], Sequence[Floats]]:
        with self._lock:
            return self._players, self._seats, self._core.strategies()


def _resumed(game: Game | None, stored: dict[str, Any]) -> MinimaxQ:
    if game is None and stored["shape"] is None:
        raise InputError("give the game that the learner was trained on")
    learner = MinimaxQ(game or stored["shape"], stored["discount"], **stored["options"])
    if learner._layout() != stored["layout"]:
        raise InputError("the learner was trained on a game with other states or actions")
    checkpoint = {name: stored["checkpoint"][name] for name in _CHECKPOINT}
    learner._core.restore(assigned(_core.MinimaxQCheckpoint(), checkpoint))
    return learner


def minimax_q(
    game: Game,
    discount: float | Discounted | None = None,
    *,
    steps: int = 1_000_000,
    **options: Unpack[AllOptions],
) -> MinimaxQ:
    """Makes a `MinimaxQ` and trains it. The keywords are those of the class and of its `train`."""
    check_keywords(options, AllOptions.__annotations__)
    of_learner: Any = {k: v for k, v in options.items() if k in LearnerOptions.__annotations__}
    of_training: Any = {k: v for k, v in options.items() if k not in of_learner}
    return MinimaxQ(check_game(game), discount, **of_learner).train(steps, **of_training)
