"""A small model as a graph."""

from __future__ import annotations

import cmath
import math
from collections import Counter
from typing import Any

import numpy as np

from ..analysis.course import policy_in
from ..errors import InputError
from ..mdp import Mdp, as_model
from ..solution import Solution
from ..text import figure
from . import canvas
from .canvas import Axes, plain

MOST_STATES = 30
MOST_ARROWS = 300
_MOST_ARROWS_WRITTEN = 30


def graph(model: Mdp | Solution, *, ax: Axes | None = None) -> Axes:
    """The states on a ring, with an arrow and its probability for each outcome, coloured by action.

    For a solution, the states show their values, and the actions that it does not take are faint.
    Start states are orange, and terminal ones grey.
    """
    solution = model if isinstance(model, Solution) else None
    mdp = as_model(model) if solution is None else solution.mdp
    if mdp.num_states > MOST_STATES or mdp.summary().transitions > MOST_ARROWS:
        raise InputError(
            f"a graph can show {MOST_STATES} states and {MOST_ARROWS} transitions, not "
            f"{mdp.num_states:,} and {mdp.summary().transitions:,}; plot the values or the policy"
        )
    ax = canvas.axes(ax, "The model" if solution is None else "The model and its policy")
    from matplotlib.lines import Line2D

    count = mdp.num_states
    places = [-cmath.exp(-2j * math.pi * state / count) for state in range(count)]
    radius = min(0.27, 0.55 * math.sin(math.pi / max(count, 2)))
    for state, place in enumerate(places):
        _node(ax, mdp, state, place, radius, None if solution is None else solution.values[state])

    taken = np.ones(mdp.num_pairs, bool) if solution is None else _taken(solution)
    arrows = [(pair, b) for pair in range(mdp.num_pairs) for b in mdp._core.branches(pair, "")]
    arrows.sort(key=lambda arrow: not taken[arrow[0]])
    written = sum(taken[pair] for pair, _ in arrows) <= _MOST_ARROWS_WRITTEN
    drawn: Counter[tuple[int, int]] = Counter()
    for pair, branch in arrows:
        ends = int(mdp.pair_states[pair]), branch.next_state
        curve = _curve(places[ends[0]], places[ends[1]], radius, drawn[ends])
        drawn[ends] += 1
        is_written = written and taken[pair] and branch.probability < 1
        text = figure(branch.probability, 2) if is_written else ""
        _arrow(ax, curve, canvas.colour(mdp.pair_actions[pair]), bool(taken[pair]), text)

    if mdp.num_actions <= len(canvas.COLOURS):
        lines = [Line2D([], [], color=canvas.colour(i)) for i in range(mdp.num_actions)]
        canvas.legend(ax, lines, mdp.actions)
    ax.set_aspect("equal")
    ax.autoscale_view()
    ax.set_axis_off()
    return ax


def _taken(solution: Solution) -> Any:
    mdp, policy = solution.mdp, policy_in(solution)
    if policy.size == 0 or getattr(solution.criterion, "models", None):
        return np.ones(mdp.num_pairs, bool)
    if policy.dtype.kind == "f":
        return policy[: mdp.num_pairs] > 0
    return policy[mdp.pair_states] == mdp.pair_actions


def _node(ax: Axes, mdp: Mdp, state: int, at: complex, radius: float, value: float | None) -> None:
    from matplotlib.patches import Circle

    is_start = mdp.start is not None and mdp.start[state] > 0
    fill = canvas.FAINT if mdp.terminal[state] else "#fdeeda" if is_start else "#eaf2fb"
    ax.add_patch(Circle((at.real, at.imag), radius, fc=fill, ec=canvas.MUTED, lw=0.8, zorder=3))
    name = plain(mdp.states[state], 12)
    size = min(9.5, 50 * radius, 270 * radius / max(len(name), 1))
    centred = {"ha": "center", "va": "center", "zorder": 4}
    lift = 0 if value is None else 0.22 * radius
    ax.text(at.real, at.imag + lift, name, fontsize=size, color=canvas.INK, **centred)
    if value is not None:
        size = min(8, 42 * radius)
        y = at.imag - 0.35 * radius
        ax.text(at.real, y, figure(value, 4), fontsize=size, color=canvas.MUTED, **centred)


def _curve(source: complex, target: complex, radius: float, earlier: int) -> list[complex]:
    """A cubic Bezier curve from rim to rim, which keeps clear of the earlier ones between them."""
    if source == target:
        rays = [source * cmath.exp(turn * (0.45 + 0.1 * earlier) * 1j) for turn in (1, -1)]
        reach = radius + (0.3 + 0.16 * earlier) * min(1, 5 * radius)
        return [
            source + length * rays[side]
            for length, side in ((radius, 0), (reach, 0), (reach, 1), (radius, 1))
        ]
    along = (target - source) / abs(target - source)
    bend = cmath.exp(1j * min(0.25 + 0.35 * earlier, 1.5))
    start, end = source + radius * along * bend, target - radius * along / bend
    pull = abs(end - start) / 3
    return [start, start + pull * along * bend, end - pull * along / bend, end]


def _arrow(ax: Axes, curve: list[complex], colour: str, is_taken: bool, text: str) -> None:
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    path = Path([(point.real, point.imag) for point in curve], [Path.MOVETO, *[Path.CURVE4] * 3])
    style: Any = {"lw": 1.6, "zorder": 2} if is_taken else {"lw": 1, "alpha": 0.3, "zorder": 1}
    ax.add_patch(
        FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=12, color=colour, **style)
    )
    middle = (curve[0] + 3 * curve[1] + 3 * curve[2] + curve[3]) / 8
    ax.update_datalim([(middle.real, middle.imag)])
    if text:
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
        ax.text(
            middle.real,
            middle.imag,
            text,
            ha="center",
            va="center",
            fontsize=8,
            color=colour,
            bbox=box,
        )
