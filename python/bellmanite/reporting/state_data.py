"""The states and their receipts, packed for page.js, which unpacks only what is looked at."""

from __future__ import annotations

import base64
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..mdp import Mdp
from ..presentation import quantity
from ..solution import Solution
from ..solving import Evaluation
from ..text import printable
from .findings import Findings

STATES_IN_CHUNK = 512
_MOST_BYTES = 100e6
_CHUNKS_TO_SAMPLE = 4


class Limits(NamedTuple):
    actions: int
    itemised_actions: int
    outcomes: int


# A model's receipts get the first of these at which they fit.
_DETAIL = (Limits(50, 50, 50), Limits(12, 12, 8), Limits(8, 2, 8), Limits(4, 1, 5), Limits(2, 1, 2))


def blocks(findings: Findings, threads: int | None) -> Iterator[bytes]:
    """Script elements that hold data and are never run."""
    solution = findings.solution
    mdp = solution.mdp
    columns = _columns(findings)
    facts = {
        "states": mdp.num_states,
        "statesInChunk": STATES_IN_CHUNK,
        "actions": list(map(printable, mdp.actions)),
        "isStochastic": isinstance(solution, Evaluation) and solution.is_stochastic,
        "isLongRun": bool(findings.occupancy and findings.occupancy.recurrent_classes),
        "quantity": quantity(solution),
        "columns": list(columns),
        "hasReceipts": solution._core.policy.size > 0,
        "first": int(findings.visited[0] if mdp.start is None else mdp.start.argmax()),
        "labels": _labels(mdp),
    }
    yield _block("facts", json.dumps(facts).encode())
    actions = solution._core.policy[: mdp.num_states]
    visited = np.zeros(mdp.num_states, np.int32)
    visited[findings.visited] = 1
    taken = actions if len(actions) else np.full(mdp.num_states, -1, np.int32)
    yield _block("table", _packed([taken, visited, *columns.values()]))
    if not facts["hasReceipts"]:
        return
    chunks = range(0, mdp.num_states, STATES_IN_CHUNK)
    pool = ThreadPoolExecutor(threads or os.cpu_count())
    try:
        yield from pool.map(partial(_chunk, solution, _limits(solution, chunks)), chunks)
    finally:
        pool.shutdown(cancel_futures=True)


def _columns(findings: Findings) -> dict[str, NDArray[Any]]:
    solution = findings.solution
    with np.errstate(invalid="ignore"):
        error = np.maximum(solution.upper - solution.values, solution.values - solution.lower)
    columns = {
        "value": solution.values,
        "error": np.where(solution.lower == solution.upper, 0, error),
    }
    if solution.bias is not None:
        columns["bias"] = solution.bias
    if findings.occupancy is not None:
        columns["share"] = findings.occupancy.probabilities
    return columns


def _labels(mdp: Mdp) -> list[str] | None:
    """None if each state's label is its position."""
    if mdp.variables:
        pattern = ", ".join(f"{printable(name).replace('%', '%%')}=%s" for name in mdp.variables)
        rows = zip(*(column.tolist() for column in mdp.variables.values()), strict=True)
        return [f"{printable(s)}: {pattern % row}" for s, row in zip(mdp.states, rows, strict=True)]
    return None if isinstance(mdp.states, range) else list(map(printable, mdp.states))


def _limits(solution: Solution, chunks: range) -> Limits:
    sample = chunks[len(chunks) // (2 * _CHUNKS_TO_SAMPLE) :: 1 + len(chunks) // _CHUNKS_TO_SAMPLE]
    for limits in _DETAIL[:-1]:
        size = np.mean([len(_chunk(solution, limits, begin)) for begin in sample])
        # The fullest receipts are a luxury, for a page that stays small.
        if size * len(chunks) <= _MOST_BYTES / (10 if limits is _DETAIL[0] else 1):
            return limits
    return _DETAIL[-1]


def _chunk(solution: Solution, limits: Limits, begin: int) -> bytes:
    end = min(begin + STATES_IN_CHUNK, solution.mdp.num_states)
    found = _core.receipts(solution._core, begin, end, *limits)
    # As distances from their own states, the next states of a regular model repeat.
    owners = np.arange(begin, end, dtype=np.int32).repeat(found.actions_listed)
    offsets = found.next_state - owners.repeat(found.outcomes_listed)
    by_state = found.actions_in_all, found.actions_listed
    by_action = found.outcomes_in_all, found.outcomes_listed, found.action, found.optimal
    by_outcome = offsets, found.probability, found.reward, found.future
    packed = _packed([*by_state, *by_action, found.q, found.gap, *by_outcome])
    return _block(f"receipts-{begin // STATES_IN_CHUNK}", packed)


def _packed(columns: Iterable[NDArray[Any]]) -> bytes:
    """An integer takes four bytes, and a double its top five, which hold eight digits."""
    parts = []
    for column in columns:
        if column.dtype.kind == "f":
            rounded = (column.view(np.uint64) + np.uint64(1 << 23)).astype("<u8", copy=False)
            parts.append(rounded.view(np.uint8).reshape(-1, 8)[:, 3:].tobytes())
        else:
            parts.append(column.astype("<i4", copy=False).tobytes())
    return b"".join(parts)


def _block(name: str, data: bytes) -> bytes:
    text = base64.b64encode(zlib.compress(data, 1))
    return b'<script type="application/octet-stream" id="%s">%s</script>\n' % (name.encode(), text)
