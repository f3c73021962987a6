"""One rank's part of a model."""

from __future__ import annotations

import operator
from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from .. import _core
from ..convert import Floats, Integers, assign, check_keywords, floats, integers, is_sparse
from ..errors import InputError
from ..inputs.function import Actions, Outcomes, listed_outcomes
from ..inputs.options import is_collection
from ..inputs.rewards import DEFAULT_NAME, ON_PAIR, ON_TRANSITION, Reward, at_entries, named
from ..labels import Label, Labels, number
from ..mdp import ModelSummary
from .ranks import Comm, Ranks, ranks_of


class ShareOptions(TypedDict, total=False):
    """As for `Mdp`, but `terminal` lists states, and `start` is one or a dict of them."""

    terminal: Iterable[int] | None
    start: int | Mapping[int, float] | None
    normalize: bool
    threads: int | None


class Part(NamedTuple):
    """What a rank has read or built, with states by their numbers in the whole model."""

    num_states: int
    own: range
    action_labels: Labels
    states: Integers
    actions: Integers
    next_states: Integers
    probabilities: Floats
    rewards: list[Reward]
    row_starts: Integers | None = None
    """With these, `states` and `actions` are of pairs, and otherwise of transitions."""
    start: Floats | None = None
    discount: float | None = None
    minimize: bool = False
    may_share: bool = False
    """Whether the model may go on reading `probabilities`."""


class DistributedMdp:
    """This rank's part of a model whose states are the numbers from 0. No rank holds the whole.

    All ranks make it, and solve it, together. If that fails on one rank it raises on all, with that
    rank's message. `load(path, comm=comm)` makes one from a file.
    """

    def __init__(self, ranks: Ranks, make_part: Callable[[], Part], options: ShareOptions) -> None:
        with ranks.together():
            check_keywords(options, ShareOptions.__annotations__)
            part = make_part()
            core_options = _core_options(part, options)
        common = ranks.core, (part.own.start, part.own.stop), part.num_states
        chosen = part.states, part.actions
        outcomes = part.next_states, part.probabilities
        self._core = (
            _core.DistributedMdp.from_rows(*common, *chosen, *outcomes, part.rewards, core_options)
            if part.row_starts is None
            else _core.DistributedMdp.from_pairs(
                *common,
                *chosen,
                part.rewards,
                part.row_starts,
                *outcomes,
                part.may_share,
                core_options,
            )
        )
        self._ranks = ranks
        self._actions = part.action_labels
        self.states = part.own
        """This rank's."""
        self.num_states = part.num_states
        """Of the whole model."""
        self.discount = part.discount
        self.minimize = part.minimize

    @classmethod
    def from_function(
        cls,
        num_states: int,
        actions: Actions,
        outcomes: Outcomes,
        *,
        comm: Comm,
        **options: Unpack[ShareOptions],
    ) -> DistributedMdp:
        """Calls the functions, which are those of `Mdp.from_function`, for this rank's states."""
        ranks = ranks_of(comm)
        return cls(ranks, lambda: _enumerated(ranks, num_states, actions, outcomes), options)

    @classmethod
    def from_pairs(
        cls,
        states: Any,
        actions: Any,
        rewards: Any,
        transitions: Any,
        *,
        comm: Comm,
        own: range | None = None,
        **options: Unpack[ShareOptions],
    ) -> DistributedMdp:
        """From the rows of this rank's state-action pairs, with a column for every state.

        rewards: One for each of these pairs, a matrix like `transitions`, or a dict of such.
        own: This rank's states; by default `even_share(num_states, comm)`. The ranks' ranges must
            follow one another.
        """
        ranks = ranks_of(comm)
        return cls(
            ranks, lambda: _of_pairs(ranks, states, actions, rewards, transitions, own), options
        )

    @property
    def actions(self) -> Any:
        """The labels that this rank knows."""
        return self._actions.items

    @property
    def num_ghosts(self) -> int:
        """How many values of other ranks this one receives in each sweep, at 8 bytes each."""
        return self._core.num_ghosts

    def summary(self) -> ModelSummary:
        """Of the whole model."""
        held = self._core.summary
        return ModelSummary(*(getattr(held, field.name) for field in fields(ModelSummary)))

    def by_own_state(self, numbers: Any, what: str) -> Floats:
        """From a vector for this rank's states or for all, or a dict in which the others are 0."""
        return _by_own_state(numbers, self.states, self.num_states, what)

    def __repr__(self) -> str:
        return f"<DistributedMdp: states {self.states} of {self.num_states}>"


def _by_own_state(numbers: Any, own: range, num_states: int, what: str) -> Floats:
    if isinstance(numbers, Mapping):
        states = _checked_states(list(numbers), num_states, what)
        is_own = (states >= own.start) & (states < own.stop)
        vector = np.zeros(len(own))
        vector[states[is_own] - own.start] = floats(list(numbers.values()), what)[is_own]
        return vector
    vector = floats(numbers, what)
    if vector.shape not in ((len(own),), (num_states,)):
        raise InputError(
            f"{what} must have one number for each of this rank's {len(own)} states, or of all "
            f"{num_states}, but has shape {vector.shape}"
        )
    return vector if len(vector) == len(own) else vector[own.start : own.stop]


