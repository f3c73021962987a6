"""`bellmanite solve` under mpiexec or srun. Only the first rank prints."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..criteria import Criterion, Reach, Total
from ..distributed.files import NotShareableError
from ..distributed.model import DistributedMdp
from ..distributed.ranks import Comm, ranks_of
from ..distributed.solving import DistributedSolution, file_of_rank
from ..errors import AccuracyError, InputError
from ..formats import load
from ..formats.atomic import replacing
from ..presentation import accuracy, proven_digits, quantity, question
from ..solving import solve
from ..text import counted, figure, printable, table
from . import commands, json_output
from .criterion import check_criterion_options, chosen_criterion
from .progress import progress_bar
from .source import any_model_of, files_of
from .text_output import show

_SECONDS_FOR_OTHERS_TO_FAIL = 5
_STATES_SHOWN = 20


def run_solve(arguments: Namespace) -> None:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"solving across ranks needs mpi4py and an MPI library: pip install mpi4py ({error})"
        ) from None
    comm, arguments.mpi = MPI.COMM_WORLD, True
    with _ending_all_ranks(comm):
        _check_command(arguments, comm)
        mdp = _model(arguments, comm)
        if isinstance(mdp, DistributedMdp):
            return _solve_shares(mdp, _criterion(arguments, mdp), arguments, comm)
        criterion = chosen_criterion(arguments, mdp)

        def work(**options: Any) -> Any:
            return solve(mdp, criterion, method=arguments.method, comm=comm, **options)

        if comm.rank == 0:
            return commands.report(work, arguments)
        work(**commands.solve_options(arguments))
        return None


@contextmanager
def _ending_all_ranks(comm: Comm) -> Iterator[None]:
    """The library fails on all ranks together, but a user's script may fail on one alone."""
    from mpi4py.run import set_abort_status

    failed = comm.Dup()
    try:
        yield
    except BaseException as error:
        all_have_failed = failed.Ibarrier()
        deadline = time.monotonic() + _SECONDS_FOR_OTHERS_TO_FAIL
        while not all_have_failed.Test() and time.monotonic() < deadline:
            time.sleep(0.01)
        if all_have_failed:  # The request is still open.
            set_abort_status(2 if isinstance(error, InputError) else 1)
        elif comm.rank > 0:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        raise


def _check_command(arguments: Namespace, comm: Comm) -> None:
    launched = commands.launched_ranks()
    if launched > 1 and comm.size == 1:
        raise InputError(
            f"{launched} ranks were started, but mpi4py sees only one; it must use the MPI library "
            "that the launcher belongs to"
        )
    typed = repr({name: value for name, value in vars(arguments).items() if name != "run"})
    if len(set(comm.allgather(typed))) > 1:
        raise InputError("the ranks were given different commands; to run each alone, add --no-mpi")
    with ranks_of(comm).together():
        check_criterion_options(arguments)
        commands.check_output(arguments.output, *files_of(arguments))


def _model(arguments: Namespace, comm: Comm) -> Any:
    def load_shares(path: str, *companions: Path, **options: Any) -> Any:
        try:
            return load(path, *companions, comm=comm, **options)
        except NotShareableError as error:
            if comm.rank == 0:
                note = f"every rank reads all of {path}, since {error.cause}"
                print(f"bellmanite: {printable(note)}", file=sys.stderr)
            with ranks_of(comm).together():
                return load(path, *companions, **options)

    return any_model_of(arguments, load=load_shares)


def _criterion(arguments: Namespace, mdp: DistributedMdp) -> Criterion:
    """Those that name states are refused, so the names are not looked up."""
    if arguments.reach or arguments.until:
        return Reach(arguments.reach) if arguments.reach else Total()
    return chosen_criterion(arguments, cast(Any, mdp))


def _solve_shares(
    mdp: DistributedMdp, criterion: Criterion, arguments: Namespace, comm: Comm
) -> None:
    options = commands.solve_options(arguments)
    try:
        with progress_bar() if comm.rank == 0 else nullcontext() as progress:
            solution = solve(mdp, criterion, method=arguments.method, progress=progress, **options)
    except AccuracyError as error:
        _show(error.solution, arguments, comm, [])
        raise
    files = []
    if (output := arguments.output) is not None:
        files = [file_of_rank(output, rank, comm.size) for rank in range(comm.size)]
        if output.suffix.lower() == ".json":
            with ranks_of(comm).together(), replacing(files[comm.rank]) as file:
                file.write(f"{_json(solution, mdp.states, solution.arrays(), files)}\n".encode())
        else:
            solution.save(output)
    _show(solution, arguments, comm, files)


def _show(
    solution: DistributedSolution, arguments: Namespace, comm: Comm, files: list[Path]
) -> None:
    is_whole = arguments.json or arguments.all
    arrays = solution.gather() if is_whole else solution.arrays()
    if comm.rank > 0 or arrays is None:
        return
    if arguments.json:
        print(_json(solution, range(solution.mdp.num_states), arrays, files))
        return
    like_any: Any = solution
    count = len(arrays["values"]) if is_whole else min(_STATES_SHOWN, len(solution.states))
    has_tolerance = arguments.atol is not None or arguments.rtol is not None
    digits = proven_digits(like_any, count) if has_tolerance else 6
    columns = {
        "state": list(map(str, range(count))),
        "action": [
            "(terminal)" if action is None else printable(action)
            for action in _first_actions(arrays)[:count]
        ],
    }
    for title, name in ((quantity(like_any), "values"), ("bias", "bias")):
        if name in arrays:
            columns[title] = [figure(number, digits) for number in arrays[name][:count].tolist()]
    show(f"{question(like_any)}\n")
    rows = list(zip(*columns.values(), strict=True))
    show(table(list(columns), rows, range(2, len(columns))))
    if count < solution.mdp.num_states:
        more = counted(solution.mdp.num_states - count, "more state")
        show(f"... and {more}" + ("" if files else "; see them with --all or --output FILE"))
    show("")
    if solution.initial_value is not None:
        show(f"From the start: {figure(solution.initial_value, digits)}")
    show("\n".join(accuracy(like_any)))
    show(f"The states were spread over {counted(comm.size, 'rank')}.")
    if files:
        show(f"Wrote {' to '.join(dict.fromkeys(map(printable, (files[0], files[-1]))))}.")


def _first_actions(arrays: dict[str, Any]) -> Any:
    policy = np.atleast_2d(arrays["policy"])
    return policy[0] if len(policy) else np.full(len(arrays["values"]), None)


def _json(
    solution: DistributedSolution, states: range, arrays: dict[str, Any], files: list[Path]
) -> str:
    fields = json_output.how_solved(cast(Any, solution)) | {
        "initial_value": solution.initial_value,
        "files": list(map(str, files)),
        "states": list(states),
        **{name: json_output.strict_numbers(arrays[name]) for name in arrays if name != "policy"},
        "policy": _first_actions(arrays).tolist(),
    }
    if "values_by_step" in arrays:
        fields["policy_by_step"] = arrays["policy"].tolist()
    if "bias" in arrays:
        fields["gain"] = fields["values"]
    return json_output.dumps(fields)
