"""Continuous state and time: LQR, Hamilton-Jacobi-Bellman equations and reachable sets."""

from typing import TYPE_CHECKING

from .. import lazy

if TYPE_CHECKING:
    from .grid import Grid
    from .iterative import IlqrSolution, ilqr
    from .regulator import lqr, riccati
    from .regulator_solution import FiniteLqrSolution, LqrSolution
    from .trajectory import Trajectory
else:
    __getattr__, __dir__ = lazy.on_demand(
        __name__,
        {
            "control.grid": "Grid",
            "control.iterative": "IlqrSolution ilqr",
            "control.regulator": "lqr riccati",
            "control.regulator_solution": "FiniteLqrSolution LqrSolution",
            "control.trajectory": "Trajectory",
        },
    )

__all__ = [
    "FiniteLqrSolution",
    "Grid",
    "IlqrSolution",
    "LqrSolution",
    "Trajectory",
    "ilqr",
    "lqr",
    "riccati",
]
