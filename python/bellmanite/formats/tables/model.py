"""A model from a table with one row for each transition."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...convert import Floats, Positions
from ...errors import InputError
from ...inputs.options import ModelOptions, declared_actions, declared_states, members_of
from ...inputs.rows import from_columns
from ...labels import Labels
from ...mdp import Mdp
from .companions import COMPANION, Companions, reward_columns, rewards_beside
from .header import Required
from .labels import read_labels
from .numbers import read_numbers
from .slips import lookalike, suspect_states
from .sources import open_by_name, open_table
from .table import Cells, Table

_TRANSITIONS: Required = (("state",), ("action",), ("next_state",))
_MOST_ROWS_NAMED = 6


class Rows(NamedTuple):
    """Each column has an entry for every row of the table."""

    states: Labels
    actions: Labels
    sources: Positions
    chosen: Positions
    targets: Positions
    weights: Floats


def _read_files(
    format: str,
    path: Path,
    options: ModelOptions,
    companions: Sequence[Path] = (),
    outcome: int | None = None,
    **settings: str | None,
) -> Mdp:
    first = open_table(path, COMPANION if companions else _TRANSITIONS, format, **settings)
    encoding = settings.get("encoding")
    tables = [first, *(open_by_name(other, COMPANION, encoding=encoding) for other in companions)]
    table = next((table for table in tables if "next_state" in table.header.names), first)
    tables.remove(table)
    if not tables and not reward_columns(table) and (beside := rewards_beside(path)):
        tables.append(open_table(beside, COMPANION, format, **settings))
    return read_model(table, options, tables, outcome)


read_csv = partial(_read_files, "csv")
read_parquet = partial(_read_files, "parquet")
read_xlsx = partial(_read_files, "xlsx")


def read_mdpsolver(path: Path, options: ModelOptions, companions: Sequence[Path] = ()) -> Mdp:
    """MDPSolver skips the first line of each file, and takes the columns by position."""
    paths = [path, *(companions or filter(None, [rewards_beside(path)]))]
    if len(paths) != 2:
        raise InputError(f"{path}: MDPSolver's model is two files, the transitions and the rewards")
    layouts = (["state", "action", "next_state", "probability"], ["state", "action", "reward"])
    transitions, rewards = tables = [open_table(each, ()) for each in paths]
    for table, names in zip(tables, layouts, strict=True):
        table.header = table.header._replace(cells=names, names=names)
    return read_model(transitions, options, [rewards])


def read_frame(frame: Any, options: ModelOptions, outcome: int | None = None) -> Mdp:
    return read_model(open_by_name(frame, _TRANSITIONS), options, (), outcome)


def read_rows(frame: Any, options: ModelOptions) -> Mdp:
    """A frame that `from_rows` is given may have its columns in order instead of by name."""
    table = open_table(frame, ())
    if len(names := table.header.names) == 5 and not any(names):
        names = ["state", "action", "next_state", "probability", "reward"]
        table.header = table.header._replace(cells=names, names=names)
    return read_model(table, options, ())


def read_model(
    table: Table, options: ModelOptions, others: Sequence[Table], outcome: int | None = None
) -> Mdp:
    names = table.header.names
    if missing := table.header.lacks([*_TRANSITIONS, ("probability", "rate")]):
        raise table.header_error(table.header.without(missing))
    weight = "probability" if "probability" in names else "rate"
    companions = Companions(table, others)
    own_rewards = reward_columns(table)
    number_names = [weight, *own_rewards, *["idoutcome"] * ("idoutcome" in names)]
    cells = _of_outcome(table, table.read(["state", "action", "next_state"], number_names), outcome)

    states, ends = read_labels(table, cells, ["state", "next_state"], declared_states(options))
    actions, [chosen] = read_labels(table, cells, ["action"], declared_actions(options))
    numbers = read_numbers(table, cells, [weight, *own_rewards])
    rows = Rows(states, actions, ends[0], chosen, ends[1], numbers[weight])
    rewards = {name: numbers[column] for column, name in own_rewards.items()}
    rewards |= companions.rewards(states, actions, rows.sources, rows.chosen)
    if weight == "rate":
        options = {**options, "rates": True}
    if options.get("start") is None:
        options = {**options, "start": companions.start(states)}

    positions = rows.sources, rows.chosen, rows.targets
    try:
        mdp = Mdp(*from_columns(states, actions, positions, rows.weights, rewards, options))
    except InputError as error:
        raise _located(str(error), table, rows, list(rewards.values())) from None
    _check_spelling(mdp, table, rows, options)
    return mdp.with_defaults(minimize=companions.are_costs)


def _of_outcome(table: Table, cells: Cells, outcome: int | None) -> Cells:
    """CRAAM and MDPs.jl keep several versions of a model in one table."""
    if "idoutcome" not in cells:
        if outcome is not None:
            raise table.header_error(table.header.without(["idoutcome"]))
        return cells
    outcomes = read_numbers(table, cells, ["idoutcome"])["idoutcome"]
    span = f"from {outcomes.min():g} to {outcomes.max():g}"
    if outcome is None:
        for row in np.flatnonzero(outcomes != outcomes[0])[:1].tolist():
            raise table.error_in(
                row,
                f"idoutcome runs {span}, so the table holds several models; "
                "choose one with outcome=N or --outcome N",
            )
        return cells
    if not (outcomes == outcome).any():
        raise table.header_error(f"no row has the outcome {outcome!r}; idoutcome runs {span}")
    return table.keep(cells, outcomes == outcome)


def _located(message: str, table: Table, rows: Rows, rewards: Sequence[Floats]) -> InputError:
    """Adds the lines of the state or the pair that the library's message starts with."""
    at_fault = np.zeros(len(rows.sources), bool)
    if message.startswith("state "):
        for state, rest in _starting(message.removeprefix("state "), rows.states):
            if rest.startswith(": ") and not rest.startswith(": start"):
                at_fault |= rows.sources == state
            if rest.startswith(", action "):
                for action, cause in _starting(rest.removeprefix(", action "), rows.actions):
                    if cause.startswith(": "):
                        at_fault |= (rows.sources == state) & (rows.chosen == action)
    found = np.flatnonzero(at_fault)
    if found.size == 0:
        return InputError(f"{table.source}: {message}")
    weights = rows.weights[found]
    is_diagonal = ("rate" in message) & (rows.sources[found] == rows.targets[found])
    is_bad = ~np.isfinite(weights) | ((weights < 0) & ~is_diagonal)
    is_bad |= np.any([np.isnan(values[found]) for values in rewards], axis=0)
    found = found[is_bad][:1] if is_bad.any() else found
    places = table.places(found[:_MOST_ROWS_NAMED].tolist())
    if len(places) > 1:
        more = f" and {len(found) - len(places):,} more" if len(found) > len(places) else ""
        message += f"; see {table.unit}s {', '.join(map(str, places))}{more}"
    for labels, column in ((rows.states, rows.sources), (rows.actions, rows.chosen)):
        if " sum to " in message and (twin := lookalike(labels.items, int(column[found[0]]))):
            message += f"; other rows have the {labels.noun} {twin!r}"
    return table.error_on(places[0], message)


