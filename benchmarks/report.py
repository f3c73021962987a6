"""Prints results as a Markdown table, and progress beside it."""

import statistics
import sys

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

Row = dict[str, float | int | str]
"""One family's results, by column. The column "ratio" is what the mode's target is about."""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cell(value: float | int | str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < value < 1e-4:
        return f"{value:.1e}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def print_table(rows: list[Row]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    table = Table(box=box.MARKDOWN)
    for column in columns:
        is_text = isinstance(rows[0].get(column), str)
        table.add_column(column, justify="left" if is_text else "right")
    for row in rows:
        table.add_row(*(cell(row.get(column, "")) for column in columns))
    Console(width=250).print(table)

    if ratios := [float(row["ratio"]) for row in rows if row.get("ratio")]:
        mean, least, most = map(cell, (statistics.geometric_mean(ratios), min(ratios), max(ratios)))
        print(f"ratio: geometric mean {mean}, least {least}, greatest {most}")
