"""A policy as a CSV table. What `write_solution` writes, `read_policy` reads."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..convert import Floats, Positions
from ..criteria import Criterion, steps_of
from ..errors import InputError
from ..labels import MISSING, Labels
from ..mdp import Mdp
from ..policies import StochasticPolicy, on_pairs
from ..solution import Solution
from ..solving import Evaluation
from . import label_text
from .csv_layout import Layout, find_layout
from .csv_reader import TextColumn, read_columns
from .csv_writer import LabelColumn, write_columns


def read_policy(path: Path, mdp: Mdp, criterion: Criterion) -> Any:
    """From the columns state and action, and if they are there, probability and step."""
    layout = find_layout(path, ("state", "action"))
    optional = [name for name in ("probability", "step") if name in layout.names]
    texts, numbers = read_columns(layout, ("state", "action"), optional)
    states = _positions(layout, texts["state"], mdp._states, np.True_)
    actions = _positions(layout, texts["action"], mdp._actions, ~mdp.terminal[states])

    def policy_of(rows: NDArray[np.intp], place: str) -> Any:
        try:
            weights = numbers["probability"][rows] if "probability" in numbers else None
            return _policy(mdp, states[rows], actions[rows], weights)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    if "step" not in numbers:
        return policy_of(np.arange(len(states)), str(path))
    if (finite := steps_of(criterion)) is None:
        raise InputError(f"{path}: a policy with steps needs a finite horizon")
    steps, horizon = numbers["step"], finite.horizon
    for row in np.flatnonzero(~((steps >= 0) & (steps < horizon) & (steps == steps.round())))[:1]:
        raise layout.error_in(
            int(row), f"there is no step {steps[row]:g} in a horizon of {horizon}"
        )
    order = np.argsort(steps, kind="stable")
    blocks = np.split(order, np.searchsorted(steps[order], np.arange(1, horizon)))
    return [policy_of(rows, f"{path}, step {step}") for step, rows in enumerate(blocks)]


def write_solution(solution: Solution, path: Path) -> None:
    """A row for each state with its bounds, or a row for each step and state."""
    mdp, positions = solution.mdp, solution._core.policy
    steps, states = np.divmod(np.arange(len(positions)), mdp.num_states)
    columns: dict[str, LabelColumn | NDArray[Any]] = {
        "state": LabelColumn(label_text.spelled(mdp._states), states),
        "action": LabelColumn(label_text.spelled(mdp._actions), positions),
    }
    if solution.values_by_step is None:
        columns |= {"value": solution.values, "lower": solution.lower, "upper": solution.upper}
        if solution.bias is not None:
            columns["bias"] = solution.bias
        if isinstance(solution, Evaluation):
            columns["loss"] = solution.loss
    else:
        columns = {"step": steps, **columns, "value": solution.values_by_step[:-1].ravel()}
    write_columns(path, columns)


def _positions(layout: Layout, column: TextColumn, labels: Labels, needed: Any) -> Positions:
    by_text = {label_text.text_of(label): position for position, label in enumerate(labels.items)}
    texts = column.texts.to_pylist()
    positions = np.array([by_text.get(text, MISSING) for text in texts], np.int32)[column.codes]
    for row in np.flatnonzero((positions == MISSING) & needed)[:1]:
        text = texts[column.codes[row]]
        raise layout.error_in(int(row), labels.unknown(text) if text else f"{labels.noun} is empty")
    return positions


def _policy(mdp: Mdp, states: Positions, actions: Positions, probabilities: Floats | None) -> Any:
    counts = np.bincount(states, minlength=mdp.num_states)
    for state in np.flatnonzero((counts == 0) & ~mdp.terminal)[:1]:
        raise InputError(f"state {mdp.states[state]} has no row")
    if probabilities is not None:
        return StochasticPolicy(on_pairs(mdp, states, actions, probabilities))
    for state in np.flatnonzero(counts > 1)[:1]:
        raise InputError(
            f"state {mdp.states[state]} has {counts[state]} rows, and there is no probability"
        )
    positions = np.full(mdp.num_states, MISSING, np.int32)
    positions[states] = actions
    return mdp._actions.take(positions)
