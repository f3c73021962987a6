"""Options: ways of acting that last for many steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..convert import assign, floats, real_number, text_or_empty
from ..criteria import Discounted
from ..errors import InputError
from ..labels import MISSING, Label, Labels
from ..mdp import Mdp, as_model
from .environments import Environment, environment


@dataclass(frozen=True, eq=False)
class Option:
    """initiation: The states where it may start: a collection, or a function that tells.
    policy: Its action in each state: a dict, a function, or one for each state. It stops where it
        has none, or None.
    termination: The chance that it stops on entering a state: a number, a dict with 0 for states
        left out, a function, or one for each state. By default it stops on leaving `initiation`.
    """

    name: str
    initiation: Any
    policy: Mapping[Label, Label] | Callable[[Any], Label] | Iterable[Label]
    termination: Any = None


class OptionModel(NamedTuple):
    """A semi-Markov problem: `bm.solve(*model)` plans with the options."""

    mdp: Mdp
    """The same states, with the options' names as further actions."""
    criterion: Discounted
    """For each pair, the expected discount until it stops."""


def option_to_reach(
    mdp: Mdp, name: str, *, within: Any, targets: Any, discount: float = 0.9
) -> Option:
    """The option that heads for `targets` from the states `within`, and stops on leaving those."""
    mdp = as_model(mdp)
    sets = mdp._members(within, "within"), mdp._members(targets, "targets")
    return labelled(
        mdp,
        _core.option_to_reach(
            mdp._core, text_or_empty(name, "name"), *sets, real_number(discount, "discount")
        ),
    )


def option_model(
    mdp: Mdp,
    options: Iterable[Option],
    discount: float,
    *,
    primitives: bool = True,
    reward: str | None = None,
) -> OptionModel:
    """The exact reward, and the discounted chances of where it stops, of each option.

    Without `primitives`, a state keeps its own actions only if no option starts there.
    """
    mdp = as_model(mdp)
    cores = to_core(described(environment(mdp, reward), options))
    if not isinstance(primitives, bool | np.bool_):
        raise InputError(f"primitives must be True or False, not {primitives!r}")
    core, discounts = _core.option_model(
        mdp._core,
        cores,
        real_number(discount, "discount"),
        bool(primitives),
        text_or_empty(reward, "reward"),
    )
    actions = Labels.of_distinct("action", [*mdp.actions, *(option.name for option in cores)])
    model = Mdp(core, mdp._states, actions, mdp._variables).with_defaults(minimize=mdp.minimize)
    return OptionModel(model, Discounted(discounts))


def labelled(mdp: Mdp, core: _core.TemporalOption) -> Option:
    policy = {mdp.states[s]: mdp.actions[core.policy[s]] for s in core.initiation.tolist()}
    return Option(core.name, list(policy), policy)


def described(env: Environment, options: Iterable[Option]) -> list[dict[str, Any]]:
    states = env._listed("learning with options")
    found = []
    for option in options:
        if not isinstance(option, Option) or not isinstance(option.name, str):
            raise InputError(f"expected an Option with a text for a name, not {option!r}")
        try:
            found.append(_described(env, states, option))
        except InputError as error:
            raise InputError(f"option {option.name!r}: {error}") from None
    return found


def to_core(options: list[dict[str, Any]]) -> list[_core.TemporalOption]:
    cores = [_core.TemporalOption() for _ in options]
    for core, option in zip(cores, options, strict=True):
        for name, value in option.items():
            assign(core, name, value)
    return cores


def _described(env: Environment, states: list[Any], option: Option) -> dict[str, Any]:
    actions = _by_state(env, states, option.policy, None, "the policy")
    none = [action is None or env._actions.find(action) == MISSING == action for action in actions]
    policy = np.full(len(states), MISSING, np.int32)
    policy[~np.array(none)] = env._actions.index_all(
        [action for action, absent in zip(actions, none, strict=True) if not absent]
    )
    chances = option.termination
    if isinstance(chances, Real):
        chances = [chances] * len(states)
    elif isinstance(chances, set | frozenset):
        chances = dict.fromkeys(chances, 1)
    if chances is not None:
        chances = floats(_by_state(env, states, chances, 0, "the termination"), "the termination")
    initiation = np.array(env._members(option.initiation, "initiation"), np.int32)
    return {"name": option.name, "initiation": initiation, "policy": policy, "termination": chances}


def _by_state(env: Environment, states: list[Any], given: Any, absent: Any, what: str) -> list[Any]:
    if callable(given):
        ended = [False] * len(states) if env.mdp is None else env.mdp.terminal.tolist()
        return [absent if end else given(state) for state, end in zip(states, ended, strict=True)]
    if isinstance(given, Mapping):
        entries = [absent] * len(states)
        for state, entry in given.items():
            entries[env._to_core(state)] = entry
        return entries
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != len(states):
        raise InputError(f"{what} must be a dict, a function, or a list for {len(states)} states")
    return list(given)
