"""A policy from a log of transitions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import assign, floats
from ..criteria import Discounted
from ..errors import InputError
from ..labels import Label, Labels, number
from ..mdp import Mdp, as_model
from ..solution import Solution
from ..solving import solve
from ..text import counted
from .recipe import DEFAULT_DISCOUNT


@dataclass(frozen=True, eq=False, repr=False)
class LogFit:
    """The model that a log suggests, solved. Its bounds are for that model, not for the world."""

    solution: Solution
    counts: NDArray[np.int64]
    """How often the log has each pair of `mdp`."""
    uncovered: list[tuple[Label, Label]]
    """The states and actions that the log never pairs. The model leaves them out."""
    unexplored: list[Label]
    """The states that are not terminal and are never left."""
    policy: NDArray[Any]
    """For the states of `mdp`, or of the model that it is like."""

    @property
    def mdp(self) -> Mdp:
        """The estimated model."""
        return self.solution.mdp

    def __repr__(self) -> str:
        return (
            f"<LogFit: {counted(int(self.counts.sum()), 'transition')}, "
            f"{counted(len(self.uncovered), 'pair')} not covered>"
        )


def from_log(
    log: Any,
    *,
    discount: float | None = None,
    minimize: bool | None = None,
    like: Mdp | None = None,
    unexplored_value: float | None = None,
    progress: Callable[[_core.Progress], object] | None = None,
    **settings: Any,
) -> LogFit:
    """Estimates the model behind logged transitions, and solves it.

    log: A file or a frame with the columns state, action, reward (or cost), next_state and
        optionally terminated; or a list of such rows, in that order. Without `terminated`, a state
        that is never left is terminal.
    like: A model that says which states and pairs there are. The policy is then in its order.
    unexplored_value: The worth of a state that is not terminal and is never left. The default is
        the log's worst reward for ever, so that no policy seeks it out.
    settings: `sheet` and `encoding`, as for `bm.load`.
    """
    from ..formats.tables.experience import read_log

    like = None if like is None else as_model(like)
    known: tuple[Labels | None, Labels | None]
    known = (None, None) if like is None else (like._states, like._actions)
    is_table = isinstance(log, str | os.PathLike | dict) or hasattr(log, "columns")
    read = read_log(log, *known, **settings) if is_table else _from_rows(log, *known)

    options = _core.EstimateOptions()
    if like is not None:
        options.like = like._core
        discount = like.discount if discount is None else discount
    if minimize is None:
        minimize = read.are_costs or (like is not None and like.minimize)
    assign(options, "discount", DEFAULT_DISCOUNT if discount is None else discount)
    assign(options, "minimize", minimize)
    assign(options, "unexplored_value", unexplored_value)
    found = _core.estimate_model(
        read.state_labels.core,
        read.action_labels.core,
        read.states,
        read.actions,
        read.rewards,
        read.next_states,
        np.array([] if read.terminated is None else read.terminated, np.uint8),
        options,
    )

    core, states, actions = found.mdp, read.state_labels, read.action_labels
    if core.num_states > len(states):
        states = Labels.of_distinct("state", [*states.items, core.states.to_list()[-1]])
    mdp = Mdp(core, states, actions).with_defaults(discount=options.discount, minimize=minimize)
    pairs = zip(found.uncovered_states.tolist(), found.uncovered_actions.tolist(), strict=True)
    solution = solve(mdp, Discounted(options.discount), progress=progress)
    return LogFit(
        solution,
        found.counts,
        [(states.items[state], actions.items[action]) for state, action in pairs],
        [states.items[state] for state in found.unexplored.tolist()],
        solution.policy[: (like or mdp).num_states],
    )


def _from_rows(log: Iterable[Any], states: Labels | None, actions: Labels | None) -> Any:
    from ..formats.tables.experience import Log

    rows = list(log)
    if not rows:
        raise InputError("the log has no transitions")
    for position, row in enumerate(rows):
        if (
            not isinstance(row, Sequence | np.ndarray)
            or len(row) not in (4, 5)
            or len(row) != len(rows[0])
        ):
            raise InputError(
                f"row {position}: expected (state, action, reward, next_state), with terminated "
                f"in every row or none, not {row!r}"
            )
        if len(row) == 5 and row[4] not in (True, False):
            raise InputError(f"row {position}: terminated is {row[4]!r}, not True or False")
    sources, chosen, rewards, targets, *flags = zip(*rows, strict=True)
    states, both = _numbered("state", sources + targets, states)
    actions, taken = _numbered("action", chosen, actions)
    terminated = np.array(flags[0], bool) if flags else None
    starts, ends = np.split(both, 2)
    return Log(states, actions, starts, taken, ends, floats(rewards, "rewards"), terminated, False)


def _numbered(noun: str, column: tuple[Label, ...], known: Labels | None) -> tuple[Labels, Any]:
    return number(noun, column) if known is None else (known, known.index_all(column))
