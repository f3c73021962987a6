"""What a search is given to spend, and what it finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, Listener, assigned, check_keywords, check_listener
from ..pickling import Versioned
from ..text import counted, figure, printable, table
from .games import Game


class PlanBudget(TypedDict, total=False):
    """A search ends at whichever limit comes first."""

    simulations: float | None
    time_limit: float | None
    """In seconds."""
    horizon: int | None
    """The decisions that are left. Nothing counts after them."""
    progress: Listener | None
    """Called about ten times a second."""


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Versioned):
    """What a search has found in one state. Values are those of the player to move."""

    action: Any
    """The one with the most visits, unless one is proven to be better."""
    value: float
    proven: bool
    """Whether the value is exact and the action optimal. Otherwise both are estimates."""
    actions: list[Any]
    """Those available, in the order of `visits`, `q` and `priors`."""
    visits: NDArray[np.int64]
    q: Floats
    """Each action's mean return, or NaN without visits."""
    priors: Floats
    simulations: int
    reused: int
    """The simulations that were taken over from earlier searches."""
    nodes: int
    seconds: float

    def __repr__(self) -> str:
        return (
            f"<Plan: action {printable(self.action)}, value {figure(self.value, 3)}"
            f"{', proven' if self.proven else ''}, {counted(self.simulations, 'simulation')}>"
        )

    def __str__(self) -> str:
        rows = [
            [printable(action), f"{visits:,}", figure(q, 3) if visits else "", f"{prior:.3f}"]
            for action, visits, q, prior in zip(
                self.actions, self.visits, self.q, self.priors, strict=True
            )
        ]
        return f"{repr(self)[1:-1]}\n{table(['action', 'visits', 'q', 'prior'], rows, (1, 2, 3))}"


def searched(
    searcher: _core.SearchPlanner | _core.SelfPlayAgent,
    game: Game,
    state: Any,
    budget: Mapping[str, Any],
) -> Plan:
    check_keywords(budget, PlanBudget.__annotations__)
    limits = assigned(_core.PlanBudget(), {**budget, "progress": None})
    listener = check_listener(budget.get("progress"))
    core = searcher.plan(game._root(state), limits, listener)
    same = ("value", "proven", "q", "priors", "simulations", "reused", "nodes", "seconds")
    return Plan(
        action=game._label(core.action),
        actions=[game._label(action) for action in core.actions],
        visits=np.array(core.visits, np.int64),
        **{name: getattr(core, name) for name in same},
    )
