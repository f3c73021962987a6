"""Something for each state, on a grid or along a line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..analysis.distributions import Distribution
from ..convert import Floats
from ..errors import InputError
from ..labels import Label
from ..mdp import Mdp, wrong_kind
from ..presentation import quantity
from ..solution import Solution
from ..text import figure
from . import canvas
from .canvas import Axes, plain
from .layout import Grid, Line, Placing, layout_of

if TYPE_CHECKING:
    from ..learn import Estimates

_MOST_CELLS_WRITTEN = 12
_MOST_ARROWS_ACROSS = 40
_BINS = 1500
_COMPASS = {"north": "up", "south": "down", "west": "left", "east": "right"}
_STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def values(
    solution: Solution | Estimates,
    *,
    step: int = 0,
    ax: Axes | None = None,
    **placing: Unpack[Placing],
) -> Axes:
    """Each state's value in a solution, at a step of a finite horizon; or an agent's estimate.

    shape, coordinates: Where the states go. By default, labels that are pairs of numbers make a
        grid with the first as its row, and others a line.
    """
    mdp, worth, name, when = _shown(solution, step)
    layout = layout_of(mdp, placing)
    ax = canvas.axes(ax, name.capitalize() + when)
    if isinstance(layout, Line) and layout.names is None:
        # A terminal state is no part of the curve beside it.
        ends = mdp.terminal[layout.states]
        shown = np.flatnonzero(ends)[:: 1 + ends.sum() // _BINS]
        ax.scatter(layout.x[shown], worth[layout.states[shown]], 16, canvas.MUTED)
        worth = np.where(mdp.terminal, np.nan, worth)
    _draw(ax, layout, worth, name, "viridis")
    return ax


def distribution(
    shares: Distribution, *, ax: Axes | None = None, **placing: Unpack[Placing]
) -> Axes:
    """The share of time in each state. The states go as in `values`."""
    if not isinstance(shares, Distribution):
        raise InputError(f"expected a Distribution, not {type(shares).__name__}")
    if shares.variables is not None and not placing and len(shares.variables) <= 2:
        grids = np.meshgrid(*map(_along, shares.variables.values()), indexing="ij")
        placing = {"coordinates": np.stack(grids, -1).reshape(shares.mdp.num_states, -1)}
    layout = layout_of(shares.mdp, placing)
    ax = canvas.axes(ax, "Where the time goes")
    _draw(ax, layout, shares.probabilities.ravel(), "share of time", "Blues", is_share=True)
    return ax


def policy(
    solution: Solution | Estimates,
    *,
    step: int = 0,
    arrows: Mapping[Label, str] | None = None,
    ax: Axes | None = None,
    **placing: Unpack[Placing],
) -> Axes:
    """Each state's action. The states go as in `values`.

    arrows: The actions that go "up", "down", "left" or "right". Those named so need no mention.
    """
    if not isinstance(arrows, Mapping | None):
        raise InputError(f"arrows must be a dict from actions to directions, not {arrows!r}")
    mdp, worth, _, when = _shown(solution, step)
    layout = layout_of(mdp, placing)
    if isinstance(solution, Solution):
        taken = solution._core.policy.reshape(-1, mdp.num_states)[solution._checked(step)]
    else:
        taken = solution._function.policy()
    ax = canvas.axes(ax, "Policy" + when)
    if isinstance(layout, Line):
        _actions_on_line(ax, layout, mdp, taken)
    elif (moves := _moves(mdp, arrows)) is not None and max(layout.shape) <= _MOST_ARROWS_ACROSS:
        _arrows(ax, layout, taken, moves, worth)
    else:
        _actions_on_grid(ax, layout, mdp, taken)
    return ax


def _shown(result: Any, step: int) -> tuple[Mdp, Floats, str, str]:
    """The model, the values at a step, what they are, and which step that is."""
    if isinstance(result, Solution):
        step, by_step = result._checked(step, last_too=True), result.values_by_step
        if by_step is None:
            return result.mdp, result.values, quantity(result), ""
        return result.mdp, by_step[step], quantity(result), f" at step {step}"
    if isinstance(mdp := getattr(getattr(result, "environment", None), "mdp", None), Mdp):
        return mdp, result.values, "estimated " + ("cost" if result.minimize else "value"), ""
    raise wrong_kind("a solution, or an agent on a model", result, "see solve and evaluate")


def _along(values: NDArray[Any]) -> NDArray[Any]:
    return np.arange(len(values)) if values.dtype.kind == "U" else values


def _draw(
    ax: Axes, layout: Line | Grid, numbers: Floats, name: str, palette: str, is_share: bool = False
) -> None:
    if isinstance(layout, Grid):
        _heat(ax, layout, numbers, name, palette, is_share)
        return
    y = numbers[layout.states]
    if infinite := int(np.isinf(y).sum()):
        ax.set_title(f"{infinite:,} infinite, not drawn", loc="right", fontsize=9)
    y = np.where(np.isfinite(y), y, np.nan)
    blue = canvas.colour(0)
    if layout.names is not None or (is_share and len(y) <= 60):
        gaps = np.diff(np.unique(layout.x))
        ax.bar(layout.x, y, 0.7 * (gaps.min() if len(gaps) else 1), color=blue)
    elif len(y) > 2 * _BINS:
        # More states than pixels: each bin shows its whole range.
        starts = np.linspace(0, len(y), _BINS, endpoint=False).astype(int)
        low, high = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
        ax.fill_between(layout.x[starts], 0 if is_share else low, high, color=blue, linewidth=1.2)
    else:
        ax.plot(layout.x, y, color=blue, marker="o" if len(y) <= 60 else "", markersize=4)
        if is_share:
            ax.fill_between(layout.x, y, color=blue, alpha=0.15, linewidth=0)
    if is_share:
        ax.set_ylim(bottom=0)
    ax.set_ylabel(name)
    _frame_line(ax, layout)


def _frame_line(ax: Axes, line: Line) -> None:
    ax.grid(axis="y", color=canvas.FAINT)
    ax.set_xlabel(plain(line.title))
    if line.names is not None:
        names = [plain(name, 16) for name in line.names]
        crowded = len(names) * max(map(len, names)) > 60
        ax.set_xticks(line.x, names, **({"rotation": 45, "ha": "right"} if crowded else {}))
    elif (line.x % 1 == 0).all():
        canvas.whole_ticks(ax.xaxis)


def _show_grid(ax: Axes, grid: Grid, cells: Floats, **style: Any) -> Any:
    is_squarish = max(grid.shape) <= 4 * min(grid.shape)
    image = ax.imshow(cells, aspect="equal" if is_squarish else "auto", **style)
    ax.set_facecolor(canvas.WALL)
    ax.spines[:].set_visible(False)
    for axis, ticks, title in zip((ax.yaxis, ax.xaxis), grid.ticks, grid.titles, strict=True):
        canvas.whole_ticks(axis)
        axis.set_major_formatter(
            lambda i, _, ticks=ticks: figure(ticks[int(i)], 4) if 0 <= i < len(ticks) else ""
        )
        axis.label.set_text(plain(title))
    if max(grid.shape) <= _MOST_ARROWS_ACROSS:
        height, width = grid.shape
        ax.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, "white", linewidth=0.7)
        ax.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, "white", linewidth=0.7)
    return image


def _heat(ax: Axes, grid: Grid, numbers: Floats, name: str, palette: str, is_share: bool) -> None:
    from matplotlib.colors import LogNorm, Normalize

    cells = grid.image(numbers)
    finite = cells[np.isfinite(cells)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    norm, shown = Normalize(0 if is_share else low, high), cells
    if is_share and cells.size > 100 and high > 100 * np.quantile(finite, 0.9):
        # A few states have most of it, and would leave the others blank.
        floor = max(high * 1e-6, finite[finite > 0].min() / 10)
        norm, shown = LogNorm(floor, high), np.maximum(cells, floor)
    image = _show_grid(ax, grid, shown, cmap=palette, norm=norm)
    bar = canvas.colour_bar(ax, image, name)
    if isinstance(norm, LogNorm):
        canvas.log_ticks(bar.ax.yaxis)
    if is_share and max(grid.shape) > 100:
        # A cell is less than a pixel, so those that hold much get a dot.
        rows, columns = np.nonzero(cells >= 0.02)
        ax.scatter(columns, rows, 30, cells[rows, columns], cmap=palette, norm=norm)
    if infinite := int(np.isinf(cells).sum()):
        ax.set_title(f"{infinite:,} infinite, in grey", loc="right", fontsize=9)
    if max(grid.shape) > _MOST_CELLS_WRITTEN:
        return
    for row, column in zip(grid.rows, grid.columns, strict=True):
        number = cells[row, column]
        text = (f"{number:.0%}" if number >= 0.005 else "") if is_share else figure(number, 3)
        ink = canvas.ink_on(image.to_rgba(shown[row, column])) if np.isfinite(number) else "black"
        size = min(9, 80 / max(grid.shape))
        ax.text(column, row, text, ha="center", va="center", fontsize=size, color=ink)


def _moves(mdp: Mdp, arrows: Mapping[Label, str] | None) -> NDArray[Any] | None:
    """Each action's step across and down, if all have one. A last row of zeros is for none."""
    names = [str(action).lower() for action in mdp.actions]
    for action, name in (arrows or {}).items():
        if name not in _STEPS:
            raise InputError(f"an arrow goes {', '.join(_STEPS)}, not {name!r}")
        names[mdp.action_index(action)] = name
    steps = [_STEPS.get(_COMPASS.get(name, name)) for name in names]
    return None if None in steps else np.array([*steps, (0, 0)])


