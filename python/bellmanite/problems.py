"""Ready-made models. All of them have rewards, to be maximised."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from . import _core
from .convert import assigned
from .lazy import on_demand
from .mdp import Mdp

if TYPE_CHECKING:
    from .economics.problems import (
        aiyagari,
        aiyagari_equilibrium,
        aiyagari_market,
        bus_engines,
        job_search,
        rbc,
        stochastic_growth,
    )
    from .structured.operations import (
        inventory,
        job_sequencing,
        machine_scheduling,
        queue_control,
        reorder_policy,
        reorder_rule,
        resource_allocation,
    )
    from .structured.perishable import de_moor, hendrix, mirjalili
else:
    __getattr__, __dir__ = on_demand(
        __name__,
        {
            "economics.problems": "aiyagari aiyagari_equilibrium aiyagari_market bus_engines "
            "job_search rbc stochastic_growth",
            "structured.operations": "inventory job_sequencing machine_scheduling queue_control "
            "reorder_policy reorder_rule resource_allocation",
            "structured.perishable": "de_moor hendrix mirjalili",
        },
    )

__all__ = [
    "aiyagari",
    "aiyagari_equilibrium",
    "aiyagari_market",
    "bus_engines",
    "car_rental",
    "de_moor",
    "delivery_robot",
    "forest",
    "gambler",
    "garnet",
    "grid_world",
    "hendrix",
    "inventory",
    "job_search",
    "job_sequencing",
    "machine_scheduling",
    "mirjalili",
    "queue_control",
    "rbc",
    "reorder_policy",
    "reorder_rule",
    "resource_allocation",
    "stochastic_growth",
]


def delivery_robot(
    *,
    elevator_full: float = 0.3,
    wait_cost: float = 1,
    ride_cost: float = 1,
    stairs_cost: float = 3,
    delivery_reward: float = 20,
) -> Mdp:
    """A robot delivers a parcel, by the stairs or by an elevator that may be full.

    It starts in the "lobby", two flights below the "office". There and on the "landing" it may
    "call_elevator" or "take_stairs"; inside the "elevator" it can only "ride". The office is
    terminal, and is the state set "goal".
    """
    return _build(_core.DeliveryRobot(), locals())


def grid_world(
    map: str | None = None,
    *,
    slip: float = 0,
    step_reward: float = -1,
    bump_reward: float = 0,
    goal_reward: float = 0,
    pit_reward: float = -99,
    cliff_reward: float = -99,
    exit_rewards: Mapping[str, float] | None = None,
    jump_rewards: Mapping[str, float] | None = None,
) -> Mdp:
    """A walk on a grid drawn as text, with walls, goals, pits and cliffs.

    States are (row, column) from the top left. The actions are "up", "down", "left" and "right".

    map: One line for each row; by default a small maze.
        .  free         S  a start, all equally likely
        #  wall         G  goal: terminal
        P  pit: terminal
        C  cliff: a move into it ends at a start
    slip: The chance of moving at right angles to the chosen direction, half of it to each side.
    step_reward: For every action. The other rewards come on top of it.
    bump_reward: For a move into a wall or off the map, which stays in place.
    exit_rewards: Further terminal cells: their character, and the reward for a move into one.
    jump_rewards: With {"A": 10}, any action in a cell A pays 10 and leads to the one cell a.
    """
    return _build(_core.GridWorld(), locals())


def car_rental(
    *,
    max_cars: int = 20,
    max_move: int = 5,
    mean_requests: tuple[float, float] = (3, 4),
    mean_returns: tuple[float, float] = (3, 2),
    rental_reward: float = 10,
    move_cost: float = 2,
) -> Mdp:
    """Jack's car rental: how many cars to move between two lots overnight.

    A state is the cars in the two lots in the evening. An action, -max_move..max_move, moves cars
    from the first lot to the second. Requests and returns are Poisson, with their tails in full.
    The defaults are Sutton and Barto's.
    """
    return _build(_core.CarRental(), locals())


def gambler(*, goal: int = 100, win_probability: float = 0.4) -> Mdp:
    """The gambler (Sutton and Barto): how much to stake on a coin, to reach a goal.

    A state is the capital, 0..goal, and an action is a stake. Reaching the goal pays 1, so an
    undiscounted value is the chance of that. The two ends are the state sets "ruin" and "goal".
    """
    return _build(_core.Gambler(), locals())


def forest(
    *,
    num_states: int = 3,
    wait_reward: float = 4,
    cut_reward: float = 2,
    fire_probability: float = 0.1,
) -> Mdp:
    """Forest management: when to cut a forest that may burn down first.

    A state is the forest's age. `wait_reward` and `cut_reward` are for "wait" and "cut" at the
    oldest age. Cutting pays 1 at every age between the youngest and the oldest, as in the
    MDP Toolbox.
    """
    return _build(_core.Forest(), locals())


def garnet(
    *, num_states: int = 100, num_actions: int = 4, branching: int = 5, seed: int = 0
) -> Mdp:
    """Garnet: a random model of any size, the same on every platform for a seed.

    Each pair has `branching` distinct next states, probabilities that are uniform on the simplex,
    and a reward that is uniform on [0, 1).
    """
    return _build(_core.Garnet(), locals())


class _Problem(Protocol):
    def build(self) -> _core.Mdp: ...


def _build(problem: _Problem, parameters: Mapping[str, object]) -> Mdp:
    return Mdp(assigned(problem, parameters).build())
