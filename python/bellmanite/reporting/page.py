"""The HTML of a report."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import BinaryIO

from .. import _core, plot
from ..analysis.distributions import Distribution
from ..plot import canvas, network
from ..plot.layout import Placing
from ..presentation import accuracy, model_facts, quantity, question
from ..text import counted, figure, printable, upper_bound
from . import state_data
from .figures import image
from .findings import Findings

_MOST_STATES_IN_GRAPH = 10
_ROWS = 8

_EXPLORER = """
<div class="explorer">
<div class="card">
<div class="controls">
<input id="search" type="search" placeholder="Search states or actions" aria-label="Search">
<label><input id="visited-only" type="checkbox"> visited only</label>
</div>
<div class="scroll"><table id="rows"></table></div>
<div class="controls"><span id="status" class="note" role="status">Loading…</span>
<button id="previous">Previous</button><button id="next">Next</button></div>
</div>
<div class="card" id="receipt" aria-live="polite"></div>
</div>
<noscript><p class="note">The table of states needs JavaScript.</p></noscript>
"""


def write_page(
    file: BinaryIO, findings: Findings, title: str, placing: Placing, threads: int | None
) -> None:
    style, script = (
        files(__package__).joinpath(f"page.{e}").read_text("utf-8") for e in ("css", "js")
    )
    # The browser itself is told to run nothing but this script, and to fetch nothing.
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    )
    sections = {
        "Answer": _answer(findings, placing),
        "States": _EXPLORER,
        "Behaviour": _behaviour(findings, placing),
        "Discount": _sweep(findings),
        "Model and solve": _provenance(findings),
    }
    shown = {name: body for name, body in sections.items() if body}
    links = "".join(f'<a href="#part-{i}">{name}</a>' for i, name in enumerate(shown))
    parts = "".join(
        f'<section id="part-{i}"><h2>{name}</h2>{body}</section>\n'
        for i, (name, body) in enumerate(shown.items())
    )
    file.write(
        f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title)}</title><style>{style}</style></head>
<body><header><h1>{_text(title)}</h1>
<p>{_text(question(findings.solution).removesuffix(":"))}</p><nav>{links}</nav></header>
<main>{parts}</main><footer>Bellmanite {_core.version}</footer>
""".encode()
    )
    file.writelines(state_data.blocks(findings, threads))
    file.write(f"<script>{script}</script></body></html>\n".encode())


def _answer(findings: Findings, placing: Placing) -> str:
    solution, simulation = findings.solution, findings.simulation
    mdp = solution.mdp
    origin = "from the start" if findings.has_start else "from a state at random"
    tiles = [
        (f"{quantity(solution)} {origin}", figure(findings.value_from_start), ""),
        (
            "proven error",
            f"≤ {upper_bound(solution.error_bound)}",
            "in every state" if solution.converged else "NOT CONVERGED",
        ),
        ("simulated", figure(simulation.mean), simulation.interval_text()),
        ("states visited", f"{len(findings.visited):,}", f"of {mdp.num_states:,}, {origin}"),
    ]
    summary = "".join(
        f'<div class="tile"><span>{_text(name)}</span><b>{_text(number)}</b>{_text(note)}</div>'
        for name, number, note in tiles
    )
    plots = [image(quantity(solution).capitalize(), plot.values, solution, **placing)]
    if solution._core.policy.size:
        plots.append(image("Policy", plot.policy, solution, **placing))
    notes = findings.gaps + ([] if canvas.can_plot() else [f"The {canvas.NEEDS_MATPLOTLIB}"])
    return f'<div class="tiles">{summary}</div>{_cards(plots)}{"".join(map(_note, notes))}'


