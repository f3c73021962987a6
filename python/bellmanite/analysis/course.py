"""The model, the policy and the criterion that an analysis is about."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..criteria import Criterion, criterion_for, steps_of, with_discount
from ..errors import InputError
from ..inputs.options import start_distribution
from ..labels import MISSING
from ..mdp import Mdp, as_model
from ..policies import CorePolicy, Policy, policy_over
from ..solution import Solution
from ..solving import Evaluation

NO_LONG_RUN = "a policy that differs from step to step has no long run; see occupancy"


class Course(NamedTuple):
    mdp: Mdp
    policy: CorePolicy
    criterion: Criterion

    def for_core(self) -> tuple[_core.Mdp, CorePolicy, Any]:
        return self.mdp._core, self.policy, self.criterion._to_core(self.mdp)


def course_of(
    subject: Any,
    policy: Policy | None,
    criterion: Criterion | None,
    default: Criterion | None = None,
) -> Course:
    """A solution stands for its model, and for the policy and the criterion that are not given."""
    if hasattr(subject, "_course"):  # A result of another kind, such as an agent.
        subject, own, discount = subject._course()
        policy = own if policy is None else policy
        criterion = with_discount(criterion or default, discount)
    solution = subject if isinstance(subject, Solution) else None
    mdp = as_model(subject) if solution is None else solution.mdp
    if isinstance(policy, Criterion):
        raise InputError(f"expected a policy, not {policy!r}; name it, as in criterion=...")
    if criterion is None:
        criterion = default if solution is None else solution.criterion
    criterion = criterion_for(mdp, criterion)
    steps = steps_of(criterion)
    if policy is not None:
        return Course(mdp, policy_over(mdp, policy, steps), criterion)
    if solution is None:
        if has_choices(mdp):
            raise InputError("the model has choices, so it takes a policy, or pass a solution")
        return Course(mdp, _only_policy(mdp), criterion)
    if solution._steps is not None and steps is None:
        raise InputError(NO_LONG_RUN)
    return Course(mdp, policy_in(solution), criterion)


def has_choices(mdp: Mdp) -> bool:
    return mdp.num_pairs > mdp.num_states - mdp.summary().terminal_states


def policy_in(solution: Solution) -> CorePolicy:
    """That of an evaluation may be stochastic."""
    if not isinstance(solution, Evaluation) or not solution.is_stochastic:
        return solution._core.policy
    if solution._pair_probabilities is None:
        raise InputError("this evaluation was stored without its policy; pass the model and policy")
    return solution._pair_probabilities


def set_start(
    options: _core.SimulationOptions | _core.DistributionOptions, mdp: Mdp, start: object
) -> None:
    if start is not None:
        options.start = start_distribution(start, mdp._states)


def _only_policy(mdp: Mdp) -> CorePolicy:
    actions = np.full(mdp.num_states, MISSING, np.int32)
    actions[mdp.pair_states] = mdp.pair_actions
    return actions
