"""How a solve, a simulation or a sweep went."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.simulation import Simulation
from ..analysis.sweep import DiscountSweep
from ..convert import Floats
from ..errors import InputError
from ..solution import Solution
from ..text import figure
from . import canvas
from .canvas import Axes, plain

_MOST_LANES = 20


def convergence(*solutions: Solution, ax: Axes | None = None) -> Axes:
    """The proven error after each iteration, of solves with `trace=True`."""
    if not solutions or not all(isinstance(s, Solution) and s._core.trace for s in solutions):
        raise InputError("plotting convergence takes solutions that were solved with trace=True")
    ax = canvas.axes(ax, "Convergence")
    for index, solution in enumerate(solutions):
        bounds = np.array([iterate.error_bound for iterate in solution._core.trace])
        ax.plot(
            np.arange(1, len(bounds) + 1),
            np.where(np.isfinite(bounds) & (bounds > 0), bounds, np.nan),
            color=canvas.colour(index),
            marker="o" if len(bounds) <= 40 else "",
            markersize=4,
            label=solution.method.replace("_", " "),
        )
    if any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
        ax.set_yscale("log")
        canvas.log_ticks(ax.yaxis)
    ax.set(xlabel="iteration", ylabel="proven error")
    canvas.whole_ticks(ax.xaxis)
    ax.grid(axis="y", color=canvas.FAINT)
    ax.legend(frameon=False, fontsize=9, labelcolor=canvas.INK)
    return ax


def simulation(result: Simulation, *, ax: Axes | None = None) -> Axes:
    """The returns of the episodes, with their mean and its confidence interval."""
    if not isinstance(result, Simulation):
        raise InputError(f"expected a Simulation, not {type(result).__name__}")
    ax = canvas.axes(ax, "Simulated returns")
    finite = result.returns[np.isfinite(result.returns)]
    if infinite := result.episodes - len(finite):
        ax.set_title(f"{infinite:,} infinite, not drawn", loc="right", fontsize=9)
    if len(finite):
        margin = 0 if np.ptp(finite) > 1e-9 * np.abs(finite).max() else 1 + abs(finite[0]) / 10
        span = finite.min() - margin, finite.max() + margin
        ax.hist(finite, 41, range=span, color=canvas.colour(0), edgecolor="white", linewidth=0.5)
    if np.isfinite(result.mean):
        ax.axvline(result.mean, color=canvas.colour(1), label=f"mean {figure(result.mean, 4)}")
        if np.isfinite(result.interval).all():
            label = f"{figure(100 * result.confidence)}% interval"
            ax.axvspan(*result.interval, color=canvas.colour(1), alpha=0.25, lw=0, label=label)
        ax.legend(frameon=False, fontsize=9, labelcolor=canvas.INK)
    ax.set(xlabel="return", ylabel="episodes")
    ax.grid(axis="y", color=canvas.FAINT)
    return ax


def sweep(result: DiscountSweep, *, ax: Axes | None = None) -> Axes:
    """The best action of each state that changes it; or, if many do, how many have changed."""
    if not isinstance(result, DiscountSweep):
        raise InputError(f"expected a DiscountSweep, not {type(result).__name__}")
    ax = canvas.axes(ax, "The policy as the discount grows")
    _, highs, states, below, above = result._columns
    changing = np.unique(states)
    few_actions = len(np.union1d(below, above)) <= len(canvas.COLOURS)
    if len(changing) == 0:
        ax.text(
            0.5, 0.5, "It never changes", ha="center", color=canvas.MUTED, transform=ax.transAxes
        )
        ax.set_yticks([])
    elif len(changing) <= _MOST_LANES and few_actions:
        _lanes(ax, result)
    else:
        at, counts = np.unique(highs, return_counts=True)
        x = _depth(np.r_[result.discounts[0], at, result.discounts[-1]])
        y = np.r_[0, counts, 0].cumsum()
        ax.step(x, y, where="post", color=canvas.colour(0))
        ax.fill_between(x, y, step="post", color=canvas.colour(0), alpha=0.15, linewidth=0)
        ax.set(ylabel="changes of action so far", ylim=(0, None))
        canvas.whole_ticks(ax.yaxis)
        ax.grid(axis="y", color=canvas.FAINT)
    first, last = _depth(result.discounts[[0, -1]])
    ticks = np.array([0, 0.5, 0.8, 0.9, 0.95, 0.98, *(1 - 0.1 ** np.arange(2, 16))])
    ticks = ticks[(_depth(ticks) > first - 1e-9) & (_depth(ticks) < last + 1e-9)]
    if len(ticks) < 3:
        ticks = 1 - 10 ** -np.linspace(first, last, 5)
    ax.set_xticks(_depth(ticks), [figure(tick, 3 + int(last)) for tick in ticks])
    if first < last:
        ax.set_xlim(first, last)
    ax.set_xlabel("discount")
    return ax


def _depth(discounts: ArrayLike) -> Floats:
    """The digits of the horizon, 1 / (1 - discount): the scale on which policies change."""
    return np.asarray(-np.log10(1 - np.asarray(discounts)), float)


def _lanes(ax: Axes, result: DiscountSweep) -> None:
    from matplotlib.patches import Patch

    lows, highs, states, below, above = result._columns
    actions = np.union1d(below, above)
    changing = np.unique(states)
    for lane, state in enumerate(changing):
        own = states == state
        middles = (_depth(lows[own]) + _depth(highs[own])) / 2
        edges = np.r_[_depth(result.discounts[0]), middles, _depth(result.discounts[-1])]
        taken = actions.searchsorted(np.append(below[own], above[own][-1])).tolist()
        ax.barh(lane, np.diff(edges), 0.7, edges[:-1], color=list(map(canvas.colour, taken)))
    ax.set_yticks(range(len(changing)), [plain(result.mdp.states[state]) for state in changing])
    spare = max(0, 5 - len(changing)) / 2 + 0.5
    ax.set_ylim(len(changing) - 1 + spare, -spare)
    handles = [Patch(color=canvas.colour(i)) for i in range(len(actions))]
    canvas.legend(ax, handles, [result.mdp.actions[action] for action in actions])
