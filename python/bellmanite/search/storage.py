"""An agent in a file, of the same kind as those of `bm.learn`."""

from __future__ import annotations

import os
from typing import Any

from ..errors import InputError
from ..formats.agent_archive import CHECKPOINT, read_archive, write_archive
from .agent import SETTINGS, Agent
from .boards import BoardGame
from .games import Game
from .models import game_of

FORMAT = 1
_KIND = "bellmanite self-play agent"


def save(agent: Agent, path: str | os.PathLike[str]) -> None:
    with agent._held():
        write(agent, path)


def write(agent: Agent, path: str | os.PathLike[str]) -> None:
    """For a caller that holds the agent."""
    header = {"kind": _KIND, "format": FORMAT, "method": agent.method}
    header |= {"board": _board_of(agent.game), "settings": agent._settings}
    write_archive(path, header, dict(zip(CHECKPOINT, agent._core.checkpoint(), strict=True)))


def load(path: str | os.PathLike[str], source: Any = None) -> Agent:
    """The agent that `Agent.save` wrote. A file holds no code, so give its game or model again.

    Only a native board game is stored with it.
    """
    damaged = InputError(f"{path}: the file is damaged")
    try:
        header, arrays = read_archive(path, _KIND, FORMAT)
        method, board, settings = header["method"], header["board"], dict(header["settings"])
        if settings.keys() != set(SETTINGS[method]):
            raise damaged
        stored = tuple(arrays[name] for name in CHECKPOINT)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise damaged from None
    given = None if source is None else game_of(source, settings["reward"])
    try:
        if given is None and board is None:
            raise InputError("give the game or the model that the agent was trained on")
        own = None if board is None else BoardGame(**board)
        if given is not None and _board_of(given) != board:
            raise InputError(f"the agent has learned {own or 'another game'}, not {given}")
        return Agent(given or BoardGame(**board), method, settings, stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (TypeError, AttributeError):
        raise damaged from None


def _board_of(game: Game) -> dict[str, Any] | None:
    if not isinstance(game, BoardGame):
        return None
    return {name: getattr(game, name) for name in ("rows", "columns", "connect", "gravity")}
