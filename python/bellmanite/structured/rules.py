"""A stage's rule as a NumPy function over batches."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..convert import Floats, floats, read_only
from ..errors import InputError
from ..snapshot import snapshot
from .variables import Variable

RESULTS = ("probability", "reward", "allowed")
_PROBES = 32
# BLAS sums in an order that depends on the batch, and a rule may use single precision.
_BETWEEN_BATCHES = 1e-5
_BETWEEN_CALLS = 1e-12


def _same(left: Floats, right: Floats, points: NDArray[Any], tolerance: float) -> bool:
    """Whether `left` is `right` at these points, within a share of their size."""
    with np.errstate(all="ignore"):
        sizes = np.where(np.isfinite(right), np.abs(right), 0)
        # The largest could be a penalty of -1e9, which would hide every other difference.
        slack = tolerance * sizes[points] + np.median(tolerance * sizes, axis=(0, 1))
        right = right[points]
        if left.shape != right.shape:
            return False
        close = np.abs(left - right) <= slack
    return bool((close | (left == right) | (np.isnan(left) & np.isnan(right))).all())


def parameters_of(function: Callable[..., Any], known: Sequence[str]) -> list[str]:
    """Those that it is to be called with: all that are known, and any without a default."""
    return [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and (name in known or parameter.default is parameter.empty)
    ]


def _events_of(events: Mapping[str, Any]) -> tuple[dict[str, NDArray[Any]], Floats]:
    """Every combination of the events as one row, with the probabilities that were given."""
    columns = []
    weights = np.ones(1)
    for name, given in events.items():
        by_value = dict(given.items()) if hasattr(given, "items") else None
        values = np.array(given if by_value is None else list(by_value))
        if values.ndim != 1 or len(values) == 0:
            raise InputError(
                f"the event {name} needs its values, or a dict from them to their probabilities, "
                f"not {reprlib.repr(given)}"
            )
        columns.append(values.astype(np.int64) if values.dtype.kind in "iu" else values)
        chances = [1] * len(values) if by_value is None else list(by_value.values())
        weights = np.outer(weights, floats(chances, f"the probabilities of {name}")).ravel()
    grids = np.meshgrid(*columns, indexing="ij")
    return {
        name: read_only(grid.reshape(1, -1)) for name, grid in zip(events, grids, strict=True)
    }, weights


def moving_by(matrix: Any, variable: Variable) -> tuple[Callable[..., Any], int]:
    """The rule of a matrix in compressed rows, and how many entries the longest has."""
    starts, ends = matrix.indptr[:-1], matrix.indptr[1:]
    # What a row's missing entries point to.
    chances, columns = np.append(matrix.data, 0), np.append(matrix.indices, 0)

    def rule(values: NDArray[Any], _entry: NDArray[Any]) -> dict[str, Any]:
        row = variable.positions(values, variable.name)
        entries = np.where(starts[row] + _entry < ends[row], starts[row] + _entry, -1)
        return {"probability": chances[entries], variable.name: variable.values[columns[entries]]}

    return rule, int(np.max(ends - starts, initial=1))


class Rule:
    """Points run down the arrays that the function sees, and events along them."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        reads: Sequence[str] | None,
        events: Mapping[str, Any],
        variables: Mapping[str, Variable],
    ) -> None:
        # Until it has freed a large block, glibc hands each batch's arrays back to the system, and
        # faulting them in again takes a third of the time.
        np.empty(1 << 20)
        self._name = name
        self._function = snapshot(function)
        self._by_position = reads is not None
        self._events, self._weights = _events_of(events)
        for event in events.keys() & variables.keys():
            raise self._fault(f"the event {event} has the name of a variable")
        if reads is None:
            reads = [p for p in parameters_of(function, list(variables)) if p not in events]
        self.reads = [self._known(read, variables, "reads") for read in reads]
        first = self._outcomes([variable.values[:1].reshape(1, 1) for variable in self.reads])
        written = dict.fromkeys(key for outcome in first for key in outcome if key not in RESULTS)
        self.writes = [self._known(key, variables, "returns") for key in written]
        self._probed = self._probe(np.arange(_PROBES))
        # The ends are often forbidden, so a point between them is tried alone too.
        for some in (np.array([0]), np.array([1]), np.array([3]), np.arange(_PROBES)[::-3]):
            if not _same(self._probe(some), self._probed, some, _BETWEEN_BATCHES):
                raise self._fault(
                    "a point's answer depends on the other points of its batch, or on chance; "
                    "np.max and np.sum do that where np.maximum and + are meant"
                )

    def confirm(self) -> None:
        """Refuses a rule whose answers are no longer those that it gave when it was added."""
        points = np.arange(_PROBES)
        if not _same(self._probe(points), self._probed, points, _BETWEEN_CALLS):
            raise self._fault(
                "its answers have changed since it was added, so something that it uses has; "
                "give each model its own copy of that"
            )

    def _probe(self, points: NDArray[Any]) -> Floats:
        """At some of a fixed spread of points: all lowest, all highest, and then scattered."""
        positions = []
        for axis, variable in enumerate(self.reads):
            scattered = points * np.sqrt(axis + 2.3) % 1 * len(variable)
            positions.append(np.where(points == 1, len(variable) - 1, scattered.astype(np.int64)))
        numbers, allowed = self(len(points), positions)
        return np.where(allowed[:, None, None], numbers, np.nan)

    def __call__(
        self, count: int, positions: list[NDArray[Any]]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Each outcome's probability, reward and new values, and whether each point is allowed."""
        columns = [
            read_only(variable.values.take(at).reshape(-1, 1))
            for variable, at in zip(self.reads, positions, strict=True)
        ]
        outcomes = self._outcomes(columns)
        numbers = np.empty((count, len(outcomes), len(self._weights), 2 + len(self.writes)))
        allowed = np.ones(count, bool)
        unchanged = {v.name: column for v, column in zip(self.reads, columns, strict=True)}
        fields = {"probability": 1, "reward": 0} | {
            v.name: unchanged.get(v.name) for v in self.writes
        }
        for index, outcome in enumerate(outcomes):
            for key in outcome.keys() - fields.keys() - {"allowed"}:
                raise self._fault(f"it returns {key} for some points, but not for the first")
            block, given = numbers[:, index], {**fields, **outcome}
            for variable in self.writes:
                if given[variable.name] is None:
                    raise self._fault(
                        f"an outcome leaves out {variable.name}, which it does not read"
                    )
                given[variable.name] = variable.numbers(given[variable.name])
            for place, key in enumerate(fields):
                self._fill(block[..., place], given[key], key)
            block[..., 0] *= self._weights
            if "allowed" in outcome:
                mask = np.empty(block.shape[:2], bool)
                self._fill(mask, outcome["allowed"], "allowed")
                allowed &= (mask | (block[..., 0] == 0)).all(axis=1)
            for place, variable in enumerate(self.writes, 2):
                if variable.values.dtype.kind == "U" and variable.name in outcome:
                    unknown = np.isnan(block[..., place]) & (block[..., 0] != 0) & allowed[:, None]
                    for name in np.broadcast_to(outcome[variable.name], unknown.shape)[unknown][
                        :1
                    ].tolist():
                        raise self._fault(
                            f"{variable.name} becomes {name!r}; its values are {variable.text()}"
                        )
        return numbers.reshape(count, -1, numbers.shape[-1]), allowed

    def _outcomes(self, columns: list[NDArray[Any]]) -> Sequence[Mapping[str, Any]]:
        # What is forbidden is often undefined too, as the log of negative consumption is.
        with np.errstate(all="ignore"):
            try:
                if self._by_position:
                    returned = self._function(*columns, **self._events)
                else:
                    named = {v.name: column for v, column in zip(self.reads, columns, strict=True)}
                    returned = self._function(**named, **self._events)
            except Exception as error:
                error.add_note(f"in stage {self._name}, which is given whole arrays of points")
                raise
        outcomes = returned if isinstance(returned, list | tuple) else [returned]
        if not outcomes or not all(isinstance(outcome, Mapping) for outcome in outcomes):
            raise self._fault(
                f"it must return a dict or a list of them, not {reprlib.repr(returned)}"
            )
        return outcomes

    def _fill(self, block: NDArray[Any], value: Any, key: str) -> None:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise self._fault(f"{key} must be real numbers, not {reprlib.repr(value)}")
        if hasattr(value, "mask") or (key == "allowed" and array.dtype.kind == "f"):
            wanted = "booleans" if key == "allowed" else "a plain array"
            raise self._fault(f"{key} must be {wanted}, not {reprlib.repr(value)}")
        # A vector runs along the events. The probes' several sizes expose one meant for the points.
        try:
            block[...] = array
        except ValueError:
            raise self._fault(
                f"{key} has shape {array.shape}, for {block.shape[0]} points down and "
                f"{block.shape[1]} events across"
            ) from None

    def _known(self, name: str, variables: Mapping[str, Variable], verb: str) -> Variable:
        if name not in variables:
            raise self._fault(f"it {verb} {name}, but the variables are {', '.join(variables)}")
        return variables[name]

    def _fault(self, cause: str) -> InputError:
        return InputError(f"stage {self._name}: {cause}")
