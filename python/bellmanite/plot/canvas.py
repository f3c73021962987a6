"""The look that all plots share."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from typing import Any, TypeAlias

from ..errors import InputError
from ..text import printable

Axes: TypeAlias = Any

SIZE = (6.4, 4.2)
INK, MUTED, FAINT, WALL = "#1f2933", "#66727f", "#e4e8ec", "#c5ccd3"
COLOURS = (
    *("#2563a8", "#e08214", "#2a9d73", "#c8434f", "#8465b8"),
    *("#8c6239", "#d873b0", "#4bb3c9", "#a3a82b", "#5d6b79"),
)
TITLE = {"loc": "left", "fontsize": 11, "fontweight": "bold", "color": INK}
NEEDS_MATPLOTLIB = "plots need matplotlib: pip install 'bellmanite[plot]'"


def can_plot() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def axes(ax: Axes | None, title: str) -> Axes:
    if ax is None:
        if not can_plot():
            raise ImportError(NEEDS_MATPLOTLIB)
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    elif not hasattr(ax, "set_title"):
        raise InputError(f"ax must be one of matplotlib's Axes, not a {type(ax).__name__}")
    ax.set_title(title, **TITLE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(WALL)
    ax.tick_params(color=WALL, labelcolor=MUTED, labelsize=9, which="both")
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color=MUTED, fontsize=9)
    return ax


def plain(label: object, longest: int = 24) -> str:
    """A user's label, which matplotlib must not take for a formula."""
    text = printable(label)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[object]) -> None:
    """Beside the axes, where it hides nothing."""
    box = ax.legend(
        handles,
        ["."] * len(handles),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=9,
        labelcolor=INK,
    )
    # Set afterwards, since a legend drops labels that start with an underscore.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(plain(label, 32))


def colour_bar(ax: Axes, image: Any, label: str) -> Any:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    bar.outline.set_visible(False)
    bar.ax.tick_params(color=WALL, labelcolor=MUTED, labelsize=9, which="both")
    bar.set_label(label, color=MUTED, fontsize=9)
    return bar


def ink_on(background: Sequence[float]) -> str:
    red, green, blue = background[:3]
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 0.55 else "white"


def log_ticks(axis: Any) -> None:
    """Minor ticks over many decades, and labels set as formulas, take longer than all the rest."""
    low, high = sorted(axis.get_view_interval())
    if high > 100 * low:
        axis.set_ticks([], minor=True)
        axis.set_major_formatter("{x:g}")


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