def _arrows(ax: Axes, grid: Grid, taken: NDArray[Any], moves: NDArray[Any], worth: Floats) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    cells = grid.image(worth)
    finite = cells[np.isfinite(cells)]
    cells = np.clip(cells, *((finite.min(), finite.max()) if finite.size else (0, 0)))
    pale = LinearSegmentedColormap.from_list("pale", ["#f6f9fc", "#cfe3f7"])
    _show_grid(ax, grid, cells, cmap=pale)
    acts = taken[grid.states] >= 0
    across, down = 0.6 * moves[taken[grid.states][acts]].T
    in_cells = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1, "width": 0.055}
    if acts.any():
        x, y = grid.columns[acts], grid.rows[acts]
        ax.quiver(x, y, across, down, pivot="middle", color=canvas.INK, headwidth=4.5, **in_cells)
    size = min(120, (110 / max(grid.shape)) ** 2)
    ax.scatter(grid.columns[~acts], grid.rows[~acts], size, canvas.colour(1))


def _numbers_of(actions: Sequence[Label]) -> Floats | None:
    return np.array(actions, float) if all(isinstance(a, Real) for a in actions) else None


def _actions_on_grid(ax: Axes, grid: Grid, mdp: Mdp, taken: NDArray[Any]) -> None:
    from matplotlib.colors import CenteredNorm, ListedColormap
    from matplotlib.patches import Patch

    used = np.unique(taken[taken >= 0])
    labels = [mdp.actions[action] for action in used.tolist()]
    numbers = _numbers_of(labels)
    ranks = grid.image(np.where(taken >= 0, np.searchsorted(used, taken), np.nan))
    if numbers is not None and len(used) > 4:
        cells = grid.image(
            np.append(numbers, np.nan)[np.where(taken >= 0, used.searchsorted(taken), -1)]
        )
        signed = numbers.min() < 0 < numbers.max()
        style = {"cmap": "RdBu_r", "norm": CenteredNorm()} if signed else {"cmap": "YlGnBu"}
        bar = canvas.colour_bar(ax, _show_grid(ax, grid, cells, **style), "action")
        if (numbers % 1 == 0).all():
            canvas.whole_ticks(bar.ax.yaxis)
    elif len(used) > len(canvas.COLOURS):
        image = _show_grid(ax, grid, ranks, cmap="turbo", interpolation="nearest")
        ticks = np.unique(np.linspace(0, len(used) - 1, 15).astype(int))
        canvas.colour_bar(ax, image, "").set_ticks(ticks, labels=[plain(labels[i]) for i in ticks])
    else:
        palette = ListedColormap(canvas.COLOURS)
        _show_grid(
            ax, grid, ranks, cmap=palette, vmin=-0.5, vmax=palette.N - 0.5, interpolation="nearest"
        )
        canvas.legend(ax, [Patch(color=canvas.colour(i)) for i in range(len(used))], labels)


