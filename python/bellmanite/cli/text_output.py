"""Results for people to read."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from ..explanation import Explanation
from ..mdp import Mdp
from ..presentation import (
    accuracy,
    model_facts,
    proven_digits,
    question,
    state_columns,
    states_to_show,
)
from ..solution import Solution, SolutionBase
from ..solving import Evaluation
from ..text import counted, figure, printable, table, upper_bound


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # A StringIO has none.
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_solution(
    solution: Solution, every_state: bool, has_tolerance: bool, written_to: Path | None
) -> None:
    mdp = solution.mdp
    count = mdp.num_states if every_state else states_to_show(mdp)
    digits = proven_digits(solution, count) if has_tolerance else 6

    columns = state_columns(solution, count, digits)
    rows = list(zip(*columns.values(), strict=True))
    numeric = range(3 if mdp.variables else 2, len(columns))
    header, _, body = table(list(columns), rows, numeric).partition("\n")

    show(f"{question(solution)}\n")
    _show_bold(header)
    show(body)
    if count < mdp.num_states:
        more = counted(mdp.num_states - count, "more state")
        show(f"... and {more}" + ("" if written_to else "; see them with --all or --output FILE"))
    show("")
    if solution.initial_value is not None:
        show(f"From the start: {figure(solution.initial_value, digits)}")
    show("\n".join(accuracy(solution)))
    if isinstance(solution, Evaluation) and not solution.optimum.converged:
        show(f"The optimum is known only to within {upper_bound(solution.optimum.error_bound)}.")
    if written_to is not None:
        show(f"Wrote {printable(written_to)}.")


def show_explanation(explanation: Explanation, solution: SolutionBase, everything: bool) -> None:
    show(explanation.text(None, None) if everything else explanation.text())
    show("")
    show("\n".join(accuracy(solution)))


def show_model(mdp: Mdp, source: str) -> None:
    summary = mdp.summary()
    time = "" if mdp.durations is None else " in continuous time"
    show(f"{printable(source)} is a valid model{time}.")
    show(table(["", "", ""], model_facts(mdp), numeric=[1]))
    if mdp.discount is not None:
        show(f"\nIts discount is {mdp.discount:g}.")
    if mdp.minimize:
        show("\nIts rewards are costs, to be minimised.")
    if summary.largest_correction > 1e-12:
        show(f"\nRows were rescaled: sums missed 1 by up to {summary.largest_correction:.2g}.")


def show_examples(examples: Sequence[tuple[str, str, Sequence[str]]]) -> None:
    """Each has a name, a headline and parameters."""
    width = min(shutil.get_terminal_size().columns, 100)
    for name, headline, parameters in examples:
        _show_bold(name)
        for line in (headline, f"Parameters: {', '.join(parameters)}"):
            show(textwrap.fill(line, width, initial_indent="  ", subsequent_indent="  "))
    show("\nSolve one:  bellmanite examples NAME [--set KEY=VALUE]")
    show("Save one:   bellmanite examples NAME --save model.csv")


def _show_bold(line: str) -> None:
    if not sys.stdout.isatty():
        show(line)
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(line, style="bold"), soft_wrap=True)
