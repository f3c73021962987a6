"""Sequences of observations from a table, a FASTA file or plain text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..formats import table_format_of
from ..formats.compression import blocks_of, is_packed
from ..formats.label_text import text_of
from ..labels import MISSING, Label, Labels, number
from .fasta import read_fasta
from .observations import Observed, are_spelled_out

_FASTA = (".fa", ".fasta", ".fna", ".faa", ".fas", ".ffn")


class Wanted(NamedTuple):
    """What a model takes at each step. By default, the file tells."""

    symbols: Labels | None = None
    size: int | None = None
    """Of a vector of numbers; 0 for any size."""
    are_symbols: bool = False


class Recorded(NamedTuple):
    names: Labels
    lengths: NDArray[np.int64]
    values: NDArray[Any]
    """Positions among `symbols`, or else rows of numbers."""
    symbols: Labels | None


def read_observations(
    path: Path, wanted: Wanted, columns: Sequence[str] | None, by: str | None, **settings: Any
) -> Recorded:
    suffix = (Path(path.stem) if is_packed(path) else path).suffix.lower()
    if columns or by or (suffix != ".txt" and table_format_of(path)):
        return _of_table(path, wanted, columns or ["observation"], by, settings)
    if suffix not in _FASTA:
        return _of_text(path, wanted, settings["encoding"] or "utf-8-sig")
    if wanted.size is not None:
        raise InputError(f"{path}: the model takes numbers, and a FASTA file holds letters")
    records = read_fasta(path)
    names = [record.name for record in records]
    if "" in names or len(set(names)) < len(names):
        names = [f"{index}:{name}" for index, name in enumerate(names)]
    letters = np.frombuffer("".join(record.sequence for record in records).encode(), np.uint8)
    seen = np.flatnonzero(np.bincount(letters))
    codes = np.zeros(256, np.int32)
    codes[seen] = np.arange(len(seen))
    found = Recorded(
        Labels.of_distinct("sequence", names),
        np.array([len(record.sequence) for record in records], np.int64),
        codes[letters],
        Labels.of_distinct("symbol", map(chr, seen.tolist())),
    )
    return _in_symbols_of(wanted, found, path, any_case=True)


def _in_symbols_of(wanted: Wanted, found: Recorded, path: Path, any_case: bool = False) -> Recorded:
    if wanted.symbols is None or found.symbols is None:
        return found
    known = {text_of(symbol): at for at, symbol in enumerate(wanted.symbols.items)}
    if any_case:
        known = {text.upper(): at for text, at in known.items()} | known
    seen = found.symbols.items
    texts = map(text_of, seen)
    by_code = np.array([known.get(t, known.get(_as_whole(t), MISSING)) for t in texts], np.int32)
    positions = by_code[found.values]
    for step in np.flatnonzero(positions == MISSING)[:1].tolist():
        place = Observed(positions, found.lengths).place_of(step, found.names.items)
        raise InputError(f"{path}, {place}: {wanted.symbols.unknown(seen[found.values[step]])}")
    return found._replace(values=positions, symbols=wanted.symbols)


def _are_measurements(cells: Sequence[Label]) -> bool:
    """Whether these are numbers, most of them at least, and not all whole."""
    numbers = [n for n in map(_number_in, cells[:1000]) if n is not None]
    return 2 * len(numbers) > len(cells[:1000]) and not all(n.is_integer() for n in numbers)


def _number_in(cell: Label) -> float | None:
    from ..formats.tables.number_text import number_of

    found = number_of(str(cell), ".")
    return number_of(str(cell), ",") if found is None else found


def _of_table(
    path: Path, wanted: Wanted, columns: Sequence[str], by: str | None, settings: dict[str, Any]
) -> Recorded:
    from ..formats.tables.header import word_of
    from ..formats.tables.labels import read_labels
    from ..formats.tables.numbers import read_numbers
    from ..formats.tables.sources import open_by_name

    required = [*columns, *([by] if by else [])]
    if not all(map(str.strip, required)):
        raise InputError("a column's name cannot be blank")
    if len(set(required)) < len(required):
        raise InputError("a column is named twice")
    table = open_by_name(path, [(name, word_of(name)) for name in required], **settings)
    cells, by = table.header.cells, by or "sequence"
    spelled = {word_of(name): name for name in (by, *columns) if name not in cells}
    names = [c if c in (by, *columns) else spelled.get(word_of(c), "") for c in cells]
    # With another column read too, a step without an observation is not skipped as a blank row.
    witness = [" other"] if "" in names else []
    if witness:
        names[names.index("")] = witness[0]
    table.header = table.header._replace(names=names)
    groups = [by] if by in names and by not in columns else []
    if (size := 1 if wanted.are_symbols else wanted.size) not in (None, 0, len(columns)):
        raise table.header_error(f"the model takes {size} columns, not {len(columns)}")

    read = table.read([*columns, *groups, *witness], [])
    symbols, values = None, None
    if wanted.size is None and len(columns) == 1:
        symbols, [values] = read_labels(table, dict(read), columns, None)
        symbols.noun = "symbol"
    if (
        symbols is None
        or values is None
        or (not wanted.are_symbols and _are_measurements(symbols.items))
    ):
        numbers = read_numbers(table, read, columns)
        symbols, values = None, np.column_stack([numbers[name] for name in columns])
    if not groups:
        found = Recorded(Labels.of_range("sequence", 1), np.array([len(values)]), values, symbols)
        return _in_symbols_of(wanted, found, path)
    labels, [owners] = read_labels(table, read, groups, None)
    in_turn = values[np.argsort(owners, kind="stable")]
    return _in_symbols_of(wanted, Recorded(labels, np.bincount(owners), in_turn, symbols), path)


def _of_text(path: Path, wanted: Wanted, encoding: str) -> Recorded:
    """A line is one step, and blank lines part sequences; or else a line is a whole sequence."""
    try:
        text = b"".join(blocks_of(path)).decode(encoding)
    except (UnicodeError, LookupError):
        raise InputError(f"{path}: the file is not {encoding} text; give its encoding") from None
    lines = [line.split() for line in text.splitlines()]
    if _has_runs_of_letters(text.split(), wanted):
        lines = [list("".join(line)) for line in lines]
    counts = np.array(list(map(len, lines)), np.int64)
    words = [word for line in lines for word in line]
    if not words:
        raise InputError(f"{path}: the file is empty")
    are_numbers = not wanted.are_symbols and (wanted.size is not None or _are_measurements(words))
    widths = np.unique(counts[counts > 0])
    is_matrix = are_numbers and len(widths) == 1 and np.count_nonzero(counts) > 1
    size = wanted.size or (int(widths[0]) if is_matrix else 1)
    if size > 1 or widths[-1] == 1:
        for line in np.flatnonzero((counts != size) & (counts > 0))[:1].tolist():
            raise InputError(
                f"{path}, line {line + 1}: expected {size} numbers, not {counts[line]}"
            )
        lengths = np.unique(np.cumsum(counts == 0)[counts > 0], return_counts=True)[1]
    else:
        lengths = counts[counts > 0]
    names = Labels.of_range("sequence", len(lengths))
    if not are_numbers:
        symbols, codes = number("symbol", words)
        return _in_symbols_of(wanted, Recorded(names, lengths, codes, symbols), path)
    return Recorded(names, lengths, _numbers_in(words, counts, path).reshape(-1, size), None)


def _has_runs_of_letters(words: list[str], wanted: Wanted) -> bool:
    """Whether symbols are written without blanks between them."""
    if wanted.symbols is None:
        return wanted.size is None and not _are_measurements(words) and are_spelled_out(words)
    known = list(map(text_of, wanted.symbols.items))
    if any(len(symbol) > 1 for symbol in known):
        return False
    # Among single digits, "10" is a mistake and not two of them.
    runs = sum(len(_as_whole(word)) > 1 for word in words[:1000])
    return not "".join(known).isdecimal() or 2 * runs >= len(words[:1000])


def _as_whole(word: str) -> str:
    """2 for 2.0, and for NumPy's 2.000000000000000000e+00."""
    found = _number_in(word) if "." in word else None
    return str(int(found)) if found is not None and found.is_integer() else word


def _numbers_in(words: list[str], counts: NDArray[np.int64], path: Path) -> NDArray[np.float64]:
    try:
        return np.array(words, np.float64)
    except ValueError:
        from ..formats.tables.number_text import decimal_mark_in, number_of, why_no_number
    mark = decimal_mark_in(words) or "."
    numbers = [number_of(word, mark) for word in words]
    if None in numbers:
        word = words[at := numbers.index(None)]
        line = np.searchsorted(np.cumsum(counts), at, "right") + 1
        raise InputError(f"{path}, line {line}: found {word[:40]!r}, {why_no_number(word, mark)}")
    return np.array(numbers, np.float64)
