"""Alignment against Biopython and parasail (both in the `test` extra), from Python, on one thread.

parasail runs the fastest of its striped, scan and diagonal kernels, at 8, 16 or 32 bits, among
those that get the case right; against many targets, with one profile of the query. Its full
alignment ends with the CIGAR, and Biopython's with the first alignment's coordinates.
ratio: parasail's time over ours.
"""

import argparse
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import parasail
from Bio.Align import PairwiseAligner, substitution_matrices

import bellmanite as bm

from ..report import Row, print_table
from ..timing import best_of

LETTERS = {"DNA": "ACGT", "protein": "ARNDCQEGHILKMFPSTWYV"}
GAPS = {"DNA": (5, 2), "protein": (11, 1)}
MODES = {"global": "nw", "local": "sw", "semi-global": "sg"}
# Beyond these, Biopython takes seconds, and parasail's diagonal kernels are far behind its others.
MOST_BIOPYTHON_CELLS = 3e7
MOST_DIAGONAL_CELLS = 3e6

Work = Callable[[], list[float]]


def random_sequence(rng: np.random.Generator, kind: str, length: int) -> str:
    return "".join(rng.choice(list(LETTERS[kind]), length))


def relative_of(rng: np.random.Generator, kind: str, sequence: str) -> str:
    """A tenth of the bases change, or 40% of the residues; one letter in 50 starts a gap."""
    others = random_sequence(rng, kind, len(sequence))
    changes = rng.random(len(sequence)) < (0.1 if kind == "DNA" else 0.4)
    letters = [new if c else old for old, new, c in zip(sequence, others, changes, strict=True)]
    for at in np.flatnonzero(rng.random(len(sequence)) < 0.02)[::-1]:
        gap = rng.geometric(0.4)
        letters[at : at + gap * rng.integers(2)] = others[: gap * rng.integers(2)]
    return "".join(letters)


def timed(work: Work, least_seconds: float) -> tuple[float, list[float]]:
    """The best of as many runs as fit in the time."""
    best, scores = best_of(work, seconds=least_seconds)
    return best, list(scores)


class Case:
    """Each query against its own target, or one query against all."""

    def __init__(self, kind: str, mode: str, full: bool, queries: list[str], targets: list[str]):
        self.kind, self.mode, self.full = kind, mode, full
        self.queries, self.targets = queries, targets
        self.is_scan = len(queries) < len(targets)
        self.pairs = list(zip(itertools.cycle(queries), targets))
        self.cells = sum(len(query) * len(target) for query, target in self.pairs)

    def ours(self, instruction_set: str) -> Work:
        aligner = bm.sequences.Aligner(
            self.mode,
            matrix="BLOSUM62" if self.kind == "protein" else None,
            gap_open=GAPS[self.kind][0],
            gap_extend=GAPS[self.kind][1],
            threads=1,
            instruction_set=instruction_set,
        )
        if self.is_scan and self.full:
            return lambda: [a.score for a in aligner.alignments(self.queries[0], self.targets)]
        if self.is_scan:
            return lambda: aligner.scores(self.queries[0], self.targets)
        if self.full:
            return lambda: [aligner.align(query, target).score for query, target in self.pairs]
        return lambda: [aligner.score(query, target) for query, target in self.pairs]

    def biopython(self) -> Work:
        aligner = PairwiseAligner(mode="local" if self.mode == "local" else "global")
        if self.kind == "protein":
            aligner.substitution_matrix = substitution_matrices.load("BLOSUM62")
        else:
            aligner.match_score, aligner.mismatch_score = 2, -3
        aligner.open_gap_score, aligner.extend_gap_score = (-cost for cost in GAPS[self.kind])
        if self.mode == "semi-global":
            aligner.end_gap_score = 0
        if self.full:
            return lambda: [next(aligner.align(*pair)).score for pair in self.pairs]
        return lambda: [aligner.score(query, target) for query, target in self.pairs]

    def parasail_kernels(self) -> Iterator[tuple[str, Work]]:
        is_protein = self.kind == "protein"
        matrix = parasail.blosum62 if is_protein else parasail.matrix_create("ACGT", 2, -3)
        gaps = GAPS[self.kind]
        start = MODES[self.mode] + ("_trace" if self.full else "")

        def with_cigar(result: Any) -> int:
            if not result.saturated:
                _ = result.cigar.decode
            return result.score

        def pairwise(kernel: Any) -> list[float]:
            if self.full:
                return [with_cigar(kernel(q, t, *gaps, matrix)) for q, t in self.pairs]
            return [kernel(q, t, *gaps, matrix).score for q, t in self.pairs]

        def scan(kernel: Any, width: str) -> list[float]:
            profile = getattr(parasail, f"profile_create_{width}")(self.queries[0], matrix)
            if self.full:
                return [with_cigar(kernel(profile, t, *gaps)) for t in self.targets]
            return [kernel(profile, t, *gaps).score for t in self.targets]

        for layout, width in itertools.product(["striped", "scan"], ["8", "16", "32", "sat"]):
            if self.is_scan:
                kernel = getattr(parasail, f"{start}_{layout}_profile_{width}")
                yield f"{layout} {width}", partial(scan, kernel, width)
            elif width != "sat":  # For pairs of one kind, the right width is no slower.
                kernel = getattr(parasail, f"{start}_{layout}_{width}")
                yield f"{layout} {width}", partial(pairwise, kernel)
        if not self.is_scan and self.cells <= MOST_DIAGONAL_CELLS:
            for width in ("8", "16", "32"):
                yield f"diag {width}", partial(pairwise, getattr(parasail, f"{start}_diag_{width}"))

    def row(self, label: str, arguments: argparse.Namespace) -> Row:
        seconds, scores = timed(self.ours(arguments.instruction_set), 3 * arguments.seconds)
        right = {}
        for name, work in self.parasail_kernels():
            theirs, their_scores = timed(work, 0)
            if self.mode == "semi-global":  # parasail leaves out the empty overlap.
                their_scores = [max(score, 0) for score in their_scores]
            if their_scores == scores:
                right[name] = theirs, work
        if not right:
            raise AssertionError(f"{label}: no kernel of parasail agrees")
        front = sorted(right, key=lambda name: right[name][0])[:2]
        theirs, kernel = min(
            (min(right[name][0], timed(right[name][1], arguments.seconds)[0]), name)
            for name in front
        )
        row: Row = {
            "case": f"{self.kind}, {label}",
            "mode": self.mode,
            "result": "alignment" if self.full else "score",
            "µs a pair": 1e6 * seconds / len(self.pairs),
            "Gcells/s": self.cells / seconds / 1e9,
            "parasail's best": kernel,
            "ratio": theirs / seconds,
        }
        if self.cells <= MOST_BIOPYTHON_CELLS and not self.is_scan:
            slow, their_scores = timed(self.biopython(), arguments.seconds)
            if their_scores != scores:
                raise AssertionError(f"{label}: Biopython disagrees")
            row["over Biopython"] = slow / seconds
        return row


