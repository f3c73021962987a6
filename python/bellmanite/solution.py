"""What a solve returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from . import _core, pickling
from ._core import Solution as CoreSolution
from .convert import Floats, read_only, whole_number
from .criteria import Average, Criterion, FiniteHorizon, picklable, steps_of
from .errors import InputError
from .explanation import Explanation, with_labels
from .labels import MISSING, Label
from .mdp import Mdp
from .pair_tables import to_table
from .text import counted, upper_bound

PICKLED = (
    *("values", "lower", "upper", "error_bound", "policy", "values_by_step", "errors_by_step"),
    *("bias", "minimize", "reward"),
    *("converged", "method", "techniques", "instruction_set", "threads", "iterations", "seconds"),
)
PICKLED_OF_ITERATE = ("values", "policy", "policy_changes", "error_bound")


@dataclass(frozen=True, eq=False)
class Iterate:
    """One iteration of a solve."""

    values: Floats
    """Those that the iteration started from."""
    policy: NDArray[Any]
    """Greedy for `values`."""
    policy_changes: int
    """The states whose action differs from the iteration before, or from the initial policy."""
    error_bound: float


class SolutionBase:
    """How a solve went, for a model of any kind."""

    _core: _core.SolutionBase
    criterion: Criterion

    @property
    def error_bound(self) -> float:
        """The largest distance from `values` to either bound. An infinite value has no error."""
        return self._core.error_bound

    @property
    def converged(self) -> bool:
        """Whether the accuracy asked for was reached. The bounds hold either way."""
        return self._core.converged

    @property
    def minimize(self) -> bool:
        """Whether the rewards were taken as costs."""
        return self._core.minimize

    @property
    def reward(self) -> str:
        """The name of the reward that was used."""
        return "reward"

    @property
    def method(self) -> str:
        """What really ran."""
        return self._core.method

    @property
    def techniques(self) -> list[str]:
        """The parts that the method drew on, in the order of their first use."""
        return self._core.techniques

    @property
    def instruction_set(self) -> str:
        """The one that the inner loops ran on, such as "avx2"."""
        return self._core.instruction_set

    @property
    def threads(self) -> int:
        """How many took part."""
        return self._core.threads

    @property
    def iterations(self) -> int:
        """The backups or sweeps of this call; over a finite horizon, its steps."""
        return self._core.iterations

    @property
    def seconds(self) -> float:
        """The time that the solve took."""
        return self._core.seconds

    def __repr__(self) -> str:
        states = counted(len(self._core.values), "state")
        return (
            f"<{type(self).__name__}: {states}, {self.criterion}, "
            f"{'' if self.converged else 'not converged, '}"
            f"error at most {upper_bound(self.error_bound)}>"
        )

    @cached_property
    def _steps(self) -> FiniteHorizon | None:
        return steps_of(self.criterion)

    def _checked(self, step: int, last_too: bool = False) -> int:
        step = whole_number(step, "step")
        if self._steps is None:
            if step != 0:
                raise InputError("only a solution over a finite horizon has steps")
        elif not 0 <= step < self._steps.horizon + last_too:
            raise InputError(f"there is no step {step} in a horizon of {self._steps.horizon}")
        return step


class WithLoss:
    """Compares the values of a given policy with its `optimum`."""

    @property
    def loss(self) -> Floats:
        """How much worse than the optimum the policy is in each state. Never negative."""
        return self._loss[0]

    @property
    def loss_bounds(self) -> tuple[Floats, Floats]:
        """A lower and an upper bound on the true loss."""
        return self._loss[1], self._loss[2]

    @cached_property
    def _loss(self: Any) -> list[Floats]:
        arrays = _core.loss(self._core, self.optimum._core)
        return [read_only(array.reshape(self.values.shape)) for array in arrays]


class Solution(SolutionBase):
    """Values with bounds that hold, rounding included, and a policy that earns them.

    Arrays are read-only and in the order of `mdp.states`. Over a finite horizon, whatever takes no
    `step` is of the first step, except `policy` and `values_by_step`. `Reach(within=)` is one too.
    A state is a label, or in a model with variables their values, as in `action(x=1, y=2)`.
    """

    _core: CoreSolution

    def __init__(self, core: CoreSolution, mdp: Mdp, criterion: Criterion) -> None:
        self._core = core
        self.mdp = mdp
        self.criterion = criterion

    @property
    def values(self) -> Floats:
        """Each state's value, within `error_bound` of the true one."""
        return self._core.values

    @property
    def lower(self) -> Floats:
        """In each state, a number that the true value is proven not to be below."""
        return self._core.lower

    @property
    def upper(self) -> Floats:
        """In each state, a number that the true value is proven not to be above."""
        return self._core.upper

    @property
    def gain(self) -> Floats | None:
        """For `Average`, another name for `values`: the long-run reward from each state."""
        return self.values if isinstance(self.criterion, Average) else None

    @property
    def bias(self) -> Floats | None:
        """For `Average`, what each state earns in all beyond its gain, under `policy`.

        Its mean is 0 in each recurrent class. It has no bounds.
        """
        return self._core.bias if isinstance(self.criterion, Average) else None

    @property
    def initial_value(self) -> float | None:
        """The expected value under the model's start distribution, if it has one."""
        return self._core.initial_value()

    @cached_property
    def policy(self) -> NDArray[Any]:
        """Each state's action label; over a finite horizon, a row of them for each step.

        Terminal states have -1 if the labels are integers, and None otherwise.
        """
        positions = self._core.policy
        if self._steps is not None:
            positions = positions.reshape(-1, self.mdp.num_states)
        return read_only(self.mdp._actions.take(positions))

    @property
    def values_by_step(self) -> Floats | None:
        """Over a finite horizon, a row for each step and a last one of terminal values."""
        if self._steps is None:
            return None
        return self._core.values_by_step.reshape(-1, self.mdp.num_states)

    @cached_property
    def q(self) -> Floats:
        """States by actions, with -inf (+inf when minimising) where an action is unavailable."""
        return read_only(self.q_at(0))

    @cached_property
    def pair_q(self) -> Floats:
        """Q of each pair, in the order of `mdp.pair_states` and `mdp.pair_actions`."""
        return read_only(self._core.q(0))

    def q_at(self, step: int, *, pairs: bool = False) -> Floats:
        """`q`, or `pair_q`, at a step of a finite horizon."""
        by_pair = self._core.q(self._checked(step))
        if pairs:
            return by_pair
        model = self.mdp if self._steps is None else self._steps._model_at(step, self.mdp)
        return to_table(model, by_pair, self.minimize, "pair_q")

    def value(self, state: Label = None, step: int = 0, **variables: Any) -> float:
        """One state's value; over a finite horizon, at `step`."""
        position = self.mdp.state_index(state, **variables)
        by_step = self.values_by_step
        if by_step is None:
            self._checked(step)
            return float(self.values[position])
        return float(by_step[self._checked(step, last_too=True), position])

    def action(self, state: Label = None, step: int = 0, **variables: Any) -> Label | None:
        """None for a terminal state."""
        position = self._checked(step) * self.mdp.num_states + self.mdp.state_index(
            state, **variables
        )
        action = int(self._core.policy[position])
        return None if action == MISSING else self.mdp.actions[action]

    def optimal_actions(self, state: Label = None, step: int = 0, **variables: Any) -> list[Label]:
        """Every action that the bounds cannot tell from the best, so all truly optimal ones."""
        actions = self._core.explain_at(
            self.mdp.state_index(state, **variables), self._checked(step)
        ).actions
        positions = sorted(action.action for action in actions if action.optimal)
        return [self.mdp.actions[position] for position in positions]

    def explain(self, state: Label = None, step: int = 0, **variables: Any) -> Explanation:
        """For each action, its outcomes adding up to Q, and how much worse it is than the best."""
        position = self.mdp.state_index(state, **variables)
        core = self._core.explain_at(position, self._checked(step))
        bias = None if self.bias is None else float(self.bias[position])
        return with_labels(
            core, position, self.mdp.states.__getitem__, self.mdp.actions.__getitem__, bias
        )

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with each state's action, value and bounds; over a horizon, each step's."""
        from .formats.tables.columns import solution_columns
        from .formats.tables.writing import to_frame

        return to_frame(solution_columns(self), library)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes that table as .csv, .tsv, .parquet or .xlsx. `load_policy` reads it."""
        from .formats.tables.writing import write_solution

        write_solution(self, Path(path))

    @property
    def reward(self) -> str:
        """The name of the reward that was used."""
        return self._core.reward or self.mdp.reward_names[0]

    @cached_property
    def trace(self) -> list[Iterate]:
        """Every iterate, after a solve with `trace=True`."""
        labels = self.mdp._actions.take
        return [
            Iterate(it.values, labels(it.policy), it.policy_changes, it.error_bound)
            for it in self._core.trace
        ]

    def _repr_html_(self) -> str:
        from .notebook import solution_html

        return solution_html(self)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": pickling.FORMAT,
            "problem": (self.mdp, picklable(self.criterion, self.mdp)),
            "fields": fields_of(self._core, PICKLED),
            "trace": [fields_of(iterate, PICKLED_OF_ITERATE) for iterate in self._core.trace],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.check_format(state["format"])
        self.mdp, self.criterion = state["problem"]
        self._core = _core.Solution(self.mdp._core, self.criterion._to_core(self.mdp))
        _filled(self._core, state["fields"])
        self._core.trace = [_filled(_core.Iterate(), fields) for fields in state["trace"]]


def fields_of(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _filled(record: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        setattr(record, name, value)
    return record
