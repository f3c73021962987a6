"""The `hmm` command."""

from argparse import Namespace
from typing import Any

import numpy as np

from ..errors import InputError
from ..sequences.hmm import Hmm
from ..sequences.hmm_results import ImpossibleSequenceError
from ..sequences.observation_files import Recorded, Wanted, read_observations
from ..sequences.observations import Observed
from ..text import counted, figure, printable
from . import json_output
from .columns_output import Rows, report_rows
from .commands import check_destination, check_output
from .progress import progress_bar
from .text_output import show

_OF_GUESS = ("states", "kind", "seed")
_OF_FIT = ("fixed", "min_variance", "rtol", "atol", "max_iterations", "time_limit")


def run_hmm(arguments: Namespace) -> None:
    _check(arguments)
    model = None if arguments.model is None else Hmm.load(arguments.model)
    recorded = read_observations(
        arguments.observations,
        _wanted(model, arguments.kind),
        arguments.column,
        arguments.by,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
    )
    try:
        if model is None or arguments.task == "fit":
            _fit(model, recorded, arguments)
        else:
            _infer(model, recorded, arguments)
    except ImpossibleSequenceError as error:
        place = f"sequence {recorded.names.items[error.sequence]}, position {error.position}"
        cause = str(error).partition(": ")[2]
        raise InputError(f"{arguments.observations}, {place}: {cause}") from None


def _check(arguments: Namespace) -> None:
    is_fit, has_model = arguments.task == "fit", arguments.model is not None
    if not has_model and not (is_fit and arguments.states is not None):
        raise InputError(f"give the --model{', or --states for a guess' * is_fit}")
    for name in (*_OF_GUESS * has_model, *_OF_FIT * (not is_fit)):
        if getattr(arguments, name) is not None:
            use = "a fit without --model" if name in _OF_GUESS else "a fit"
            raise InputError(f"--{name.replace('_', '-')} is for {use}")
    inputs = [arguments.observations, *[arguments.model] * has_model]
    if not is_fit:
        check_output(arguments.output, *inputs)
    elif arguments.output is not None:
        if arguments.output.suffix.lower() != ".json":
            raise InputError(f"{arguments.output}: a model is saved as a .json file")
        check_destination(arguments.output, *inputs)


def _wanted(model: Hmm | None, kind: str | None) -> Wanted:
    if model is None:
        return (
            Wanted(are_symbols=True) if kind == "categorical" else Wanted(size=0 if kind else None)
        )
    if model._symbols is not None:
        return Wanted(model._symbols, are_symbols=True)
    return Wanted(size=(*model._step_shape, 1)[0])


def _size_of(recorded: Recorded) -> str:
    return f"{counted(len(recorded.lengths), 'sequence')}, {counted(len(recorded.values), 'step')}"


def _infer(model: Hmm, recorded: Recorded, arguments: Namespace) -> None:
    observed, task = Observed(recorded.values, recorded.lengths), arguments.task
    methods = {"likelihood": "log_likelihoods", "posteriors": "forward_backward"}
    with progress_bar("sequence") as progress:
        found = model._run(methods.get(task, task), observed, arguments.threads, progress)
    by_step, scores = (None, found) if task == "likelihood" else found
    score = "log_probability" if task == "viterbi" else "log_likelihood"

    def fields() -> dict[str, Any]:
        result = {"sequences": list(recorded.names.items), score: scores.tolist()}
        if by_step is None:
            return result
        if task == "viterbi":
            key, steps = "paths", model._states.take(by_step)
        else:
            key, steps = "probabilities", by_step.reshape(-1, model.num_states)
        parts = [part.tolist() for part in observed.split(steps)]
        return result | {"states": list(model.states), key: parts}

    def rows() -> Rows:
        sequences, lengths = np.arange(len(scores), dtype=np.int32), recorded.lengths
        if by_step is None:
            return {"sequence": (recorded.names, sequences), "steps": lengths, score: scores}
        positions = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        result: Rows = {"sequence": (recorded.names, np.repeat(sequences, lengths))}
        result["position"] = positions
        if task == "viterbi":
            return result | {"state": (model._states, by_step)}
        by_state = by_step.reshape(-1, model.num_states).T
        return result | {f"P({s})": p for s, p in zip(model.states, by_state, strict=True)}

    summary = f"{_size_of(recorded)}; {score.replace('_', '-')} {figure(scores.sum(), 10)}."
    report_rows(arguments, [summary], fields, rows)


def _fit(model: Hmm | None, recorded: Recorded, arguments: Namespace) -> None:
    symbols = recorded.symbols
    values = recorded.values if symbols is None else symbols.take(recorded.values)
    if model is None:
        model = Hmm.guess(
            values,
            arguments.states,
            kind=arguments.kind,
            symbols=None if symbols is None else symbols.items,
            seed=arguments.seed or 0,
        )
    options = {name: value for name in _OF_FIT if (value := getattr(arguments, name)) is not None}
    with progress_bar() as progress:
        fit = model.baum_welch(
            values, recorded.lengths, threads=arguments.threads, progress=progress, **options
        )
    if arguments.output is not None:
        fit.model.save(arguments.output)
    fields = {name: np.asarray(v, object).tolist() for name, v in fit.model._arguments().items()}
    if arguments.json:
        how = {name: getattr(fit, name) for name in ("converged", "iterations", "log_likelihood")}
        print(json_output.dumps(how | {"model": fields}))
        return
    ending = "Converged in" if fit.converged else "Stopped at the limit after"
    show(
        f"{_size_of(recorded)}. {ending} {counted(fit.iterations, 'iteration')}, "
        f"with log-likelihood {figure(fit.log_likelihood, 10)}."
    )
    if arguments.output is not None:
        show(f"Wrote {printable(arguments.output)}.")
        return
    with np.printoptions(precision=4, suppress=True, linewidth=100):
        for name, value in fit.model._arguments().items():
            show(f"\n{name}\n{value if isinstance(value, np.ndarray) else printable(list(value))}")
