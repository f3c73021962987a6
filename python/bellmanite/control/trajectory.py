"""One run of a closed loop."""

from __future__ import annotations

from typing import Any

from .. import _core
from ..convert import Floats, Positions
from ..pickling import Versioned
from ..text import counted, figure
from .grid import Grid


class Trajectory(Versioned):
    """A run of a feedback controller, with a row of each table for each of `times`.

    states: A periodic coordinate is not wrapped, so that it stays continuous.
    controls, disturbances: What the feedback gave at each time, which is held until the next.
    regimes: With regime switching; otherwise None.
    total: The discounted cost or reward of the run, where the problem has one.
    ended: Whether the problem ended the run, as a target does, before its time was up.
    """

    def __init__(self, core: _core.ClosedLoopTrajectory, grid: Grid | None = None) -> None:
        self.grid = grid
        self.times: Floats = core.times
        self.states: Floats = core.states.reshape(len(self.times), -1)
        self.controls: Floats = core.controls.reshape(len(self.times), -1)
        self.disturbances: Floats = core.disturbances.reshape(len(self.times), -1)
        self.regimes: Positions | None = core.regimes if len(core.regimes) else None
        self.total = core.total
        self.ended = core.ended

    def plot(self, *, ax: Any = None) -> Any:
        """The states and inputs over time."""
        from .plotting import plot_trajectory

        return plot_trajectory(self, ax=ax)

    def __repr__(self) -> str:
        last = ", ".join(figure(x, 4) for x in self.states[-1])
        return (
            f"<Trajectory: {counted(len(self.times) - 1, 'step')}, "
            f"{'ended ' if self.ended else ''}at ({last}) at time {figure(self.times[-1], 4)}>"
        )
