"""Between a player's labelled strategy and C++'s probability for each of their choices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from ..convert import Floats, read_only
from ..labels import Label, Labels
from ..mdp import Mdp
from ..policies import StochasticPolicy, stationary


class Seat:
    """One player's actions in every state."""

    def __init__(self, states: Labels, actions: Labels, choices: _core.GameChoices) -> None:
        self.states = states
        self.actions = actions
        self._choices = choices

    def span(self, state: Label) -> slice:
        position = self.states.index(state)
        return slice(*self._choices.first[position : position + 2].tolist())

    def actions_in(self, state: Label) -> list[Label]:
        return [self.actions.items[a] for a in self._choices.actions[self.span(state)].tolist()]

    def table(self, probabilities: Floats) -> Floats:
        table = np.zeros((len(self.states), len(self.actions)))
        table[self.choice_states, self._choices.actions] = probabilities
        return read_only(table)

    def probabilities(self, strategy: Any) -> Floats:
        """From a policy in any form that an Mdp takes. It is not asked where there is no choice."""
        if isinstance(strategy, Mapping):
            strategy = {**self._forced, **strategy}
        elif callable(rule := strategy):
            forced = self._forced
            strategy = lambda state: forced[state] if state in forced else rule(state)  # noqa: E731
        policy = stationary(self._outline, strategy)
        if policy.dtype == np.float64:
            return np.asarray(policy, np.float64)
        return np.asarray(policy[self.choice_states] == self._choices.actions, np.float64)

    @property
    def choice_actions(self) -> Any:
        return self._choices.actions

    @cached_property
    def choice_states(self) -> Any:
        return np.repeat(np.arange(len(self.states)), np.diff(self._choices.first))

    @cached_property
    def _forced(self) -> dict[Label, Label]:
        first = self._choices.first
        states = np.flatnonzero(np.diff(first) == 1)
        actions = self._choices.actions[first[states]]
        pairs = zip(states.tolist(), actions.tolist(), strict=True)
        return {self.states.items[state]: self.actions.items[action] for state, action in pairs}

    @cached_property
    def _outline(self) -> Mdp:
        """A model with the player's states and actions, in which nothing happens."""
        options = _core.ModelOptions()
        options.state_labels, options.action_labels = self.states.core, self.actions.core
        states, actions = self.choice_states, self._choices.actions
        core = _core.from_rows(
            len(self.states), states, actions, states, np.ones(len(states)), [], options
        )
        return Mdp(core, self.states, self.actions)


class Play(ABC):
    """A stationary strategy for each player."""

    @abstractmethod
    def _seating(self) -> tuple[Labels, Sequence[Seat], Sequence[Floats]]:
        """The players, their seats, and the probabilities of their choices."""

    @property
    def strategies(self) -> tuple[Floats, ...]:
        """For each player, a table of probabilities: states by that player's actions."""
        _, seats, probabilities = self._seating()
        return tuple(seat.table(own) for seat, own in zip(seats, probabilities, strict=True))

    @property
    def policies(self) -> tuple[StochasticPolicy, ...]:
        """The same without the actions that a state lacks, as `Game.against` models take them."""
        return tuple(map(StochasticPolicy, self._seating()[2]))

    def strategy(self, state: Label, player: Label) -> dict[Label, float]:
        """The probability of each action that a player takes in a state."""
        players, seats, probabilities = self._seating()
        position = players.index(player)
        chances = probabilities[position][seats[position].span(state)].tolist()
        pairs = zip(seats[position].actions_in(state), chances, strict=True)
        return {action: chance for action, chance in pairs if chance > 0}
