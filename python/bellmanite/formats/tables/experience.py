"""A log of steps that were taken, one a row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...convert import Floats, Positions
from ...labels import Labels
from .companions import kind_of_rewards
from .labels import read_flags, read_labels
from .numbers import read_numbers
from .sources import open_by_name

_REQUIRED = (("state",), ("action",), ("next_state",), ("reward", "cost"))


class Log(NamedTuple):
    state_labels: Labels
    action_labels: Labels
    states: Positions
    actions: Positions
    next_states: Positions
    rewards: Floats
    terminated: NDArray[np.bool_] | None
    are_costs: bool


def read_log(
    source: Any,
    states: Labels | None = None,
    actions: Labels | None = None,
    **settings: str | None,
) -> Log:
    """From a file or a frame with state, action, next_state, reward and optionally terminated."""
    table = open_by_name(source, _REQUIRED, **settings)
    if (kind := kind_of_rewards([table])) not in table.header.names:
        raise table.header_error(table.header.without([kind]))
    flags = ["terminated"] * ("terminated" in table.header.names)
    cells = table.read(["state", "action", "next_state", *flags], [kind])
    states, (sources, targets) = read_labels(table, cells, ["state", "next_state"], states)
    actions, [chosen] = read_labels(table, cells, ["action"], actions)
    rewards = read_numbers(table, cells, [kind])[kind]
    for row in np.flatnonzero(~np.isfinite(rewards))[:1].tolist():
        raise table.error_in(row, f"{kind} is {rewards[row]}")
    terminated = read_flags(table, cells, "terminated") if flags else None
    return Log(states, actions, sources, chosen, targets, rewards, terminated, kind == "cost")
