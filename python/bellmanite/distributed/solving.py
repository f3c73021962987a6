"""Solving a model that is spread over ranks."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, floats, read_only
from ..criteria import Average, Criterion, Discounted, FiniteHorizon, with_discount
from ..errors import AccuracyError, InputError
from ..labels import MISSING, Label
from ..text import upper_bound
from .model import DistributedMdp
from .ranks import Comm

_ARRAYS = ("values", "lower", "upper", "policy", "values_by_step", "bias")


class DistributedSolution:
    """The arrays are those of `Solution`, for this rank's `states`.

    `error_bound`, `converged` and `initial_value` are of the whole model, on all ranks.
    """

    def __init__(
        self, core: _core.DistributedSolution, mdp: DistributedMdp, criterion: Criterion
    ) -> None:
        self._core = core
        self._steps = criterion if isinstance(criterion, FiniteHorizon) else None
        self.mdp = mdp
        self.criterion = criterion
        self.states = mdp.states
        self.values: Floats = core.values
        self.lower: Floats = core.lower
        self.upper: Floats = core.upper
        self.values_by_step: Floats | None = (
            self._by_step(core.values_by_step) if self._steps else None
        )
        self.gain: Floats | None = core.values if isinstance(criterion, Average) else None
        self.bias: Floats | None = core.bias if isinstance(criterion, Average) else None
        self.error_bound = core.error_bound
        self.converged = core.converged
        self.initial_value = core.initial_value
        self.minimize = core.minimize
        self.reward = core.reward
        self.method = core.method
        self.techniques = core.techniques
        self.instruction_set = core.instruction_set
        self.threads = core.threads
        self.iterations = core.iterations
        self.seconds = core.seconds

    @cached_property
    def policy(self) -> NDArray[Any]:
        """Each state's action label; over a finite horizon, a row of them for each step."""
        positions = self._core.policy
        return read_only(
            self.mdp._actions.take(self._by_step(positions) if self._steps else positions)
        )

    def value(self, state: int) -> float:
        """Of one of this rank's states."""
        return float(self.values[self._position(state)])

    def action(self, state: int) -> Label | None:
        """Of one of this rank's states, at the first step. None if it is terminal."""
        actions = self._core.policy[self._position(state) :][:1].tolist()
        return self.mdp.actions[actions[0]] if actions and actions[0] != MISSING else None

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Those that the criterion has, by name. A terminal state's action is None here."""
        found = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        is_terminal = self._core.policy.reshape(self.policy.shape) == MISSING
        if is_terminal.any():
            found["policy"] = np.where(is_terminal, np.array(None), self.policy)
        return found

    def gather(self, root: int = 0) -> dict[str, NDArray[Any]] | None:
        """On all ranks together. `root` gets `arrays()` for all states, and the others None."""
        parts = self.mdp._ranks.comm.gather(self.arrays(), root)
        if parts is None:
            return None
        return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}

    def save(self, path: str | os.PathLike[str]) -> Path:
        """On all ranks together. Each writes its states to a table, and returns that file's name.

        For policy.csv on 4 ranks, they are policy.0-of-4.csv to policy.3-of-4.csv.
        """
        from ..formats.tables.columns import LabelColumn
        from ..formats.tables.writing import write_columns

        steps, states = np.divmod(np.arange(len(self._core.policy)), len(self.states))
        columns: dict[str, Any] = {
            "state": states + self.states.start,
            "action": LabelColumn(self.mdp._actions, self._core.policy),
        }
        if self.values_by_step is not None:
            columns = {"step": steps, **columns, "value": self.values_by_step[:-1].ravel()}
        else:
            columns |= {"value": self.values, "lower": self.lower, "upper": self.upper}
        if self.bias is not None:
            columns["bias"] = self.bias
        with self.mdp._ranks.together():
            comm = self.mdp._ranks.comm
            write_columns(own := file_of_rank(Path(path), comm.rank, comm.size), columns)
        return own

    def __repr__(self) -> str:
        return (
            f"<DistributedSolution: states {self.states} of {self.mdp.num_states}, "
            f"within {upper_bound(self.error_bound)}>"
        )

    def _by_step(self, blocks: NDArray[Any]) -> NDArray[Any]:
        return blocks.reshape(-1, len(self.states))

    def _position(self, state: int) -> int:
        if state not in self.states:
            raise InputError(f"state {state} is not among this rank's, which are {self.states}")
        return self.states.index(state)