def _behaviour(findings: Findings, placing: Placing) -> str:
    solution, simulation = findings.solution, findings.simulation
    weighed = "Discounted share of time" if solution._steps is None else "Share of the horizon"
    cards = []
    for shares in (findings.occupancy, findings.long_run):
        if shares is not None:
            title = "Share of time in the long run" if shares.recurrent_classes else weighed
            cards += [image(title, plot.distribution, shares, **placing), _likeliest(title, shares)]
    facts = [
        ("episodes", f"{simulation.episodes:,}"),
        ("mean return", figure(simulation.mean)),
        ("standard error", figure(simulation.standard_error, 2)),
        ("least return", figure(simulation.returns.min())),
        ("greatest return", figure(simulation.returns.max())),
        ("mean steps", figure(simulation.lengths.mean(), 4)),
        ("episodes cut short", f"{simulation.truncated:,}"),
    ]
    cards.append(image("Simulated returns", plot.simulation, simulation))
    cards.append(
        f"<h3>Simulation</h3>{_table([], _texts(facts), 1)}{_note(simulation.interval_text())}"
    )
    return _cards(cards)


def _likeliest(title: str, shares: Distribution) -> str:
    rows = [
        [
            _state(state, shares.mdp.states[state]),
            f"{figure(100 * shares.probabilities[state], 4)}%",
        ]
        for state in shares._likeliest(_ROWS).tolist()
    ]
    note = f"The errors of all shares add up to at most {upper_bound(shares.error_bound)}."
    if (shares.recurrent_classes or 0) > 1:
        note += f" The process may end up in any of {shares.recurrent_classes:,} classes of states."
    return f"<h3>{title}: the top states</h3>{_table(['state', 'share'], rows, 1)}{_note(note)}"


def _sweep(findings: Findings) -> str:
    if (sweep := findings.sweep) is None:
        return ""
    if sweep.num_changes == 0:
        return _cards([_note(sweep.text())])
    rows = [
        [
            change.span_text(),
            _state(sweep.mdp.state_index(change.state), change.state),
            _text(change.below),
            _text(change.above),
        ]
        for change in sweep._first_changes(200)
    ]
    listing = _table(["discount", "state", "below it", "above it"], rows)
    more = sweep.num_changes - len(rows)
    return _cards(
        [
            image("The policy as the discount grows", plot.sweep, sweep),
            f"<h3>The best action changes {counted(sweep.num_changes, 'time')}</h3>{listing}"
            + (_note(f"And {counted(more, 'more change')}.") if more else ""),
        ]
    )


def _provenance(findings: Findings) -> str:
    solution = findings.solution
    mdp = solution.mdp
    notes = "".join(map(_note, accuracy(solution)))
    cards = [f"<h3>The model</h3>{_table([], _texts(model_facts(mdp)), 1)}{notes}"]
    if mdp.num_states <= _MOST_STATES_IN_GRAPH and mdp.summary().transitions <= network.MOST_ARROWS:
        cards.append(image("The model and its policy", plot.graph, solution))
    if findings.traced is not None:
        cards.append(image("Convergence", plot.convergence, findings.traced))
    return _cards(cards)


def _text(label: object) -> str:
    return escape(printable(label))


def _texts(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    return [list(map(_text, row)) for row in rows]


def _state(position: int, label: object) -> str:
    return f'<a href="#state-{position}">{_text(label)}</a>'


def _note(text: str) -> str:
    return f'<p class="note">{_text(text)}</p>'


def _cards(bodies: Iterable[str]) -> str:
    cards = "".join(f'<div class="card">{body}</div>' for body in bodies if body)
    return f'<div class="cards">{cards}</div>' if cards else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: int = -1) -> str:
    """The cells are HTML already."""

    def line(tag: str, cells: Sequence[str]) -> str:
        kinds = (' class="number"' if i == numeric else "" for i in range(len(cells)))
        return "<tr>" + "".join(f"<{tag}{next(kinds)}>{cell}</{tag}>" for cell in cells) + "</tr>"

    body = "".join([line("th", header) if header else "", *(line("td", row) for row in rows)])
    return f'<div class="scroll short"><table>{body}</table></div>'


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