def _actions_on_line(ax: Axes, line: Line, mdp: Mdp, taken: NDArray[Any]) -> None:
    acts = np.flatnonzero(taken[line.states] >= 0)
    used, ranks = np.unique(taken[line.states][acts], return_inverse=True)
    labels = [mdp.actions[action] for action in used.tolist()]
    # States that would land on the same pixel are drawn once.
    cells = acts * _BINS // len(line.states) * _BINS + ranks * _BINS // max(len(used), 1)
    drawn = np.unique(cells, return_index=True)[1]
    numbers = _numbers_of(labels)
    y = ranks if numbers is None else numbers[ranks]
    size = float(np.clip(1500 / len(line.states), 5, 70))
    ax.scatter(
        line.x[acts][drawn],
        y[drawn],
        size,
        canvas.colour(1),
        linewidth=0,
        rasterized=len(drawn) > 500,
    )
    if numbers is None and len(used):
        ticks = np.unique(np.linspace(0, len(used) - 1, 20).astype(int))
        ax.set_yticks(ticks, [plain(labels[i]) for i in ticks])
        ax.set_ylim(-0.5, len(used) - 0.5)
    elif numbers is not None:
        ax.set_ylabel("action")
        if (numbers % 1 == 0).all():
            canvas.whole_ticks(ax.yaxis)
    if line.names is not None:
        ax.set_xlim(-0.5, len(line.x) - 0.5)
    _frame_line(ax, line)
