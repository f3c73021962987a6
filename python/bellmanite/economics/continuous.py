"""One continuous state x, whose next value is chosen, and a Markov shock z.

Rules are functions of NumPy arrays, which hold all the points at once. Tables have a row for each
grid point and a column for each shock.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import (
    Floats,
    Listener,
    assign,
    assigned,
    check_keywords,
    check_listener,
    floats,
    real_number,
)
from ..criteria import Discounted
from ..errors import InputError
from ..mdp import Mdp
from ..pickling import Versioned
from ..snapshot import snapshot
from ..solving import solve
from .chains import Shocks, core_chain

Rule: TypeAlias = Callable[..., ArrayLike] | float


class GridOptions(TypedDict, total=False):
    """The keywords of `solve_continuous` and `endogenous_grid`, with the meanings of `solve`."""

    tolerance: float | None
    """For an iteration's largest relative change; 1e-10 by default. It bounds no error."""
    max_iterations: int | None
    time_limit: float | None
    """Reaching either limit returns quietly, with `converged` false."""
    threads: int | None
    progress: Listener | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Savings:
    """Resources are split between consumption and the next state.

    grid: The values of the state. The first is the borrowing limit.
    resources: A function of the state and the shock.
    marginal_return: Its derivative in the state, as a function or a number.
    shocks: Values and a matrix of transitions, as a `MarkovChain` has; by default a constant 1.
    risk_aversion: Utility is c^(1 - risk_aversion) / (1 - risk_aversion), or log c at 1.
    """

    grid: ArrayLike
    resources: Rule
    marginal_return: Rule
    discount: float
    shocks: Shocks | None = None
    risk_aversion: float = 1

    def euler_errors(self, next: ArrayLike, points: ArrayLike | None = None) -> Floats:
        """|1 - c* / c|, where c* is what the Euler equation asks for and c what a policy consumes.

        next: The policy, as a table of next states. It is taken as linear between grid points.
        points: The states to look at; by default those halfway between the grid points.
        """
        domain = _domain(self.grid, self.shocks)
        shape = (len(domain.grid), len(domain.shocks.values))
        table = floats(next, "next")
        if table.ndim > 1 and table.shape != shape:
            raise InputError(f"next must have shape {shape}, grid by shocks, not {table.shape}")
        if points is None:
            points = (domain.grid[:-1] + domain.grid[1:]) / 2
        errors = _core.euler_errors(domain, *self._rest(), table, floats(points, "points"))
        return errors.reshape(-1, shape[1])

    def _rest(self) -> tuple[float, Callable[..., Floats], Callable[..., Floats], float]:
        return (
            real_number(self.discount, "discount"),
            _batched(self.resources, "resources"),
            _batched(self.marginal_return, "marginal_return"),
            real_number(self.risk_aversion, "risk_aversion"),
        )


class GridSolution(Versioned):
    """A policy on a grid, linear in between. It approximates the problem, with no bound.

    next, rewards: The chosen next state, and the reward for it.
    residual: The last iteration's largest relative change.
    """

    def __init__(
        self,
        core: _core.GridSolution,
        domain: _core.StateSpace,
        discount: float,
        savings: Savings | None,
    ) -> None:
        self.grid: Floats = domain.grid
        self.shocks = (
            domain.shocks.values,
            domain.shocks.transitions.reshape(len(domain.shocks.values), -1),
        )
        self.discount = discount
        self.next: Floats = core.next.reshape(len(self.grid), -1)
        self.rewards: Floats = core.rewards.reshape(self.next.shape)
        self.residual = core.residual
        self.converged = core.converged
        self.iterations = core.iterations
        self.seconds = core.seconds
        self._values = core.values
        self._consumption = None if savings is None else core.consumption.reshape(self.next.shape)
        self._savings = savings and replace(savings, **snapshot(vars(savings)))

    @property
    def consumption(self) -> Floats | None:
        """For `Savings` alone."""
        return self._consumption

    @property
    def at_top(self) -> NDArray[np.bool_]:
        """Where the policy reaches the last grid point, so that a longer grid would change it."""
        reaches: NDArray[np.bool_] = self.next >= self.grid[-1]
        return reaches

    @cached_property
    def values(self) -> Floats:
        """Of the policy, with V linear between grid points."""
        found = self._values
        if found.size == 0:
            found = solve(self.chain, Discounted(self.discount)).values
        return found.reshape(self.next.shape)

    @cached_property
    def chain(self) -> Mdp:
        """The policy as a model with one action, whose states are a table's cells, row by row.

        A next state between grid points is a lottery between them. One past the grid is its end.
        """
        return Mdp(_core.lottery_chain(_domain(self.grid, self.shocks), self.next, self.rewards))

    def euler_errors(self, points: ArrayLike | None = None) -> Floats:
        """`Savings.euler_errors` for this policy."""
        if self._savings is None and self._consumption is not None:
            raise InputError("a pickle holds no rules; pass `next` to the problem's euler_errors")
        if self._savings is None:
            raise InputError("only the solution of a Savings problem has Euler errors")
        return self._savings.euler_errors(self.next, points)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_savings": None}

    def __repr__(self) -> str:
        return (
            f"<GridSolution: {self.next.shape[0]:,} by {self.next.shape[1]:,} points, "
            f"{'' if self.converged else 'not converged, '}residual {self.residual:.2g}, "
            f"{self.at_top.sum():,} at the top of the grid>"
        )


