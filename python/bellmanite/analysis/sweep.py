"""How the best policy depends on the discount."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import Floats, floats, read_only, whole_number
from ..criteria import Discounted
from ..errors import InputError
from ..labels import Label
from ..mdp import Mdp, as_model
from ..pickling import Versioned
from ..solving import Options, _core_options
from ..text import counted, lower_bound, printable, table, upper_bound


class PolicyChange(NamedTuple):
    """At the discount `low`, `below` is optimal and `above` is not. At `high`, `above` is."""

    low: float
    high: float
    state: Label
    below: Label
    above: Label

    def span_text(self) -> str:
        """One number, if that is as good as both."""
        if (low := f"{self.low:.4g}") == f"{self.high:.4g}" and self.high < 0.999:
            return low
        return f"{lower_bound(self.low, 6)} to {upper_bound(self.high, 6)}"


class DiscountSweep(Versioned):
    """The optimal values and policies at rising discounts. It prints as a table of the changes."""

    def __init__(self, core: _core.DiscountSweep, mdp: Mdp) -> None:
        """For the package itself. Sweeps come from `sweep_discounts`."""
        self.mdp = mdp
        self._discounts, self._error_bounds = core.discounts, core.error_bounds
        self._values, self._policies = core.values, core.policies
        self._columns: tuple[NDArray[Any], ...] = (
            core.lows(),
            core.highs(),
            core.states(),
            core.actions_below(),
            core.actions_above(),
        )

    @property
    def discounts(self) -> Floats:
        """Those that were solved at, rising."""
        return self._discounts

    @property
    def values(self) -> Floats:
        """A row for each discount."""
        return self._values.reshape(-1, self.mdp.num_states)

    @property
    def error_bounds(self) -> Floats:
        """For each discount."""
        return self._error_bounds

    @cached_property
    def policies(self) -> NDArray[Any]:
        """A row for each discount. Where actions tie, the next discount's is kept."""
        positions = self._policies.reshape(-1, self.mdp.num_states)
        return read_only(self.mdp._actions.take(positions))

    @cached_property
    def changes(self) -> list[PolicyChange]:
        """By discount, and then by state."""
        return self._first_changes(None)

    @property
    def num_changes(self) -> int:
        """The length of `changes`, without making that list."""
        return len(self._columns[0])

    def text(self, max_changes: int | None = 20) -> str:
        """The table of the first changes; with None, of all."""
        span = f"from discount {self.discounts[0]:g} to {self.discounts[-1]:g}"
        if self.num_changes == 0:
            return f"One policy is best at every discount tried, {span}."
        shown = self._first_changes(max_changes)
        rows = [[change.span_text(), *map(printable, change[2:])] for change in shown]
        lines = [f"The best action changes {counted(self.num_changes, 'time')}, {span}:", ""]
        lines.append(table(["discount", "state", "below it", "above it"], rows, numeric=[]))
        if left_out := self.num_changes - len(shown):
            lines.append(f"... and {counted(left_out, 'more change')}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()

    def _first_changes(self, count: int | None) -> list[PolicyChange]:
        lows, highs, states, below, above = (column[:count] for column in self._columns)
        actions = self.mdp._actions.take
        columns = lows, highs, self.mdp._states.take(states), actions(below), actions(above)
        return list(map(PolicyChange, *(column.tolist() for column in columns)))


def sweep_discounts(
    mdp: Mdp,
    discounts: ArrayLike | None = None,
    *,
    extra_solves: int | None = None,
    **options: Unpack[Options],
) -> DiscountSweep:
    """Solves at each discount, with the keywords of `solve`, and finds where the policy changes.

    discounts: All below 1; by default 17 from 0.1 to 0.999. An action that comes and goes between
        two neighbours is missed.
    extra_solves: The most that may be spent on narrowing the changes down, by bisection. By
        default a small model gets thousands, and one of millions of transitions none.
    """
    mdp = as_model(mdp)
    given = np.zeros(0) if discounts is None else floats(discounts, "the discounts")
    if discounts is not None and (given.ndim != 1 or given.size == 0):
        raise InputError("the discounts must be a list of one or more numbers")
    core = _core.sweep_discounts(
        mdp._core,
        given,
        _core_options(mdp, Discounted(0), "auto", options),
        None if extra_solves is None else whole_number(extra_solves, "extra_solves"),
        options.get("progress"),
    )
    return DiscountSweep(core, mdp)
