"""What to optimise."""

from __future__ import annotations

import copy
import operator
import reprlib
from collections.abc import Iterator, KeysView, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from .convert import Positions, assign
from .errors import InputError
from .inputs.options import StateSet, by_state
from .labels import Label
from .mdp import Mdp, check_model
from .pair_tables import spread_to_pairs


@dataclass(frozen=True, repr=False)
class Discounted:
    """V(s) = max_a [ r(s, a) + discount * sum_s' P(s' | s, a) V(s') ].

    discount: From 0 to 1, where 1 means `Total()`. It may also be an array: by pair, by state, or
        states by actions. In continuous time it is the discount over one unit of time.
    rate: Instead of a discount: what comes at time t counts exp(-rate * t).
    """

    discount: ArrayLike | None = None
    _: KW_ONLY
    rate: float | None = None

    def __post_init__(self) -> None:
        if (self.discount is None) == (self.rate is None):
            raise InputError("Discounted takes either a discount or a rate")
        _keep_copies(self, "discount")

    def __repr__(self) -> str:
        return _brief(self)

    def _to_core(self, mdp: Mdp) -> _core.Discounted:
        if isinstance(self.discount, list | tuple) or getattr(self.discount, "ndim", 0) > 0:
            return _core.Discounted.by_pair(spread_to_pairs(mdp, self.discount, "the discounts"))
        number: Any = self.discount if self.rate is None else self.rate
        try:
            return (_core.Discounted if self.rate is None else _core.Discounted.at_rate)(number)
        except TypeError:
            what = "discount" if self.rate is None else "rate"
            raise InputError(f"the {what} must be a number, not {number!r}") from None


class _UnlessModelSays(float):
    """A default that gives way to the model's own."""


_UNDISCOUNTED = _UnlessModelSays(1)


@dataclass(frozen=True, eq=False)
class FiniteHorizon:
    """V_t(s) = max_a [ r_t(s, a) + discount * sum_s' P_t(s' | s, a) V_{t+1}(s') ], t < horizon.

    discount: The default is the model's, or else 1.
    terminal_values: V at the horizon, as a vector or as a dict in which other states are 0.
    models: The model of each step, all with the same states and actions.
    rewards: The rewards of each step: by pair, by state, or as a table of states by actions.
    """

    horizon: int
    discount: float = _UNDISCOUNTED
    _: KW_ONLY
    terminal_values: ArrayLike | Mapping[Label, float] | None = field(default=None, repr=False)
    models: Sequence[Mdp] | None = field(default=None, repr=False)
    rewards: Sequence[ArrayLike] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        _keep_copies(self, "terminal_values")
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
            core.append_rewards(spread_to_pairs(model, given, what))
        return core


@dataclass(frozen=True, repr=False)
class Total:
    """The sum of all rewards. An endless free loop is worth 0, and a state may be worth +-inf.

    until: Ends the sum in these states, given as for `Mdp.mask`. A policy that may miss them is
        worth +inf, as in PRISM and Storm, or -inf if some rewards are negative and none positive.

    Where the sum has no limit, solving raises an InputError that names the states.
    """

    until: StateSet | None = None

    def __post_init__(self) -> None:
        _keep_copies(self, "until")

    def __repr__(self) -> str:
        return _brief(self)

    def _to_core(self, mdp: Mdp) -> _core.Total:
        return _core.Total(None if self.until is None else _core_states(mdp, self.until, "until"))


@dataclass(frozen=True, repr=False)
class Reach:
    """The probability of getting to `target` without first entering `avoid`.

    target, avoid: States, given as for `Mdp.mask`.
    within: In at most this many steps. The solution then has the shape of a finite horizon's.
    """

    target: StateSet
    avoid: StateSet | None = None
    within: int | None = None

    def __post_init__(self) -> None:
        _keep_copies(self, "target", "avoid")

    def __repr__(self) -> str:
        return _brief(self)

    def _to_core(self, mdp: Mdp) -> _core.Reach:
        avoid = None if self.avoid is None else _core_states(mdp, self.avoid, "avoid")
        core = _core.Reach(_core_states(mdp, self.target, "target"), avoid)
        assign(core, "within", self.within)
        return core


@dataclass(frozen=True, repr=False)
class Average:
    """The long-run reward for each step, called the gain; in continuous time, for each unit of it.

    durations: For a semi-Markov model, the mean time that each action takes: by pair, by state,
        states by actions, or the name of a reward that holds it.
    """

    durations: ArrayLike | str | None = None

    def __post_init__(self) -> None:
        _keep_copies(self, "durations")

    def __repr__(self) -> str:
        return _brief(self)

    def _to_core(self, mdp: Mdp) -> _core.Average:
        core = _core.Average()
        if isinstance(self.durations, str):
            core.durations = mdp.rewards(self.durations)
        elif self.durations is not None:
            core.durations = spread_to_pairs(mdp, self.durations, "durations")
        return core


Criterion: TypeAlias = Discounted | FiniteHorizon | Total | Reach | Average


def check_criterion(criterion: object) -> Criterion:
    if isinstance(criterion, Criterion):
        return criterion
    raise InputError(
        "expected a criterion such as Discounted(0.99), FiniteHorizon(20), Total(), "
        f"Reach('goal') or Average(), not {criterion!r}"
    )


def criterion_for(mdp: Mdp, criterion: Criterion | None) -> Criterion:
    """With the model's discount where the caller gives none."""
    return with_discount(criterion, check_model(mdp).discount)


def with_discount(criterion: Criterion | None, discount: float | None) -> Criterion:
    if discount is not None:
        if criterion is None:
            return Total() if discount == 1 else Discounted(discount)
        if isinstance(criterion, FiniteHorizon) and type(criterion.discount) is _UnlessModelSays:
            return replace(criterion, discount=discount)
    return check_criterion(criterion)


def minimizes(mdp: Mdp, criterion: Criterion, asked: bool | None) -> bool:
    """The direction asked for, or else the model's. That is about its rewards, so not for Reach."""
    return mdp.minimize and not isinstance(criterion, Reach) if asked is None else asked


def steps_of(criterion: Criterion) -> FiniteHorizon | None:
    """The finite horizon whose shape the solutions and policies have, if they have steps."""
    if isinstance(criterion, Reach) and criterion.within is not None:
        return FiniteHorizon(int(criterion.within))
    return criterion if isinstance(criterion, FiniteHorizon) else None


def picklable(criterion: Criterion, mdp: Mdp) -> Criterion:
    """With each predicate replaced by the states that it picks."""
    masks: dict[str, Any] = {
        name: mdp.mask(value) for name, value in vars(criterion).items() if callable(value)
    }
    return replace(criterion, **masks) if masks else criterion


def _core_states(mdp: Mdp, states: StateSet, what: str) -> str | Positions:
    if isinstance(states, str) and mdp._core.has_state_set(states):
        return states
    return mdp._members(states, what)


def _keep_copies(criterion: Criterion, *names: str) -> None:
    """A solution refers back to its criterion, which the caller's later changes must not reach."""
    for name in names:
        value = getattr(criterion, name)
        if isinstance(value, Iterator | KeysView):
            object.__setattr__(criterion, name, list(value))
        elif not callable(value):
            object.__setattr__(criterion, name, copy.copy(value))


def _brief(criterion: Criterion) -> str:
    given = ((entry.name, getattr(criterion, entry.name)) for entry in fields(criterion))
    listed = (f"{name}={reprlib.repr(value)}" for name, value in given if value is not None)
    return f"{type(criterion).__name__}({', '.join(listed)})"
