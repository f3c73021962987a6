"""Solving a model, and evaluating a policy."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, TypeGuard, Unpack, overload

from numpy.typing import ArrayLike

from . import _core
from .convert import Floats, assign, check_keywords, check_listener
from .criteria import Criterion, criterion_for, minimizes, steps_of
from .distributed.ranks import Comm, ranks_of, together_on
from .errors import AccuracyError, InputError
from .inputs.options import by_state
from .labels import Label
from .mdp import Mdp, as_model
from .policies import Policy, policy_over, stationary
from .solution import Solution, WithLoss

if TYPE_CHECKING:
    from .distributed.model import DistributedMdp
    from .distributed.solving import DistributedSolution
    from .structured import StructuredEvaluation, StructuredModel, StructuredSolution

OPTIONS_FOR_OPTIMUM = ("minimize", "rtol", "atol", "reward", "threads", "instruction_set", "device")


class Options(TypedDict, total=False):
    """The keywords of `solve`, where they are described. None means the default."""

    minimize: bool | None
    rtol: float | None
    atol: float | None
    reward: str | None
    threads: int | None
    instruction_set: str | None
    device: str | None
    max_iterations: int | None
    time_limit: float | None
    initial_values: ArrayLike | Mapping[Label, float] | None
    initial_policy: Policy | None
    evaluation_sweeps: int | None
    trace: bool
    checkpoint: str | os.PathLike[str] | None
    checkpoint_seconds: float | None
    progress: Callable[[_core.Progress], object] | None


@overload
def solve(
    mdp: Mdp,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> Solution: ...
@overload
def solve(
    mdp: DistributedMdp,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> DistributedSolution: ...
@overload
def solve(
    mdp: StructuredModel,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    **options: Unpack[Options],
) -> StructuredSolution: ...
def solve(
    mdp: Mdp | StructuredModel | DistributedMdp,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> Any:
    """The optimal values and policy, with bounds that hold in every state.

    criterion: May be left out if the model has a discount.
    method: "auto", "value_iteration", "gauss_seidel", "policy_iteration",
        "modified_policy_iteration", "inexact_policy_iteration", "direct" or "backward_induction".
    minimize: Takes the rewards as costs. The default is `mdp.minimize`, and False for Reach.
    rtol, atol: The solve ends when each state's error is at most atol + rtol * |V(s)|. Giving only
        one sets the other to 0. With neither, every state gets six significant digits.
    reward: Which of the model's named rewards. The default is the first.
    threads: The default is one for each core. The answer does not depend on it.
    instruction_set: One of `available_instruction_sets()`. The default is the fastest.
    device: "cpu", or "cuda" or "cuda:N" for a GPU, whose bounds the CPU confirms.
    comm: An mpi4py communicator, whose ranks all call this with the same model. They share the
        work, and each gets the whole solution. A `DistributedMdp` shares the memory too.
    max_iterations, time_limit: Reaching either returns quietly, with `converged` false and true
        bounds. The time is in seconds.
    initial_values, initial_policy: A warm start for a discounted solve.
    evaluation_sweeps: The sweeps with each policy in modified policy iteration; 20 by default.
    trace: Keeps every iterate in `Solution.trace`. Not for Total, Reach or Average.
    checkpoint: A file in which the solve saves its state, and from which it goes on if it is there.
    checkpoint_seconds: The least time between two saves; by default 10, or 20 times a save's own.
    progress: Called with a `Progress` about ten times a second. Raise from it to cancel.

    Raises InputError for bad input, and AccuracyError if the tolerance cannot be proven.
    """
    if _is_other(mdp):
        return _answer_other(mdp, None, criterion, method, comm, options)
    with together_on(comm):
        mdp = as_model(mdp)
        criterion = criterion_for(mdp, criterion)
        question = criterion._to_core(mdp), _core_options(mdp, criterion, method, options)
    listener = options.get("progress")
    core, shortfall = (
        _core.solve(mdp._core, *question, listener)
        if comm is None
        else _core.solve_replicated(ranks_of(comm).core, mdp._core, None, *question, listener)
    )
    solution = Solution(core, mdp, criterion)
    if shortfall is not None:
        raise AccuracyError(shortfall, solution)
    return solution


class Evaluation(Solution, WithLoss):
    """The values of a given policy. For a stochastic one, `policy` holds the likeliest actions."""

    def __init__(
        self,
        core: _core.Solution,
        mdp: Mdp,
        criterion: Criterion,
        pair_probabilities: Floats | None,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(core, mdp, criterion)
        self._pair_probabilities = pair_probabilities
        self.is_stochastic = pair_probabilities is not None
        self._options_for_optimum = {
            name: options[name] for name in OPTIONS_FOR_OPTIMUM if name in options
        }

    @cached_property
    def optimum(self) -> Solution:
        """The optimal solution to the same accuracy, solved on first use."""
        return solve(self.mdp, self.criterion, **self._options_for_optimum)

    def __getstate__(self) -> dict[str, Any]:
        return {
            **super().__getstate__(),
            "evaluation": (self.is_stochastic, self._options_for_optimum),
            "pair_probabilities": self._pair_probabilities,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.is_stochastic, self._options_for_optimum = state["evaluation"]
        self._pair_probabilities = state.get("pair_probabilities")


@overload
def evaluate(
    mdp: Mdp,
    policy: Policy,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> Evaluation: ...
@overload
def evaluate(
    mdp: DistributedMdp,
    policy: Any,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> DistributedSolution: ...
@overload
def evaluate(
    mdp: StructuredModel,
    policy: Any,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    **options: Unpack[Options],
) -> StructuredEvaluation: ...
def evaluate(
    mdp: Mdp | StructuredModel | DistributedMdp,
    policy: Any,
    criterion: Criterion | None = None,
    *,
    method: str = "auto",
    comm: Comm = None,
    **options: Unpack[Options],
) -> Any:
    """The values of a policy, with the guarantees and the keywords of `solve`.

    policy: An action label for each state, as `Solution.policy` has; a dict or a function from a
        state to an action, or to a dict or vector of action probabilities; a table of
        probabilities, states by actions; or a StochasticPolicy. Over a finite horizon, also one of
        these for each step. A solution or an agent stands for its policy.
        For a structured model: the value chosen, as an array shaped like the states or as a NumPy
        function of the state variables; with several choices, a dict of these values.
    method: "auto", "iteration", or "direct" for a sparse elimination.
    """
    method = "value_iteration" if method == "iteration" else method
    if _is_other(mdp):
        if policy is None:
            raise InputError("evaluating a model needs a policy")
        return _answer_other(mdp, policy, criterion, method, comm, options)
    with together_on(comm):
        mdp = as_model(mdp)
        criterion = criterion_for(mdp, criterion)
        core_criterion = criterion._to_core(mdp)
        core_policy = policy_over(mdp, policy, steps_of(criterion))
        question = core_policy, core_criterion, _core_options(mdp, criterion, method, options)
    listener = options.get("progress")
    core, shortfall = (
        _core.evaluate(mdp._core, *question, listener)
        if comm is None
        else _core.solve_replicated(ranks_of(comm).core, mdp._core, *question, listener)
    )
    shares = core_policy.astype(float) if core_policy.dtype.kind == "f" else None
    evaluation = Evaluation(core, mdp, criterion, shares, options)
    if shortfall is not None:
        raise AccuracyError(shortfall, evaluation)
    return evaluation


def value_iteration(
    mdp: Mdp, criterion: Criterion | None = None, **options: Unpack[Options]
) -> Solution:
    """`solve` by applying the optimality operator to all states at once, over and over."""
    return solve(mdp, criterion, method="value_iteration", **options)


def gauss_seidel(
    mdp: Mdp, criterion: Criterion | None = None, **options: Unpack[Options]
) -> Solution:
    """`solve` by value iteration in which each state sees the new values of those before it."""
    return solve(mdp, criterion, method="gauss_seidel", **options)


def policy_iteration(
    mdp: Mdp, criterion: Criterion | None = None, **options: Unpack[Options]
) -> Solution:
    """`solve` by evaluating a policy and improving it greedily, until it no longer changes."""
    return solve(mdp, criterion, method="policy_iteration", **options)


def modified_policy_iteration(
    mdp: Mdp, criterion: Criterion | None = None, **options: Unpack[Options]
) -> Solution:
    """`solve` by policy iteration that gives each policy only `evaluation_sweeps` sweeps."""
    return solve(mdp, criterion, method="modified_policy_iteration", **options)


def backward_induction(mdp: Mdp, criterion: Criterion, **options: Unpack[Options]) -> Solution:
    """`solve` a finite horizon, from the last step to the first."""
    return solve(mdp, criterion, method="backward_induction", **options)


def _is_other(model: object) -> TypeGuard[StructuredModel | DistributedMdp]:
    if isinstance(model, Mdp):
        return False
    from .distributed.model import DistributedMdp
    from .structured import StructuredModel

    return isinstance(model, StructuredModel | DistributedMdp)


def _answer_other(
    model: StructuredModel | DistributedMdp,
    policy: Any,
    criterion: Criterion | None,
    method: str,
    comm: Comm,
    options: Mapping[str, Any],
) -> Any:
    from .distributed.model import DistributedMdp
    from .distributed.solving import solve_distributed
    from .structured.solution import answer

    if isinstance(model, DistributedMdp):
        return solve_distributed(model, policy, criterion, method, comm, options)
    if comm is not None:
        raise InputError("a structured model cannot be solved across ranks")
    return answer(model, policy, criterion, method, options)


def _core_options(
    mdp: Mdp, criterion: Criterion, method: str, options: Mapping[str, Any]
) -> _core.SolveOptions:
    if "discount" in options:
        raise TypeError("the discount is part of the criterion: solve(mdp, Discounted(0.99))")
    check_keywords(options, Options.__annotations__)
    core = _core.SolveOptions()
    core.minimize = minimizes(mdp, criterion, None)
    if method != "auto":
        assign(core, "method", method)
    for name, value in options.items():
        if value is None:
            continue
        if name == "initial_values":
            value = by_state(value, mdp._states, name)
        elif name == "initial_policy":
            value = stationary(mdp, value)
            if value.dtype.kind == "f":
                raise InputError("initial_policy must be deterministic")
        elif name == "checkpoint":
            if not (isinstance(value, str | os.PathLike) and os.fspath(value)):
                raise InputError(f"checkpoint must be a path, not {value!r}")
            value = os.fsencode(value)
        elif name == "progress":
            check_listener(value)
            continue
        assign(core, name, value)
    return core