def inputs(kind: str, full: bool, arguments: argparse.Namespace) -> Iterator[tuple[str, Any, Any]]:
    rng = np.random.default_rng(arguments.seed)
    draw = partial(random_sequence, rng, kind)
    for length in arguments.lengths:
        queries = [draw(length) for _ in range(max(1, min(30, 400_000 // length**2)))]
        yield f"{length:,} related", queries, [relative_of(rng, kind, q) for q in queries]
        yield f"{length:,} unrelated", queries, [draw(length) for _ in queries]
    reference = draw(arguments.reference) if arguments.reads else ""
    for length in arguments.reads:
        read = relative_of(rng, kind, reference[len(reference) // 2 :][:length])
        yield f"{length:,} in {len(reference):,}", [read], [reference]
    for length in arguments.query_lengths:
        query = draw(length)
        count = arguments.targets // (10 if full else 1)
        targets = [draw(int(size) + 20) for size in rng.gamma(2.5, 110, count)]
        targets[::50] = [relative_of(rng, kind, query) for _ in targets[::50]]
        yield f"{length:,} against {count:,}", [query], targets


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--kinds", nargs="+", default=list(LETTERS), choices=LETTERS)
    add("--modes", nargs="+", default=list(MODES), choices=MODES)
    add("--results", nargs="+", default=["score", "alignment"], choices=["score", "alignment"])
    add("--lengths", nargs="*", type=int, default=[50, 250, 1000, 4000], help="of pairs")
    add("--reads", nargs="*", type=int, default=[25, 150], help="lengths, against a reference")
    add("--reference", type=int, default=30_000, help="its length")
    add("--query-lengths", nargs="*", type=int, default=[100, 600], help="against many")
    add("--targets", type=int, default=1000)
    add("--seconds", type=float, default=0.005, help="the least for each timing")
    add("--instruction-set", default="auto")
    add("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    pairs, scans = [], []
    for kind, result in itertools.product(arguments.kinds, arguments.results):
        full = result == "alignment"
        for label, queries, targets in inputs(kind, full, arguments):
            for mode in arguments.modes:
                case = Case(kind, mode, full, queries, targets)
                (scans if case.is_scan else pairs).append(case.row(label, arguments))
    for rows in filter(None, (pairs, scans)):
        print_table(rows)
