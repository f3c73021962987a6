"""Results as strict JSON, in which a number that is not finite is null."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from ..convert import Floats, Positions
from ..criteria import FiniteHorizon
from ..explanation import Explanation
from ..mdp import Mdp
from ..solution import Solution
from ..solving import Evaluation


def dumps(fields: dict[str, Any]) -> str:
    return json.dumps(fields, allow_nan=False)


def of_solution(solution: Solution) -> str:
    mdp = solution.mdp
    policy = _labels(mdp, solution._core.policy.reshape(-1, mdp.num_states))
    fields = _how_solved(solution) | {
        "initial_value": _finite(solution.initial_value),
        "states": list(mdp.states),
        "values": _numbers(solution.values),
        "lower": _numbers(solution.lower),
        "upper": _numbers(solution.upper),
        "policy": policy[0] if policy else [None] * mdp.num_states,
    }
    if solution.values_by_step is not None:
        fields |= {"policy_by_step": policy, "values_by_step": _numbers(solution.values_by_step)}
    if isinstance(solution, Evaluation):
        lower, upper = map(_numbers, solution.loss_bounds)
        fields |= {"loss": _numbers(solution.loss), "loss_lower": lower, "loss_upper": upper}
    return dumps(fields)


def of_explanation(explanation: Explanation, solution: Solution) -> str:
    fields = asdict(explanation, dict_factory=lambda pairs: {k: _finite(v) for k, v in pairs})
    return dumps(_how_solved(solution) | fields)


def of_model(mdp: Mdp) -> str:
    fields = asdict(mdp.summary())
    del fields["shares_arrays"]
    return dumps(fields | {"rewards": mdp.reward_names})


def _how_solved(solution: Solution) -> dict[str, Any]:
    criterion = solution.criterion
    return {
        "converged": solution.converged,
        "error_bound": _finite(solution.error_bound),
        "discount": criterion.discount,
        "horizon": criterion.horizon if isinstance(criterion, FiniteHorizon) else None,
        "minimize": solution.minimize,
        "reward": solution.reward,
        "method": solution.method,
        "techniques": solution.techniques,
        "instruction_set": solution.instruction_set,
        "threads": solution.threads,
        "iterations": solution.iterations,
        "seconds": solution.seconds,
    }


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _numbers(array: Floats) -> Any:
    is_finite = np.isfinite(array)
    if is_finite.all():
        return array.tolist()
    with_nulls = array.astype(object)
    with_nulls[~is_finite] = None
    return with_nulls.tolist()


def _labels(mdp: Mdp, positions: Positions) -> Any:
    labels = mdp._actions.take(positions).astype(object)
    labels[positions < 0] = None
    return labels.tolist()
