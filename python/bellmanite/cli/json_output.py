"""Results as strict JSON, in which the infinities are the texts "inf" and "-inf"."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..convert import Floats, Positions
from ..criteria import Average, Discounted, FiniteHorizon, Reach, Total
from ..explanation import Explanation
from ..formats.atomic import replacing
from ..mdp import Mdp
from ..solution import Solution, SolutionBase
from ..solving import Evaluation

_CRITERIA = {
    Discounted: "discounted",
    FiniteHorizon: "finite",
    Total: "total",
    Reach: "reach",
    Average: "average",
}


def dumps(fields: dict[str, Any]) -> str:
    """A label that JSON has no type for, such as an Enum or a date, is written as it prints."""
    return json.dumps(fields, allow_nan=False, default=str)


def write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(f"{text}\n".encode())


def of_solution(solution: Solution) -> str:
    mdp = solution.mdp
    policy = _labels(mdp, solution._core.policy.reshape(-1, mdp.num_states))
    fields = how_solved(solution) | {
        "initial_value": strict(solution.initial_value),
        "states": list(mdp.states),
        "values": strict_numbers(solution.values),
        "lower": strict_numbers(solution.lower),
        "upper": strict_numbers(solution.upper),
        "policy": policy[0] if policy else [None] * mdp.num_states,
    }
    if solution.values_by_step is not None:
        fields |= {
            "policy_by_step": policy,
            "values_by_step": strict_numbers(solution.values_by_step),
        }
    if solution.bias is not None:
        fields |= {"gain": fields["values"], "bias": strict_numbers(solution.bias)}
    if isinstance(solution, Evaluation):
        lower, upper = map(strict_numbers, solution.loss_bounds)
        fields |= {"loss": strict_numbers(solution.loss), "loss_lower": lower, "loss_upper": upper}
    return dumps(fields)


def of_explanation(explanation: Explanation, solution: SolutionBase) -> str:
    fields = asdict(explanation, dict_factory=lambda pairs: {k: strict(v) for k, v in pairs})
    return dumps(how_solved(solution) | fields)


def of_model(mdp: Mdp) -> str:
    fields = asdict(mdp.summary())
    del fields["shares_arrays"]
    return dumps(
        fields
        | {
            "rewards": mdp.reward_names,
            "state_sets": list(mdp._core.state_sets),
            "variables": list(mdp.variables),
            "continuous_time": mdp.durations is not None,
            "discount": mdp.discount,
            "minimize": mdp.minimize,
        }
    )


def how_solved(solution: SolutionBase) -> dict[str, Any]:
    criterion = solution.criterion
    return {
        "converged": solution.converged,
        "error_bound": strict(solution.error_bound),
        "criterion": _CRITERIA[type(criterion)],
        "discount": getattr(criterion, "discount", 1.0),
        "horizon": None if solution._steps is None else solution._steps.horizon,
        "minimize": solution.minimize,
        "reward": solution.reward,
        "method": solution.method,
        "techniques": solution.techniques,
        "instruction_set": solution.instruction_set,
        "threads": solution.threads,
        "iterations": solution.iterations,
        "seconds": solution.seconds,
    }


def strict(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def strict_numbers(array: Floats) -> Any:
    is_finite = np.isfinite(array)
    if is_finite.all():
        return array.tolist()
    with_texts = array.astype(object)
    with_texts[~is_finite] = array[~is_finite].astype(str)
    return with_texts.tolist()


def _labels(mdp: Mdp, positions: Positions) -> Any:
    labels = mdp._actions.take(positions).astype(object)
    labels[positions < 0] = None
    return labels.tolist()
