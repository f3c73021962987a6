"""Learning curves as plots. They need matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..convert import Floats
from ..errors import InputError
from .agent import Agent, Runs
from .curves import Curve, band_of

_TITLES = {
    "returns": "Return of an episode",
    "lengths": "Steps of an episode",
    "td_error": "TD error",
    "regret": "Exact regret",
    "value_error": "Exact error of the values",
}


def plot_curves(
    learners: Mapping[str, Agent | Runs],
    quantities: Sequence[str] | str | None = None,
    *,
    by: str = "steps",
    confidence: float = 0.95,
    ax: Any = None,
) -> Any:
    """A line for each learner, with a confidence band if it has many seeds. Returns the figure.

    quantities: Fields of `Curve`, each on axes of its own. By default, those that are known.
    by: "steps" or "episodes".
    ax: Axes to draw one quantity on, by default the returns.
    """
    from ..plot import canvas

    if not isinstance(learners, Mapping) or not all(
        isinstance(it, Agent | Runs) for it in learners.values()
    ):
        raise InputError("expected a dict from names to agents or runs; see also Agent.plot")
    curves = {
        name: [agent.curve for agent in (runs if isinstance(runs, Runs) else [runs])]
        for name, runs in learners.items()
    }
    if quantities is None:
        quantities = (
            "returns" if ax is not None else _known([c for cs in curves.values() for c in cs])
        )
    shown = [quantities] if isinstance(quantities, str) else list(quantities)
    if not shown or not set(shown) <= _TITLES.keys() or (ax is not None and len(shown) > 1):
        raise InputError(f"plot some of {', '.join(_TITLES)}; on given axes, one of them")
    if by not in ("steps", "episodes"):
        raise InputError(f"plot by steps or episodes, not {by!r}")

    panels = [ax] if ax is not None else _panels(len(shown))
    for panel, quantity in zip(panels, shown, strict=True):
        canvas.axes(panel, _TITLES[quantity])
        lines, settled = [], []
        for index, seeds in enumerate(curves.values()):
            along, band = band_of(seeds, by, confidence).mean, band_of(seeds, quantity, confidence)
            known, colour = ~np.isnan(band.mean), canvas.colour(index)
            along, mean, low, high = (column[known] for column in (along, *band))
            lines += panel.plot(along, mean, color=colour, marker="o" * (len(mean) < 20), ms=3)
            panel.fill_between(along, low, high, color=colour, alpha=0.2, linewidth=0)
            settled += mean[len(mean) // 20 :].tolist()
            if np.isinf(mean).any():
                panel.set_title("infinite where blank", loc="right", fontsize=9, color=canvas.MUTED)
        _leave_out_the_far_start(panel, np.array(settled))
        panel.set_xlabel(by)
        panel.grid(axis="y", color=canvas.FAINT)
        if panel is panels[min(1, len(panels) - 1)] and len(lines) > 1:
            canvas.legend(panel, lines, list(curves))
    return panels[0].figure


def _leave_out_the_far_start(panel: Any, settled: Floats) -> None:
    """The first episodes are often so poor that they would flatten the rest of the curve."""
    finite = settled[np.isfinite(settled)]
    if len(finite) < 20 or (span := np.ptp(finite)) == 0:
        return
    low, high = panel.get_ylim()
    if high - low > 8 * span:
        panel.set_ylim(max(low, finite.min() - span), min(high, finite.max() + span))


def _known(curves: list[Curve]) -> list[str]:
    return [
        quantity
        for quantity in ("returns", "td_error", "regret", "value_error")
        if any(not np.isnan(getattr(curve, quantity)).all() for curve in curves)
    ] or ["returns"]


def _panels(count: int) -> list[Any]:
    from ..plot import canvas

    if not canvas.can_plot():
        raise ImportError(canvas.NEEDS_MATPLOTLIB)
    from matplotlib import pyplot

    rows, columns = (count + 1) // 2, min(count, 2)
    size = canvas.SIZE if count == 1 else (4.8 * columns, 3.2 * rows)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
