"""A structured model and its solution, for people to read and as JSON."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..presentation import accuracy, proven_digits, quantity, question
from ..structured import Edges, StructuredEvaluation, StructuredModel, StructuredSolution
from ..structured.variables import spelled
from ..text import counted, figure, lower_bound, printable, table, upper_bound
from .json_output import dumps, how_solved, strict_numbers
from .text_output import show

_MOST_STATES = 50
_STATES_OF_A_LONG_TABLE = 20
# Enough to see a share of a thousandth.
_EPISODES_FOR_EDGES = 48


def show_solution(
    solution: StructuredSolution, every_state: bool, has_tolerance: bool, written_to: Path | None
) -> None:
    model, core = solution.model, solution._core
    size = model.num_states
    count = size if every_state or size <= _MOST_STATES else _STATES_OF_A_LONG_TABLE
    digits = proven_digits(solution, count) if has_tolerance else 6
    named = model._states.columns(np.arange(count))
    if core.policy.size:
        named |= model._actions.columns(core.policy[:count])
    columns = [(name, [printable(spelled(v)) for v in c.tolist()]) for name, c in named.items()]
    numbers: list[Any] = [(quantity(solution), core.values, figure)]
    if solution.bias is not None:
        numbers.append(("bias", core.bias, figure))
    if not solution.converged:
        numbers += [("lower", core.lower, lower_bound), ("upper", core.upper, upper_bound)]
    if isinstance(solution, StructuredEvaluation):
        numbers.append(("optimum", solution.optimum._core.values, figure))
    columns += [
        (name, [spell(x, digits) for x in of[:count].tolist()]) for name, of, spell in numbers
    ]
    header, cells = zip(*columns, strict=True)

    show(f"{question(solution)}\n")
    show(table(list(map(printable, header)), list(zip(*cells, strict=True)), range(len(header))))
    if count < size:
        more = counted(size - count, "more state")
        show(f"... and {more}" + ("" if written_to else "; see them with --all or --output FILE"))
    show(f"\nA cap that the policy often meets may be changing the answer:\n{_edges(solution)}\n")
    if solution.initial_value is not None:
        show(f"From the start: {figure(solution.initial_value, digits)}")
    show("\n".join(accuracy(solution)))
    if written_to is not None:
        show(f"Wrote {printable(written_to)}.")


def of_solution(solution: StructuredSolution) -> str:
    model, core = solution.model, solution._core
    policy = model._actions.take(core.policy.reshape(-1, model.num_states)).tolist()
    edges = _edges(solution)
    fields = how_solved(solution) | {
        "initial_value": solution.initial_value,
        "variables": list(model.variables),
        "choices": list(model.choices),
        "states": model._states.take(np.arange(model.num_states)).tolist(),
        **{name: strict_numbers(getattr(core, name)) for name in ("values", "lower", "upper")},
        "policy": policy[0] if policy else [None] * model.num_states,
        "edges": {"at_lowest": edges.at_lowest, "at_highest": edges.at_highest},
    }
    if solution.values_by_step is not None:
        by_step = core.values_by_step.reshape(-1, model.num_states)
        fields |= {"policy_by_step": policy, "values_by_step": strict_numbers(by_step)}
    if solution.bias is not None:
        fields |= {"gain": fields["values"], "bias": strict_numbers(core.bias)}
    if isinstance(solution, StructuredEvaluation):
        losses = (strict_numbers(each.ravel()) for each in (solution.loss, *solution.loss_bounds))
        fields |= dict(zip(("loss", "loss_lower", "loss_upper"), losses, strict=True))
    return dumps(fields)


def show_model(model: StructuredModel, source: str) -> None:
    estimate = model.memory_estimate()
    sizes = f"{counted(model.num_states, 'state')} and {counted(model.num_actions, 'action')}"
    show(f"{printable(source)} is a structured model with {sizes}.\n")
    rows = [
        [printable(name), model._roles[name].name.lower(), f"{len(v):,}", printable(v.text())]
        for name, v in model._variables.items()
    ]
    show(table(["variable", "role", "size", "values"], rows, numeric=[2]))
    show(f"\nStages: {printable(', '.join(model._core.stage_names)) or 'none'}.")
    show(f"A solve needs about {estimate}.")
    show("Its rules have only been sampled; a solve checks them in full.")


def of_model(model: StructuredModel) -> str:
    estimate = model.memory_estimate()
    return dumps(
        {
            "states": model.num_states,
            "actions": model.num_actions,
            "variables": list(model.variables),
            "choices": list(model.choices),
            "stages": model._core.stage_names,
            "bytes": asdict(estimate) | {"total": estimate.total},
            "discount": model.discount,
            "minimize": model.minimize,
        }
    )


def _edges(solution: StructuredSolution) -> Edges:
    return solution.edges(episodes=_EPISODES_FOR_EDGES)
