"""Stating a structured model."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import DistributionOptions, Role, Simulation, SimulationOptions, VariableDomain
from .._core import StructuredModel as CoreModel
from .._core import Variable as Handle
from ..convert import Floats, Positions, assign, floats, is_sparse, text_or_empty
from ..criteria import Average, Criterion, Discounted, FiniteHorizon, with_discount
from ..errors import InputError
from ..mdp import Mdp, check_defaults
from ..text import counted, figure
from .rules import RESULTS, Rule, moving_by, parameters_of
from .variables import Product, Variable

Function = TypeVar("Function", bound=Callable[..., Any])
Storage = Literal["auto", "table", "matrix_free"]

_NO_TABLE: Any = None


@dataclass(frozen=True, repr=False)
class MemoryEstimate:
    """What a solve will need, in bytes. A finite horizon adds 12 a state for each step."""

    tables: float
    workspace: float
    """The values between stages."""
    vectors: float
    """The solver's vectors and the solution."""
    flat: float
    """About what the same model would take as a flat table."""

    @property
    def total(self) -> float:
        return self.tables + self.workspace + self.vectors

    def __repr__(self) -> str:
        return (
            f"{_size(self.total)} ({_size(self.tables)} of tables, {_size(self.workspace)} between "
            f"stages, {_size(self.vectors)} of vectors); a flat table would take {_size(self.flat)}"
        )


