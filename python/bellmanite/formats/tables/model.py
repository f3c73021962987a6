"""A model from a table with one row for each transition."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...inputs.options import ModelOptions, declared_actions, declared_states
from ...inputs.rows import from_columns
from ...mdp import Mdp
from .companions import COMPANION, Companions, reward_columns, rewards_beside
from .header import Required
from .labels import read_flags, read_labels
from .numbers import read_numbers
from .rows import Rows, ended, located
from .slips import check_spelling
from .sources import open_by_name, open_table
from .state_facts import fact_names, read_facts
from .table import Cells, Table

_TRANSITIONS: Required = (("state",), ("action",), ("next_state",))


def _read_files(
    format: str,
    path: Path,
    options: ModelOptions,
    companions: Sequence[Path] = (),
    outcome: int | None = None,
    **settings: Any,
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
    always_numbers = [weight, *own_rewards, *fact_names(table)]
    number_names = [*always_numbers, *["idoutcome"] * ("idoutcome" in names)]
    label_names = ["state", "action", "next_state", *["terminated"] * ("terminated" in names)]
    cells = _of_outcome(table, table.read(label_names, number_names), outcome)

    states, ends = read_labels(table, cells, ["state", "next_state"], declared_states(options))
    actions, [chosen] = read_labels(table, cells, ["action"], declared_actions(options))
    numbers = read_numbers(table, cells, always_numbers)
    rows = Rows(states, actions, ends[0], chosen, ends[1], numbers[weight])
    rewards = {name: numbers[column] for column, name in own_rewards.items()}
    rewards |= companions.rewards(states, actions, rows.sources, rows.chosen)
    typed = rows
    if "terminated" in cells:
        rows = ended(table, rows, read_flags(table, cells, "terminated"), list(rewards.values()))
    if weight == "rate":
        options = {**options, "rates": True}
    facts = read_facts(table, numbers, typed, len(rows.states))
    if options.get("start") is None:
        start = companions.start(rows.states)
        options = {**options, "start": facts.start if start is None else start}
    if facts.sets and isinstance(sets := options.get("state_sets") or {}, Mapping):
        options = {**options, "state_sets": {**facts.sets, **sets}}

    positions = rows.sources, rows.chosen, rows.targets
    try:
        built = from_columns(rows.states, actions, positions, rows.weights, rewards, options)
    except InputError as error:
        raise located(str(error), table, rows, list(rewards.values())) from None
    mdp = Mdp(*built, facts.variables)
    check_spelling(mdp, table, rows, options)
    return mdp.with_defaults(discount=facts.discount, minimize=companions.are_costs)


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
