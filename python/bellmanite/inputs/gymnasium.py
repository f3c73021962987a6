"""A Gymnasium environment that lists its transitions, as the toy-text ones do."""

import reprlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..errors import InputError
from ..labels import Label, Labels
from .options import Built, ModelOptions, sized
from .rows import from_rows

END = "end"
_HARMLESS = {
    *("Wrapper", "VectorWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}


def require_gymnasium() -> None:
    if find_spec("gymnasium") is None:
        raise InputError("environments need Gymnasium; run: pip install gymnasium")


def make_environment(name: str, keywords: Mapping[str, Any]) -> Any:
    require_gymnasium()
    import gymnasium

    try:
        with warnings.catch_warnings():
            # They tell of newer versions, which the error for a missing one does too.
            warnings.filterwarnings("ignore", module="gymnasium.envs.registration")
            return gymnasium.make(name, **keywords)
    except gymnasium.error.Error as error:
        raise InputError(f"gym:{name}: {error}") from None
    except (AssertionError, ImportError, LookupError, TypeError, ValueError) as error:
        # An environment fails in its own way on a bad keyword.
        raise InputError(f"gym:{name} cannot be made: {type(error).__name__}: {error}") from None


def from_gymnasium(environment: Any, options: ModelOptions) -> Built:
    if isinstance(environment, str):
        with make_environment(environment, {}) as made:
            return from_gymnasium(made, options)
    inner = getattr(environment, "unwrapped", environment)
    if not hasattr(inner, "P"):
        raise InputError(
            f"{type(inner).__name__} does not list its transitions in P[state][action], so it has "
            "no model to solve; bellmanite.learn can learn from it"
        )
    _check_nothing_is_unlisted(environment, inner)
    states = list(Labels.found_in("state", (state for state, _ in _items(inner.P))).items)
    outcomes = _outcomes(inner.P)
    terminal = _absorbing(outcomes) | set(states).difference(outcome[0] for outcome in outcomes)
    state_of = _renamed("state", states, options.get("state_labels"))
    actions = Labels.found_in("action", (outcome[1] for outcome in outcomes)).items
    action_of = _renamed("action", actions, options.get("action_labels"))

    rows = []
    for state, action, target, probability, reward, ends in outcomes:
        if target not in state_of and not ends:
            raise InputError(f"state {state}, action {action}: P has no next state {target}")
        if state not in terminal:
            label = END if ends and target not in terminal else state_of[target]
            rows.append((state_of[state], action_of[action], label, probability, reward))
    labels = list(state_of.values())
    if any(row[2] is END for row in rows):
        labels.append(END)
    start = getattr(inner, "initial_state_distrib", ())
    starts = {labels[state]: start[state] for state in np.flatnonzero(start).tolist()}
    found: ModelOptions = {"start": starts or None, **options}
    found["state_labels"], found["action_labels"] = labels, list(action_of.values())
    return from_rows(rows, found)


def _renamed(noun: str, own: Sequence[Label], given: Iterable[Label] | None) -> dict[Label, Label]:
    labels = own if given is None else sized(Labels.declared(noun, given), noun, len(own)).items
    return dict(zip(own, labels, strict=True))


def _check_nothing_is_unlisted(environment: Any, inner: Any) -> None:
    if getattr(inner, "fickle_passenger", False):
        raise InputError("Taxi's P leaves out the fickle passenger, so it is another model")
    if changer := changing_wrapper(environment, observations=False):
        raise InputError(
            f"the wrapper {changer} may change the rewards or the actions, which P does not show; "
            "for the model without it, pass env.unwrapped"
        )


def changing_wrapper(environment: Any, observations: bool) -> str | None:
    """The name of a wrapper with a `step` or a `reset` that may change what it passes on."""
    harmless = _HARMLESS if observations else _HARMLESS | {"ObservationWrapper"}
    while environment is not getattr(environment, "unwrapped", environment):
        for method in ("step", "reset"):
            owner = next(kind for kind in type(environment).__mro__ if method in vars(kind))
            if owner.__name__ not in harmless or not owner.__module__.startswith("gymnasium."):
                return type(environment).__name__
        environment = environment.env
    return None


def _items(table: Any) -> Iterable[tuple[Label, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _outcomes(table: Any) -> list[tuple[Any, ...]]:
    listed = []
    for state, actions in _items(table):
        for action, outcomes in _items(actions):
            for outcome in outcomes:
                if not isinstance(outcome, tuple | list) or len(outcome) != 4:
                    raise InputError(
                        f"state {state}, action {action}: expected (probability, next_state, "
                        f"reward, terminated), not {reprlib.repr(outcome)}"
                    )
                probability, target, reward, ends = outcome
                listed.append((state, action, target, probability, reward, bool(ends)))
    return listed


def _absorbing(outcomes: list[tuple[Any, ...]]) -> set[Label]:
    """The states in which every action ends the episode on the spot, and pays nothing."""
    only_ends: dict[Label, bool] = {}
    for state, _, target, _, reward, ends in outcomes:
        only_ends[state] = only_ends.get(state, True) and ends and target == state and reward == 0
    return {state for state, is_absorbing in only_ends.items() if is_absorbing}
