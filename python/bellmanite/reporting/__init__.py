"""One self-contained HTML page about a solution."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..errors import InputError
from ..mdp import wrong_kind
from ..solution import Solution

if TYPE_CHECKING:
    from ..plot.layout import Placing


def report(
    solution: Solution,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    start: object = None,
    episodes: int = 1000,
    seed: int = 0,
    sweep: bool | None = None,
    threads: int | None = None,
    **placing: Unpack[Placing],
) -> None:
    """Writes a page that needs no other file and no network, all at once or not at all.

    It has the answer, a simulation, where the policy spends its time, how it changes with the
    discount, and a searchable table that opens each state's receipt. With matplotlib it has plots.

    start, episodes, seed: As in `simulate`.
    sweep: Whether to solve at other discounts too. By default, for up to two million transitions.
    shape, coordinates: As in `plot.values`.
    """
    from ..formats.atomic import replacing
    from .findings import investigate
    from .page import write_page

    if not isinstance(solution, Solution):
        raise wrong_kind("a solution", solution, "see solve")
    with replacing(check_page_name(Path(path))) as file:
        findings = investigate(solution, start, episodes, seed, sweep, threads)
        write_page(file, findings, title or "Solution", placing, threads)


def check_page_name(path: Path) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is an .html file")
    return path
