"""Results that are rows: on the screen, as JSON, or in a file."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..labels import Labels
from ..text import counted, figure, printable, table
from . import json_output
from .text_output import show

if TYPE_CHECKING:
    from ..formats.tables.columns import Columns

Rows: TypeAlias = dict[str, NDArray[Any] | tuple[Labels, NDArray[Any]]]
"""By column: numbers, or labels and positions among them, of which a negative one is empty."""

_ROWS_TO_SHOW = 20


def report_rows(
    arguments: Namespace,
    summary: list[str],
    fields: Callable[[], dict[str, Any]],
    rows: Callable[[], Rows],
) -> None:
    """As --output, --json and --all ask."""
    output = arguments.output
    if output is not None and output.suffix.lower() == ".json":
        json_output.write(output, json_output.dumps(fields()))
    elif output is not None:
        from ..formats.tables.writing import write_columns

        write_columns(output, _as_columns(rows()))
    if arguments.json:
        print(json_output.dumps(fields()))
        return
    for line in summary:
        show(printable(line))
    if output is None:
        _show_rows(rows(), None if arguments.all else _ROWS_TO_SHOW)
    else:
        show(f"Wrote {printable(output)}.")


def _as_columns(rows: Rows) -> Columns:
    from ..formats.tables.columns import LabelColumn

    return {name: LabelColumn(*c) if isinstance(c, tuple) else c for name, c in rows.items()}


def _show_rows(rows: Rows, most: int | None) -> None:
    columns, numeric, count = [], [], 0
    for place, column in enumerate(rows.values()):
        if isinstance(column, tuple):
            labels, positions = column[0].items, column[1][:most].tolist()
            columns.append([printable(labels[at]) if at >= 0 else "" for at in positions])
            count = len(column[1])
        else:
            text = str if np.issubdtype(column.dtype, np.integer) else figure
            columns.append([text(number) for number in column[:most].tolist()])
            numeric.append(place)
            count = len(column)
    if not count:
        return
    show("\n" + table(list(map(printable, rows)), list(zip(*columns, strict=True)), numeric))
    if left := count - len(columns[0]):
        show(f"and {counted(left, 'more row')}; --all lists them, and --output writes them")
