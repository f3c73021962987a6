"""Monte Carlo tree search."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Literal, Unpack

from .. import _core
from ..convert import Floats, assigned, check_keywords, floats
from ..errors import InputError
from ..exclusive import Exclusive
from .agent import Agent
from .games import Game
from .models import game_of
from .plans import Plan, PlanBudget, searched

DEFAULT_DISCOUNT = 0.99
_LIMITS = ("simulations", "time_limit")


class PlannerOptions(PlanBudget, total=False):
    discount: float | None
    """The default is the model's own; or else 1 for two players or with a horizon, and 0.99."""
    minimize: bool | None
    reward: str | None
    seed: int
    rule: Literal["uct", "puct"] | None
    """By default "uct" with rollouts, and "puct" with an evaluator."""
    exploration: float | None
    """By default 1.25 for PUCT; for UCT, 0.5 with two players and 1 with one."""
    evaluator: Agent | Callable[[list[Any]], Any] | None
    """Takes a list of states, and gives their values to the player to move, or (priors, values)."""
    batch_size: int
    """The most states in one call of the evaluator."""
    rollouts: int
    """Without an evaluator, a new node is worth the mean of so many games of random moves."""
    rollout_steps: int | None
    widening: float
    """With chance, a move that has had n visits keeps at most 1 + widening * sqrt(n) outcomes."""
    reuse: bool
    max_bytes: float
    """A tree of this size stops growing. By default 1e9."""


class Planner(Exclusive):
    """Monte Carlo tree search that keeps its tree from one move to the next.

    Each simulation walks down by the largest Q + exploration * range * sqrt(ln N / n) for UCT, or
    Q + exploration * range * prior * sqrt(N) / (1 + n) for PUCT, and adds one node. Without chance,
    it passes exact values up from the ends of the game, and stops once the root is proven.

    A budget that is given here is the default of each plan. With none, it is 10,000 simulations.
    """

    def __init__(self, source: Any, **options: Unpack[PlannerOptions]) -> None:
        super().__init__()
        check_keywords(options, PlannerOptions.__annotations__)
        given: dict[str, Any] = dict(options)
        self.game = game_of(source, given.pop("reward", None))
        self._budget = {name: given.pop(name, None) for name in PlanBudget.__annotations__}
        rule, evaluator = given.pop("rule", None), given.pop("evaluator", None)
        self._agent = evaluator if isinstance(evaluator, Agent) else None
        given |= self.game._objective(given)
        if self._agent is not None:
            given |= self._agent._objective_for(self.game, options)
        self._given = given
        self._core_options = core = assigned(_core.PlannerOptions(), given)
        if rule is not None:
            if rule not in ("uct", "puct"):
                raise InputError(f'rule must be "uct" or "puct", not {reprlib.repr(rule)}')
            core.set_rule(rule == "puct")
        if evaluator is not None:
            core.set_evaluator(self._agent._core if self._agent else _adapted(self.game, evaluator))
        self._cores: dict[float, _core.SearchPlanner] = {}
        self._core_for(self._budget["horizon"])

    def plan(self, state: Any = None, **budget: Unpack[PlanBudget]) -> Plan:
        """Searches from a state, by default the start.

        If that is within three moves of the last root, what is known below it is kept.
        """
        has_own = any(budget.get(name) is not None for name in _LIMITS)
        limits = self._budget | (dict.fromkeys(_LIMITS) if has_own else {}) | budget
        with self._held(), self._agent._held() if self._agent else nullcontext():
            return searched(self._core_for(limits["horizon"]), self.game, state, limits)

    def act(self, state: Any) -> Any:
        """The action of `plan`."""
        return self.plan(state).action

    def __repr__(self) -> str:
        return f"<Planner on {self.game!r}>"

    def _core_for(self, horizon: Any) -> _core.SearchPlanner:
        """The default discount depends on whether there is a horizon, and a tree has only one."""
        if self._given["discount"] is None:
            endless = horizon is None and self.game.players == 1
            self._core_options.discount = DEFAULT_DISCOUNT if endless else 1
        if (discount := self._core_options.discount) not in self._cores:
            self._cores = {discount: _core.SearchPlanner.make(self.game._core, self._core_options)}
        return self._cores[discount]


def plan(source: Any, state: Any = None, **options: Unpack[PlannerOptions]) -> Plan:
    """One search from a state of a game, a model or a simulator; see `Planner`."""
    return Planner(source, **options).plan(state)


def _adapted(game: Game, evaluator: Any) -> Callable[[Floats], tuple[Floats | None, Floats]]:
    if not callable(evaluator):
        raise InputError(f"evaluator must be a function or an Agent, not {reprlib.repr(evaluator)}")

    def evaluate(numbers: Floats) -> tuple[Floats | None, Floats]:
        states = game._unpack_all(numbers)
        found = evaluator(states)
        is_pair = isinstance(found, tuple) and len(found) == 2 and hasattr(found[0], "__len__")
        priors, values = found if is_pair else (None, found)
        if priors is not None:
            priors = floats(priors, "the evaluator's priors")
            if priors.shape != (wanted := (len(states), game.num_actions)):
                raise InputError(f"the evaluator's priors have shape {priors.shape}, not {wanted}")
        return priors, floats(values, "the evaluator's values")

    return evaluate
