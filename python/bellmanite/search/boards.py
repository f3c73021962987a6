"""The native board games."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, assigned
from .games import Game


class BoardGame(Game):
    """Two players place stones in turn, and the move that makes a line pays 1.

    A state is a tuple of packed bits: make it with `after`, and read it with `board`.
    """

    def __init__(self, **board: Any) -> None:
        options = assigned(_core.SearchBoard(), board)
        super().__init__(_core.SearchGame.of_board(options), partial(connect_four, **board))
        self.rows, self.columns = options.rows, options.columns
        self.connect, self.gravity = options.connect, options.gravity

    def board(self, state: Any) -> NDArray[np.int8]:
        """Rows from the top: 0 if empty, and 1 or 2 for the first or the second player."""
        return self._core.cells(self._pack(state)).reshape(self.rows, self.columns)

    def show(self, state: Any) -> str:
        """With X for the first player, O for the second, and the numbers of the actions."""
        width = len(str(self.num_actions - 1))

        def line(cells: Iterable[object]) -> str:
            return " ".join(str(cell).rjust(width) for cell in cells)

        lines = [line(".XO"[cell] for cell in row) for row in self.board(state)]
        numbers = [line(row) for row in np.arange(self.num_actions).reshape(-1, self.columns)]
        if self.gravity:
            return "\n".join(lines + numbers)
        return "\n".join(map("    ".join, zip(lines, numbers, strict=True)))

    def __repr__(self) -> str:
        falling = "falling " if self.gravity else ""
        return (
            f"<BoardGame: {self.columns} wide, {self.rows} high, "
            f"{self.connect} {falling}stones in a line>"
        )

    def _unpack(self, numbers: Floats) -> Any:
        return tuple(map(int, numbers.tolist()))


def connect_four(
    *, rows: int = 6, columns: int = 7, connect: int = 4, gravity: bool = True
) -> BoardGame:
    """Connect Four, of up to 64 by 64. An action is a column, from 0.

    Without gravity it is a cell, row * columns + column, as in gomoku.
    """
    return BoardGame(rows=rows, columns=columns, connect=connect, gravity=gravity)


def tic_tac_toe() -> BoardGame:
    """An action is a cell, from 0 at the top left to 8 at the bottom right."""
    return connect_four(rows=3, columns=3, connect=3, gravity=False)
