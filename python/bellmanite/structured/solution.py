"""Solving a structured model, and what that returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core, pickling
from .._core import StructuredSolution as CoreSolution
from ..convert import Floats, assigned, read_only
from ..criteria import Average, Criterion, FiniteHorizon, with_discount
from ..errors import AccuracyError
from ..explanation import Explanation, with_labels
from ..labels import Labels
from ..solution import PICKLED, PICKLED_OF_ITERATE, Iterate, SolutionBase, WithLoss, fields_of
from .edges import Edges
from .model import StructuredModel
from .stored import Outline, StoredCore
from .variables import Product


class StructuredSolution(SolutionBase):
    """Values with bounds that hold, rounding included, and a policy that earns them.

    Arrays are read-only, with an axis for each state variable. A state is given by keywords, as in
    `value(stock=3, day=0)`, or as a tuple or a dict. Over a finite horizon, whatever takes no
    `step` is of the first step, except `policy` and `values_by_step`, whose first axis is the step.

    A pickle keeps the results and the variables, but not the rules that `explain` and `edges` need.
    """

    _core: CoreSolution

    def __init__(self, core: CoreSolution, model: StructuredModel, criterion: Criterion) -> None:
        self._core = core
        self.model = model
        self.criterion = criterion

    @property
    def values(self) -> Floats:
        """Each state's value, within `error_bound` of the true one."""
        return self._core.values.reshape(self.model.shape)

    @property
    def lower(self) -> Floats:
        """In each state, a number that the true value is proven not to be below."""
        return self._core.lower.reshape(self.model.shape)

    @property
    def upper(self) -> Floats:
        """In each state, a number that the true value is proven not to be above."""
        return self._core.upper.reshape(self.model.shape)

    @property
    def gain(self) -> float | None:
        """For `Average`, the long-run reward for each step, which is the same from every state."""
        return float(self._core.values[0]) if isinstance(self.criterion, Average) else None

    @property
    def bias(self) -> Floats | None:
        """For `Average`, how much more each state earns in all than the first. It has no bounds."""
        return None if self.gain is None else self._core.bias.reshape(self.model.shape)

    @property
    def initial_value(self) -> float | None:
        """The value of the model's start state, if it has one."""
        return self._core.initial_value()

    @cached_property
    def policy(self) -> NDArray[Any]:
        """The value chosen in each state. With several choices, `policy["name"]` is one of them."""
        steps = () if self._steps is None else (self._steps.horizon,)
        actions = self._core.policy.reshape(*steps, *self.model.shape)
        return read_only(self.model._actions.take(actions))

    @property
    def values_by_step(self) -> Floats | None:
        """Over a finite horizon, the values of each step, and last the terminal values."""
        if self._steps is None:
            return None
        return self._core.values_by_step.reshape(-1, *self.model.shape)

    def value(self, state: Any = None, /, step: Any = None, **variables: Any) -> float:
        """One state's value; over a finite horizon, at `step`."""
        position, step = self._where(state, step, variables)
        position += self._checked(step, last_too=True) * self.model.num_states
        return float((self._core.values_by_step if step else self._core.values)[position])

    def action(self, state: Any = None, /, step: Any = None, **variables: Any) -> Any:
        """The value chosen; with several choices, a tuple that also has them as attributes."""
        position, step = self._where(state, step, variables)
        position += self._checked(step) * self.model.num_states
        return self.model._actions[int(self._core.policy[position])]

    def optimal_actions(
        self, state: Any = None, /, step: Any = None, **variables: Any
    ) -> list[Any]:
        """Every action that the bounds cannot tell from the best, so all truly optimal ones."""
        core = self._explained(*self._where(state, step, variables))
        actions = self.model._actions
        return [actions[a] for a in sorted(entry.action for entry in core.actions if entry.optimal)]

    def explain(self, state: Any = None, /, step: Any = None, **variables: Any) -> Explanation:
        """For each action, its outcomes adding up to Q, and how much worse it is than the best."""
        position, step = self._where(state, step, variables)
        core = self._explained(position, step)
        bias = None if self.gain is None else float(self._core.bias[position])
        return with_labels(
            core,
            position,
            cache(self.model._states.__getitem__),
            self.model._actions.__getitem__,
            bias,
        )

    def edges(
        self,
        *,
        start: Any = None,
        episodes: int = 200,
        steps: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Edges:
        """How often the policy takes each variable to its lowest value, and to its highest.

        It runs the policy from the start, as `simulate` does. It counts all the steps of a finite
        horizon, or else the last two thirds of runs that are by default 1,500 steps long. With a
        discount and a start, a share is the larger of that and its discounted share from the start.
        """
        given = {"episodes": episodes, "steps": steps, "seed": seed, "threads": threads}
        options = assigned(_core.SimulationOptions(), given)
        model = self.model
        model._start(options, start)
        core = _core.edges(
            model._core, self._core.policy, model._criterion(self.criterion), options, None
        )
        return Edges._of_core(core, list(model._variables.values()))

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with each state's variables, choices, value and bounds."""
        from ..formats.tables.writing import to_frame

        return to_frame(self._columns(), library)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes that table as .csv, .tsv, .parquet or .xlsx."""
        from ..formats.tables.writing import write_columns

        write_columns(Path(path), self._columns())

    @cached_property
    def trace(self) -> list[Iterate]:
        """Every iterate, after a solve with `trace=True`."""
        shape, chosen = self.model.shape, self.model._actions.take
        return [
            Iterate(
                it.values.reshape(shape),
                chosen(it.policy.reshape(shape)),
                it.policy_changes,
                it.error_bound,
            )
            for it in self._core.trace
        ]

    def __getstate__(self) -> dict[str, Any]:
        criterion = self.criterion
        if isinstance(criterion, FiniteHorizon) and callable(criterion.terminal_values):
            criterion = replace(criterion, terminal_values=cast(Floats, self.values_by_step)[-1])
        return {
            "format": pickling.FORMAT,
            "problem": (Outline.of(self.model), criterion),
            "fields": fields_of(self._core, PICKLED) | {"start_value": self.initial_value},
            "trace": [fields_of(iterate, PICKLED_OF_ITERATE) for iterate in self._core.trace],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.check_format(state["format"])
        self.model, self.criterion = state["problem"]
        fields = {
            name: read_only(value) if isinstance(value, np.ndarray) else value
            for name, value in state["fields"].items()
        }
        trace = [SimpleNamespace(**iterate) for iterate in state["trace"]]
        self._core = cast(CoreSolution, StoredCore(**fields, trace=trace))

    def __deepcopy__(self, memo: object = None) -> Self:
        """It never changes, and a copy by way of its pickle would lose the rules."""
        return self

    __copy__ = __deepcopy__

    def _where(self, state: Any, step: Any, variables: dict[str, Any]) -> tuple[int, int]:
        """Among keywords, `step` is the state variable of that name if there is one."""
        if state is None and step is not None and "step" in self.model._states.names:
            return self.model.state_index(**variables, step=step), 0
        return self.model.state_index(state, **variables), 0 if step is None else step

    def _explained(self, position: int, step: int) -> Any:
        self.model._confirm()
        return self._core.explain_at(position, self._checked(step))

    def _columns(self) -> dict[str, Any]:
        """Over a finite horizon there is a row for each step and state, without bounds."""
        core, size = self._core, self.model.num_states
        rows = np.arange(len(core.policy), dtype=np.int64)
        results = {"value": core.values, "lower": core.lower, "upper": core.upper}
        first = {}
        if self._steps is not None:
            first, results = {"step": rows // size}, {"value": core.values_by_step[: len(rows)]}
        elif self.gain is not None:
            results["bias"] = core.bias
        own = _written(self.model._states, rows) | _written(self.model._actions, core.policy)

        def apart(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {f"solution_{name}" if name in own else name: c for name, c in columns.items()}

        return apart(first) | own | apart(results)


def _written(product: Product, indices: NDArray[Any]) -> dict[str, Any]:
    from ..formats.tables.columns import LabelColumn

    return {
        variable.name: variable.values[positions]
        if variable.values.dtype.kind in "if"
        else LabelColumn(
            Labels.of_distinct(variable.name, variable.values.tolist()), positions.astype(np.int32)
        )
        for variable, positions in zip(product.variables, product.positions(indices), strict=True)
    }


class StructuredEvaluation(StructuredSolution, WithLoss):
    """The values of a given policy."""

    _options_for_optimum: dict[str, Any]

    @cached_property
    def optimum(self) -> StructuredSolution:
        """The optimal solution to the same accuracy, solved on first use."""
        best = answer(self.model, None, self.criterion, "auto", self._options_for_optimum)
        return cast(StructuredSolution, best)

    def __getstate__(self) -> dict[str, Any]:
        # Without the rules, the optimum could not be solved later.
        return {**super().__getstate__(), "compared": (self.optimum, self._loss)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.optimum, self._loss = state["compared"]


def answer(
    model: StructuredModel,
    policy: Any,
    criterion: Criterion | None,
    method: str,
    options: Mapping[str, Any],
) -> Any:
    """`solve`, or with a policy `evaluate`."""
    from ..solving import OPTIONS_FOR_OPTIMUM, _core_options

    criterion = with_discount(criterion, model.discount)
    rest = dict(options)
    values, first_policy = rest.pop("initial_values", None), rest.pop("initial_policy", None)
    settings = _core_options(cast(Any, model), criterion, method, rest)
    if values is not None:
        settings.initial_values = model._values(values, "initial_values")
    if first_policy is not None:
        settings.initial_policy = model._policy(first_policy, None)
    core, shortfall = _core.solve_structured(
        model._core,
        None if policy is None else model._policy(policy, criterion),
        model._criterion(criterion),
        settings,
        options.get("progress"),
    )
    solution = StructuredSolution(core, model, criterion)
    if policy is not None:
        solution = StructuredEvaluation(core, model, criterion)
        solution._options_for_optimum = {n: options[n] for n in OPTIONS_FOR_OPTIMUM if n in options}
    if shortfall is not None:
        raise AccuracyError(shortfall, solution)
    return solution
