"""A game's rows and arrays, as an Mdp whose actions are tuples with an entry for each player."""

import math
import reprlib
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, TypeAlias, TypedDict, cast

import numpy as np

from ..convert import Floats, Positions, check_keywords, floats, is_sparse
from ..errors import InputError
from ..inputs.options import ModelOptions as MdpOptions
from ..inputs.options import StateSet, is_collection, sized
from ..labels import Label, Labels
from ..mdp import Mdp

_SEQUENCES = (tuple, list, np.ndarray)
_MOST_UNROLLED = 10**8

Parts: TypeAlias = tuple[list[Labels], Positions]
"""Each player's actions, and for each joint action a row of positions among them."""


class GameOptions(TypedDict, total=False):
    players: Iterable[Label] | None
    state_labels: Iterable[Label] | None
    action_labels: Iterable[Iterable[Label]] | None
    start: Any
    terminal: StateSet | None
    normalize: bool
    threads: int | None


def mdp_options(options: GameOptions) -> MdpOptions:
    check_keywords(options, GameOptions.__annotations__)
    shared = {k: v for k, v in options.items() if k not in ("players", "action_labels")}
    return cast(MdpOptions, shared)


def declared_players(options: GameOptions) -> Labels | None:
    given = options.get("players")
    return None if given is None else Labels.declared("player", given)


def declared_actions(options: GameOptions, players: int) -> Sequence[Labels | None]:
    if (given := options.get("action_labels")) is None:
        return [None] * players
    listed = list(given) if is_collection(given) else []
    if len(listed) != players or not all(map(is_collection, listed)):
        raise InputError(f"action_labels must have a list for each of {players} players")
    return [Labels.declared("action", own) for own in listed]


def parts_of(joint_actions: Sequence[Label], options: GameOptions) -> Parts:
    if not joint_actions:
        raise InputError("the game has no actions")
    for joint in joint_actions:
        if not isinstance(joint, tuple) or len(joint) != len(joint_actions[0]) or not joint:
            raise InputError(
                f"the action {reprlib.repr(joint)} must be a tuple with an action for each player"
            )
    columns = list(zip(*joint_actions, strict=True))
    actions = []
    for column, own in zip(columns, declared_actions(options, len(columns)), strict=True):
        if own is None:
            own = Labels.found_in("action", (action for action in column if action is not None))
        if None in column and None not in own.items:
            own = Labels.of_distinct("action", [*own.items, None])
        actions.append(own)
    parts = [own.index_all(column) for own, column in zip(actions, columns, strict=True)]
    return actions, np.stack(parts, axis=1)


def reward_name(player: Label) -> str:
    return f"reward {player}"


def listed_rows(rows: Iterable[Sequence[Any]], fields: tuple[str, ...]) -> list[Sequence[Any]]:
    """The last field, the reward, may be left out."""
    if not is_collection(rows):
        raise InputError(f"rows must be a list of rows, not {reprlib.repr(rows)}")
    table = list(rows)
    for position, row in enumerate(table):
        if not isinstance(row, _SEQUENCES) or not 0 <= len(fields) - len(row) <= 1:
            raise InputError(
                f"row {position} must be ({', '.join(fields)}), not {reprlib.repr(row)}"
            )
    return table


