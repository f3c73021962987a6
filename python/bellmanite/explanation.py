"""The one-step receipt for a state's value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from . import _core
from .labels import Label
from .text import counted, figure, printable, table


@dataclass(frozen=True)
class ExplainedOutcome:
    next_state: Label
    probability: float
    reward: float
    future: float
    """The discount times the next state's value; for Average, its bias less this step's gain."""
    contribution: float
    """probability * (reward + future). An action's contributions add up to its q."""


@dataclass(frozen=True)
class ExplainedAction:
    action: Label
    q: float
    gap: float
    """How much worse than the best action; never negative."""
    optimal: bool
    """Whether the bounds allow that no action is better."""
    outcomes: tuple[ExplainedOutcome, ...]


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where a state's value comes from. It prints as a receipt."""

    state: Label
    value: float
    actions: tuple[ExplainedAction, ...]
    """The available actions, best first. None where the process or the criterion ends."""
    bias: float | None = None
    """For Average, whose `value` is the gain. Each q is then a bias too."""

    def text(self, max_outcomes: int | None = 8, max_actions: int | None = 12) -> str:
        """The receipt, with each action's least likely outcomes summed up in one line."""
        headline = f"State {printable(self.state)} is worth {figure(self.value)}"
        future = "discount x the value of the next state"
        if self.bias is not None:
            headline += f" on average, with a bias of {figure(self.bias)}"
            future = "the bias of the next state - gain x duration"
        if not self.actions:
            return f"{headline}: it is terminal."
        shown = self.actions[:max_actions]
        rows = [row for action in shown for row in _rows(action, max_outcomes)]
        header = ["action", "next state", "probability", "reward", "future", "contribution", ""]
        lines = [f"{headline}.", "", table(header, rows, numeric=range(2, 6))]
        if left_out := self.actions[len(shown) :]:
            more, gap = counted(len(left_out), "more action"), figure(left_out[0].gap)
            lines += [f"... and {more}, worse by {gap} or more", ""]
        lines.append("contribution = probability x (reward + future)")
        lines.append(f"future = {future}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()


def with_labels(
    core: _core.Explanation,
    state: int,
    state_at: Callable[[int], Label],
    action_at: Callable[[int], Label],
    bias: float | None,
) -> Explanation:
    def outcome(of: _core.ExplainedOutcome) -> ExplainedOutcome:
        next_state = state_at(of.next_state)
        return ExplainedOutcome(next_state, of.probability, of.reward, of.future, of.contribution)

    def action(of: _core.ExplainedAction) -> ExplainedAction:
        outcomes = tuple(map(outcome, of.outcomes))
        return ExplainedAction(action_at(of.action), of.q, of.gap, of.optimal, outcomes)

    return Explanation(state_at(state), core.value, tuple(map(action, core.actions)), bias)


def _rows(action: ExplainedAction, max_outcomes: int | None) -> list[list[str]]:
    outcomes = sorted(action.outcomes, key=lambda outcome: -outcome.probability)
    if max_outcomes is None or len(outcomes) <= max_outcomes:
        shown, rest = outcomes, []
    else:
        shown, rest = outcomes[: max_outcomes - 1], outcomes[max_outcomes - 1 :]

    rows = []
    for outcome in shown:
        numbers = outcome.probability, outcome.reward, outcome.future, outcome.contribution
        rows.append(["", printable(outcome.next_state), *map(figure, numbers), ""])
    if rest:
        probability = figure(sum(outcome.probability for outcome in rest))
        contribution = figure(sum(outcome.contribution for outcome in rest))
        rows.append(["", counted(len(rest), "other"), probability, "", "", contribution, ""])
    verdict = "best" if action.optimal else f"worse by {figure(action.gap)}"
    rows.append(["", "Q", "", "", "", figure(action.q), verdict])
    rows[0][0] = printable(action.action)
    return [*rows, [""] * len(rows[0])]
