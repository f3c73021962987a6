"""How models and solutions look in a notebook. Every label is escaped."""

from collections.abc import Container, Iterable, Sequence
from html import escape

from .mdp import Mdp
from .presentation import accuracy, model_facts, question, state_columns, states_to_show
from .solution import Solution
from .solving import Evaluation
from .text import counted, figure

# These classes stop Jupyter from typesetting what lies between two dollar signs.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def model_html(mdp: Mdp) -> str:
    title = "A Markov decision process" + ("" if mdp.durations is None else " in continuous time")
    title += "" if mdp.discount is None else f", at discount {mdp.discount}"
    title += ", with costs to minimise" if mdp.minimize else ""
    return _FRAME.format(_title(title) + _table([], model_facts(mdp), numeric=[1]))


def solution_html(solution: Solution) -> str:
    mdp = solution.mdp
    count = states_to_show(mdp)
    # Showing a result must not start another solve.
    with_loss = isinstance(solution, Evaluation) and "optimum" in vars(solution)
    columns = state_columns(solution, count, 6, with_loss)
    numeric = range(3 if mdp.variables else 2, len(columns))
    table = _table(list(columns), zip(*columns.values(), strict=True), numeric)
    notes = []
    if count < mdp.num_states:
        notes.append(f"... and {counted(mdp.num_states - count, 'more state')}; see to_frame()")
    if solution.initial_value is not None:
        notes.append(f"From the start: {figure(solution.initial_value)}")
    footer = "<br>".join(map(escape, [*notes, *accuracy(solution)]))
    return _FRAME.format(f"{_title(question(solution))}{table}<p>{footer}</p>")


def _title(text: str) -> str:
    return f"<p><strong>{escape(text)}</strong></p>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Container[int]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if position in numeric else "left" for position in range(len(cells)))
        parts = (
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    return f"<table>{head}<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
