"""The `align` command."""

import math
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from ..convert import Listener
from ..errors import InputError
from ..labels import Labels
from ..sequences.alignment import Aligner, Alignment
from ..sequences.fasta import FastaRecord, read_fasta
from ..sequences.pair_hmm import PairHmm
from ..text import counted, figure, printable, table
from . import json_output
from .commands import check_output
from .json_output import dumps, strict
from .progress import progress_bar
from .text_output import show

_Columns: TypeAlias = dict[str, list[Any]]
"""A row for each pair."""
_Search: TypeAlias = Callable[[FastaRecord, Listener | None], _Columns]
"""The rows of one query."""

_SCORING = (
    *("mode", "free_ends", "matrix", "match", "mismatch", "gap_open", "gap_extend"),
    "instruction_set",
)
_PAIR_HMM = {
    "letters": "letters",
    "identity": "identity",
    "open_probability": "gap_open",
    "extend_probability": "gap_extend",
    "end_probability": "end",
}
_DRAWING = ("aligned_query", "aligned_target")
_FIELDS = ("score", "query_start", "query_end", "target_start", "target_end", "cigar", *_DRAWING)
_ROWS_SHOWN = 40
_CIGAR_SHOWN = 30


def run_align(arguments: Namespace) -> None:
    _check_options(arguments)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    model: Aligner | PairHmm
    if arguments.pair_hmm:
        model = PairHmm(**{key: given[name] for name, key in _PAIR_HMM.items() if name in given})
    else:
        model = Aligner(**{name: given[name] for name in (*_SCORING, "threads") if name in given})
    queries = _records(arguments.queries, "query", arguments.literal)
    targets = _records(arguments.targets, "target", arguments.literal)
    try:
        columns = _search_all(queries, _searcher(model, targets, arguments))
    except InputError:
        if not arguments.literal:
            _name_the_record(model, arguments, queries, targets)
        raise

    if arguments.output is not None:
        _write(columns, arguments.output)
    if arguments.json:
        print(_as_json(columns))
        return
    _show(columns, arguments)
    if arguments.output is not None:
        show(f"\nWrote {printable(arguments.output)}.")


def _check_options(arguments: Namespace) -> None:
    for name in _SCORING if arguments.pair_hmm else _PAIR_HMM:
        if getattr(arguments, name) is not None:
            relation = "does not go with" if arguments.pair_hmm else "needs"
            raise InputError(f"--{name.replace('_', '-')} {relation} --pair-hmm")
    if arguments.show and arguments.score_only:
        raise InputError("--show does not go with --score-only")
    if arguments.top is not None and arguments.top < 1:
        raise InputError(f"--top is {arguments.top}; it must be at least 1")
    files = [] if arguments.literal else [arguments.queries, arguments.targets]
    check_output(arguments.output, *(Path(name) for name in [*files, arguments.matrix] if name))


def _records(source: str, name: str, is_literal: bool) -> list[FastaRecord]:
    if is_literal:
        return [FastaRecord(name, "", source)]
    if source.isalpha() and not Path(source).exists():
        raise InputError(f"{source}: there is no such file; for letters, add --literal")
    if not (records := read_fasta(source)):
        raise InputError(f"{source}: there is no sequence in it")
    return records


def _name_the_record(
    model: Aligner | PairHmm,
    arguments: Namespace,
    queries: list[FastaRecord],
    targets: list[FastaRecord],
) -> None:
    """Raises the error about a letter again, with its file and record."""
    score = model.score if isinstance(model, Aligner) else model.log_likelihood
    for source, records in ((arguments.queries, queries), (arguments.targets, targets)):
        for record in records:
            try:
                score(record, "") if records is queries else score("", record)
            except InputError as error:
                raise InputError(f"{source}, record {record.name}: {error}") from None


