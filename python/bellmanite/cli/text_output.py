"""Results for people to read."""

import math
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..convert import Floats
from ..criteria import Average, Criterion, Discounted, FiniteHorizon, Reach, Total
from ..explanation import Explanation
from ..labels import Label
from ..mdp import Mdp
from ..solution import Solution
from ..solving import Evaluation
from ..text import counted, duration, figure, lower_bound, printable, table, upper_bound

_MOST_STATES = 50
_STATES_OF_A_LONG_TABLE = 20
_MOST_NAMES = 8


def show(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_solution(
    solution: Solution, every_state: bool, has_tolerance: bool, written_to: Path | None
) -> None:
    mdp = solution.mdp
    count = mdp.num_states
    if count > _MOST_STATES and not every_state:
        count = _STATES_OF_A_LONG_TABLE
    digits = _proven_digits(solution, count) if has_tolerance else 6

    columns = _columns(solution, count, digits)
    rows = list(zip(*columns.values(), strict=True))
    numeric = range(3 if mdp.variables else 2, len(columns))
    header, _, body = table(list(columns), rows, numeric).partition("\n")

    show(f"{_question(solution)}\n")
    _show_bold(header)
    show(body)
    if count < mdp.num_states:
        more = counted(mdp.num_states - count, "more state")
        show(f"... and {more}" + ("" if written_to else "; see them with --all or --output FILE"))
    show("")
    if solution.initial_value is not None:
        show(f"From the start: {figure(solution.initial_value, digits)}")
    _show_accuracy(solution)
    if isinstance(solution, Evaluation) and not solution.optimum.converged:
        show(f"The optimum is known only to within {upper_bound(solution.optimum.error_bound)}.")
    if written_to is not None:
        show(f"Wrote {printable(written_to)}.")


def show_explanation(explanation: Explanation, solution: Solution, everything: bool) -> None:
    show(explanation.text(None, None) if everything else explanation.text())
    show("")
    _show_accuracy(solution)


def show_model(mdp: Mdp, source: str) -> None:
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
    time = "" if mdp.durations is None else " in continuous time"
    show(f"{printable(source)} is a valid model{time}.")
    show(table(["", "", ""], rows, numeric=[1]))
    if summary.largest_correction > 1e-12:
        show(f"\nRows were rescaled: sums missed 1 by up to {summary.largest_correction:.2g}.")


def show_examples(examples: Sequence[tuple[str, str, Sequence[str]]]) -> None:
    """Each has a name, a headline and parameters."""
    width = min(shutil.get_terminal_size().columns, 100)
    for name, headline, parameters in examples:
        _show_bold(name)
        for line in (headline, f"Parameters: {', '.join(parameters)}"):
            show(textwrap.fill(line, width, initial_indent="  ", subsequent_indent="  "))
    show("\nSolve one:  bellmanite examples NAME [--set KEY=VALUE]")
    show("Save one:   bellmanite examples NAME --save model.csv")


def _show_bold(line: str) -> None:
    if not sys.stdout.isatty():
        show(line)
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(line, style="bold"), soft_wrap=True)


def _question(solution: Solution) -> str:
    criterion = solution.criterion
    if isinstance(solution, Evaluation):
        subject = "The given policy"
    else:
        subject = "The best policy" + ("" if solution.converged else " found")
        if solution.minimize:
            subject += f" for least {_quantity(solution)}"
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


def _quantity(solution: Solution) -> str:
    if isinstance(solution.criterion, Reach):
        return "probability"
    if solution.minimize:
        return "cost"
    return "gain" if isinstance(solution.criterion, Average) else "value"


def _columns(solution: Solution, count: int, digits: int) -> dict[str, list[str]]:
    def cells(numbers: Floats, spell: Callable[[float, int], str] = figure) -> list[str]:
        return [spell(number, digits) for number in numbers[:count].tolist()]

    is_stochastic = isinstance(solution, Evaluation) and solution.is_stochastic
    actions = [_first_action(solution, state) for state in range(count)]
    columns = {"state": [printable(state) for state in solution.mdp.states[:count]]}
    if variables := solution.mdp.variables:
        values = zip(*(column[:count].tolist() for column in variables.values()), strict=True)
        columns[f"({', '.join(variables)})"] = [f"({', '.join(map(str, v))})" for v in values]
    columns["likeliest action" if is_stochastic else "action"] = actions
    columns[_quantity(solution)] = cells(solution.values)
    if solution.bias is not None:
        columns["bias"] = cells(solution.bias)
    if not solution.converged:
        columns["lower"] = cells(solution.lower, lower_bound)
        columns["upper"] = cells(solution.upper, upper_bound)
    if isinstance(solution, Evaluation):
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


def _show_accuracy(solution: Solution) -> None:
    promise = f"Proven error before rounding: at most {upper_bound(solution.error_bound)}."
    show(promise if solution.converged else f"NOT CONVERGED. {promise}")
    show(
        f"Ran {solution.method.replace('_', ' ')}: {counted(solution.iterations, 'iteration')}, "
        f"{duration(solution.seconds)}, {counted(solution.threads, 'thread')}, "
        f"{solution.instruction_set}."
    )


def _proven_digits(solution: Solution, count: int) -> int:
    shown = solution.values[:count]
    largest = float(np.abs(shown).max(initial=0, where=np.isfinite(shown)))
    if solution.error_bound == 0 or not 0 < largest / solution.error_bound < 1e15:
        return 15
    return max(6, int(math.log10(largest / solution.error_bound)))


def _some(labels: Sequence[Label]) -> str:
    names = [printable(label) for label in labels[:_MOST_NAMES]]
    return ", ".join(names + ["..."] * (len(labels) > _MOST_NAMES))
