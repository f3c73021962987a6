"""What a search plans on, and how its states and actions are named."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, checked_seed, floats
from ..errors import InputError
from ..labels import Labels
from ..pickling import by_call
from ..text import counted


class Game:
    """A problem for one player, or a zero-sum game for two who take turns.

    Games come from `tic_tac_toe`, `connect_four`, `game` and `game_of`.
    """

    discount: float | None = None
    """The default of a search, if the model has one."""
    minimize = False
    reward: str | None = None
    _calls_python = False

    def __init__(self, core: _core.SearchGame, made_by: Callable[[], Game]) -> None:
        """For the package itself."""
        self._made_by = made_by
        self._core = core
        self._rules = core.rules
        self._actions: Any = Labels.of_range("action", self.num_actions)

    @property
    def num_actions(self) -> int:
        """The actions of all states together."""
        return self._rules.num_actions

    @property
    def players(self) -> int:
        """1 or 2."""
        return self._rules.players

    def start(self, seed: int = 0) -> Any:
        """The first state."""
        return self._unpack(self._core.start(checked_seed(seed)))

    def actions(self, state: Any) -> list[Any]:
        """Those that are available."""
        return [self._label(action) for action in self._core.actions(self._pack(state))]

    def player(self, state: Any) -> int:
        """Who is to move: 0 or 1."""
        return self._core.player(self._pack(state))

    def advance(self, state: Any, action: Any, seed: int = 0) -> tuple[Any, float, bool]:
        """The next state, the reward of the player who moved, and whether the game is over."""
        numbers, position = self._pack(state), self._actions.index(action)
        if position not in self._core.actions(numbers):
            raise InputError(f"action {action} is not available in this state")
        after, reward, terminated = self._core.advance(numbers, position, checked_seed(seed))
        return self._unpack(after), reward, terminated or not self._core.actions(after)

    def after(self, actions: Iterable[Any], seed: int = 0) -> Any:
        """The state that these moves lead to from the start."""
        state, over = self.start(seed), False
        for count, action in enumerate(actions, 1):
            if over:
                raise InputError(f"the game is over before move {count}")
            state, _, over = self.advance(state, action, (seed * 1_000_003 + count) % 2**63)
        return state

    def observe(self, state: Any) -> NDArray[np.float32]:
        """What a network sees."""
        return self._core.observe(self._pack(state)).reshape(self._rules.shape)

    def show(self, state: Any) -> str:
        """The state as text."""
        return str(state)

    def __repr__(self) -> str:
        return f"<Game: {counted(self.players, 'player')}, {counted(self.num_actions, 'action')}>"

    def __reduce__(self) -> Any:
        return by_call(self._made_by)

    def _pack(self, state: Any) -> Floats:
        return floats(state, "the state").ravel()

    def _unpack(self, numbers: Floats) -> Any:
        return numbers

    def _unpack_all(self, numbers: Floats) -> list[Any]:
        return [self._unpack(row) for row in numbers.reshape(-1, self._rules.state_size)]

    def _label(self, action: int) -> Any:
        return action

    def _root(self, state: Any) -> Floats:
        return self._core.start(0) if state is None else self._pack(state)

    def _objective(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The discount and the direction: as asked, or else the model's."""
        own = {"discount": self.discount, "minimize": self.minimize}
        return {
            name: it if options.get(name) is None else options[name] for name, it in own.items()
        }
