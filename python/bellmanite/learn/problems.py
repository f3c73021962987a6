"""The classic problems of reinforcement learning.

Those with finitely many states are models, with the discount that they are known by, so they can be
solved too. On a grid, states are (row, column) from the top left.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .. import _core
from ..convert import Floats, whole_number
from ..mdp import Mdp
from ..problems import _build
from .environments import Simulator
from .temporal_options import Option, labelled

__all__ = [
    "acrobot",
    "baird",
    "baird_features",
    "boyan_chain",
    "boyan_features",
    "cart_pole",
    "catch",
    "chain_walk",
    "cliff_walking",
    "dyna_maze",
    "four_rooms",
    "hallway_options",
    "mountain_car",
    "random_walk",
    "windy_grid",
]


def cliff_walking() -> Mdp:
    """A walk along a cliff, 4 by 12: a move costs 1, and a fall 100 and a new start."""
    return Mdp(_core.cliff_walking()).with_defaults(discount=1)


def windy_grid() -> Mdp:
    """A grid of 7 by 10 under a wind that blows upward. A move costs 1."""
    return Mdp(_core.windy_grid()).with_defaults(discount=1)


def dyna_maze() -> Mdp:
    """A maze of 6 by 9, whose goal pays 1."""
    return Mdp(_core.dyna_maze()).with_defaults(discount=0.95)


def random_walk(
    *, num_states: int = 5, max_jump: int = 1, left_reward: float = 0, right_reward: float = 1
) -> Mdp:
    """States 1..n, from the middle by jumps of 1..max_jump either way, until it leaves at an end.

    The ends are the terminal states 0 and n + 1, and reaching one pays its reward.
    """
    rewards = {"left_reward": left_reward, "right_reward": right_reward}
    given = {"states": num_states, "max_jump": max_jump, **rewards}
    return _build(_core.RandomWalk(), given).with_defaults(discount=1)


def four_rooms(*, goal: tuple[int, int] = (7, 9), goal_reward: float = 1) -> Mdp:
    """Four rooms of 104 cells in all, from (1, 1) to the goal. One move in three goes astray."""
    return _build(_core.FourRooms(), locals()).with_defaults(discount=0.9)


def hallway_options() -> list[Option]:
    """For `four_rooms`: two options in each room, each leading to one of its doorways."""
    mdp = four_rooms()
    return [labelled(mdp, core) for core in _core.hallway_options()]


def baird() -> Mdp:
    """Baird's counterexample: "dashed" leads to any of the states 1..6, and "solid" to 7."""
    return Mdp(_core.baird()).with_defaults(discount=0.99)


def baird_features() -> Floats:
    """States 1..6 are worth 2 w_i + w_8, and state 7 is worth w_7 + 2 w_8."""
    return np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])


def boyan_chain() -> Mdp:
    """From state 12 down to 0, by one or two states at a time. State i is worth -2 i."""
    return Mdp(_core.boyan_chain()).with_defaults(discount=1)


def boyan_features() -> Floats:
    """Four hats, which peak at the states 12, 8, 4 and 0."""
    return np.maximum(1 - abs(np.arange(13)[:, None] - [12, 8, 4, 0]) / 4, 0.0)


def chain_walk(*, num_states: int = 4, paying: Sequence[int] = (2, 3)) -> Mdp:
    """States 1..n, where "left" and "right" go the other way one time in ten."""
    given = {"states": num_states, "paying": paying}
    return _build(_core.ChainWalk(), given).with_defaults(discount=0.9)


def cart_pole() -> Simulator:
    """Gymnasium's CartPole-v1, in C++."""
    return Simulator(_core.Task.cart_pole(), cart_pole)


def mountain_car() -> Simulator:
    """Gymnasium's MountainCar-v0, in C++."""
    return Simulator(_core.Task.mountain_car(), mountain_car)


def acrobot() -> Simulator:
    """Gymnasium's Acrobot-v1, in C++."""
    return Simulator(_core.Task.acrobot(), acrobot)


def catch(*, rows: int = 10, columns: int = 5) -> Simulator:
    """In pixels: a paddle under a falling ball. A catch pays 1, and a miss -1."""
    sides = whole_number(rows, "rows"), whole_number(columns, "columns")
    return Simulator(_core.Task.catch_game(*sides), partial(catch, rows=rows, columns=columns))
