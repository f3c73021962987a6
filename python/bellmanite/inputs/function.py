"""Functions that list a state's actions and an action's outcomes."""

import math
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ..convert import real_number
from ..errors import InputError
from ..labels import Label, Labels
from .options import Built, CommonOptions, ModelOptions, StateSet, is_collection
from .rows import from_rows

Actions: TypeAlias = Callable[[Any], Iterable[Label]] | Iterable[Label]
Outcomes: TypeAlias = Callable[[Any, Any], Iterable[Sequence[Any]]]


def from_function(
    start: Label, actions: Actions, outcomes: Outcomes, max_states: int, options: CommonOptions
) -> Built:
    if not callable(outcomes) or not (callable(actions) or isinstance(actions, Iterable)):
        raise InputError("outcomes must be a function, and actions a function or a list")
    if math.isnan(real_number(max_states, "max_states")):
        raise InputError("max_states is NaN")
    starts = list(start) if isinstance(start, Mapping) else [start]
    actions_of = actions if callable(actions) else _always(list(actions))
    is_terminal = _predicate(options.get("terminal"))

    found = list(Labels.found_in("state", starts).items)
    seen = set(found)
    rows = []
    for state in found:  # The list grows as it is walked.
        if is_terminal(state):
            continue
        available = actions_of(state)
        if not is_collection(available):
            raise InputError(f"state {state}: expected a list of actions, not {available!r}")
        for action in available:
            for next_state, *numbers in listed_outcomes(outcomes(state, action), state, action):
                if numbers[0] == 0:
                    next_state = state  # What cannot happen is not explored.
                elif next_state not in seen:
                    seen.add(next_state)
                    found.append(next_state)
                rows.append((state, action, next_state, *numbers))
            if len(found) > max_states:
                raise InputError(
                    f"more than {max_states} states can be reached, among them {found[-1]}; "
                    "bound the model, or raise max_states"
                )

    explored: ModelOptions = {**options, "start": start, "terminal": None}
    if options.get("state_labels") is None:
        explored["state_labels"] = Labels.found_in("state", found).items
    return from_rows(rows, explored)


def _always(actions: list[Label]) -> Callable[[Label], list[Label]]:
    return lambda state: actions


def _predicate(states: StateSet | None) -> Callable[[Label], bool]:
    if callable(states):
        return states
    if states is None:
        return lambda state: False
    members = set(states) if is_collection(states) else set()
    if isinstance(states, Hashable):
        members.add(states)
    return members.__contains__


def listed_outcomes(outcomes: Any, state: Label, action: Label) -> list[Sequence[Any]]:
    if isinstance(outcomes, Mapping):
        outcomes = outcomes.items()
    listed = list(outcomes) if is_collection(outcomes) else [outcomes]
    if not listed:
        raise InputError(f"state {state}, action {action}: there are no outcomes")
    for outcome in listed:
        if not isinstance(outcome, tuple | list) or not 2 <= len(outcome) <= 3:
            raise InputError(
                f"state {state}, action {action}: outcomes must be a list of "
                f"(next_state, probability, reward), but has {reprlib.repr(outcome)}"
            )
        try:
            hash(outcome[0])
        except TypeError:
            raise InputError(
                f"state {state}, action {action}: next state {reprlib.repr(outcome[0])} "
                "is not hashable; use a tuple"
            ) from None
    return listed
