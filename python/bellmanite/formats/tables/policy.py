"""A policy from a table, such as the one that a solution is written as."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...convert import Floats, Positions
from ...criteria import Criterion, steps_of
from ...errors import InputError
from ...labels import MISSING
from ...mdp import Mdp
from ...policies import StochasticPolicy, on_pairs
from .labels import check_distinct, positions_in
from .numbers import read_numbers
from .sources import open_by_name


def read_policy(source: Any, mdp: Mdp, criterion: Criterion | None, **settings: str | None) -> Any:
    """From the columns state and action, and if they are there, probability and step."""
    table = open_by_name(source, (("state",), ("action",)), **settings)
    optional = [name for name in ("probability", "step") if name in table.header.names]
    cells = table.read(["state", "action"], optional)
    states = positions_in(table, cells, mdp._states)
    actions = positions_in(table, cells, mdp._actions, ~mdp.terminal[states])
    numbers = read_numbers(table, cells, optional)

    def policy_of(rows: NDArray[np.intp], place: str) -> Any:
        weights = numbers["probability"][rows] if "probability" in numbers else None
        if weights is None:
            check_distinct(table, states[rows], "state, and there is no column probability", rows)
        try:
            return _policy(mdp, states[rows], actions[rows], weights)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    if "step" not in numbers:
        return policy_of(np.arange(len(states)), table.source)
    steps = numbers["step"]
    if criterion is None:
        horizon = len(np.unique(steps))
    elif finite := steps_of(criterion):
        horizon = finite.horizon
    else:
        raise InputError(f"{table.source}: a policy with steps needs a finite horizon")
    for row in np.flatnonzero(~((steps >= 0) & (steps < horizon) & (steps == steps.round())))[:1]:
        raise table.error_in(int(row), f"there is no step {steps[row]:g} in a horizon of {horizon}")
    order = np.argsort(steps, kind="stable")
    blocks = np.split(order, np.searchsorted(steps[order], np.arange(1, horizon)))
    return [policy_of(rows, f"{table.source}, step {step}") for step, rows in enumerate(blocks)]


def _policy(mdp: Mdp, states: Positions, actions: Positions, probabilities: Floats | None) -> Any:
    counts = np.bincount(states, minlength=mdp.num_states)
    for state in np.flatnonzero((counts == 0) & ~mdp.terminal)[:1]:
        raise InputError(f"state {mdp.states[state]} has no row")
    if probabilities is not None:
        return StochasticPolicy(on_pairs(mdp, states, actions, probabilities))
    positions = np.full(mdp.num_states, MISSING, np.int32)
    positions[states] = actions
    return mdp._actions.take(positions)
