"""The `align` command."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..labels import Labels
from ..sequences.alignment import Aligner, Alignment
from ..sequences.fasta import FastaRecord, read_fasta
from ..sequences.pair_hmm import PairHmm
from ..text import counted, figure, printable, table
from . import json_output
from .align_search import Rows, Search
from .commands import check_output
from .json_output import dumps, strict
from .text_output import show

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
    fields = _fields(arguments, len(queries) * min(len(targets), arguments.top or len(targets)))
    try:
        columns = Search(model, targets, fields, arguments.top).rows(queries)
    except InputError:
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
                place = "" if arguments.literal else f"{source}, record {record.name}: "
                raise InputError(f"{place}{error}") from None


def _fields(arguments: Namespace, pairs: int) -> list[str]:
    """Aligned letters outweigh all the rest, so they are kept only if they will be seen."""
    if arguments.score_only:
        return []
    is_json = arguments.json or (arguments.output and arguments.output.suffix.lower() == ".json")
    is_drawn = is_json or arguments.show or pairs == 1
    return ["score", "identity", *(f for f in _FIELDS[1:] if is_drawn or f not in _DRAWING)]


def _as_json(columns: Rows) -> str:
    rows = zip(*columns.values(), strict=True)
    return dumps({"pairs": [dict(zip(columns, map(strict, row), strict=True)) for row in rows]})


def _write(columns: Rows, path: Path) -> None:
    if path.suffix.lower() == ".json":
        json_output.write(path, _as_json(columns))
        return
    from ..formats.tables.columns import LabelColumn
    from ..formats.tables.writing import write_columns

    def column(name: str, cells: list[Any]) -> Any:
        if not isinstance(cells[0], str):
            return np.array(cells)
        # A record may have no name, and an empty alignment has no CIGAR.
        texts = list(dict.fromkeys(filter(None, cells))) or ["*"]
        positions = {"": -1} | {text: position for position, text in enumerate(texts)}
        return LabelColumn(Labels.found_in(name, texts), np.array([positions[c] for c in cells]))

    write_columns(path, {k: column(k, cells) for k, cells in columns.items() if k not in _DRAWING})


def _show(columns: Rows, arguments: Namespace) -> None:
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
