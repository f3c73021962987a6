"""What to optimise."""

from __future__ import annotations

import copy
import operator
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

from numpy.typing import ArrayLike

from . import _core
from .convert import floats
from .errors import InputError
from .inputs.options import by_state
from .labels import Label
from .mdp import Mdp, check_model
from .pair_tables import to_pairs


@dataclass(frozen=True)
class Discounted:
    """V(s) = max_a [ r(s, a) + discount * sum_s' P(s' | s, a) V(s') ], for 0 <= discount < 1."""

    discount: float

    def _to_core(self, mdp: Mdp) -> _core.Discounted:
        try:
            return _core.Discounted(self.discount)
        except TypeError:
            raise InputError(f"the discount must be a number, not {self.discount!r}") from None


@dataclass(frozen=True, eq=False)
class FiniteHorizon:
    """V_t(s) = max_a [ r_t(s, a) + discount * sum_s' P_t(s' | s, a) V_{t+1}(s') ], t < horizon.

    terminal_values: V at the horizon, as a vector or as a dict in which other states are 0.
    models: The model of each step, all with the same states and actions.
    rewards: The rewards of each step: by pair, by state, or as a table of states by actions.
    """

    horizon: int
    discount: float = 1.0
    _: KW_ONLY
    terminal_values: ArrayLike | Mapping[Label, float] | None = field(default=None, repr=False)
    models: Sequence[Mdp] | None = field(default=None, repr=False)
    rewards: Sequence[ArrayLike] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # A solution refers back to its criterion, which the caller's later changes must not reach.
        object.__setattr__(self, "terminal_values", copy.copy(self.terminal_values))
        for name, snapshot in (("models", lambda model: model), ("rewards", copy.deepcopy)):
            if (steps := getattr(self, name)) is not None:
                steps = tuple(map(snapshot, steps))
                if len(steps) != self.horizon:
                    raise InputError(
                        f"{name} has {len(steps)} steps for a horizon of {self.horizon}"
                    )
                object.__setattr__(self, name, steps)

    def _model_at(self, step: int, solved: Mdp) -> Mdp:
        return self.models[step] if self.models else solved

    def _to_core(self, mdp: Mdp) -> _core.FiniteHorizon:
        try:
            core = _core.FiniteHorizon(operator.index(self.horizon), self.discount)
        except TypeError:
            raise InputError(
                f"a finite horizon needs a whole number of steps and a discount, not {self!r}"
            ) from None
        if self.terminal_values is not None:
            core.terminal_values = by_state(self.terminal_values, mdp._states, "terminal_values")
        if self.models is not None:
            core.models = [check_model(model)._core for model in self.models]
        for step, given in enumerate(self.rewards or ()):
            model, what = self._model_at(step, mdp), f"the rewards of step {step}"
            rewards = floats(given, what)
            if rewards.shape == (model.num_states,) != (model.num_pairs,):
                rewards = rewards[model.pair_states]
            core.append_rewards(to_pairs(model, rewards, what))
        return core


Criterion: TypeAlias = Discounted | FiniteHorizon


def check_criterion(criterion: object) -> Criterion:
    if isinstance(criterion, Criterion):
        return criterion
    raise InputError(
        f"expected a criterion such as Discounted(0.99) or FiniteHorizon(20), not {criterion!r}"
    )
