"""What `lqr` returns."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import Floats, checked_seed, floats, read_only, real_number, whole_number
from ..errors import InputError
from ..pickling import Versioned
from ..text import counted, figure
from .trajectory import Trajectory


class LqrSolution(Versioned):
    """The best feedback u = -gain x for all time, which costs x' cost_to_go x + constant."""

    def __init__(self, core: _core.LqrSolution) -> None:
        self._core = core

    @property
    def gain(self) -> Floats:
        """Controls by states."""
        return self._core.gain

    @property
    def cost_to_go(self) -> Floats:
        """The stabilising solution X of the Riccati equation."""
        return self._core.cost_to_go

    @property
    def constant(self) -> float:
        """What the noise adds to the cost. Without a discount it is infinite."""
        return self._core.constant

    @property
    def average_cost(self) -> float:
        """What the noise costs in each step or unit of time: trace(noise X)."""
        return self._core.average_cost

    @property
    def error_estimate(self) -> float:
        """The relative size of the last Newton correction. The error left is usually far less."""
        return self._core.error_estimate

    @property
    def iterations(self) -> int:
        """The doubling steps, each of which doubles the horizon."""
        return self._core.iterations

    @cached_property
    def poles(self) -> NDArray[np.complex128]:
        """The eigenvalues of A - B gain, slowest first. They are computed on first use."""
        return read_only(np.array(self._core.poles(), np.complex128))

    @cached_property
    def residual(self) -> float:
        """What is left of the equation at `cost_to_go`, over its size, in Frobenius's norm."""
        return self._core.residual()

    def control(self, state: ArrayLike) -> Floats:
        """-gain x, for a state or for rows of them."""
        return -states_like(state, self.gain) @ self.gain.T

    def value(self, state: ArrayLike) -> Floats:
        """The least expected cost from a state, or from rows of them."""
        return _quadratic(self.cost_to_go, self.constant, state)

    def simulate(
        self,
        start: ArrayLike,
        steps: int,
        *,
        step: float | None = None,
        noise: bool = True,
        seed: int = 0,
    ) -> Trajectory:
        """A run of the closed loop, exact at its times, whose `total` is its discounted cost.

        step: The time between rows, which continuous time needs. The control is not held.
        noise: Whether the problem's noise is drawn, as Gaussian.
        """
        if step is None and not self._core.discrete:
            raise InputError("in continuous time, give step: the time between rows")
        length = 1.0 if step is None else real_number(step, "step")
        return Trajectory(
            self._core.simulate(
                floats(start, "start"),
                whole_number(steps, "steps"),
                length,
                bool(noise),
                checked_seed(seed),
            )
        )

    def __repr__(self) -> str:
        return (
            f"<LqrSolution: {_sizes(self.gain)}, "
            f"{'discrete' if self._core.discrete else 'continuous'} time>"
        )


class FiniteLqrSolution(Versioned):
    """The best feedback u = -gain[k] x, which costs x' cost_to_go[k] x + constant[k] from times[k].

    In discrete time, `gain` has no matrix for the last of `times`. A cost is discounted to its own
    time.
    """

    def __init__(self, core: _core.FiniteLqrSolution, parts: tuple[Any, ...] | None) -> None:
        self._tables = core
        self._parts = parts
        self.times: Floats = core.times
        self.gain: Floats = core.gain.reshape(-1, core.controls, core.states)
        self.cost_to_go: Floats = core.cost_to_go.reshape(-1, core.states, core.states)
        self.constant: Floats = core.constant
        self._transitions: Floats = core.transitions
        self._covariances: Floats = core.covariances
        self._step_discount = core.step_discount

    def control(self, state: ArrayLike, time: float = 0) -> Floats:
        """-gain x, for a state or for rows of them. Between `times` it solves for the gain."""
        gain, _, _ = self._at(time, len(self.gain))
        return -states_like(state, gain) @ gain.T

    def value(self, state: ArrayLike, time: float = 0) -> Floats:
        """The least expected cost from a state, or from rows of them, at any time."""
        _, cost_to_go, constant = self._at(time, len(self.times))
        return _quadratic(cost_to_go, constant, state)

    def simulate(self, start: ArrayLike, *, noise: bool = True, seed: int = 0) -> Trajectory:
        """As `LqrSolution.simulate`, at `times`. In discrete time the last row of controls is 0."""
        return Trajectory(
            self._tables.simulate(floats(start, "start"), bool(noise), checked_seed(seed))
        )

    @cached_property
    def _tables(self) -> _core.FiniteLqrSolution:
        core = _core.FiniteLqrSolution()
        core.controls, core.states = self.gain.shape[1:]
        core.times, core.constant = self.times, self.constant
        core.gain, core.cost_to_go = self.gain, self.cost_to_go
        core.transitions, core.covariances = self._transitions, self._covariances
        core.step_discount = self._step_discount
        return core

    @cached_property
    def _problem(self) -> _core.LqrProblem:
        if self._parts is None:
            raise InputError(
                "a pickle leaves out the problem's functions, so time must be one of `times`"
            )
        return _core.LqrProblem(self._parts)

    @property
    def _is_discrete(self) -> bool:
        return len(self.gain) < len(self.times)

    def _at(self, time: float, rows: int) -> tuple[Floats, Floats, float]:
        """The gain, cost-to-go and constant, up to the last of the first `rows` times."""
        time = whole_number(time, "time") if self._is_discrete else real_number(time, "time")
        last = self.times[rows - 1]
        if not 0 <= time <= last * (1 + 1e-12):
            raise InputError(f"time is {time}; it must be from 0 to {figure(last)}")
        time = min(time, last)
        row = round(time / self.times[1])
        if abs(time - self.times[row]) > np.spacing(self.times[row]):
            gain, cost_to_go, constant = self._tables.at(self._problem, time)
            return gain, cost_to_go, constant
        return self.gain[min(row, len(self.gain) - 1)], self.cost_to_go[row], self.constant[row]

    def __copy__(self) -> FiniteLqrSolution:
        return FiniteLqrSolution(self._tables, self._parts)

    def __deepcopy__(self, _: object) -> FiniteLqrSolution:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        state = {
            k: v for k, v in super().__getstate__().items() if k not in ("_tables", "_problem")
        }
        return state | {"_parts": None} if any(map(callable, self._parts or ())) else state

    def __repr__(self) -> str:
        return (
            f"<FiniteLqrSolution: {_sizes(self.gain)}, "
            f"{'discrete' if self._is_discrete else 'continuous'} time, "
            f"horizon {figure(self.times[-1])}>"
        )


def states_like(state: ArrayLike, matrix: Floats) -> Floats:
    """A state or rows of them, with as many entries as the matrix has columns."""
    states = np.atleast_1d(floats(state, "state"))
    if states.shape[-1] != matrix.shape[-1]:
        raise InputError(f"state has the shape {states.shape}, for {matrix.shape[-1]} states")
    if not np.isfinite(states).all():
        raise InputError(f"state has an entry that is {states[~np.isfinite(states)][0]}")
    return states


def _quadratic(matrix: Floats, constant: float | Floats, state: ArrayLike) -> Floats:
    states = states_like(state, matrix)
    value: Floats = (states @ matrix * states).sum(-1) + constant
    return value


def _sizes(gain: Floats) -> str:
    return f"{counted(gain.shape[-1], 'state')}, {counted(gain.shape[-2], 'control')}"