def file_of_rank(path: Path, rank: int, ranks: int) -> Path:
    """The number is padded, so that the names sort in the order of the states."""
    from ..formats.compression import is_packed

    ending = "".join(path.suffixes[-2 if is_packed(path) else -1 :])
    number = str(rank).zfill(len(str(ranks - 1)))
    return path.with_name(f"{path.name.removesuffix(ending)}.{number}-of-{ranks}{ending}")


def solve_distributed(
    mdp: DistributedMdp,
    policy: Any,
    criterion: Criterion | None,
    method: str,
    comm: Comm,
    options: Mapping[str, Any],
) -> DistributedSolution:
    """`solve`, or with a policy `evaluate`."""
    from ..solving import _core_options

    with mdp._ranks.together():
        if comm is not None and comm != mdp._ranks.given:
            raise InputError("comm is not the communicator that the model was made on")
        criterion = with_discount(criterion, mdp.discount)
        core_criterion = _core_criterion(mdp, criterion)
        core_policy = None if policy is None else _positions(mdp, policy)
        rest = dict(options)
        values, actions = rest.pop("initial_values", None), rest.pop("initial_policy", None)
        core_options = _core_options(cast(Any, mdp), criterion, method, rest)
        if values is not None:
            core_options.initial_values = mdp.by_own_state(values, "initial_values")
        if actions is not None:
            core_options.initial_policy = _positions(mdp, actions)
        if core_options.trace:
            raise InputError("a distributed model keeps no trace")
    core, shortfall = _core.solve_distributed(
        mdp._core, core_policy, core_criterion, core_options, options.get("progress")
    )
    solution = DistributedSolution(core, mdp, criterion)
    if shortfall is not None:
        raise AccuracyError(shortfall, solution)
    return solution


def _core_criterion(mdp: DistributedMdp, criterion: Criterion) -> Any:
    match criterion:
        case Discounted() if np.ndim(criterion.discount) > 0:  # type: ignore[arg-type]
            name = "a discount for each pair"
        case FiniteHorizon() if criterion.models is not None:
            name = "a model for each step"
        case Average() if criterion.durations is not None:
            name = "an average with durations"
        case Discounted() | Average():
            return criterion._to_core(mdp)  # type: ignore[arg-type]
        case FiniteHorizon():
            plain = replace(criterion, terminal_values=None, rewards=None)
            core = plain._to_core(mdp)  # type: ignore[arg-type]
            if criterion.terminal_values is not None:
                core.terminal_values = mdp.by_own_state(
                    criterion.terminal_values, "terminal_values"
                )
            for step, rewards in enumerate(criterion.rewards or ()):
                core.append_rewards(floats(rewards, f"the rewards of step {step}"))
            return core
        case _:
            name = type(criterion).__name__
    raise InputError(
        f"{name} cannot be solved across ranks; Discounted, FiniteHorizon and Average can"
    )


def _positions(mdp: DistributedMdp, policy: Any) -> NDArray[np.int32]:
    """From a function, a dict, or the labels of this rank's states, also for each step."""
    if isinstance(policy, Mapping):
        policy = policy.get
    if callable(policy):
        return mdp._actions.find_all([policy(state) for state in mdp.states])
    if not isinstance(policy, np.ndarray | list | tuple):
        raise InputError("a policy must be a function, a dict, or an action for each own state")
    return mdp._actions.find_all(policy).ravel()