def _size(count: float) -> str:
    power = min(int(np.log10(max(count, 1))) // 3, 5)
    return f"{figure(float(f'{count / 1000**power:.3g}'))} {' kMGTP'[power].strip()}B"


class StructuredModel:
    """A model whose transition table is never built.

    Each keyword names a state variable and gives its values: a range, a list of integers or of
    names, or a grid of floats. A move to a value between two points of a grid goes to either, with
    the chances that keep its mean, which is linear interpolation.

    A step of the process is the choice, and then each stage in the order in which it was added.
    Their rewards add up. Once the model has been used it cannot be changed.
    """

    def __init__(self, **states: Any) -> None:
        self.discount: float | None = None
        self.minimize = False
        self._draft: _core.StructuredBuilder | None = _core.StructuredBuilder()
        self._variables: dict[str, Variable] = {}
        self._roles: dict[str, Role] = {}
        self._handles: dict[str, Handle] = {}
        # C++ holds these weakly, since a rule that refers back to its model would never be freed.
        self._rules: list[Rule] = []
        self._declare(states, Role.STATE, self._builder.state)

    @classmethod
    def _of_core(cls, core: _core.StructuredModel) -> StructuredModel:
        """Wraps a model that was built in C++."""
        model = cls()
        model._draft = None
        model._built = core
        for info in core.variables:
            model._variables[info.name] = Variable.of_core(info)
            model._roles[info.name] = info.role
        return model

    def choose(self, **choices: Any) -> None:
        """Declares what is chosen, before the first stage. The values are given as for states."""
        self._declare(choices, Role.CHOICE, self._builder.choice)

    def temporary(self, **variables: Any) -> None:
        """Declares variables that carry something from one stage to a later one."""
        self._declare(variables, Role.TEMPORARY, self._builder.temporary)

    @overload
    def stage(
        self,
        rule: Function,
        /,
        *,
        reads: Sequence[str] | None = None,
        name: str | None = None,
        storage: Storage = "auto",
        **events: Any,
    ) -> Function: ...
    @overload
    def stage(
        self,
        /,
        *,
        reads: Sequence[str] | None = None,
        name: str | None = None,
        storage: Storage = "auto",
        **events: Any,
    ) -> Callable[[Function], Function]: ...
    def stage(
        self,
        rule: Any = None,
        /,
        *,
        reads: Sequence[str] | None = None,
        name: str | None = None,
        storage: Storage = "auto",
        **events: Any,
    ) -> Any:
        """Adds a chance move, a certain move, or just a reward. It is also a decorator.

        rule: A NumPy function whose parameters name the variables that it reads, and the events.
            It is called on batches, in which variables are columns and events are rows. It returns
            a dict, or a list with one for each outcome, of the new values of the variables that it
            changes, and of `reward` (by default 0), `probability` (1) and `allowed` (True). An
            action that may lead to something that is not allowed is unavailable.
        events: Each names something random, and gives a dict from its values to their
            probabilities; or only its values, if the rule returns the probability.
        reads: The variables to pass by position, for a rule such as `def sell(*stock, demand)`.
        storage: "table" or "matrix_free", which calls the rule again in every backup. The default
            is a table, unless that would take more than a gigabyte.

        The rule gets its own copy of the data that it reads, so later changes do not reach it.
        """
        if rule is None:
            return lambda given: self.stage(
                given, reads=reads, name=name, storage=storage, **events
            )
        builder = self._builder
        if not callable(rule):
            raise InputError(f"a stage needs a function, not {rule!r}")
        if storage not in ("auto", "table", "matrix_free"):
            raise InputError(f'storage is {storage!r}; it must be "auto", "table" or "matrix_free"')
        name = text_or_empty(name, "name") or str(getattr(rule, "__name__", "")).removeprefix(
            "<lambda>"
        )
        name = name or str(len(self._rules) + 1)
        batched = Rule(
            name, rule, [reads] if isinstance(reads, str) else reads, events, self._variables
        )
        builder.stage(
            name,
            [self._handles[variable.name] for variable in batched.reads],
            [self._handles[variable.name] for variable in batched.writes],
            _core.Storage[storage.upper()],
            weakref.proxy(batched),
        )
        self._rules.append(batched)
        return rule

    def markov(self, variable: str, matrix: Any) -> None:
        """Adds a stage that moves one variable by a dense or sparse matrix. It is best last."""
        handle, size = self._handle(variable), len(self._variables[variable])
        if hasattr(matrix, "iloc") and matrix.shape == (size, size):
            order = self._variables[variable].order_among
            matrix = matrix.iloc[order(matrix.index), order(matrix.columns)]
        given: Any = matrix if is_sparse(matrix) else floats(matrix, f"the matrix of {variable}")
        if given.shape != (size, size):
            raise InputError(
                f"{variable} has {size} values, but its matrix has shape {given.shape}"
            )
        if is_sparse(given):
            rule, longest = moving_by(given.tocsr(copy=True), self._variables[variable])
            self.stage(rule, reads=[variable], name=variable, _entry=range(longest))
        else:
            self._builder.markov(handle, given)

    def assign(self, **sources: str) -> None:
        """Gives each variable the value of the one named, all at once: `assign(fresh="order")`.

        Between variables with the same values that costs nothing.
        """
        builder = self._builder
        handles = [(self._handle(to), self._handle(source)) for to, source in sources.items()]
        for to, source in sources.items():
            mine, theirs = self._variables[to].values, self._variables[source].values
            if "U" in (mine.dtype.kind, theirs.dtype.kind) and mine.tolist() != theirs.tolist():
                raise InputError(f"{to} cannot be assigned {source}, whose values have other names")
        builder.assign(handles)

    def start_at(self, **state: Any) -> None:
        """Sets the state that `initial_value`, simulations and the report on edges start from."""
        states = self._product(Role.STATE, "state")
        columns = states.columns(states.index(state))
        self._builder.start([float(self._variables[n].numbers(v)) for n, v in columns.items()])

    def with_defaults(
        self, *, discount: float | None = None, minimize: bool | None = None
    ) -> StructuredModel:
        """The same model, with a discount or a direction for when a call gives none."""
        check_defaults(discount, minimize)
        model = type(self)._of_core(self._core)
        model._variables, model._rules = self._variables, self._rules
        model.discount = self.discount if discount is None else float(discount)
        model.minimize = self.minimize if minimize is None else bool(minimize)
        return model

    @property
    def variables(self) -> dict[str, NDArray[Any]]:
        """The values of each state variable, in the order of the axes of a solution's arrays."""
        return {v.name: v.values for v in self._product(Role.STATE, "state").variables}

    @property
    def choices(self) -> dict[str, NDArray[Any]]:
        """The values of each choice."""
        return {v.name: v.values for v in self._product(Role.CHOICE, "action").variables}

    @property
    def shape(self) -> tuple[int, ...]:
        """How many values each state variable has, which is the shape of a solution's arrays."""
        return self._product(Role.STATE, "state").shape

    @property
    def num_states(self) -> int:
        """The combinations of the state variables."""
        return self._product(Role.STATE, "state").size

    @property
    def num_actions(self) -> int:
        """The combinations of the choices."""
        return self._product(Role.CHOICE, "action").size

    @property
    def start(self) -> Any:
        """The state that it starts in, if it has one."""
        return None if self._built.start is None else self._states[self._built.start]

    def state_index(self, state: Any = None, /, **variables: Any) -> int:
        """A state's position in flattened arrays, and in `expand()`."""
        if state is not None and variables:
            raise InputError("give a state either as one argument or by keywords")
        return self._states.index(variables if state is None else state)

    def memory_estimate(self) -> MemoryEstimate:
        """Judged from a sample of each rule, without allocating anything large."""
        core = self._core.memory_estimate()
        return MemoryEstimate(core.tables, core.workspace, core.vectors, core.flat)

    def expand(self, policy: Any = None, *, threads: int | None = None) -> Mdp:
        """The same model as a flat table. With a policy, each state has only that action.

        States and actions are numbered with the last variable fastest.
        """
        options = _core.SolveOptions()
        assign(options, "threads", threads)
        actions = np.zeros(0, np.int32) if policy is None else self._policy(policy, None)
        flat = Mdp(self._core.expand(actions, options))
        return flat.with_defaults(discount=self.discount, minimize=self.minimize)

    def __repr__(self) -> str:
        states = " x ".join(f"{name} {len(values):,}" for name, values in self.variables.items())
        return (
            f"<StructuredModel: {counted(self.num_states, 'state')} ({states}), "
            f"{counted(self.num_actions, 'action')}>"
        )

    def __reduce__(self) -> Any:
        raise TypeError("a structured model holds code, so pickle the function that makes it")

    @property
    def _builder(self) -> _core.StructuredBuilder:
        if self._draft is None:
            raise InputError("the model has been used, so it cannot be changed; make a new one")
        return self._draft

    @property
    def _core(self) -> _core.StructuredModel:
        self._confirm()
        return self._built

    def _confirm(self) -> None:
        """Rules are called long after they were added, so they must still mean the same."""
        for rule in self._rules:
            rule.confirm()

    @cached_property
    def _built(self) -> CoreModel:
        built = self._builder.build()
        self._draft = None
        return built

    @cached_property
    def _states(self) -> Product:
        return self._product(Role.STATE, "state")

    @property
    def _actions(self) -> Product:
        return self._product(Role.CHOICE, "action")

    def _product(self, role: Role, noun: str) -> Product:
        return Product(noun, [v for v in self._variables.values() if self._roles[v.name] == role])

    def _declare(
        self,
        given: Mapping[str, Any],
        role: Role,
        declare: Callable[[str, VariableDomain], Handle],
    ) -> None:
        for name, values in given.items():
            if name in RESULTS:
                raise InputError(f"{name} is what a rule returns, so it cannot name a variable")
            variable = Variable.declared(name, values)
            self._handles[name] = declare(name, variable.domain)
            self._variables[name], self._roles[name] = variable, role

    def _handle(self, name: str) -> Handle:
        if not isinstance(name, str) or name not in self._handles:
            raise InputError(f"unknown variable {name!r}; there are {', '.join(self._variables)}")
        return self._handles[name]

    def _on_states(self, given: Any, what: str) -> Any:
        """A function's result for all states at once. Anything else stays."""
        if not callable(given):
            return given
        grid = self._states.open_grid()
        wanted = parameters_of(given, list(grid))
        for name in set(wanted) - grid.keys():
            raise InputError(f"{what} reads {name}, but the state variables are {', '.join(grid)}")
        return given(**{name: grid[name] for name in wanted})

    def _spread(self, array: NDArray[Any], steps: int | None, what: str) -> NDArray[Any]:
        """Flat, from the model's shape or what broadcasts to it; with steps, also one for each."""
        shape = self.shape
        if steps is not None and array.shape == (steps, *shape):
            return array.ravel()
        if array.shape == (self.num_states,):
            return np.ascontiguousarray(array)
        if array.ndim in (0, len(shape)) and all(
            n in (1, m) for n, m in zip(array.shape, shape, strict=False)
        ):
            return np.broadcast_to(array, shape).flatten()
        raise InputError(f"{what} has shape {array.shape}, and the states have shape {shape}")

    def _values(self, given: Any, what: str) -> Floats:
        return self._spread(floats(self._on_states(given, what), what), None, what)

    def _policy(self, policy: Any, criterion: Criterion | None) -> Positions:
        if hasattr(policy, "model"):  # A solution stands for its policy.
            policy = policy.policy
        actions = self._actions.indices(self._on_states(policy, "the policy"), "the policy")
        steps = criterion.horizon if isinstance(criterion, FiniteHorizon) else None
        return self._spread(actions, steps, "the policy")

    def _criterion(self, criterion: Criterion) -> Any:
        """For C++. What goes by pair, or names states, has no meaning without a table."""
        match criterion:
            case Discounted() if np.ndim(criterion.discount) == 0:  # type: ignore[arg-type]
                return criterion._to_core(_NO_TABLE)
            case Average(durations=None):
                return criterion._to_core(_NO_TABLE)
            case FiniteHorizon(models=None, rewards=None):
                core = replace(criterion, terminal_values=None)._to_core(_NO_TABLE)
                if criterion.terminal_values is not None:
                    core.terminal_values = self._values(
                        criterion.terminal_values, "terminal_values"
                    )
                return core
        raise InputError(
            f"{criterion} needs a flat model, which a structured model's expand() gives"
        )

    def _start(self, options: SimulationOptions | DistributionOptions, start: Any) -> None:
        if start is None:
            return
        if isinstance(start, np.ndarray) and start.dtype.kind == "f":
            options.start = self._values(start, "start")
            return
        by_state = isinstance(start, Mapping) and set(start) != set(self._states.names)
        chances = np.zeros(self.num_states)
        for state, chance in start.items() if by_state else [(start, 1)]:
            chances[self.state_index(state)] += chance
        options.start = chances

    def _simulate(
        self,
        policy: Any,
        criterion: Any,
        options: SimulationOptions,
        start: Any,
        listener: Any,
    ) -> Simulation:
        if policy is None:
            raise InputError("simulating a model needs a policy")
        criterion = with_discount(criterion, self.discount)
        self._start(options, start)
        actions = self._policy(policy, criterion)
        return _core.simulate_structured(
            self._core, actions, self._criterion(criterion), options, listener
        )

    def _trajectory_labels(self, states: NDArray[Any], actions: NDArray[Any]) -> tuple[Any, Any]:
        return self._states.take(states), self._actions.take(actions)
