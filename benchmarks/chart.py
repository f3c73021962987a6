"""Draws the results of the solve mode."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .report import Row, cell


def draw(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(7.5, 1 + 0.5 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    floor, ours, peer = ([row[key] for row in rows] for key in ("floor ms", "ours ms", "peer ms"))
    # Dots, since the length of a bar means nothing on a logarithmic axis.
    axes.hlines(places, ours, peer, color="#c9cdd2", linewidth=2, zorder=1)
    axes.scatter(floor, places, marker="|", s=120, color="#202124", label="reading the model once")
    axes.scatter(ours, places, s=70, color="#1a66c2", label="Bellmanite")
    axes.scatter(peer, places, s=70, color="#80868b", label="fastest peer")
    for place, row in enumerate(rows):
        end = max(row["ours ms"], row["peer ms"])
        axes.annotate(
            f"{cell(row['ratio'])}x", (end, place), (9, 0), textcoords="offset points", va="center"
        )
    axes.set_yticks(places, [str(row["family"]) for row in rows])
    axes.set(xscale="log", xlabel="milliseconds from the arrays to the values")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="x", color="#eceef0")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, dpi=150)
