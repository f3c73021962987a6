"""Plots of functions on a grid, and of trajectories."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..convert import Floats, real_number
from ..errors import InputError
from ..plot import canvas
from ..plot.canvas import Axes, plain
from ..text import figure
from .grid import AxisName, Grid
from .trajectory import Trajectory


def plot_function(
    grid: Grid,
    values: ArrayLike,
    *,
    at: Mapping[AxisName, float] | None = None,
    level: float | None = None,
    trajectories: Trajectory | Iterable[Trajectory] = (),
    title: str = "",
    label: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A curve over one axis, or a map over two. Infinite values are grey.

    at: The axes to hold fixed, with their coordinates. Axes past the first two that are left are
        held at their middle.
    level: A contour to draw.
    trajectories: Paths to draw on a map.
    """
    if not isinstance(at, Mapping | None):
        raise InputError(f"at must map axes to coordinates, not {reprlib.repr(at)}")
    fixed = {grid.axis(name): real_number(x, "at") for name, x in (at or {}).items()}
    shown = [axis for axis in range(grid.dimensions) if axis not in fixed][:2]
    if not shown:
        raise InputError("at= must leave an axis to plot")
    for axis, (low, high, _) in enumerate(grid.ranges):
        if axis not in shown:
            fixed.setdefault(axis, (low + high) / 2)
    lines = [[fixed[a]] if a in fixed else grid.coordinates[a] for a in range(grid.dimensions)]
    states = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    cut = grid.interpolate(values, states).reshape([grid.shape[axis] for axis in shown])
    finite = np.ma.masked_invalid(cut)

    ax = canvas.axes(ax, plain(title, 60))
    held = [f"{plain(grid.names[axis])} = {figure(x, 3)}" for axis, x in sorted(fixed.items())]
    ax.set_title(", ".join(held), loc="right", fontsize=9, color=canvas.MUTED)
    ax.set_xlabel(plain(grid.names[shown[0]]))
    if len(shown) == 1:
        ax.plot(grid.coordinates[shown[0]], finite, color=canvas.colour(0))
        ax.set_ylabel(plain(label))
        ax.grid(axis="y", color=canvas.FAINT)
        if level is not None:
            ax.axhline(level, color=canvas.INK, linewidth=1)
        return ax

    _draw_map(ax, [grid.coordinates[axis] for axis in shown], finite.T, level, plain(label))
    ax.set_ylabel(plain(grid.names[shown[1]]))
    # The map sets the view, and a path that leaves it must not.
    ax.autoscale_view()
    ax.autoscale(False)
    for run in [trajectories] if isinstance(trajectories, Trajectory) else trajectories:
        x, y = (_wrapped(grid, axis, run.states[:, axis]) for axis in shown)
        ax.plot(x, y, color=canvas.colour(1), linewidth=2, marker="o", markevery=[0])
    return ax


def plot_trajectory(run: Trajectory, *, ax: Axes | None = None) -> Axes:
    """Each component of the state as a curve, and each input as dashed steps."""
    ax = canvas.axes(ax, "Trajectory")
    labels = list(run.grid.names) if run.grid else [f"x{i}" for i in range(run.states.shape[1])]
    for index, column in enumerate(run.states.T):
        ax.plot(run.times, column, color=canvas.colour(index))
    for noun, table in (("control", run.controls), ("disturbance", run.disturbances)):
        for index, column in enumerate(table.T):
            colour = canvas.colour(len(labels))
            ax.step(run.times, column, "--", where="post", color=colour, linewidth=1)
            labels.append(noun if table.shape[1] == 1 else f"{noun} {index}")
    ax.set_xlabel("time")
    ax.grid(axis="y", color=canvas.FAINT)
    canvas.legend(ax, ax.lines[-len(labels) :], labels)
    return ax


def _draw_map(ax: Axes, lines: list[Floats], cut: Any, level: float | None, label: str) -> None:
    from matplotlib.colors import CenteredNorm

    crosses = cut.count() > 0 and cut.min() < (level or 0) < cut.max()
    style = {"cmap": "RdBu_r", "norm": CenteredNorm(level or 0)} if crosses else {"cmap": "YlGnBu"}
    ax.set_facecolor(canvas.WALL)
    canvas.colour_bar(ax, ax.pcolormesh(*lines, cut, rasterized=True, **style), label)
    if crosses and level is not None:
        ax.contour(*lines, cut, [level], colors=canvas.INK, linewidths=1.5)


def _wrapped(grid: Grid, axis: int, path: Floats) -> Floats:
    """Inside a periodic axis, with a gap wherever the path goes around."""
    if not grid.periodic[axis]:
        return path
    low, high, _ = grid.ranges[axis]
    laps, rest = np.divmod(path - low, high - low)
    return np.where(np.diff(laps, prepend=laps[0]) == 0, low + rest, np.nan)
