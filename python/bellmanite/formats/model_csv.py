"""A model as a CSV table with one row for each transition."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..convert import Integers
from ..errors import InputError
from ..inputs.options import ModelOptions, declared_actions, declared_states
from ..inputs.rewards import DEFAULT_NAME, ON_PAIR
from ..inputs.rows import from_columns, positions_in
from ..labels import Labels
from ..mdp import Mdp
from . import label_text
from .csv_layout import Layout, find_layout
from .csv_reader import TextColumn, read_columns
from .csv_writer import LabelColumn, write_columns

_LABEL_COLUMNS = ("state", "action", "next_state")
_NAMED_REWARD = "reward:"


def read_model(path: Path, options: ModelOptions) -> Mdp:
    layout = find_layout(path, _LABEL_COLUMNS)
    weight = _weight_column(layout)
    if weight == "rate":
        options = {**options, "rates": True}
    reward_columns = _reward_columns(layout)
    texts, numbers = read_columns(layout, _LABEL_COLUMNS, [weight, *reward_columns.values()])
    for name, column in texts.items():
        if (row := column.first_empty_row()) is not None:
            raise layout.error_in(row, f"{name} is empty")
    try:
        states, sources, targets = _number_states(
            texts["state"], texts["next_state"], declared_states(options)
        )
        actions, by_code = positions_in(
            "action", label_text.parsed(texts["action"].texts), declared_actions(options)
        )
        rewards = {name: numbers[column] for name, column in reward_columns.items()}
        positions = sources, _recoded(texts["action"], by_code), targets
        return Mdp(*from_columns(states, actions, positions, numbers[weight], rewards, options))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_model(mdp: Mdp, path: Path) -> None:
    held = mdp._core.to_arrays()
    if mdp.num_pairs == 0:
        raise InputError(f"{path}: a table of transitions cannot hold a model that has none")
    # A state that no transition mentions gets one of probability 0, so that it is not lost.
    unmentioned = mdp.terminal.copy()
    unmentioned[held.next_states] = False
    extra_states = np.flatnonzero(unmentioned).astype(np.int32)

    def padded(by_transition: NDArray[Any], filler: Any) -> NDArray[Any]:
        if extra_states.size == 0:
            return by_transition
        return np.concatenate([by_transition, np.broadcast_to(filler, extra_states.shape)])

    def repeated(by_pair: NDArray[Any]) -> NDArray[Any]:
        return padded(np.repeat(by_pair, np.diff(held.row_starts)), by_pair[-1])

    states, actions = label_text.spelled(mdp._states), label_text.spelled(mdp._actions)
    columns: dict[str, LabelColumn | NDArray[Any]] = {
        "state": LabelColumn(states, repeated(held.states)),
        "action": LabelColumn(actions, repeated(held.actions)),
        "next_state": LabelColumn(states, padded(held.next_states, extra_states)),
        "rate" if held.options.rates else "probability": padded(held.probabilities, 0.0),
    }
    for reward in held.rewards:
        name = reward.name if reward.name == DEFAULT_NAME else _NAMED_REWARD + reward.name
        is_by_pair = reward.on is ON_PAIR
        columns[name] = repeated(reward.values) if is_by_pair else padded(reward.values, 0.0)
    write_columns(path, columns)


def _weight_column(layout: Layout) -> str:
    for name in ("probability", "rate"):
        if name in layout.names:
            return name
    raise _missing(layout, "probability")


def _missing(layout: Layout, column: str) -> InputError:
    return layout.error_on(
        layout.header_line,
        f"the header has no column {column}; it has {', '.join(filter(None, layout.names))}",
    )


def _reward_columns(layout: Layout) -> dict[str, str]:
    """The column of each reward, by the reward's name."""
    columns = {
        column.removeprefix(_NAMED_REWARD): column
        for column in layout.names
        if column == DEFAULT_NAME or column.startswith(_NAMED_REWARD)
    }
    if not columns:
        raise _missing(layout, "reward")
    return columns


def _number_states(
    sources: TextColumn, targets: TextColumn, declared: Labels | None
) -> tuple[Labels, Integers, Integers]:
    labels = label_text.parsed(pa.concat_arrays([sources.texts, targets.texts]))
    if isinstance(labels, np.ndarray):
        states, by_code = positions_in("state", labels, declared)
    else:
        # The order of first appearance runs along each row, from its state to its next state.
        places = np.concatenate([2 * sources.first_rows(), 2 * targets.first_rows() + 1])
        order = np.argsort(places, kind="stable")
        states, in_order = positions_in("state", [labels[i] for i in order.tolist()], declared)
        by_code = np.empty_like(in_order)
        by_code[order] = in_order
    split = len(sources.texts)
    return states, _recoded(sources, by_code[:split]), _recoded(targets, by_code[split:])


def _recoded(column: TextColumn, by_code: Integers) -> Integers:
    if np.array_equal(by_code, np.arange(len(by_code))):
        return column.codes
    return by_code[column.codes]
