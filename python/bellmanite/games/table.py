"""A game from a table with one row for each transition."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..convert import Positions
from ..errors import InputError
from ..formats.tables.labels import read_labels
from ..formats.tables.numbers import read_numbers
from ..formats.tables.rows import Rows, located
from ..formats.tables.slips import check_spelling
from ..formats.tables.sources import open_by_name
from ..formats.tables.table import Cells, Table
from ..inputs.options import declared_states
from ..inputs.rewards import DEFAULT_NAME
from ..inputs.rows import from_columns
from ..labels import Label, Labels
from ..mdp import Mdp
from .inputs import GameOptions, declared_players, in_turn, mdp_options, reward_name

_REQUIRED = (("state",), ("next_state",), ("probability",))
_OF_PLAYER = re.compile(r"(action|reward)(?:[\s_:.-]+|(?=\d))(\S.*)", re.IGNORECASE)


def read_game(source: Any, options: GameOptions, **settings: str | None) -> tuple[Mdp, Labels]:
    """The Mdp of the joint actions, and the players."""
    shared = mdp_options(options)
    table = open_by_name(source, _REQUIRED, **settings)
    named = _name_columns(table)
    names = table.header.names
    players = _players(table, declared_players(options), named)
    actions = [f"action:{player}" for player in players.items]
    if not named["action"]:
        actions = ["player", "action"]
    rewards = {f"reward:{player}": reward_name(player) for player in players.items}
    if not named["reward"]:
        rewards = {"reward": DEFAULT_NAME}
    if missing := [name for name in (*actions, *rewards) if name not in names]:
        raise table.header_error(table.header.without([missing[0].replace(":", "_", 1)]))
    if named["reward"] and "reward" in names:
        raise table.header_error("there is a column reward beside those of each player's reward")

    cells = table.read(["state", *actions, "next_state"], ["probability", *rewards])
    states, ends = read_labels(table, cells, ["state", "next_state"], declared_states(shared))
    joint, chosen = _joint_actions(table, cells, actions)
    if not named["action"]:
        joint = [in_turn(players, player, action) for player, action in joint]
    numbers = read_numbers(table, cells, ["probability", *rewards])
    paid = {name: numbers[column] for column, name in rewards.items()}
    labels = Labels.of_distinct("action", joint)
    rows = Rows(states, labels, ends[0], chosen, ends[1], numbers["probability"])
    try:
        mdp = Mdp(
            *from_columns(states, labels, (ends[0], chosen, ends[1]), rows.weights, paid, shared)
        )
    except InputError as error:
        raise located(str(error), table, rows, list(paid.values())) from None
    check_spelling(mdp, table, rows, shared)
    return mdp, players


def _name_columns(table: Table) -> dict[str, list[str]]:
    """Gives the header the names of a game's columns, and returns the players in them, by kind."""
    named: dict[str, list[str]] = {"action": [], "reward": []}
    names = list(table.header.names)
    for position, cell in enumerate(table.header.cells):
        if match := _OF_PLAYER.fullmatch(cell):
            named[match[1].lower()].append(match[2])
            names[position] = f"{match[1].lower()}:{match[2]}"
        elif cell.lower() == "player":
            names[position] = "player"
    table.header = table.header._replace(names=names)
    return named


def _players(table: Table, declared: Labels | None, named: dict[str, list[str]]) -> Labels:
    found = named["action"] or named["reward"]
    players = declared or Labels.found_in(
        "player", [int(name) if name.isdecimal() else name for name in found] or range(2)
    )
    known = set(map(str, players.items))
    for kind, names in named.items():
        for name in set(names) - known:
            raise table.header_error(f"there is a column {kind}_{name}, but no player {name}")
    return players


def _joint_actions(
    table: Table, cells: Cells, columns: Sequence[str]
) -> tuple[list[tuple[Label, ...]], Positions]:
    """The distinct tuples in those columns, and the position of each row's among them."""
    joint: list[tuple[Label, ...]] = [()]
    chosen: Any = np.int64(0)
    for column in columns:
        own, [codes] = read_labels(table, cells, [column], None)
        keys, chosen = np.unique(chosen * len(own) + codes.astype(np.int64), return_inverse=True)
        joint = [(*joint[key // len(own)], own.items[key % len(own)]) for key in keys.tolist()]
    return joint, chosen.astype(np.int32)
