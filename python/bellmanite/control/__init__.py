"""Continuous state and time: LQR, Hamilton-Jacobi-Bellman equations and reachable sets."""

from typing import TYPE_CHECKING

from .. import lazy

if TYPE_CHECKING:
    from . import problems
    from .grid import Grid
    from .hjb import HjbSolution, StationaryDensity, solve_hjb
    from .hjb_problem import Box, HjbProblem
    from .iterative import IlqrSolution, ilqr
    from .reach import ReachableSet, reachable_set, signed_distance
    from .reach_problem import AffineDynamics, Ball, Dynamics, ReachProblem
    from .regulator import lqr, riccati
    from .regulator_solution import FiniteLqrSolution, LqrSolution
    from .trajectory import Trajectory
else:
    __getattr__, __dir__ = lazy.on_demand(
        __name__,
        {
            "control.grid": "Grid",
            "control.hjb": "HjbSolution StationaryDensity solve_hjb",
            "control.hjb_problem": "Box HjbProblem",
            "control.iterative": "IlqrSolution ilqr",
            "control.problems": "problems",
            "control.reach": "ReachableSet reachable_set signed_distance",
            "control.reach_problem": "AffineDynamics Ball Dynamics ReachProblem",
            "control.regulator": "lqr riccati",
            "control.regulator_solution": "FiniteLqrSolution LqrSolution",
            "control.trajectory": "Trajectory",
        },
    )

__all__ = [
    "AffineDynamics",
    "Ball",
    "Box",
    "Dynamics",
    "FiniteLqrSolution",
    "Grid",
    "HjbProblem",
    "HjbSolution",
    "IlqrSolution",
    "LqrSolution",
    "ReachProblem",
    "ReachableSet",
    "StationaryDensity",
    "Trajectory",
    "ilqr",
    "lqr",
    "problems",
    "reachable_set",
    "riccati",
    "signed_distance",
    "solve_hjb",
]