def joint_rows(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    table = listed_rows(rows, ("state", "actions", "next_state", "probability", "reward"))
    rewards = iter(named_rewards([row[4] for row in table if len(row) == 5]))
    return [
        (row[0], as_joint(row[1]), row[2], row[3], *([next(rewards)] if len(row) == 5 else []))
        for row in table
    ]


def as_joint(actions: Any) -> Any:
    return tuple(actions) if isinstance(actions, _SEQUENCES) else actions


def named_rewards(column: list[Any]) -> list[Any]:
    """Each is a number for a zero-sum game, or a sequence with one for each player."""
    sizes = [len(reward) if is_collection(reward) else None for reward in column]
    for reward, size in zip(column, sizes, strict=True):
        if size != sizes[0] or (size is not None and not isinstance(reward, _SEQUENCES)):
            raise InputError(
                "every reward must be one number, or every reward a tuple with one for each "
                f"player; the first is {reprlib.repr(column[0])}, and one is {reprlib.repr(reward)}"
            )
    if not sizes or sizes[0] is None:
        return column
    names = list(map(reward_name, range(sizes[0])))
    return [dict(zip(names, reward, strict=True)) for reward in column]


def turn_rows(rows: Iterable[Sequence[Any]], players: Labels | None) -> list[Sequence[Any]]:
    table = listed_rows(rows, ("state", "player", "action", "next_state", "probability", "reward"))
    if players is None:
        rewards = next((row[5] for row in table if len(row) == 6), 0)
        players = Labels.of_range("player", len(rewards) if isinstance(rewards, _SEQUENCES) else 2)
    return [(row[0], in_turn(players, row[1], row[2]), *row[3:]) for row in table]


def in_turn(players: Labels, player: Label, action: Label) -> tuple[Label, ...]:
    """The joint action in which all others wait."""
    try:
        mover = players.index(player)
    except InputError as error:
        raise InputError(f"{error}; list the players' names, in order, in players") from None
    return (*[None] * mover, action, *[None] * (len(players) - mover - 1))


def from_arrays(P: Any, R: Any, options: GameOptions) -> Mdp:
    rewards = floats(R, "R")
    transitions = P if is_sparse(P) else floats(P, "P")
    is_zero_sum = rewards.ndim == 3 and (is_sparse(P) or transitions.ndim == 4)
    by_player: Floats = rewards[np.newaxis] if is_zero_sum else rewards
    shape = by_player.shape[1:]
    if len(shape) < 2 or 0 in shape or not (is_zero_sum or len(by_player) == len(shape) - 1):
        raise InputError(
            "R must have shape (states, actions, actions) for a zero-sum game, or (players, "
            f"states, actions, ...) with an axis for each player's actions, not {rewards.shape}"
        )
    flat = (math.prod(shape), shape[0])
    if transitions.shape != (wanted := flat if is_sparse(P) else (*shape, shape[0])):
        raise InputError(f"P must have shape {wanted} to match R, not {transitions.shape}")
    declared = declared_actions(options, len(shape) - 1)
    actions = [sized(own, "action", n) for own, n in zip(declared, shape[1:], strict=True)]
    joint = list(product(*(own.items for own in actions)))
    shared = mdp_options(options)
    shared["action_labels"] = joint
    return Mdp.from_pairs(
        np.repeat(np.arange(shape[0]), len(joint)),
        np.tile(np.arange(len(joint)), shape[0]),
        rewards.ravel()
        if is_zero_sum
        else {reward_name(player): own.ravel() for player, own in enumerate(by_player)},
        transitions if is_sparse(P) else transitions.reshape(flat),
        copy=True,
        **shared,
    )


def unrolled(mdp: Mdp, horizon: int) -> Mdp:
    """A copy of the states for each step, which leads to the next copy."""
    import scipy.sparse

    moves, count = mdp.transitions(), mdp.num_states
    longest = _MOST_UNROLLED // max(moves.nnz, count)
    if not 1 <= horizon <= longest:
        raise InputError(f"the horizon is {horizon}; for this game it must be 1 to {longest:,}")
    onward = scipy.sparse.eye_array(horizon, horizon + 1, k=1)
    return Mdp.from_pairs(
        (count * np.arange(horizon)[:, np.newaxis] + mdp.pair_states).ravel(),
        np.tile(mdp.pair_actions, horizon),
        {name: np.tile(mdp.rewards(name), horizon) for name in mdp.reward_names},
        scipy.sparse.kron(onward, moves, format="csr"),
        state_labels=list(product(range(horizon + 1), mdp.states)),
        action_labels=mdp.actions,
        start=None if mdp.start is None else np.pad(mdp.start, (0, horizon * count)),
    )
