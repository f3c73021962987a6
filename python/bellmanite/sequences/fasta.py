"""FASTA files, and the ways to give a sequence."""

import os
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsBytes, TypeAlias, TypeVar

from .. import _core
from ..errors import InputError
from ..formats.compression import blocks_of, check_memory
from ..pickling import VersionedFields

_Parsed = TypeVar("_Parsed")


@dataclass(slots=True, repr=False)
class FastaRecord(VersionedFields):
    """The header's first word, the rest of the header, and the letters in upper case."""

    name: str
    description: str
    sequence: str

    def __repr__(self) -> str:
        return f"<FastaRecord {self.name!r}: {len(self.sequence):,} letters>"


Letters: TypeAlias = str | bytes | FastaRecord | SupportsBytes
"""A sequence. Biopython's `Seq` and `SeqRecord` serve too."""


def read_fasta(path: str | os.PathLike[str]) -> list[FastaRecord]:
    """The records of a FASTA file, which may end in .gz, .bz2, .xz, .zst or .zip.

    Lines may be wrapped, blank, or comments after ";", in either case and with any line ending. A
    sequence holds letters, "*", "-" and "."; anything else is an `InputError` that names the line.
    """
    return [FastaRecord(*fields) for fields in parsed_file(Path(path), _core.parse_fasta)]


def parsed_file(path: Path, parse: Callable[[bytes], _Parsed]) -> _Parsed:
    check_memory(path, path.stat().st_size)
    text = b"".join(blocks_of(path))
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def text_of(sequence: Any, name: str) -> str:
    """As a text that C++ can read. That refuses, by position, whatever is not ASCII."""
    given = sequence.sequence if isinstance(sequence, FastaRecord) else sequence
    given = getattr(given, "seq", given)
    if isinstance(given, str):
        return given if given.isascii() else given.encode(errors="replace").decode()
    if isinstance(given, bytearray) or hasattr(given, "__bytes__"):
        return bytes(given).decode("latin-1")
    raise InputError(
        f"{name} must be a str, bytes or one FASTA record, not {reprlib.repr(sequence)}"
    )
