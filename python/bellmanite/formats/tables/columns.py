"""The columns that a model or a solution is written as."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...convert import Floats
from ...errors import InputError
from ...inputs.rewards import DEFAULT_NAME, ON_PAIR
from ...labels import MISSING, Labels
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
    """A row for each state with its bounds, or a row for each step and state.

    A stochastic policy has one for each action that it may take there.
    """
    mdp, actions = solution.mdp, solution._core.policy
    entries, chances = np.arange(len(actions)), {}
    if isinstance(solution, Evaluation) and solution._pair_probabilities is not None:
        entries, actions, chances["probability"] = _choices(solution, solution._pair_probabilities)
    steps, states = np.divmod(entries, mdp.num_states)
    columns: dict[str, LabelColumn | NDArray[Any]] = {
        "state": LabelColumn(mdp._states, states),
        "action": LabelColumn(mdp._actions, actions),
        **chances,
    }
    variables = {name: values[states] for name, values in variable_columns(mdp).items()}
    if solution.values_by_step is not None:
        values = solution.values_by_step[steps, states]
        return {"step": steps, **columns, "value": values, **variables}
    by_state = {"value": solution.values, "lower": solution.lower, "upper": solution.upper}
    if solution.bias is not None:
        by_state["bias"] = solution.bias
    if isinstance(solution, Evaluation):
        by_state["loss"] = solution.loss
    return columns | {name: values[states] for name, values in by_state.items()} | variables


def _choices(evaluation: Evaluation, by_pair: Floats) -> list[NDArray[Any]]:
    """For each row: its position among all steps' states, its action, and that one's chance."""
    mdp, finite = evaluation.mdp, evaluation._steps
    models = [mdp] if finite is None else [finite._model_at(t, mdp) for t in range(finite.horizon)]
    blocks = [(np.zeros(0, np.intp), np.zeros(0, np.int32), np.zeros(0))]
    first = 0
    for step, model in enumerate(models):
        chances = by_pair[first : first + model.num_pairs]
        # One block of probabilities may serve every step.
        first = (first + model.num_pairs) % max(len(by_pair), 1)
        taken, ends = np.flatnonzero(chances), np.flatnonzero(model.terminal)
        offset = np.intp(step * mdp.num_states)
        blocks += [
            (offset + model.pair_states[taken], model.pair_actions[taken], chances[taken]),
            (offset + ends, np.full(len(ends), MISSING, np.int32), np.ones(len(ends))),
        ]
    columns = [np.concatenate(column) for column in zip(*blocks, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]
