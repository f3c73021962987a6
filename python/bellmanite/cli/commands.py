"""What each command does."""

from __future__ import annotations

import errno
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..bellman import uniform_policy
from ..criteria import Criterion
from ..errors import AccuracyError, InputError
from ..formats import load_policy, table_format_of
from ..mdp import Mdp
from ..solution import Solution
from ..solving import Options, evaluate, solve
from . import json_output, text_output
from .criterion import check_criterion_options, chosen_criterion, state_named
from .progress import progress_bar
from .source import any_model_of, files_of

if TYPE_CHECKING:
    from ..structured import StructuredModel


def launched_ranks() -> int:
    """How many the launcher says that it has started: MPICH's and Slurm's, or Open MPI's."""
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"]
    if "PMIX_RANK" in os.environ:
        names.append("SLURM_STEP_NUM_TASKS")
    return max(int(size) if (size := os.environ.get(name, "")).isdecimal() else 1 for name in names)


def run_solve(arguments: Namespace) -> None:
    if arguments.mpi or (arguments.mpi is None and launched_ranks() > 1):
        from . import across_ranks

        across_ranks.run_solve(arguments)
        return
    check_criterion_options(arguments)
    check_output(arguments.output, *files_of(arguments))
    mdp = any_model_of(arguments)
    solve_and_report(mdp, chosen_criterion(arguments, mdp), arguments)


def run_evaluate(arguments: Namespace) -> None:
    check_criterion_options(arguments)
    check_output(arguments.output, *files_of(arguments), Path(arguments.policy))
    mdp: Any = any_model_of(arguments)
    criterion = chosen_criterion(arguments, mdp)
    policy = named_policy(arguments, mdp, criterion)

    def evaluate_with_optimum(**options: Any) -> Any:
        # The optimum is solved here, and not on first use, so that the limits and the bar apply.
        own_file = options["checkpoint"] and f"{options['checkpoint']}.optimum"
        try:
            optimum = solve(mdp, criterion, **{**options, "checkpoint": own_file})
        except AccuracyError as error:
            optimum = error.solution  # Its bounds hold, and so do those of the loss.
        try:
            evaluation = evaluate(mdp, policy, criterion, method=arguments.method, **options)
        except AccuracyError as error:
            error.solution.optimum = optimum
            raise
        evaluation.optimum = optimum
        return evaluation

    report(evaluate_with_optimum, arguments)


def run_explain(arguments: Namespace) -> None:
    check_criterion_options(arguments)
    mdp = any_model_of(arguments)
    criterion = chosen_criterion(arguments, mdp)
    state = state_named(arguments.state, mdp)
    with progress_bar() as progress:
        best = solve(
            mdp, criterion, method=arguments.method, progress=progress, **solve_options(arguments)
        )
    explanation = best.explain(state, step=arguments.step)
    if arguments.json:
        print(json_output.of_explanation(explanation, best))
    else:
        text_output.show_explanation(explanation, best, arguments.all)


def run_check(arguments: Namespace) -> None:
    mdp = any_model_of(arguments)
    as_json, as_text = _writers(mdp)
    if arguments.json:
        print(as_json.of_model(mdp))
    else:
        as_text.show_model(mdp, arguments.model)


def solve_and_report(
    mdp: Mdp | StructuredModel, criterion: Criterion, arguments: Namespace
) -> None:
    report(lambda **options: solve(mdp, criterion, method=arguments.method, **options), arguments)


def named_policy(arguments: Namespace, mdp: Mdp | StructuredModel, criterion: Criterion) -> Any:
    if not isinstance(mdp, Mdp):
        return load_policy(Path(arguments.policy), mdp, encoding=arguments.encoding)
    if arguments.policy == "uniform":
        return uniform_policy(mdp)
    from ..formats.tables.policy import read_policy

    return read_policy(Path(arguments.policy), mdp, criterion, encoding=arguments.encoding)


def check_output(output: Path | None, *inputs: Path) -> None:
    """Finds what is wrong with --output before the work, not after it."""
    if output is None:
        return
    if output.suffix.lower() != ".json" and table_format_of(output) is None:
        raise InputError(
            f"{output}: the output must be a .csv, .tsv, .parquet, .xlsx or .json file"
        )
    check_destination(output, *inputs)


def check_destination(output: Path, *inputs: Path) -> None:
    if not output.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(output.parent))
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: the output would replace an input")


def solve_options(arguments: Namespace) -> Any:
    return {
        name: value for name, value in vars(arguments).items() if name in Options.__annotations__
    }


def report(work: Callable[..., Any], arguments: Namespace) -> None:
    files = [os.path.realpath(path) for path in (arguments.output, arguments.checkpoint) if path]
    if len(set(files)) < len(files):
        raise InputError(f"{arguments.output}: the output would replace the checkpoint")
    try:
        with progress_bar() as progress:
            solution = work(progress=progress, **solve_options(arguments))
    except AccuracyError as error:
        _show(error.solution, arguments, written_to=None)
        raise
    if arguments.output is not None:
        _write(solution, arguments.output)
    _show(solution, arguments, written_to=arguments.output)


def _writers(subject: object) -> tuple[Any, Any]:
    """The modules that write this kind of model or solution as JSON, and as text."""
    if isinstance(subject, Mdp | Solution):
        return json_output, text_output
    from . import structured_output

    return structured_output, structured_output


def _show(solution: Any, arguments: Namespace, written_to: Path | None) -> None:
    as_json, as_text = _writers(solution)
    if arguments.json:
        print(as_json.of_solution(solution))
    else:
        has_tolerance = arguments.atol is not None or arguments.rtol is not None
        as_text.show_solution(solution, arguments.all, has_tolerance, written_to)


def _write(solution: Any, path: Path) -> None:
    if path.suffix.lower() == ".json":
        json_output.write(path, _writers(solution)[0].of_solution(solution))
    else:
        solution.save(path)
