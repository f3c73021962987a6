"""What every way of making a model accepts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np

from .. import _core
from ..convert import Floats, Positions, assign, check_keywords, floats
from ..errors import InputError
from ..labels import MISSING, Label, Labels

StateSet: TypeAlias = Iterable[Label] | Callable[[Label], bool] | Label
"""Labels, one label, a boolean for each state, or a function that tells for a state."""

Built: TypeAlias = tuple[_core.Mdp, Labels | None, Labels | None]
"""A model with its states and actions. None means that C++ holds the labels in full."""


class CommonOptions(TypedDict, total=False):
    state_labels: Iterable[Label] | None
    action_labels: Iterable[Label] | None
    terminal: StateSet | None
    state_sets: Mapping[str, StateSet] | None
    normalize: bool
    rates: bool
    threads: int | None


class ModelOptions(CommonOptions, total=False):
    start: Any


def declared_states(options: ModelOptions) -> Labels | None:
    given = options.get("state_labels")
    return None if given is None else Labels.declared("state", given)


def declared_actions(options: ModelOptions) -> Labels | None:
    given = options.get("action_labels")
    return None if given is None else Labels.declared("action", given)


def sized(labels: Labels | None, noun: str, count: int) -> Labels:
    """The labels of an axis of `count` entries."""
    if labels is None:
        return Labels.of_range(noun, count)
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} {noun}_labels for {count} {noun}s")
    return labels


def core_options(
    options: ModelOptions, states: Labels, actions: Labels | None
) -> _core.ModelOptions:
    check_keywords(options, ModelOptions.__annotations__)
    core = _core.ModelOptions()
    core.state_labels = states.core
    if actions is not None:
        core.action_labels = actions.core
    if (start := options.get("start")) is not None:
        core.start = start_distribution(start, states)
    if (terminal := options.get("terminal")) is not None:
        core.terminal = members_of(terminal, states, "terminal").tolist()
    if (sets := options.get("state_sets")) is not None:
        if not isinstance(sets, Mapping) or not all(isinstance(name, str) for name in sets):
            raise InputError("state_sets must be a dict from names to states")
        core.state_sets = {
            name: members_of(members, states, f"state set {name}").tolist()
            for name, members in sets.items()
        }
    assign(core, "normalize", options.get("normalize"))
    assign(core, "rates", options.get("rates"))
    assign(core, "threads", options.get("threads"))
    return core


def by_state(numbers: object, states: Labels, what: str) -> Floats:
    """One number for each state, from a vector or from a dict in which the others are 0."""
    if isinstance(numbers, Mapping):
        vector = np.zeros(len(states))
        try:
            vector[states.index_all(list(numbers))] = floats(list(numbers.values()), "the values")
        except ValueError as error:
            raise InputError(f"{what}: {error}") from None
        return vector
    vector = floats(numbers, what)
    if vector.shape != (len(states),):
        raise InputError(
            f"{what} must have one number for each of {len(states)} states, "
            f"but has shape {vector.shape}"
        )
    return vector


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def members_of(members: StateSet, states: Labels, what: str) -> Positions:
    if (position := states.find(members)) != MISSING:
        return np.array([position], np.int32)
    if callable(members):
        members = [bool(members(state)) for state in states.items]
    if isinstance(members, np.ndarray) and members.ndim == 1:
        listed: Any = members
        is_mask = members.dtype == bool
    else:
        listed = list(members) if is_collection(members) else [members]
        is_mask = bool(listed) and all(isinstance(item, bool | np.bool_) for item in listed)
    if is_mask and len(listed) == len(states):
        return np.flatnonzero(listed).astype(np.int32)
    if is_mask and not isinstance(states.items[0], bool):
        raise InputError(f"{what} has {len(listed)} booleans for {len(states)} states")
    try:
        return states.index_all(listed)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def start_distribution(start: object, states: Labels) -> Floats:
    if states.find(start) != MISSING or not is_collection(start):
        return by_state({start: 1}, states, "start")
    if isinstance(start, tuple) and len(start) != len(states):
        raise InputError(f"start: {states.unknown(start)}")
    return by_state(start, states, "start")
