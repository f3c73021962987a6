"""Continuous state and time: LQR, Hamilton-Jacobi-Bellman equations and reachable sets."""

from typing import TYPE_CHECKING

from .. import lazy

if TYPE_CHECKING:
    from .grid import Grid
    from .trajectory import Trajectory
else:
    __getattr__, __dir__ = lazy.on_demand(
        __name__,
        {
            "control.grid": "Grid",
            "control.trajectory": "Trajectory",
        },
    )

__all__ = [
    "Grid",
    "Trajectory",
]
