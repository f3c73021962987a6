"""The commands that show what a policy does: simulate, occupancy, sweep and report."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.course import course_of, has_choices
from ..analysis.distributions import (
    Distribution,
    occupancy,
    visited_positions,
)
from ..analysis.simulation import Simulation, Trajectory, simulate
from ..analysis.sweep import sweep_discounts
from ..criteria import Average, Criterion, steps_of
from ..errors import InputError
from ..mdp import Mdp
from ..presentation import question
from ..reporting import check_page_name, report
from ..solution import Solution, SolutionBase
from ..solving import evaluate, solve
from ..text import counted, figure, printable, table, upper_bound
from . import json_output
from .commands import check_destination, check_output, named_policy, solve_options
from .criterion import check_criterion_options, chosen_criterion, is_criterion_given, state_named
from .json_output import dumps, strict, strict_numbers
from .progress import progress_bar
from .source import any_model_of, files_of, model_of
from .text_output import show

_MOST_ROWS = 20


def run_simulate(arguments: Namespace) -> None:
    check_criterion_options(arguments)
    mdp: Any = any_model_of(arguments)
    start = _start(arguments, mdp)
    subject = _subject(arguments, mdp, chosen_criterion(arguments, mdp))
    names = "episodes", "steps", "seed", "confidence", "trajectories", "reward", "threads"
    with progress_bar() as progress:
        options = {name: getattr(arguments, name) for name in names}
        found = simulate(*subject, start=start, progress=progress, **options)
    if arguments.json:
        print(_simulation_json(found))
        return
    show(f"{_headline(subject)} {_origin(start, mdp)}:\n")
    show(f"Mean return {figure(found.mean)}, {found.interval_text()}.")
    steps = figure(found.lengths.mean(), 4)
    show(f"{counted(found.episodes, 'episode')} of {steps} steps on average.")
    if found.truncated:
        show(f"{found.truncated:,} were cut short by --steps, which the interval allows for.")
    for episode, kept in enumerate(found.trajectories):
        show(f"\nEpisode {episode}:\n{_trajectory_table(kept)}")


def run_occupancy(arguments: Namespace) -> None:
    check_criterion_options(arguments)
    check_output(arguments.output, *_inputs(arguments))
    mdp = model_of(arguments)
    start = _start(arguments, mdp)
    needs_none = arguments.stationary and (arguments.policy or not has_choices(mdp))
    criterion = (
        Average()
        if needs_none and not is_criterion_given(arguments)
        else chosen_criterion(arguments, mdp)
    )
    subject = _subject(arguments, mdp, criterion)
    if arguments.stationary and not isinstance(criterion, Average):
        if steps_of(criterion) is not None:
            raise InputError("a horizon has no long run; leave out --stationary")
        subject = subject[0], subject[1], Average()
    with progress_bar() as progress:
        found = occupancy(*subject, start=start, threads=arguments.threads, progress=progress)
    visited = np.zeros(mdp.num_states, bool)
    visited[visited_positions(course_of(*subject), start)] = True
    if arguments.output is not None:
        _write_distribution(found, visited, arguments.output)
    if arguments.json:
        print(_distribution_json(found, visited))
        return
    weighed = "in the long run" if found.recurrent_classes else "as the criterion weighs it"
    show(f"{_headline(subject)} {_origin(start, mdp)}, spends its time {weighed}:\n")
    _show_distribution(found, visited, arguments.all)
    if arguments.output is not None:
        show(f"Wrote {printable(arguments.output)}.")


def run_sweep(arguments: Namespace) -> None:
    mdp = model_of(arguments)
    with progress_bar() as progress:
        found = sweep_discounts(
            mdp, arguments.discounts, progress=progress, **solve_options(arguments)
        )
    if not arguments.json:
        show(found.text(None if arguments.all else _MOST_ROWS))
        return
    changes = [change._asdict() for change in found.changes]
    print(dumps({"discounts": found.discounts.tolist(), "changes": changes}))


def run_report(arguments: Namespace) -> None:
    from ..plot.canvas import NEEDS_MATPLOTLIB, can_plot

    check_criterion_options(arguments)
    check_destination(check_page_name(arguments.output), *_inputs(arguments))
    mdp = model_of(arguments)
    start = _start(arguments, mdp)
    criterion = chosen_criterion(arguments, mdp)
    report(
        _solved(arguments, mdp, criterion),
        arguments.output,
        title=arguments.title or Path(arguments.model).name,
        start=start,
        episodes=arguments.episodes,
        seed=arguments.seed,
        sweep=arguments.sweep,
        threads=arguments.threads,
        shape=arguments.shape,
        coordinates=arguments.axes,
    )
    show(
        f"Wrote {printable(arguments.output)}." + ("" if can_plot() else f" Its {NEEDS_MATPLOTLIB}")
    )


Subject = tuple[Mdp | Solution, Any, Criterion]


def _subject(arguments: Namespace, mdp: Any, criterion: Criterion) -> Subject:
    """The policy that is named, or the only one, or else the best."""
    if arguments.policy is not None:
        return mdp, named_policy(arguments, mdp, criterion), criterion
    chooses = not isinstance(mdp, Mdp) or has_choices(mdp)
    return _solved(arguments, mdp, criterion) if chooses else mdp, None, criterion


def _solved(arguments: Namespace, mdp: Mdp, criterion: Criterion) -> Solution:
    with progress_bar() as progress:
        options = {"method": arguments.method, "progress": progress, **solve_options(arguments)}
        if arguments.policy is None:
            return solve(mdp, criterion, **options)
        return evaluate(mdp, named_policy(arguments, mdp, criterion), criterion, **options)


def _inputs(arguments: Namespace) -> list[Path]:
    named = (arguments.policy, arguments.checkpoint)
    return [*files_of(arguments), *(Path(name) for name in named if name)]


def _start(arguments: Namespace, mdp: Mdp) -> object:
    return None if arguments.start is None else {state_named(arguments.start, mdp): 1}


def _headline(subject: Subject) -> str:
    model, policy, _ = subject
    if isinstance(model, SolutionBase):
        return question(model).removesuffix(":").removesuffix(", at the first step") + ","
    return "The chain," if policy is None else "The given policy,"


def _origin(start: object, mdp: Mdp) -> str:
    return "from a state at random" if start is None and mdp.start is None else "from the start"


def _trajectory_table(kept: Trajectory) -> str:
    steps = zip(kept.states, kept.actions, kept.rewards, strict=False)
    rows = [[str(t), printable(s), printable(a), figure(r)] for t, (s, a, r) in enumerate(steps)]
    rows.append([str(len(kept)), printable(kept.states[-1]), "", ""])
    return table(["step", "state", "action", "reward"], rows, numeric=[0, 3])


def _simulation_json(found: Simulation) -> str:
    names = "mean", "standard_error", "lower", "upper", "confidence", "episodes", "truncated"
    kept = [{name: array.tolist() for name, array in vars(t).items()} for t in found.trajectories]
    episodes = {"returns": strict_numbers(found.returns), "lengths": found.lengths.tolist()}
    return dumps({n: strict(getattr(found, n)) for n in names} | episodes | {"trajectories": kept})


def _show_distribution(found: Distribution, visited: NDArray[np.bool_], everything: bool) -> None:
    shares = found.likeliest(len(found) if everything else _MOST_ROWS)
    show(table(["state", "share"], [[printable(s), figure(p)] for s, p in shares], numeric=[1]))
    if left_out := int(np.count_nonzero(found.probabilities)) - len(shares):
        show(f"... and {counted(left_out, 'more state')}; see them with --all or --output FILE")
    show(f"\nIt may visit {int(visited.sum()):,} of {counted(len(found), 'state')}.")
    if (found.recurrent_classes or 0) > 1:
        show(f"It may end up in any of {found.recurrent_classes:,} classes of states.")
    show(f"Proven error before rounding: at most {upper_bound(found.error_bound)} in all.")


def _distribution_json(found: Distribution, visited: NDArray[np.bool_]) -> str:
    return dumps(
        {
            "error_bound": found.error_bound,
            "recurrent_classes": found.recurrent_classes,
            "states": list(found.mdp.states),
            "probabilities": found.probabilities.tolist(),
            "visited": visited.tolist(),
        }
    )


def _write_distribution(found: Distribution, visited: NDArray[np.bool_], path: Path) -> None:
    if path.suffix.lower() == ".json":
        json_output.write(path, _distribution_json(found, visited))
        return
    from ..formats.tables.columns import LabelColumn
    from ..formats.tables.writing import write_columns

    states = LabelColumn(found.mdp._states, np.arange(len(found)))
    columns = {"probability": found.probabilities, "visited": visited.astype(np.int64)}
    write_columns(path, {"state": states, **columns})
