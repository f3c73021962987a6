"""The rows of the `align` command: each query with each target, or with its best ones."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from ..convert import Floats, Listener
from ..sequences.alignment import Aligner, Alignment
from ..sequences.fasta import FastaRecord
from ..sequences.pair_hmm import PairHmm
from .progress import progress_bar

Rows: TypeAlias = dict[str, list[Any]]
"""Columns, with a row for each pair."""

_PAIRS_AT_A_TIME = 20_000
# With fewer targets, most lanes of a vector would idle, and most threads.
_MANY_TARGETS = 64


@dataclass(frozen=True)
class Search:
    """fields: The attributes of an alignment to keep. With none, only scores are found."""

    model: Aligner | PairHmm
    targets: list[FastaRecord]
    fields: Sequence[str]
    top: int | None

    def rows(self, queries: list[FastaRecord]) -> Rows:
        rows: Rows = {}
        size = max(1, _PAIRS_AT_A_TIME // len(self.targets))
        if isinstance(self.model, PairHmm):  # It tells the progress of one pair at a time.
            size = 1
        columns = sum(map(len, _texts(self.targets)))
        with progress_bar("cell") as bar:
            meter = _Meter(bar, columns * sum(map(len, _texts(queries))))
            for first in range(0, len(queries), size):
                some = queries[first : first + size]
                meter.begin(columns * sum(map(len, _texts(some))))
                for name, cells in self._rows_of(some, meter.update if bar else None).items():
                    rows.setdefault(name, []).extend(cells)
        return rows

    def _rows_of(self, queries: list[FastaRecord], progress: Listener | None) -> Rows:
        is_hmm = isinstance(self.model, PairHmm)
        chosen = np.tile(np.arange(len(self.targets)), (len(queries), 1))
        rows: Rows = {}
        if is_hmm or self.top or not self.fields:
            scores = self._scores(queries, progress)
            if self.top:
                chosen = np.argsort(-scores, kind="stable")[:, : self.top]
            kept = np.take_along_axis(scores, chosen, 1)
            rows["log_likelihood" if is_hmm else "score"] = kept.ravel().tolist()
        left = [query for query in queries for _ in range(chosen.shape[1])]
        right = [self.targets[index] for index in chosen.ravel().tolist()]
        if self.fields:
            if isinstance(self.model, Aligner):
                found = self.model.pair_alignments(_texts(left), _texts(right), progress=progress)
            else:
                found = [
                    self.model.align(query, target, progress=progress)
                    if total > -math.inf
                    else Alignment(total, 0, 0, 0, 0, "", "", "")
                    for query, target, total in zip(
                        left, right, rows["log_likelihood"], strict=True
                    )
                ]
            rows |= {field: [getattr(each, field) for each in found] for field in self.fields}
        return {"query": [q.name for q in left], "target": [t.name for t in right], **rows}

    def _scores(self, queries: list[FastaRecord], progress: Listener | None) -> Floats:
        """A row for each query."""
        model, targets = self.model, _texts(self.targets)
        if isinstance(model, PairHmm):
            return np.array(
                [[model.log_likelihood(q, t, progress=progress) for t in targets] for q in queries]
            )
        if len(targets) >= _MANY_TARGETS:
            return np.array([model.scores(query, targets, progress=progress) for query in queries])
        repeated = [query.sequence for query in queries for _ in targets]
        scores = model.pair_scores(repeated, targets * len(queries), progress=progress)
        return scores.reshape(len(queries), -1)


def _texts(records: list[FastaRecord]) -> list[str]:
    return [record.sequence for record in records]


class _Meter:
    """Turns the progress of a call into that of the whole."""

    def __init__(self, bar: Listener | None, total: int) -> None:
        self._bar, self._total = bar, total
        self._began = self._shown = time.monotonic()
        self._done = self._running = 0

    def begin(self, cells: int) -> None:
        self._done, self._running = self._done + self._running, cells
        if time.monotonic() > self._shown + 0.1:
            self._show(0)

    def update(self, progress: Any) -> None:
        self._show(progress.iterations / max(1, progress.total_iterations))

    def _show(self, share: float) -> None:
        self._shown = time.monotonic()
        whole: Any = SimpleNamespace(
            iterations=self._done + int(share * self._running),
            total_iterations=self._total,
            error_bound=math.inf,
            seconds=self._shown - self._began,
        )
        if self._bar:
            self._bar(whole)
