"""The best alignment of two sequences."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .. import _core
from ..convert import Floats, Listener, assign, check_listener
from ..errors import InputError
from ..pickling import VersionedFields, by_call
from .fasta import Letters, text_of
from .matrices import MatrixSource, is_built_in, matrix_of

_MODES = {
    "global": _core.AlignmentMode.GLOBAL,
    "local": _core.AlignmentMode.LOCAL,
    "semiglobal": _core.AlignmentMode.SEMI_GLOBAL,
}
_ENDS = ("query_start", "query_end", "target_start", "target_end")
_FIXED_TYPES = {str, int, float}
_LINE = 60


@dataclass(slots=True, repr=False)
class Alignment(VersionedFields):
    """An alignment of `query[query_start:query_end]` with `target[target_start:target_end]`.

    cigar: As in SAM. "=" and "X" pair equal and unequal letters, "I" is a letter of the query
        alone, and "D" one of the target alone.
    aligned_query, aligned_target: Those parts, with "-" in the gaps.

    Printing it shows one above the other, with positions counted from 1.
    """

    score: float
    query_start: int
    query_end: int
    target_start: int
    target_end: int
    cigar: str
    aligned_query: str
    aligned_target: str

    @property
    def identity(self) -> float:
        """The share of its columns, gaps included, that pair equal letters; 0 if it has none."""
        upper = np.frombuffer(self.aligned_query.upper().encode(), np.uint8)
        lower = np.frombuffer(self.aligned_target.upper().encode(), np.uint8)
        return int(np.count_nonzero(upper == lower)) / max(1, len(upper))

    def __repr__(self) -> str:
        return (
            f"<Alignment of query[{self.query_start}:{self.query_end}] with "
            f"target[{self.target_start}:{self.target_end}]: score {self.score:.15g}, "
            f"CIGAR {reprlib.repr(self.cigar)}>"
        )

    def __str__(self) -> str:
        digits = len(str(max(self.query_end, self.target_end) + 1))
        passed = {"query": self.query_start, "target": self.target_start}

        def line(name: str, letters: str) -> str:
            first = passed[name] + 1
            passed[name] += len(letters) - letters.count("-")
            return f"{name:6} {first:{digits}} {letters} {passed[name]}"

        blocks = []
        for start in range(0, len(self.aligned_query), _LINE):
            upper = self.aligned_query[start : start + _LINE]
            lower = self.aligned_target[start : start + _LINE]
            marks = "".join(map(_mark, upper.upper(), lower.upper()))
            middle = (" " * (digits + 8) + marks).rstrip()
            blocks.append(f"{line('query', upper)}\n{middle}\n{line('target', lower)}")
        return "\n\n".join(blocks) or "(no letters are aligned)"


class Aligner:
    """Finds the best alignment by Gotoh's recursion, with E and F for the two kinds of gap:

        H(i, j) = max(H(i-1, j-1) + s(query[i], target[j]), E(i, j), F(i, j))
        E(i, j) = max(H(i, j-1) - gap_open, E(i, j-1) - gap_extend)

    So a gap of L letters costs gap_open + (L - 1) * gap_extend. Scores are exact at any length.
    For lengths m and n, time is O(m n) and memory O(m + n). Letter case makes no difference.

    mode: "global", "local" or "semi-global".
    free_ends: For "semi-global", where letters may be left out at no cost: "query", "target", or
        any of "query_start", "query_end", "target_start" and "target_end". By default all four.
    matrix: "BLOSUM62", the path of a file in NCBI's format, or a `SubstitutionMatrix`. If it has
        X, then that scores any of U, O and J that it lacks.
    match, mismatch: The scores without a matrix, for A to Z and "*". By default 2 and -3.
    gap_open, gap_extend: Costs, with gap_open >= gap_extend >= 0. By default 11 and 1 with a
        matrix, and else 5 and 2. Scores and costs may have up to three decimals.
    threads: By default one for each core. The answer does not depend on it.
    instruction_set: One of `available_instruction_sets()`. The default is the fastest.

    Each method takes a `progress`, which is called about ten times a second with the cells of the
    recursion as iterations. Several threads may use one aligner.
    """

    def __init__(
        self,
        mode: str = "global",
        *,
        free_ends: str | Iterable[str] | None = None,
        matrix: MatrixSource | None = None,
        match: float | None = None,
        mismatch: float | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        threads: int | None = None,
        instruction_set: str | None = None,
    ) -> None:
        options = _core.AlignmentOptions()
        plain_mode = str(mode).lower().replace("-", "").replace("_", "")
        if plain_mode not in _MODES:
            raise InputError(f"unknown mode {mode!r}; choose from global, local, semi-global")
        options.mode = _MODES[plain_mode]
        given: dict[str, Any] = {"mode": mode}
        if free_ends is not None:
            given["free_ends"] = ends = _ends_in(free_ends)
            options.free_ends = _core.FreeEnds(*(end in ends for end in _ENDS))
        if matrix is not None:
            given["matrix"] = table = matrix_of(matrix)
            options.matrix = _core.SubstitutionMatrix(table.letters, table.scores.ravel().tolist())
        for name, value in (
            ("match", match),
            ("mismatch", mismatch),
            ("gap_open", gap_open),
            ("gap_extend", gap_extend),
            ("threads", threads),
            ("instruction_set", instruction_set),
        ):
            if value is not None:
                given[name] = value
                assign(options, name, value)
        self._given = given
        self._core = _core.Aligner(options)

    def score(self, query: Letters, target: Letters, *, progress: Listener | None = None) -> float:
        """The score of the best alignment, which is quicker to find than the alignment."""
        return self._core.score(
            query if type(query) is str and query.isascii() else text_of(query, "the query"),
            target if type(target) is str and target.isascii() else text_of(target, "the target"),
            None if progress is None else check_listener(progress),
        )

    def align(
        self, query: Letters, target: Letters, *, progress: Listener | None = None
    ) -> Alignment:
        """One of the best alignments, and always the same one."""
        fields = self._core.align(
            query if type(query) is str and query.isascii() else text_of(query, "the query"),
            target if type(target) is str and target.isascii() else text_of(target, "the target"),
            None if progress is None else check_listener(progress),
        )
        return Alignment(*fields)

    def scores(
        self, query: Letters, targets: Iterable[Letters], *, progress: Listener | None = None
    ) -> Floats:
        """The score against each target. Several times faster than a loop over `score`."""
        return self._core.scores(
            text_of(query, "the query"), _texts_of(targets), check_listener(progress)
        )

    def alignments(
        self, query: Letters, targets: Iterable[Letters], *, progress: Listener | None = None
    ) -> list[Alignment]:
        """What `align` gives for each target."""
        found = self._core.alignments(
            text_of(query, "the query"), _texts_of(targets), check_listener(progress)
        )
        return [Alignment(*fields) for fields in found]

    def pair_scores(
        self,
        queries: Iterable[Letters],
        targets: Iterable[Letters],
        *,
        progress: Listener | None = None,
    ) -> Floats:
        """The score of each query against the target at its position. Threads share the pairs."""
        return self._core.pair_scores(
            _texts_of(queries, "queries", "query"), _texts_of(targets), check_listener(progress)
        )

    def pair_alignments(
        self,
        queries: Iterable[Letters],
        targets: Iterable[Letters],
        *,
        progress: Listener | None = None,
    ) -> list[Alignment]:
        """What `align` gives for each query and the target at its position."""
        found = self._core.pair_alignments(
            _texts_of(queries, "queries", "query"), _texts_of(targets), check_listener(progress)
        )
        return [Alignment(*fields) for fields in found]

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(Aligner, **self._given)

    def __repr__(self) -> str:
        return f"Aligner({', '.join(f'{name}={value!r}' for name, value in self._given.items())})"


def align(
    query: Letters,
    target: Letters,
    mode: str = "global",
    *,
    progress: Listener | None = None,
    **options: Any,
) -> Alignment:
    """`Aligner(mode, **options).align(query, target)`. For many pairs, keep the `Aligner`."""
    # Setting up takes longer than a short pair. But a file or an array may have changed.
    is_fixed = {type(mode), *map(type, options.values())} <= _FIXED_TYPES and (
        "matrix" not in options or is_built_in(options["matrix"])
    )
    aligner = _recent_aligner(mode, **options) if is_fixed else Aligner(mode, **options)
    return aligner.align(query, target, progress=progress)


@lru_cache(maxsize=8, typed=True)
def _recent_aligner(mode: str, **options: Any) -> Aligner:
    return Aligner(mode, **options)


def _mark(upper: str, lower: str) -> str:
    return "|" if upper == lower else " " if "-" in (upper, lower) else "."


def _ends_in(names: object) -> tuple[str, ...]:
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    ends: list[str] = []
    for name in listed:
        plain = str(name).replace("-", "_")
        if not (meant := [end for end in _ENDS if plain in (end, end.partition("_")[0])]):
            raise InputError(f"unknown end {name!r}; choose from query, target, {', '.join(_ENDS)}")
        ends += meant
    return tuple(ends)


def _texts_of(given: Iterable[Letters], name: str = "targets", one: str = "target") -> list[str]:
    """A list of our own, which keeps the texts alive while C++ reads them."""
    is_record = hasattr(given, "seq") and not hasattr(given, "ndim")
    is_one = isinstance(given, str) or hasattr(given, "__bytes__") or is_record
    if is_one or not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise InputError(f"{name} must be a list of sequences, not {reprlib.repr(given)}")
    if getattr(given, "ndim", 1) != 1:  # A data frame would give the names of its columns.
        raise InputError(f"{name} must be a list or one column, not a {type(given).__name__}")
    return [
        each if type(each) is str and each.isascii() else text_of(each, f"{one} {index}")
        for index, each in enumerate(given)
    ]