def _starting(text: str, labels: Labels) -> list[tuple[int, str]]:
    """The labels that `text` starts with, and what follows each."""
    if labels.core.is_range:
        digits = re.match(r"\d+", text)
        return [(int(digits[0]), text[digits.end() :])] if digits else []
    spelled = enumerate(map(str, labels.items))
    return [(at, text[len(label) :]) for at, label in spelled if text.startswith(label)]


def _check_spelling(mdp: Mdp, table: Table, rows: Rows, options: ModelOptions) -> None:
    """A misspelt state would quietly be a state of its own."""
    if options.get("state_labels") is not None:
        return
    if not (suspects := suspect_states(mdp, rows.targets)):
        return
    is_slip = np.zeros(mdp.num_states, bool)
    is_slip[list(suspects)] = True
    is_slip[rows.targets[rows.weights == 0]] = False
    if mdp.start is not None:
        is_slip[mdp.start > 0] = False
    if (terminal := options.get("terminal")) is not None:
        is_slip[members_of(terminal, rows.states, "terminal")] = False
    for row in np.flatnonzero(is_slip[rows.sources] | is_slip[rows.targets])[:1].tolist():
        state = int(rows.targets[row] if is_slip[rows.targets[row]] else rows.sources[row])
        typed, meant = mdp.states[state], mdp.states[suspects[state]]
        cause = f"no row leads to the state {typed!r}, while some lead to {meant!r}"
        if mdp.terminal[state]:
            cause = f"next state {typed!r} has no rows, while {meant!r} has"
        raise table.error_in(
            row, f"{cause}; if it is a state of its own, add a row to it with probability 0"
        )
