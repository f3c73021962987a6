"""A graph from a table with a row for each arc."""

import re
from collections.abc import Callable
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..convert import integers
from ..formats.tables.arrow import to_numpy
from ..formats.tables.header import word_of
from ..formats.tables.labels import read_labels
from ..formats.tables.numbers import read_numbers
from ..formats.tables.sources import open_by_name
from ..formats.tables.table import Table
from ..labels import number
from .arcs import LARGEST_WEIGHT, Built, of_arcs
from .edge_list import EdgeListTable

# In order of preference, as `word_of` spells them.
_PAIRS = (
    "source:target from:to tail:head origin:destination origin:dest src:dst src:dest u:v "
    "fromnode:tonode fromnodeid:tonodeid sourcenode:targetnode startnode:endnode "
    "initnode:termnode node1:node2 source:destination start:end"
)
_SOURCES, _TARGETS = zip(*(pair.split(":") for pair in _PAIRS.split()), strict=True)
_WEIGHTS = "cost costs length distance dist time duration w"
_ENDS = {"source": _SOURCES, "target": _TARGETS}
_SAVED_BY_NUMPY = re.compile(r"-?[0-9]\.[0-9]{18}e\+(?:0[0-9]|1[0-4])")
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,400})(?:[.,]0*)?")


def read_edges(given: Any, weight: str | None, **settings: str | None) -> Built:
    opened = partial(_open, given, weight, settings)
    table = opened()
    weighted = ["weight"] * ("weight" in table.header.names)
    cells = table.read(list(_ENDS), weighted)
    found, (tails, heads) = read_labels(table, cells, list(_ENDS), None)
    weights = (
        _weights(table, cells["weight"], opened) if weighted else np.ones(len(tails), np.int64)
    )
    if all(isinstance(node, str) and _SAVED_BY_NUMPY.fullmatch(node) for node in found.items):
        numbers = integers(np.array(found.items, np.float64))
        if numbers is not None:
            found, positions = number("node", numbers)
            tails, heads = positions[tails], positions[heads]
    found.noun = "node"
    return of_arcs(found, tails, heads, weights)


def _open(given: Any, weight: str | None, settings: dict[str, str | None]) -> Table:
    """With its columns named source, target and weight."""
    table = open_by_name(given, list(_ENDS.values()), text_table=EdgeListTable, **settings)
    header = table.header
    words = list(map(word_of, header.cells))
    # Beside origin and destination, a column named source tells where the data came from.
    pairs = chain(zip(_SOURCES, _TARGETS, strict=True), product(_SOURCES, _TARGETS))
    ends = next((pair for pair in pairs if set(pair) <= set(words)), _ENDS)
    meanings = dict(zip(ends, _ENDS, strict=True))
    if missing := [name for word, name in meanings.items() if word not in words]:
        raise table.header_error(header.without(missing))
    names = [meanings.get(word, "") for word in words]
    others = [at for at, cell in enumerate(header.cells) if cell and not names[at]]
    if weight is None:
        chosen = [at for at in others if words[at] in ("weight", "weights")]
        chosen = chosen or [at for at in others if words[at] in _WEIGHTS.split()]
        if others and len(chosen) != 1:
            choices = ", ".join(header.cells[at] for at in chosen or others)
            raise table.header_error(f"say with weight= or --weight which is the weight: {choices}")
    else:
        chosen = [at for at in others if header.cells[at] == weight]
        chosen = chosen or [at for at in others if words[at] == word_of(weight)]
        if not chosen:
            raise table.header_error(header.without([weight]))
    for at in chosen:
        names[at] = "weight"
    table.header = header._replace(names=names)
    return table


def _weights(table: Table, column: Any, opened: Callable[[], Table]) -> NDArray[Any]:
    """Integers if all are whole."""
    kind = None if isinstance(column, np.ndarray) or column.null_count else column.type
    if kind is not None and pa.types.is_integer(kind):
        return to_numpy(column.chunks, None)
    weights = read_numbers(table, {"weight": column}, ["weight"])["weight"]
    sizes = np.abs(weights)
    for row in np.flatnonzero(~(sizes <= LARGEST_WEIGHT) & (weights != np.inf))[:1].tolist():
        raise table.error_in(row, f"weight is {weights[row]}")
    if np.isinf(sizes.max()) or (weights != weights.round()).any():
        return weights.astype(np.float32) if kind == pa.float32() else weights
    is_large = sizes >= 2**53
    whole = np.where(is_large, 0, weights).astype(np.int64)
    if not is_large.any():
        return whole
    # Doubles may have rounded those, so they are read again as they are written.
    written = opened().read([*_ENDS, "weight"], [])["weight"]
    cells = written.tolist() if isinstance(written, np.ndarray) else written.to_pylist()
    for row in np.flatnonzero(is_large).tolist():
        if (digits := _WHOLE_NUMBER.fullmatch(str(cells[row]).strip())) is None:
            return weights
        if not -(2**63) <= int(digits[1]) < 2**63:
            raise table.error_in(row, f"weight is {digits[1]}, which overflows 64 bits")
        whole[row] = int(digits[1])
    return whole
