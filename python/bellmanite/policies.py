"""The ways to give a policy.

C++ takes a position in `mdp.actions` for each state, or a probability for each pair.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .convert import Floats, Positions, floats
from .criteria import FiniteHorizon, Total
from .errors import InputError
from .inputs.gymnasium import END
from .inputs.rows import is_frame
from .labels import MISSING, Label
from .mdp import Mdp


@dataclass(frozen=True, eq=False)
class StochasticPolicy:
    """The probability of each state-action pair, for models too uneven for a table of them."""

    pair_probabilities: ArrayLike


Policy: TypeAlias = (
    ArrayLike | Sequence[Any] | Mapping[Label, Any] | Callable[[Any], Any] | StochasticPolicy
)
CorePolicy: TypeAlias = Positions | Floats


def policy_over(mdp: Mdp, policy: Policy, criterion: FiniteHorizon | None) -> CorePolicy:
    """Over a finite horizon, a policy may differ from step to step."""
    policy = _of_result(policy)
    if is_frame(policy):
        policy = _from_frame(mdp, policy, criterion)
    if criterion is None:
        return stationary(mdp, policy)
    steps = _as_array_if_table(policy)
    if not _varies_by_step(mdp, steps, criterion.horizon):
        if not criterion.models:
            return stationary(mdp, steps)
        steps = [steps] * criterion.horizon
    if len(steps) != criterion.horizon:
        raise InputError(f"the policy has {len(steps)} steps for a horizon of {criterion.horizon}")
    if isinstance(steps, np.ndarray) and steps.ndim == 2 and not criterion.models:
        return _from_labels(mdp, steps).ravel()

    models = [criterion._model_at(step, mdp) for step in range(criterion.horizon)]
    blocks: list[NDArray[Any]] = []
    for step, model in enumerate(models):
        try:
            blocks.append(stationary(model, steps[step]))
        except InputError as error:
            raise InputError(f"step {step}: {error}") from None
    if any(block.dtype.kind == "f" for block in blocks):
        blocks = list(map(_as_probabilities, models, blocks))
    return np.concatenate(blocks) if blocks else np.zeros(0, np.int32)


def _of_result(given: Any) -> Any:
    """A solution, an agent or any other result of ours stands for its policy."""
    if not type(given).__module__.startswith(f"{__package__}."):
        return given
    if getattr(given, "is_stochastic", False):
        return StochasticPolicy(given._pair_probabilities)
    return getattr(given, "policy", given)


def stationary(mdp: Mdp, policy: Any) -> CorePolicy:
    policy = _of_result(policy)
    if isinstance(policy, StochasticPolicy):
        return floats(policy.pair_probabilities, "pair_probabilities")
    if isinstance(policy, Mapping):
        mdp._states.index_all(list(policy))
        return _from_choices(mdp, _ask(mdp, lambda state: _look_up(policy, state)))
    if callable(policy):
        return _from_choices(mdp, _ask(mdp, policy))
    policy = _with_end(mdp, _as_array_if_table(policy))
    if isinstance(policy, np.ndarray) and policy.ndim == 2:
        return _from_table(mdp, policy)
    if not isinstance(policy, list | tuple | range) and getattr(policy, "ndim", 0) != 1:
        raise InputError(
            "a policy is an action for each state, a dict, a function, or a table of action "
            f"probabilities, not {reprlib.repr(policy)}"
        )
    if len(policy) != mdp.num_states:
        raise InputError(f"the policy has {len(policy)} actions for {mdp.num_states} states")
    if isinstance(policy, np.ndarray) and policy.dtype.kind != "O":
        return _from_labels(mdp, policy)
    return _from_choices(mdp, list(policy))


def _from_frame(mdp: Mdp, frame: Any, criterion: FiniteHorizon | None) -> Any:
    """A frame without the columns state and action is a plain table of probabilities."""
    from .formats.tables.header import NoHeaderError
    from .formats.tables.policy import read_policy

    try:
        return read_policy(frame, mdp, criterion or Total())
    except NoHeaderError:
        return frame


def _with_end(mdp: Mdp, policy: Any) -> Any:
    """A policy made for an environment knows nothing of the state that `from_gymnasium` adds."""
    is_listed = isinstance(policy, list | tuple) or getattr(policy, "ndim", 0) in (1, 2)
    if not is_listed or not 0 < len(policy) == mdp.num_states - 1:
        return policy
    if not mdp.terminal[-1] or mdp.states != (*range(len(policy)), END):
        return policy
    if isinstance(policy, np.ndarray):
        return np.concatenate([policy, policy[-1:]])
    return [*policy, None]


def _as_array_if_table(policy: Any) -> Any:
    """Nested lists of numbers as an array. Other lists stay, as NumPy would garble their labels."""
    if not isinstance(policy, list | tuple):
        return np.asarray(policy) if hasattr(policy, "__array__") else policy
    if policy and isinstance(policy[0], list | np.ndarray):
        try:
            array = np.asarray(policy)
        except ValueError:
            return policy
        if array.dtype.kind in "fb" or (array.dtype.kind in "iu" and array.ndim == 2):
            return array
    return policy


def _varies_by_step(mdp: Mdp, policy: Any, horizon: int) -> bool:
    if isinstance(policy, np.ndarray):
        if policy.ndim != 2:
            return policy.ndim == 3
        if policy.shape == (mdp.num_states, mdp.num_actions):
            return policy.dtype.kind not in "fb" and policy.shape == (horizon, mdp.num_states)
        return bool(policy.shape[1] == mdp.num_states)
    if not isinstance(policy, list | tuple):
        return False
    if not policy:
        return True
    first = policy[0]
    is_policy = callable(first) or isinstance(first, Mapping | list | np.ndarray | StochasticPolicy)
    return is_policy and mdp._actions.find(first) == MISSING


def _look_up(policy: Mapping[Label, Any], state: Label) -> Any:
    try:
        return policy[state]
    except KeyError:
        raise InputError(f"state {state}: the policy has no action") from None


def _ask(mdp: Mdp, policy: Callable[[Label], Any]) -> list[Any]:
    return [
        None if is_terminal else policy(state)
        for state, is_terminal in zip(mdp.states, mdp.terminal.tolist(), strict=True)
    ]


def _from_labels(mdp: Mdp, labels: NDArray[Any]) -> Positions:
    """The last axis runs over states."""
    positions = mdp._actions.find_all(labels)
    if not (positions == MISSING).any():
        return positions
    for *step, state in np.argwhere((positions == MISSING) & ~mdp.terminal)[:1]:
        place = f"step {step[0]}, " if step else ""
        unknown = mdp._actions.unknown(labels[*step, state])
        raise InputError(f"{place}state {mdp.states[state]}: the policy takes the {unknown}")
    return positions


def _from_choices(mdp: Mdp, choices: list[Any]) -> CorePolicy:
    """Each state's choice is an action, or their probabilities as a dict or a vector."""
    if not any(issubclass(kind, Mapping | list | np.ndarray) for kind in set(map(type, choices))):
        return _from_labels(mdp, np.fromiter(choices, object, len(choices)))
    states, actions, probabilities = [], [], []
    for state in np.flatnonzero(~mdp.terminal).tolist():
        for action, probability in _weighted(mdp, state, choices[state]):
            if (position := mdp._actions.find(action)) == MISSING:
                unknown = mdp._actions.unknown(action)
                raise InputError(f"state {mdp.states[state]}: the policy takes the {unknown}")
            states.append(state)
            actions.append(position)
            probabilities.append(probability)
    return on_pairs(
        mdp, np.array(states, int), np.array(actions, int), floats(probabilities, "probabilities")
    )


