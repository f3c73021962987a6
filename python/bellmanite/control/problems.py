"""Ready-made problems of control on a grid. `dataclasses.replace` changes any part of one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..convert import Floats, floats
from ..errors import InputError
from .grid import Grid
from .hjb_problem import Box, HjbProblem
from .reach_problem import AffineDynamics, ReachProblem

__all__ = ["car", "double_integrator", "growth", "merton", "pendulum", "two_aircraft"]

Disc = tuple[float, float, float]


def pendulum(
    *, torque: float = 0.5, damping: float = 0.1, discount_rate: float = 0.1, points: int = 100
) -> HjbProblem:
    """Swing-up: theta'' = sin(theta) - damping theta' + u, with theta 0 at the top.

    A torque below 1 cannot lift it straight up. The cost is 1 - cos(theta) + (omega^2 + u^2) / 10.
    """
    _check_numbers(locals())
    return HjbProblem(
        Grid(theta=(-np.pi, np.pi, points), omega=(-4, 4, points + 1), periodic="theta"),
        drift=lambda x, u: (x[1], np.sin(x[0]) - damping * x[1] + u[0]),
        cost=lambda x, u: 1 - np.cos(x[0]) + (x[1] ** 2 + u[0] ** 2) / 10,
        controls=Box(-torque, torque, lambda x, p: -5 * p[1]),
        discount_rate=discount_rate,
    )


def car(
    *,
    obstacles: Sequence[Disc] = ((-0.7, -0.5, 0.55), (0.6, 0.7, 0.55)),
    goal: Disc = (1.5, 1.5, 0.25),
    turning_radius: float = 0.4,
    crash_cost: float = 20,
    points: int = 41,
    headings: int = 32,
) -> HjbProblem:
    """Dubins' car at unit speed, in least time to a disc (x, y, radius) within [-2, 2]^2.

    It cannot stop, so some states cannot avoid the obstacles or the walls. A crash ends the drive.
    """
    _check_numbers(locals())
    discs = list(obstacles)

    def within(x: Floats, disc: Disc) -> Any:
        return np.hypot(x[0] - disc[0], x[1] - disc[1]) <= disc[2]

    return HjbProblem(
        Grid(x=(-2, 2, points), y=(-2, 2, points), heading=(-np.pi, np.pi, headings), periodic=2),
        drift=lambda x, u: (np.cos(x[2]), np.sin(x[2]), u[0] / turning_radius),
        cost=1,
        controls=[0, -1, 1],
        boundaries="absorbing",
        target=lambda x: np.any([within(x, disc) for disc in (goal, *discs)], axis=0),
        exit_value=lambda x: np.where(within(x, goal), 0, crash_cost),
    )


def double_integrator(*, radius: float = 0, points: int = 201) -> HjbProblem:
    """x'' = u with |u| <= 1, in least time to within `radius` of rest at 0, on [-3, 3]^2.

    At a radius of 0, `points` must be odd, and the time is v + 2 sqrt(x + v^2 / 2) above the curve
    x = -v |v| / 2, and the same of (-x, -v) below it.
    """
    _check_numbers(locals())
    return HjbProblem(
        Grid(x=(-3, 3, points), v=(-3, 3, points)),
        drift=lambda x, u: (x[1], u[0]),
        cost=1,
        controls=[-1, 0, 1],
        target=lambda x: np.hypot(x[0], x[1]) <= radius,
    )


def merton(
    *,
    risk_aversion: float = 2,
    discount_rate: float = 0.05,
    interest: float = 0.02,
    mean_return: float = 0.06,
    volatility: float = 0.2,
    points: int = 1001,
) -> HjbProblem:
    """Merton's portfolio. The state is the logarithm of wealth, kept from -10 to 10.

    The controls are the share of wealth in the risky asset, and consumption over wealth. Away from
    the ends they are constant, and the share is (mean_return - interest) / (risk_aversion
    volatility^2).
    """
    _check_numbers(locals())
    premium = mean_return - interest

    def best(x: Floats, p: Floats, hessian: Floats) -> tuple[Floats, Floats]:
        share = premium * p[0] / (volatility**2 * (p[0] - hessian[0][0]))
        return share, (p[0] / np.exp(x[0])) ** (-1 / risk_aversion) / np.exp(x[0])

    return HjbProblem(
        Grid(log_wealth=(-10, 10, points)),
        drift=lambda x, u: interest + premium * u[0] - u[1] - (volatility * u[0]) ** 2 / 2,
        diffusion=lambda x, u: volatility * u[0],
        reward=lambda x, u: _utility(u[1] * np.exp(x[0]), risk_aversion),
        controls=Box([0, 0], [4, 1], best),
        discount_rate=discount_rate,
        boundaries="constrained",
    )


def growth(
    *,
    risk_aversion: float = 2,
    capital_share: float = 0.3,
    depreciation: float = 0.05,
    discount_rate: float = 0.05,
    points: int = 10_000,
) -> HjbProblem:
    """Neoclassical growth: k' = k^capital_share - depreciation k - c, for the utility of c.

    The grid runs from 0.001 to 2 times the steady state.
    """
    _check_numbers(locals())
    steady = (capital_share / (discount_rate + depreciation)) ** (1 / (1 - capital_share))
    return HjbProblem(
        Grid(k=(0.001 * steady, 2 * steady, points)),
        drift=lambda x, u: x[0] ** capital_share - depreciation * x[0] - u[0],
        reward=lambda x, u: _utility(u[0], risk_aversion),
        controls=Box(0, 2 * steady, lambda x, p: p[0] ** (-1 / risk_aversion)),
        discount_rate=discount_rate,
        boundaries="constrained",
    )


def two_aircraft(
    *,
    speed: float = 5,
    other_speed: float = 5,
    turn_rate: float = 1,
    other_turn_rate: float = 1,
    separation: float = 5,
    horizon: float = 2.8,
    points: tuple[int, int, int] = (51, 40, 50),
) -> ReachProblem:
    """Air3D, for `reachable_set`: from where can another aircraft force a loss of separation?

    The state is the other's position and heading as seen from ours, and both choose how to turn.
    """
    _check_numbers(locals())
    if np.shape(points) != (3,):
        raise InputError(f"points must be three counts, not {points}")
    grid = Grid(
        x=(-6, 20, points[0]),
        y=(-10, 10, points[1]),
        heading=(0, 2 * np.pi, points[2]),
        periodic="heading",
    )
    dynamics = AffineDynamics(
        lambda x: [other_speed * np.cos(x[2]) - speed, other_speed * np.sin(x[2]), 0],
        control_matrix=lambda x: [x[1], -x[0], -1],
        controls=Box(-turn_rate, turn_rate),
        disturbance_matrix=[0, 0, 1],
        disturbances=Box(-other_turn_rate, other_turn_rate),
    )
    return ReachProblem(
        grid,
        dynamics,
        target=lambda x: np.hypot(x[0], x[1]) - separation,
        horizon=horizon,
        minimize=False,
    )


def _check_numbers(parameters: Mapping[str, object]) -> None:
    """The problem's functions would fail only later, or take a NaN for an empty set."""
    for name, value in parameters.items():
        if np.isnan(floats(value, name)).any():
            raise InputError(f"{name} cannot be {value}")


def _utility(consumption: Floats, risk_aversion: float) -> Any:
    if risk_aversion == 1:
        return np.log(consumption)
    return consumption ** (1 - risk_aversion) / (1 - risk_aversion)
