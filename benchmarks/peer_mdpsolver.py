"""mdpsolver, charged for solve() alone: mdp() and getValueVector() only convert lists."""

from collections.abc import Sequence
from itertools import pairwise

import mdpsolver
import numpy as np

from .ours import ATOL
from .timing import Run, Stopwatch
from .workloads import Workload

# The standard update runs in parallel. The other two work in place, on one thread.
SETTINGS = [
    ("mpi", "standard"),
    ("vi", "standard"),
    ("pi", "standard"),
    ("mpi", "gs"),
    ("vi", "sor"),
]


class StateRows(Sequence[list[float]]):
    """One state's rows, made into lists only as they are read: all at once can fill the memory."""

    def __init__(self, entries: np.ndarray, row_starts: np.ndarray) -> None:
        self.entries = entries
        self.row_starts = row_starts

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    def __getitem__(self, row: int) -> list[float]:
        return self.entries[self.row_starts[row] : self.row_starts[row + 1]].tolist()


def load(workload: Workload) -> mdpsolver.model:
    matrix = workload.transitions
    first_rows = np.searchsorted(workload.states, np.arange(matrix.shape[1] + 1))
    row_ranges = list(pairwise(first_rows.tolist()))
    model = mdpsolver.model()
    model.mdp(
        discount=workload.discount,
        rewards=[workload.rewards[a:b].tolist() for a, b in row_ranges],
        tranMatProbs=[StateRows(matrix.data, matrix.indptr[a : b + 1]) for a, b in row_ranges],
        tranMatColumns=[StateRows(matrix.indices, matrix.indptr[a : b + 1]) for a, b in row_ranges],
    )
    return model


def solving(workload: Workload) -> dict[str, Run]:
    # A solved model starts from its answer, so every run needs a new one. Loading is slow, and
    # each child process inherits this one for its first run, which is often its last.
    unsolved = [load(workload)]

    def setting(algorithm: str, update: str) -> Run:
        # Updates in place stop within half the tolerance, and the standard one within all of it.
        tolerance = ATOL if update == "standard" else 2 * ATOL

        def run(watch: Stopwatch) -> list[float]:
            model = unsolved.pop() if unsolved else load(workload)
            with watch:
                model.solve(algorithm, tolerance, update, makeFinalCheck=False, parallel=True)
            return model.getValueVector()

        return run

    return {f"mdpsolver {name} {update}": setting(name, update) for name, update in SETTINGS}


def averaging(workload: Workload) -> dict[str, Run]:
    """Each run returns relative values. The updates in place are for the discounted criterion."""
    unsolved = [load(workload)]

    def setting(algorithm: str) -> Run:
        def run(watch: Stopwatch) -> list[float]:
            model = unsolved.pop() if unsolved else load(workload)
            with watch:
                model.solve(algorithm, ATOL, criterion="average", makeFinalCheck=False)
            return model.getValueVector()

        return run

    return {f"mdpsolver {algorithm}": setting(algorithm) for algorithm in ("vi", "mpi", "pi")}