def _weighted(mdp: Mdp, state: int, choice: Any) -> Iterable[tuple[Label, Any]]:
    if isinstance(choice, Mapping):
        return choice.items()
    if not isinstance(choice, list | np.ndarray) or getattr(choice, "ndim", 1) == 0:
        return [(choice, 1)]
    if len(choice) != mdp.num_actions:
        raise InputError(
            f"state {mdp.states[state]}: the policy has {len(choice)} probabilities "
            f"for {mdp.num_actions} actions"
        )
    return zip(mdp.actions, choice, strict=True)


def _from_table(mdp: Mdp, given: NDArray[Any]) -> Floats:
    if given.shape != (mdp.num_states, mdp.num_actions):
        raise InputError(
            f"action probabilities must have shape ({mdp.num_states}, {mdp.num_actions}) for "
            f"states and actions, not {given.shape}"
        )
    table = floats(given, "action probabilities")
    states, actions = np.nonzero(table)
    return on_pairs(mdp, states, actions, table[states, actions])


def _as_probabilities(mdp: Mdp, policy: Any) -> CorePolicy:
    if policy.dtype.kind == "f":
        return floats(policy, "action probabilities")
    return on_pairs(mdp, np.arange(mdp.num_states), policy, np.ones(mdp.num_states))


def on_pairs(
    mdp: Mdp, states: NDArray[Any], actions: NDArray[Any], probabilities: Floats
) -> Floats:
    """The probability of every pair, from entries by position. Terminal states' are ignored."""
    used = (probabilities != 0) & ~mdp.terminal[states]
    states, actions = states[used], actions[used]
    wanted = states.astype(np.int64) * mdp.num_actions + actions
    keys = mdp.pair_states.astype(np.int64) * mdp.num_actions + mdp.pair_actions
    pairs = np.searchsorted(keys, wanted).clip(max=mdp.num_pairs - 1)
    for entry in np.flatnonzero(keys[pairs] != wanted)[:1]:
        raise InputError(
            f"state {mdp.states[states[entry]]}, action {mdp.actions[actions[entry]]}: "
            "the policy takes an action that the state does not have"
        )
    return np.bincount(pairs, probabilities[used], mdp.num_pairs).astype(np.float64, copy=False)