def _checked_states(given: Any, num_states: int, what: str) -> Integers:
    listed = list(given) if is_collection(given) else [given]
    try:
        return Labels.of_range("state", num_states).index_all(listed)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def _core_options(part: Part, options: ShareOptions) -> _core.ModelOptions:
    core = _core.ModelOptions()
    core.action_labels = part.action_labels.core
    if (start := options.get("start")) is not None:
        shares = start if isinstance(start, Mapping) else {start: 1}
        core.start = _by_own_state(shares, part.own, part.num_states, "start")
    elif part.start is not None:
        core.start = part.start
    if (terminal := options.get("terminal")) is not None:
        states = _checked_states(terminal, part.num_states, "terminal").tolist()
        core.terminal = [state for state in states if state in part.own]
    assign(core, "normalize", options.get("normalize"))
    assign(core, "threads", options.get("threads"))
    return core


def _enumerated(ranks: Ranks, num_states: int, actions: Actions, outcomes: Outcomes) -> Part:
    try:
        own = ranks.even_share(operator.index(num_states))
    except TypeError:
        raise InputError(f"num_states must be a whole number, not {num_states!r}") from None
    always = None if callable(actions) else list(actions)
    positions: dict[Label, int] = {}
    # Typed arrays, as lists of Python numbers would take several times the model's memory.
    states, chosen, starts, next_states = array("i"), array("i"), array("q", [0]), array("q")
    probabilities, rewards = array("d"), array("d")
    for state in own:
        available = actions(state) if callable(actions) else always
        if available is None or not is_collection(available):
            raise InputError(f"state {state}: expected a list of actions, not {available!r}")
        for action in available:
            for outcome in listed_outcomes(outcomes(state, action), state, action):
                try:
                    next_states.append(outcome[0] if outcome[1] != 0 else state)
                    probabilities.append(outcome[1])
                    rewards.append(outcome[2] if len(outcome) == 3 else 0)
                except (TypeError, OverflowError):
                    raise InputError(
                        f"state {state}, action {action}: an outcome must be a state's number, a "
                        f"probability and a reward, not {outcome!r}"
                    ) from None
            states.append(state)
            chosen.append(positions.setdefault(action, len(positions)))
            starts.append(len(next_states))
    labels = Labels.found_in("action", positions)
    return Part(
        num_states,
        own,
        labels,
        np.asarray(states),
        labels.find_all(list(positions))[np.asarray(chosen)],
        np.asarray(next_states),
        np.asarray(probabilities),
        [(DEFAULT_NAME, ON_TRANSITION, np.asarray(rewards))],
        np.asarray(starts),
        may_share=True,
    )


def _of_pairs(
    ranks: Ranks, states: Any, actions: Any, rewards: Any, transitions: Any, own: range | None
) -> Part:
    if not is_sparse(transitions):
        from scipy.sparse import csr_array

        if (dense := floats(transitions, "transitions")).ndim != 2:
            raise InputError(f"transitions must have shape (pairs, states), not {dense.shape}")
        transitions = csr_array(dense)
    transitions = transitions.tocsr()
    pairs, num_states = transitions.shape
    if own is None:
        own = ranks.even_share(num_states)
    elif not isinstance(own, range) or own.step != 1 or not 0 <= own.start <= own.stop < 2**31:
        raise InputError(f"own must be a range of states, not {own!r}")
    if (state_column := integers(states)) is None:
        raise InputError("states must be a vector of integers that number the columns")
    labels, action_column = _numbered(actions)

    def reward(name: str, values: Any) -> Reward:
        values = values if is_sparse(values) else floats(values, "rewards")
        if values.shape == (pairs, num_states):
            return name, ON_TRANSITION, at_entries(values, transitions)
        if values.shape != (pairs,):
            raise InputError(
                f"rewards must have shape ({pairs},) for this rank's pairs or "
                f"{transitions.shape} for their transitions, not {values.shape}"
            )
        return name, ON_PAIR, values

    return Part(
        num_states,
        own,
        labels,
        state_column,
        action_column,
        np.ascontiguousarray(transitions.indices),
        floats(transitions.data, "transitions"),
        [reward(name, values) for name, values in named(rewards)],
        np.ascontiguousarray(transitions.indptr),
    )


def _numbered(actions: Any) -> tuple[Labels, Integers]:
    if not is_collection(actions):
        raise InputError("actions must have one entry for each row of transitions")
    column = integers(actions)
    if column is not None and column.size > 0 and 0 <= column.min() <= column.max() < column.size:
        return Labels.of_range("action", int(column.max()) + 1), column
    return number("action", list(actions) if column is None else column)
