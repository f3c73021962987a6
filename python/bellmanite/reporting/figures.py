"""Plots as images for a page."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from html import escape
from typing import Any

from ..plot import canvas


def image(description: str, draw: Callable[..., Any], *subjects: Any, **options: Any) -> str:
    """Nothing without matplotlib. As an image, a plot can run no code and clash with no other."""
    if not canvas.can_plot():
        return ""
    from matplotlib import style
    from matplotlib.figure import Figure

    # Text stays text, for the browser to set, whose fonts have the glyphs that matplotlib's lack.
    own = {"svg.fonttype": "none", "svg.hashsalt": "bellmanite"}
    svg = io.BytesIO()
    with style.context(["default", own]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(canvas.SIZE, dpi=150, layout="constrained")
        draw(*subjects, ax=figure.add_subplot(), **options).set_title(description, **canvas.TITLE)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'
