"""A structured model's policy from a table, such as the one that its solution is written as."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..formats.tables.labels import check_distinct, positions_in
from ..formats.tables.numbers import read_numbers
from ..formats.tables.sources import open_by_name
from ..labels import Labels
from .model import StructuredModel
from .variables import Product


def read_policy(source: Any, model: StructuredModel, **settings: str | None) -> NDArray[Any]:
    """From a column for each state variable and each choice, and if it is there, step."""
    states, actions = model._states, model._actions
    variables = (*states.variables, *actions.variables)
    table = open_by_name(source, [(variable.name,) for variable in variables], **settings)
    step = "solution_step" if "step" in (*states.names, *actions.names) else "step"
    table.header = table.header._replace(names=table.header.cells)
    grids = [variable.name for variable in variables if variable.domain.is_grid]
    has_steps = step in table.header.names
    numeric = grids + [step] * has_steps
    labels = [v.name for v in variables if v.name not in grids] or grids[:1]
    cells = table.read(labels, [name for name in numeric if name not in labels])
    columns: dict[str, Any] = dict(read_numbers(table, cells, numeric))
    for variable in variables:
        if variable.name not in grids:
            known = Labels.of_distinct(variable.name, variable.values.tolist())
            columns[variable.name] = variable.values[positions_in(table, cells, known)]

    def indices(product: Product) -> NDArray[Any]:
        return product.indices({name: columns[name] for name in product.names}, table.source)

    rows = indices(states).astype(np.int64)
    steps = np.unique(columns[step]) if has_steps else np.zeros(1)
    if not np.array_equal(steps, np.arange(len(steps))):
        raise InputError(f"{table.source}: the steps must be 0, 1, 2 and so on")
    if has_steps:
        rows += columns[step].astype(np.int64) * states.size
    check_distinct(table, rows, "state")
    if len(rows) < len(steps) * states.size:
        missing = int(np.argmin(np.append(np.sort(rows) == np.arange(len(rows)), False)))
        raise InputError(f"{table.source}: state {states[missing % states.size]} has no row")
    chosen = np.empty(len(rows), np.int32)
    chosen[rows] = indices(actions)
    return actions.take(chosen.reshape((len(steps),) * has_steps + states.shape))
