"""The model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, pickling
from .convert import Floats, Positions, read_only, text_or_empty
from .errors import InputError
from .inputs.arrays import from_arrays
from .inputs.function import Actions, Outcomes, from_function
from .inputs.gymnasium import from_gymnasium, require_gymnasium
from .inputs.options import CommonOptions, ModelOptions, StateSet, members_of
from .inputs.pairs import from_pairs
from .inputs.quantecon import from_quantecon, is_discrete_dp
from .inputs.rows import from_rows, is_frame
from .labels import MISSING, Label, Labels
from .variables import Variables


class Outcome(NamedTuple):
    """One thing that may follow an action."""

    next_state: Label
    probability: float
    reward: float


@dataclass(frozen=True)
class ModelSummary:
    """The sizes of a model, from `Mdp.summary`."""

    states: int
    actions: int
    pairs: int
    transitions: int
    terminal_states: int
    largest_correction: float
    """The largest distance from 1 of a row's sum, before the row was rescaled."""
    shares_arrays: bool
    """Whether the model reads the caller's arrays instead of a copy."""


class Mdp:
    """A finite Markov decision process. It is immutable, and safe to use from many threads.

    Each state has its own actions, and a state without any is terminal and worth 0. Rows that sum
    to within 1e-5 of 1 are rescaled, and repeated next states add up. A reward of -inf, or a cost
    of +inf, marks an action as unavailable.

    Every `from_` method takes these keywords:

    state_labels, action_labels: The labels, in the order wanted.
    start: A state, a dict of probabilities, or one probability for each state.
    terminal: States that end the process, whatever actions were given for them.
    state_sets: A dict from names to states. Here and in `terminal`, states are a list of labels,
        one boolean for each state, or a function that tells for a label.
    normalize: Rescales rows of any positive sum.
    rates: Makes it a model in continuous time, as `from_rates` does.
    threads: For building the model. The default is one for each core.
    """

    _discount: float | None = None
    _minimize = False

    def __init__(
        self,
        core: _core.Mdp,
        states: Labels | None = None,
        actions: Labels | None = None,
        variables: Variables | None = None,
    ) -> None:
        """For the package itself. Models come from the `from_` methods and from `load`."""
        if type(core) is not _core.Mdp:
            raise TypeError("make a model with Mdp.from_rows or another of the from_ methods")
        self._core = core
        self._variables = variables
        if states is not None:
            self._states = states
        if actions is not None:
            self._actions = actions

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]], **options: Unpack[ModelOptions]) -> Mdp:
        """From rows of (state, action, next_state, probability, reward), in any order.

        Labels are anything hashable. Integers are sorted, and other labels keep their order of
        first appearance. A reward may be left out, or be a dict of named rewards. A data frame is
        read as by `from_table`, or in that order if no column has a known name.
        """
        if is_frame(rows):
            from .formats.tables.model import read_rows

            return read_rows(rows, options)
        return cls(*from_rows(rows, options))

    @classmethod
    def from_table(
        cls, table: Any, *, outcome: int | None = None, **options: Unpack[ModelOptions]
    ) -> Mdp:
        """From a pandas, Polars or Arrow table, or a dict of columns, with a row per transition.

        Columns are found by name, as in a file: state, action, next_state, probability or rate,
        and reward or cost. `outcome` is that of `load`.
        """
        from .formats.tables.model import read_frame

        return read_frame(table, options, outcome)

    @classmethod
    def from_rates(cls, rows: Iterable[Sequence[Any]], **options: Unpack[ModelOptions]) -> Mdp:
        """A model in continuous time, from rows of (state, action, next_state, rate, reward).

        Rewards are earned for each unit of time. A negative rate from a state to itself, as on the
        diagonal of a generator matrix, is passed over.
        """
        options["rates"] = True
        return cls.from_rows(rows, **options)

    @classmethod
    def from_pairs(
        cls,
        states: ArrayLike,
        actions: ArrayLike | Sequence[Label],
        rewards: Any,
        transitions: Any,
        *,
        copy: bool = False,
        **options: Unpack[ModelOptions],
    ) -> Mdp:
        """From a SciPy or dense matrix whose row k belongs to `states[k]` and `actions[k]`.

        `states` numbers the matrix's columns. `rewards` has a number for each row, for each state,
        or for each entry of the matrix, or is a dict of such arrays by name.

        A large model reads `transitions` in place unless `copy` is set. Using it after that matrix
        has changed is an InputError.
        """
        return cls(*from_pairs(states, actions, rewards, transitions, copy, options))

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        layout: Literal["ass", "sas"] = "ass",
        **options: Unpack[ModelOptions],
    ) -> Mdp:
        """From P[a][s, s'], dense or a list of sparse matrices; or P[s, a, s'] with layout="sas".

        `R` is R[s], R[s, a] in either layout, or laid out like `P`; or a dict of these by name.
        """
        return cls(*from_arrays(P, R, layout, options))

    @classmethod
    def from_function(
        cls,
        start: Label,
        actions: Actions,
        outcomes: Outcomes,
        *,
        max_states: int = 1_000_000,
        **options: Unpack[CommonOptions],
    ) -> Mdp:
        """Explores what is reachable from `start`, a state or a dict of probabilities.

        `actions(state)` lists a state's actions, and a plain list serves every state.
        `outcomes(state, action)` lists (next_state, probability, reward).
        """
        return cls(*from_function(start, actions, outcomes, max_states, options))

    @classmethod
    def from_gymnasium(cls, env: Any, **options: Unpack[ModelOptions]) -> Mdp:
        """From a Gymnasium environment, or its ID, that lists its transitions in `P`.

        It keeps the start distribution. Nothing is earned after an outcome that is `terminated`.
        """
        return cls(*from_gymnasium(env, options))

    @classmethod
    def from_quantecon(
        cls, ddp: Any, *, copy: bool = False, **options: Unpack[ModelOptions]
    ) -> Mdp:
        """From a QuantEcon DiscreteDP in either form. Its beta is the default discount.

        `copy` is that of `from_pairs`.
        """
        return cls(*from_quantecon(ddp, copy, options)).with_defaults(discount=float(ddp.beta))

    def with_defaults(self, *, discount: float | None = None, minimize: bool | None = None) -> Mdp:
        """The same model, at no cost, with a `discount` or a direction. None keeps what it has."""
        check_defaults(discount, minimize)
        model = object.__new__(type(self))
        vars(model).update(vars(self))
        model._discount = self._discount if discount is None else float(discount)
        model._minimize = self._minimize if minimize is None else bool(minimize)
        return model

    def save(
        self, path: str | os.PathLike[str], *, format: str | None = None, reward: str | None = None
    ) -> None:
        """Writes the model in the format that the name's ending tells, whole or not at all.

        Its start, state sets, variables, rewards, discount and direction are all kept. A model that
        the format cannot hold is refused.

        reward: Writes only this one of the named rewards.
        """
        from .formats import save

        save(self if reward is None else self._with_only(reward), path, format)

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with a row for each transition, as `from_table` takes it."""
        from .formats.tables.columns import model_columns
        from .formats.tables.writing import to_frame

        return to_frame(model_columns(self), library)

    def to_gymnasium(
        self,
        *,
        reward: str | None = None,
        max_episode_steps: int | None = None,
        max_steps: int | None = None,
    ) -> Any:
        """A Gymnasium environment that samples this model, and truncates long episodes.

        Observations and actions are positions in `states` and `actions`. `max_steps` is another
        name for `max_episode_steps`.
        """
        require_gymnasium()
        from .environment import MdpEnvironment

        return MdpEnvironment(
            self, reward, max_steps if max_episode_steps is None else max_episode_steps
        )

    @property
    def states(self) -> Sequence[Label]:
        """The labels, in the order of every array by state."""
        return self._states.items

    @property
    def actions(self) -> Sequence[Label]:
        """The labels of all states' actions, in the order of the columns of Q."""
        return self._actions.items

    @property
    def num_states(self) -> int:
        """The length of `states`, the terminal ones included."""
        return self._core.num_states

    @property
    def num_actions(self) -> int:
        """The length of `actions`. A state may have fewer."""
        return self._core.num_actions

    @property
    def num_pairs(self) -> int:
        """The state-action pairs, which is the length of every array by pair."""
        return self._core.num_pairs

    @property
    def reward_names(self) -> list[str]:
        """The first is the default."""
        return self._core.reward_names

    @property
    def discount(self) -> float | None:
        """The discount that a solve uses unless it is given one, if the model has any."""
        return self._discount

    @property
    def minimize(self) -> bool:
        """Whether the rewards are costs, which a solve minimises unless it is told otherwise."""
        return self._minimize

    @property
    def start(self) -> Floats | None:
        """The probability of starting in each state, if the model has a start distribution."""
        start = self._core.start
        return start if start.size else None

    @property
    def state_sets(self) -> dict[str, list[Label]]:
        """The labels of the states in each named set, as `Reach` and `Total` take its name."""
        return {
            name: [self.states[state] for state in members.tolist()]
            for name, members in self._core.state_sets.items()
        }

    @property
    def durations(self) -> Floats | None:
        """In continuous time, the mean time until each pair's next jump.

        The model's probabilities and rewards are then those of one jump.
        """
        durations = self._core.durations
        return durations if durations.size else None

    @property
    def variables(self) -> Mapping[str, NDArray[Any]]:
        """Each variable's value in every state, where the model's file has variables."""
        return {} if self._variables is None else self._variables

    @cached_property
    def terminal(self) -> NDArray[np.bool_]:
        """For each state, whether it has no actions."""
        terminal = np.ones(self.num_states, bool)
        terminal[self.pair_states] = False
        return read_only(terminal)

    @cached_property
    def pair_states(self) -> Positions:
        """For each pair, a position in `states`. Pairs are sorted by state and then by action."""
        return read_only(self._core.pair_states())

    @cached_property
    def pair_actions(self) -> Positions:
        """For each pair, a position in `actions`."""
        return read_only(self._core.pair_actions())

    def state_index(self, state: Label = None, **variables: Any) -> int:
        """A state's position in `states`.

        In a model with `variables`, a state may be given by enough of their values to tell it from
        the others, as keywords or as a dict.
        """
        if state is not None and variables:
            raise InputError("give a state either as one argument or by keywords")
        if self._variables is not None and (variables or isinstance(state, Mapping)):
            return self._variables.state_with(variables or state)
        if variables:
            raise InputError("this model has no variables, so a state is given by its label")
        return self._states.index(state)

    def action_index(self, action: Label) -> int:
        """An action's position in `actions`."""
        return self._actions.index(action)

    def mask(self, states: StateSet) -> NDArray[np.bool_]:
        """For each state, whether it is among `states`.

        They are the name of a state set, a label, a collection of labels, one boolean for each
        state, or a function that tells for a label. In a model with `variables` the function is
        given the variables instead, and a text may be an expression such as "x=0 & y>2".
        """
        mask = np.zeros(self.num_states, bool)
        mask[self._members(states, "states")] = True
        return mask

    def actions_of(self, state: Label) -> list[Label]:
        """The labels of a state's own actions. A terminal state has none."""
        return [self.actions[self._core.action_of(pair)] for pair in self._pairs_of(state)]

    def outcomes(self, state: Label, action: Label, reward: str | None = None) -> list[Outcome]:
        """Where an action may lead, with each probability and the named reward."""
        position = self.action_index(action)
        for pair in self._pairs_of(state):
            if self._core.action_of(pair) == position:
                return [
                    Outcome(self.states[branch.next_state], branch.probability, branch.reward)
                    for branch in self._core.branches(pair, text_or_empty(reward, "reward"))
                ]
        raise InputError(f"state {state} has no action {action}")

    def rewards(self, reward: str | None = None) -> Floats:
        """The expected reward of every pair."""
        return self._core.rewards(text_or_empty(reward, "reward"))

    def transitions(self) -> Any:
        """A new SciPy CSR array with one row for each pair."""
        import scipy.sparse

        held = self._core.to_arrays()
        matrix = scipy.sparse.csr_array(
            (held.probabilities, held.next_states, held.row_starts),
            shape=(self.num_pairs, self.num_states),
            copy=True,
        )
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
        return matrix

    def summary(self) -> ModelSummary:
        """The model's sizes, and how far its rows were rescaled."""
        summary = self._core.summary()
        return ModelSummary(*(getattr(summary, field.name) for field in fields(ModelSummary)))

    def __repr__(self) -> str:
        return (
            f"<Mdp: {self.num_states:,} states, {self.num_actions:,} actions, "
            f"{self.num_pairs:,} state-action pairs>"
        )

    def _repr_html_(self) -> str:
        from .notebook import model_html

        return model_html(self)

    def __getstate__(self) -> dict[str, Any]:
        held = self._core.to_arrays()
        return {
            "format": pickling.FORMAT,
            "labels": (self._states, self._actions),
            "pairs": (held.states, held.actions),
            "rewards": [(reward.name, reward.on.name, reward.values) for reward in held.rewards],
            "transitions": (held.row_starts, held.next_states, held.probabilities),
            "start": held.options.start,
            "state_sets": held.options.state_sets,
            "rates": held.options.rates,
            "variables": self._variables,
            "defaults": (self._discount, self._minimize),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.check_format(state["format"])
        self._states, self._actions = state["labels"]
        self._discount, self._minimize = state.get("defaults", (None, False))
        options = _core.ModelOptions()
        options.state_labels, options.action_labels = self._states.core, self._actions.core
        options.start, options.state_sets = state["start"], state["state_sets"]
        options.rates, self._variables = state["rates"], state["variables"]
        states, actions = state["pairs"]
        rewards = [(name, _core.RewardOn[on], values) for name, on, values in state["rewards"]]
        row_starts, next_states, probabilities = state["transitions"]
        self._core = _core.from_pairs(
            len(self._states),
            states,
            actions,
            rewards,
            row_starts,
            next_states,
            probabilities,
            True,
            options,
        )

    @cached_property
    def _states(self) -> Labels:
        return Labels("state", self._core.states)

    @cached_property
    def _actions(self) -> Labels:
        return Labels("action", self._core.actions)

    def _members(self, states: StateSet, what: str) -> Positions:
        if isinstance(states, str) and self._core.has_state_set(states):
            return self._core.state_sets[states]
        is_label = self._states.find(states) != MISSING
        if self._variables is not None and not is_label:
            states = self._variables.resolve(states, self.num_states, self._core.state_sets, what)
        elif isinstance(states, str) and not is_label:
            sets = ", ".join(self._core.state_sets)
            hint = f"; the state sets are {sets}" if sets else ""
            raise InputError(f"{what}: {self._states.unknown(states)}{hint}")
        return members_of(states, self._states, what)

    def _with_only(self, reward: str) -> Mdp:
        self.rewards(reward)
        state = self.__getstate__()
        state["rewards"] = [held for held in state["rewards"] if held[0] == reward]
        model = object.__new__(Mdp)
        model.__setstate__(state)
        return model

    def _pairs_of(self, state: Label) -> range:
        return range(*self._core.pairs_of(self.state_index(state)))


def check_defaults(discount: object, minimize: object) -> None:
    if discount is not None and not (isinstance(discount, Real) and 0 <= float(discount) <= 1):
        raise InputError(f"the discount must be a number from 0 to 1, not {discount!r}")
    if not isinstance(minimize, bool | np.bool_ | None):
        raise InputError(f"minimize must be True or False, not {minimize!r}")


def as_model(model: object) -> Mdp:
    return Mdp.from_quantecon(model) if is_discrete_dp(model) else check_model(model)


def check_model(mdp: object) -> Mdp:
    if isinstance(mdp, Mdp):
        return mdp
    raise wrong_kind("an Mdp", mdp, "see Mdp.from_rows and load")


def wrong_kind(expected: str, given: object, hint: str) -> InputError:
    if hasattr(getattr(given, "model", given), "_simulate"):
        hint = "this needs a table, which a structured model's expand() or expand(policy) gives"
    return InputError(f"expected {expected}, not {type(given).__name__}; {hint}")
