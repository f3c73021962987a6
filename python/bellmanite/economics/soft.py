"""The soft, or logit, Bellman equation."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assigned, check_listener, read_only
from ..criteria import Discounted
from ..errors import AccuracyError, InputError
from ..inputs.options import by_state
from ..labels import Label
from ..mdp import Mdp, as_model
from ..pair_tables import to_table
from ..pickling import Versioned
from ..policies import StochasticPolicy
from ..solution import Solution
from ..structured.model import StructuredModel
from ..structured.stored import Outline
from ..text import counted, upper_bound


@dataclass(frozen=True, eq=False, repr=False)
class SoftSolution(Versioned):
    """Soft values with bounds that hold, rounding included, and the choice probabilities.

    Arrays are in the order of `mdp.states`, or of the pairs; tables are states by actions. For a
    structured model, arrays by state have an axis for each variable, and `mdp` is its expansion.
    """

    mdp: Mdp
    minimize: bool
    values: Floats
    lower: Floats
    upper: Floats
    error_bound: float
    pair_q: Floats
    pair_probabilities: Floats
    pair_log_probabilities: Floats
    converged: bool
    iterations: int
    """The backups, which is one more than the Newton steps."""
    seconds: float
    structured: StructuredModel | None
    """The model that `mdp` was expanded from, if any."""
    discount: float
    reward: str
    """The name of the reward that was used."""

    @property
    def initial_value(self) -> float | None:
        """The expected value under the model's start distribution, if it has one."""
        return None if self.mdp.start is None else float(self.mdp.start @ self.values.ravel())

    @cached_property
    def q(self) -> Floats:
        """With -inf (+inf when minimising) where an action is unavailable."""
        return self._shaped(to_table(self.mdp, self.pair_q, self.minimize, "pair_q"))

    @cached_property
    def probabilities(self) -> Floats:
        """The chance of each choice, states by actions. An unavailable one has 0."""
        table = to_table(self.mdp, self.pair_probabilities, False, "pair_probabilities")
        return self._shaped(np.maximum(table, 0))

    @cached_property
    def log_probabilities(self) -> Floats:
        """For a likelihood: they do not underflow."""
        by_pair = self.pair_log_probabilities
        return self._shaped(to_table(self.mdp, by_pair, False, "pair_log_probabilities"))

    @property
    def policy(self) -> StochasticPolicy:
        """The choice probabilities, as `evaluate` and `simulate` take them along with `mdp`."""
        return StochasticPolicy(self.pair_probabilities)

    def value(self, state: Any = None, /, **variables: Any) -> float:
        """One state's soft value."""
        return float(self.values.flat[self.mdp.state_index(self._label(state, variables))])

    def choices(self, state: Any = None, /, **variables: Any) -> dict[Any, float]:
        """The probability of each of a state's actions."""
        label = self._label(state, variables)
        actions: list[Any] = self.mdp.actions_of(label)
        if self.structured is not None:
            actions = [self.structured._actions[number] for number in actions]
        chances = self.pair_probabilities[self.mdp._pairs_of(label)].tolist()
        return dict(zip(actions, chances, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        outline = None if self.structured is None else Outline.of(self.structured)
        return {**super().__getstate__(), "structured": outline}

    def _course(self) -> tuple[Mdp, StochasticPolicy, float]:
        return self.mdp, self.policy, self.discount

    def _label(self, state: Any, variables: dict[str, Any]) -> Any:
        if self.structured is not None:
            return self.structured.state_index(state, **variables)
        return self.mdp.states[self.mdp.state_index(state, **variables)]

    def _shaped(self, table: Floats) -> Floats:
        return read_only(table.reshape(*self.values.shape, table.shape[1]))

    def __repr__(self) -> str:
        return (
            f"<SoftSolution: {counted(self.mdp.num_states, 'state')}, "
            f"{'' if self.converged else 'not converged, '}"
            f"error at most {upper_bound(self.error_bound)}>"
        )


def solve_soft(
    mdp: Mdp | StructuredModel,
    discount: float | Discounted | None = None,
    *,
    temperature: float = 1,
    minimize: bool | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    reward: str | None = None,
    threads: int | None = None,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    initial_values: ArrayLike | Mapping[Label, float] | None = None,
    progress: Callable[[_core.Progress], object] | None = None,
) -> SoftSolution:
    """V(s) = temperature * log sum_a exp(Q(s, a) / temperature), by Newton's method.

    mdp: A structured model is solved by its flat expansion.
    discount: One number, from 0 to below 1. The default is `mdp.discount`.
    temperature: The scale of the rewards' Gumbel shocks, whose mean is 0.
    rtol, atol: With neither, the values and the choice probabilities get six significant digits.

    The other keywords, and the errors, are those of `solve`.
    """
    structured = mdp if isinstance(mdp, StructuredModel) else None
    mdp = mdp.expand(threads=threads) if isinstance(mdp, StructuredModel) else as_model(mdp)
    discount = mdp.discount if discount is None else discount
    factor = discount.discount if isinstance(discount, Discounted) else discount
    if not isinstance(factor, numbers.Real):
        raise InputError(f"the soft equation needs one discount, not {discount!r}")
    if initial_values is not None:
        if structured is not None:
            initial_values = structured._values(initial_values, "initial_values")
        initial_values = by_state(initial_values, mdp._states, "initial_values")
    given = {
        "temperature": temperature,
        "minimize": mdp.minimize if minimize is None else minimize,
        "rtol": rtol,
        "atol": atol,
        "reward": reward,
        "threads": threads,
        "max_iterations": max_iterations,
        "time_limit": time_limit,
        "initial_values": initial_values,
    }
    options = assigned(_core.SoftOptions(), given)
    core = _core.solve_soft(mdp._core, float(factor), options, check_listener(progress))
    if isinstance(core, tuple):
        raise AccuracyError(core[1], Solution(core[0], mdp, Discounted(float(factor))))
    shape = (-1,) if structured is None else structured.shape
    return SoftSolution(
        mdp,
        options.minimize,
        *(core.values.reshape(shape), core.lower.reshape(shape), core.upper.reshape(shape)),
        core.error_bound,
        *(core.q, core.probabilities, core.log_probabilities),
        *(core.converged, core.iterations, core.seconds),
        structured,
        float(factor),
        reward or mdp.reward_names[0],
    )
