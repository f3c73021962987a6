"""Substitution matrices."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, floats, read_only
from ..errors import InputError
from ..pickling import by_call
from .fasta import parsed_file


class SubstitutionMatrix:
    """The score of each letter of a query (the row) against each letter of a target.

    letters: At most 31 printable ASCII characters other than "-", whose case makes no difference.
    scores: A square array. `matrix["W", "F"]` looks one up.
    """

    def __init__(self, letters: str, scores: ArrayLike) -> None:
        if not (isinstance(letters, str) and letters.isascii()):
            raise InputError(f"letters must be a str of ASCII characters, not {letters!r}")
        self.letters = letters.upper()
        self.scores = read_only(by_pair_of_letters(scores, letters, "scores").copy())

    def __getitem__(self, pair: tuple[str, str]) -> float:
        positions = {letter: position for position, letter in enumerate(self.letters)}
        return float(self.scores[positions[pair[0].upper()], positions[pair[1].upper()]])

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(SubstitutionMatrix, self.letters, self.scores)

    def __repr__(self) -> str:
        return f"<SubstitutionMatrix of {self.letters}>"


MatrixSource: TypeAlias = SubstitutionMatrix | str | os.PathLike[str]


def substitution_matrix(source: str | os.PathLike[str]) -> SubstitutionMatrix:
    """The built-in "BLOSUM62", or the matrix of a file in NCBI's format."""
    if is_built_in(source):
        core = _core.blosum62()
    elif Path(source).exists():
        core = parsed_file(Path(source), _core.parse_substitution_matrix)
    else:
        raise InputError(f"{source}: there is no such file, and only BLOSUM62 is built in")
    return SubstitutionMatrix(core.letters, np.reshape(core.scores, (len(core.letters), -1)))


def is_built_in(source: object) -> bool:
    return isinstance(source, str) and source.upper() == "BLOSUM62"


def matrix_of(source: object) -> SubstitutionMatrix:
    if isinstance(source, SubstitutionMatrix):
        return source
    if isinstance(source, str | os.PathLike):
        return substitution_matrix(source)
    if isinstance(source, np.ndarray) and hasattr(source, "alphabet"):  # Biopython's.
        return SubstitutionMatrix("".join(source.alphabet), source)
    raise InputError('matrix must be "BLOSUM62", a path, or SubstitutionMatrix(letters, scores)')


def by_pair_of_letters(numbers: ArrayLike, letters: str, what: str) -> Floats:
    array = floats(numbers, what)
    if array.shape != (len(letters),) * 2:
        raise InputError(
            f"{what} must have a row and a column for each of {len(letters)} letters, "
            f"but has shape {array.shape}"
        )
    return array