def solve_continuous(
    reward: Callable[[Floats, Floats, Floats], ArrayLike] | Savings,
    *,
    grid: ArrayLike | None = None,
    discount: float | None = None,
    shocks: Shocks | None = None,
    lowest: Rule | None = None,
    highest: Rule | None = None,
    samples: int = 32,
    **common: Unpack[GridOptions],
) -> GridSolution:
    """V(x, z) = max_x' [ reward(x, z, x') + discount * E V(x', z') ], with V interpolated linearly.

    reward: -inf marks a choice as unavailable. A `Savings` problem stands for this and for the
        five keywords that follow.
    shocks: Values and a matrix of transitions; by default a constant 1.
    lowest, highest: Limits on x', as functions of x and z or as numbers. The grid limits it too.
    samples: The even samples of each range of x'. A golden-section search closes in on the best of
        them, so a peak that is narrower than their spacing may be missed.
    tolerance: For the largest change of a value, beside the largest value; 1e-10 by default.
    max_iterations, time_limit, threads, progress: As for `solve`.
    """
    options, listener = _options(common)
    assign(options, "samples", samples)
    if isinstance(reward, Savings):
        if any(given is not None for given in (grid, discount, shocks, lowest, highest)):
            raise InputError("a Savings problem has its own grid, discount, shocks and limits")
        return _solve_savings(reward, True, options, listener)
    if grid is None or discount is None:
        raise InputError("solve_continuous needs a grid and a discount")
    domain, factor = _domain(grid, shocks), real_number(discount, "discount")
    core = _core.solve_continuous(
        domain,
        factor,
        _batched(reward, "reward"),
        _batched(-np.inf if lowest is None else lowest, "lowest"),
        _batched(np.inf if highest is None else highest, "highest"),
        options,
        listener,
    )
    return GridSolution(core, domain, factor, None)


def endogenous_grid(
    problem: Savings,
    **common: Unpack[GridOptions],
) -> GridSolution:
    """The endogenous grid method, which inverts the Euler equation and needs no search.

    The resources must be concave in the state. The policy may go past the last grid point.

    tolerance: For the largest relative change of consumption; 1e-10 by default.
    max_iterations, time_limit, threads, progress: As for `solve`.
    """
    if not isinstance(problem, Savings):
        raise InputError(f"expected a Savings problem, not {reprlib.repr(problem)}")
    return _solve_savings(problem, False, *_options(common))


def _solve_savings(
    problem: Savings, by_search: bool, options: _core.GridOptions, listener: Listener | None
) -> GridSolution:
    domain = _domain(problem.grid, problem.shocks)
    core = _core.solve_savings(domain, *problem._rest(), by_search, options, listener)
    return GridSolution(core, domain, float(problem.discount), problem)


def _options(given: GridOptions) -> tuple[_core.GridOptions, Listener | None]:
    check_keywords(given, GridOptions.__annotations__)
    fields = {name: value for name, value in given.items() if name != "progress"}
    return assigned(_core.GridOptions(), fields), check_listener(given.get("progress"))


def _domain(grid: ArrayLike, shocks: Shocks | None) -> _core.StateSpace:
    domain = _core.StateSpace()
    points = floats(grid, "the grid")
    if points.ndim != 1:
        raise InputError(f"the grid must be a vector, not of shape {points.shape}")
    domain.grid, domain.shocks = points, core_chain(shocks)
    return domain


def _batched(rule: Rule, name: str) -> Callable[..., Floats]:
    def ask(*columns: Floats) -> Floats:
        # The search tries the ends of each range, where log(0) and 1 / 0 are meant as infinite.
        with np.errstate(divide="ignore", invalid="ignore"):
            answer = floats(rule(*columns) if callable(rule) else rule, name)
        if answer.shape not in ((), columns[0].shape):
            raise InputError(f"{name} has shape {answer.shape} for {columns[0].size} points")
        return np.ascontiguousarray(np.broadcast_to(answer, columns[0].shape))

    return ask