def _searcher(
    model: Aligner | PairHmm, targets: list[FastaRecord], arguments: Namespace
) -> _Search:
    letters = [target.sequence for target in targets]

    def scores_of(query: FastaRecord, progress: Listener | None) -> Any:
        if isinstance(model, Aligner):
            return model.scores(query, letters, progress=progress)
        return np.array([model.log_likelihood(query, each, progress=progress) for each in letters])

    def search(query: FastaRecord, progress: Listener | None) -> _Columns:
        chosen: Sequence[int] = range(len(targets))
        columns: _Columns = {}
        if arguments.pair_hmm or arguments.score_only or arguments.top:
            scores = scores_of(query, progress)
            if arguments.top:
                chosen = np.argsort(-scores, kind="stable")[: arguments.top].tolist()
            columns["log_likelihood" if arguments.pair_hmm else "score"] = scores[chosen].tolist()
        if not arguments.score_only:
            picked = [letters[index] for index in chosen]
            if isinstance(model, Aligner):
                found = model.alignments(query, picked, progress=progress)
            else:
                found = [
                    model.align(query, each, progress=progress)
                    if total > -math.inf
                    else Alignment(total, 0, 0, 0, 0, "", "", "")
                    for each, total in zip(picked, columns["log_likelihood"], strict=True)
                ]
            for field in ("score", "identity", *_FIELDS[1:]):
                columns[field] = [getattr(alignment, field) for alignment in found]
        names = [targets[index].name for index in chosen]
        return {"query": [query.name] * len(names), "target": names, **columns}

    return search


def _search_all(queries: list[FastaRecord], search: _Search) -> _Columns:
    columns: _Columns = {}
    began = time.monotonic()
    with progress_bar("cell" if len(queries) == 1 else "query") as progress:
        reported = began
        for index, query in enumerate(queries):
            for name, cells in search(query, progress if len(queries) == 1 else None).items():
                columns.setdefault(name, []).extend(cells)
            if progress and len(queries) > 1 and time.monotonic() > reported + 0.1:
                reported = time.monotonic()
                done: Any = SimpleNamespace(
                    iterations=index + 1,
                    total_iterations=len(queries),
                    error_bound=math.inf,
                    seconds=reported - began,
                )
                progress(done)
    return columns


def _as_json(columns: _Columns) -> str:
    rows = zip(*columns.values(), strict=True)
    return dumps({"pairs": [dict(zip(columns, map(strict, row), strict=True)) for row in rows]})


def _write(columns: _Columns, path: Path) -> None:
    if path.suffix.lower() == ".json":
        json_output.write(path, _as_json(columns))
        return
    from ..formats.tables.columns import LabelColumn
    from ..formats.tables.writing import write_columns

    def column(name: str, cells: list[Any]) -> Any:
        if not isinstance(cells[0], str):
            return np.array(cells)
        labels = Labels.found_in(name, cells)
        return LabelColumn(labels, labels.index_all(cells))

    write_columns(path, {k: column(k, cells) for k, cells in columns.items() if k not in _DRAWING})


def _show(columns: _Columns, arguments: Namespace) -> None:
    count = len(columns["query"])
    shown = range(count if arguments.all else min(count, _ROWS_SHOWN))
    if not arguments.score_only and (arguments.show or count == 1):
        show("\n\n".join(_drawing({k: cells[i] for k, cells in columns.items()}) for i in shown))
    else:
        names = [name for name in columns if name not in _DRAWING]
        rows = [[_cell(name, columns[name][i]) for name in names] for i in shown]
        numeric = [i for i, name in enumerate(names) if not isinstance(columns[name][0], str)]
        show(table(names, rows, numeric))
    if len(shown) < count:
        show(f"\n{counted(count - len(shown), 'more pair')}: see --all, --top and --output.")


def _drawing(row: dict[str, Any]) -> str:
    facts = [name for name in ("log_likelihood", "score", "identity") if name in row]
    return (
        f"{printable(row['query'])} against {printable(row['target'])}: "
        f"{', '.join(f'{name} {_cell(name, row[name])}' for name in facts)}\n"
        f"CIGAR {row['cigar'] or '*'}\n\n{Alignment(*(row[field] for field in _FIELDS))}"
    )


def _cell(name: str, value: Any) -> str:
    if name == "identity":
        return f"{value:.1%}"
    if name == "cigar" and len(value) > _CIGAR_SHOWN:
        return f"{value[:_CIGAR_SHOWN].rstrip('0123456789')}..."
    return printable(value) if isinstance(value, str) else figure(value, 10)
