"""What is said of a model or a solution, on a terminal and in a notebook alike."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .convert import Floats
from .criteria import Average, Criterion, Discounted, FiniteHorizon, Reach, Total
from .labels import Label
from .mdp import Mdp
from .solution import Solution, SolutionBase
from .solving import Evaluation
from .text import counted, duration, figure, lower_bound, printable, upper_bound

_MOST_STATES = 50
_STATES_OF_A_LONG_TABLE = 20
_MOST_NAMES = 8


def states_to_show(mdp: Mdp) -> int:
    return mdp.num_states if mdp.num_states <= _MOST_STATES else _STATES_OF_A_LONG_TABLE


def model_facts(mdp: Mdp) -> list[list[str]]:
    """For each part of the model: what it is, how many there are, and the first few."""
    summary = mdp.summary()
    terminal = [mdp.states[state] for state in np.flatnonzero(mdp.terminal)[: _MOST_NAMES + 1]]
    rows = [
        ["states", f"{summary.states:,}", _some(mdp.states)],
        ["terminal states", f"{summary.terminal_states:,}", _some(terminal)],
        ["actions", f"{summary.actions:,}", _some(mdp.actions)],
        ["state-action pairs", f"{summary.pairs:,}", ""],
        ["transitions", f"{summary.transitions:,}", ""],
        ["rewards", f"{len(mdp.reward_names):,}", _some(mdp.reward_names)],
    ]
    for title, names in (("state sets", mdp._core.state_sets), ("variables", mdp.variables)):
        if names:
            rows.append([title, f"{len(names):,}", _some(list(names))])
    return rows


def question(solution: SolutionBase) -> str:
    criterion = solution.criterion
    if hasattr(type(solution), "optimum"):  # The evaluation of any kind of model.
        subject = "The given policy"
    else:
        subject = "The best policy" + ("" if solution.converged else " found")
        if solution.minimize:
            subject += f" for least {quantity(solution)}"
    first_step = "" if solution._steps is None else ", at the first step"
    return f"{subject}{_aim(criterion)}{first_step}:"


def _aim(criterion: Criterion) -> str:
    match criterion:
        case Discounted(rate=None):
            return f" at discount {criterion.discount!s}"
        case Discounted():
            return f" at discount rate {criterion.rate}"
        case FiniteHorizon():
            discount = "" if criterion.discount == 1 else f" at discount {criterion.discount}"
            return f" over {counted(criterion.horizon, 'step')}{discount}"
        case Total(until=until):
            return " in total" + ("" if until is None else f" until {_states(until)}")
        case Reach(target=target, avoid=avoid, within=within):
            avoiding = "" if avoid is None else f" avoiding {_states(avoid)}"
            steps = "" if within is None else f" within {counted(within, 'step')}"
            return f" to reach {_states(target)}{avoiding}{steps}"
        case Average():
            return " on average"


def _states(states: object) -> str:
    return _some(states) if isinstance(states, list) else printable(states)


def quantity(solution: SolutionBase) -> str:
    if isinstance(solution.criterion, Reach):
        return "probability"
    if solution.minimize:
        return "cost"
    return "gain" if isinstance(solution.criterion, Average) else "value"


def state_columns(
    solution: Solution, count: int, digits: int, with_loss: bool = True
) -> dict[str, list[str]]:
    def cells(numbers: Floats, spell: Callable[[float, int], str] = figure) -> list[str]:
        return [spell(number, digits) for number in numbers[:count].tolist()]

    is_stochastic = isinstance(solution, Evaluation) and solution.is_stochastic
    actions = [_first_action(solution, state) for state in range(count)]
    columns = {"state": [printable(state) for state in solution.mdp.states[:count]]}
    if variables := solution.mdp.variables:
        values = zip(*(column[:count].tolist() for column in variables.values()), strict=True)
        columns[f"({', '.join(variables)})"] = [f"({', '.join(map(str, v))})" for v in values]
    columns["likeliest action" if is_stochastic else "action"] = actions
    columns[quantity(solution)] = cells(solution.values)
    if solution.bias is not None:
        columns["bias"] = cells(solution.bias)
    if not solution.converged:
        columns["lower"] = cells(solution.lower, lower_bound)
        columns["upper"] = cells(solution.upper, upper_bound)
    if isinstance(solution, Evaluation) and with_loss:
        columns["optimum"] = cells(solution.optimum.values)
        # A loss that tight bounds cannot tell from 0 is noise.
        is_noise = (solution.loss_bounds[0] <= 0) & solution.converged & solution.optimum.converged
        columns["loss"] = cells(np.where(is_noise, 0.0, solution.loss))
    return columns


def _first_action(solution: Solution, state: int) -> str:
    positions = solution._core.policy
    if positions.size == 0:
        return "(none)"
    action = int(positions[state])
    return "(terminal)" if action < 0 else printable(solution.mdp.actions[action])


def accuracy(solution: SolutionBase) -> list[str]:
    promise = f"Proven error before rounding: at most {upper_bound(solution.error_bound)}."
    verb = "Resumed" if "resumed from a checkpoint" in solution.techniques else "Ran"
    return [
        promise if solution.converged else f"NOT CONVERGED. {promise}",
        f"{verb} {solution.method.replace('_', ' ')}: {counted(solution.iterations, 'iteration')}, "
        f"{duration(solution.seconds)}, {counted(solution.threads, 'thread')}, "
        f"{solution.instruction_set}.",
    ]


def proven_digits(solution: SolutionBase, count: int) -> int:
    shown = solution._core.values[:count]
    largest = float(np.abs(shown).max(initial=0, where=np.isfinite(shown)))
    if solution.error_bound == 0 or not 0 < largest / solution.error_bound < 1e15:
        return 15
    return max(6, int(math.log10(largest / solution.error_bound)))


def _some(labels: Sequence[Label]) -> str:
    names = [printable(label) for label in labels[:_MOST_NAMES]]
    return ", ".join(names + ["..."] * (len(labels) > _MOST_NAMES))
