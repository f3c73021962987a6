"""The columns that a model or a solution is written as."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...inputs.rewards import DEFAULT_NAME, ON_PAIR
from ...labels import Labels
from ...mdp import Mdp
from ...solution import Solution
from ...solving import Evaluation
from .slips import suspect_states
from .state_facts import fact_columns, variable_columns


class LabelColumn(NamedTuple):
    labels: Labels
    positions: NDArray[Any]
    """For each row. A negative one leaves the cell empty."""


Columns: TypeAlias = Mapping[str, LabelColumn | NDArray[Any]]


def model_columns(mdp: Mdp) -> Columns:
    held = mdp._core.to_arrays()
    if mdp.num_pairs == 0:
        raise InputError("a table of transitions cannot hold a model that has none")
    # A transition of probability 0 keeps a state that no other mentions, and vouches for one that
    # would look like a slip of the pen.
    needs_row = mdp.terminal.copy()
    needs_row[held.next_states] = False
    needs_row[list(suspect_states(mdp, held.next_states))] = True
    extra_states = np.flatnonzero(needs_row).astype(np.int32)

    def padded(by_transition: NDArray[Any], filler: Any) -> NDArray[Any]:
        if extra_states.size == 0:
            return by_transition
        return np.concatenate([by_transition, np.broadcast_to(filler, extra_states.shape)])

    def repeated(by_pair: NDArray[Any]) -> NDArray[Any]:
        return padded(np.repeat(by_pair, np.diff(held.row_starts)), by_pair[-1])

    sources, targets = repeated(held.states), padded(held.next_states, extra_states)
    columns: dict[str, LabelColumn | NDArray[Any]] = {
        "state": LabelColumn(mdp._states, sources),
        "action": LabelColumn(mdp._actions, repeated(held.actions)),
        "next_state": LabelColumn(mdp._states, targets),
        "rate" if held.options.rates else "probability": padded(held.probabilities, 0.0),
    }
    kind = "cost" if mdp.minimize else "reward"
    unnamed = kind if kind in mdp.reward_names else DEFAULT_NAME
    for reward in held.rewards:
        name = kind if reward.name == unnamed else f"{kind}:{reward.name}"
        is_by_pair = reward.on is ON_PAIR
        columns[name] = repeated(reward.values) if is_by_pair else padded(reward.values, 0.0)
    return columns | fact_columns(mdp, sources, targets)


def solution_columns(solution: Solution) -> Columns:
    """A row for each state with its bounds, or a row for each step and state."""
    mdp, positions = solution.mdp, solution._core.policy
    steps, states = np.divmod(np.arange(len(positions)), mdp.num_states)
    columns: dict[str, LabelColumn | NDArray[Any]] = {
        "state": LabelColumn(mdp._states, states),
        "action": LabelColumn(mdp._actions, positions),
    }
    variables = {name: values[states] for name, values in variable_columns(mdp).items()}
    if solution.values_by_step is not None:
        values = solution.values_by_step[:-1].ravel()
        return {"step": steps, **columns, "value": values, **variables}
    columns |= {"value": solution.values, "lower": solution.lower, "upper": solution.upper}
    if solution.bias is not None:
        columns["bias"] = solution.bias
    if isinstance(solution, Evaluation):
        columns["loss"] = solution.loss
    return columns | variables
