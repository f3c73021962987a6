"""The floor: the time to read the user's arrays once, on all cores."""

import os
import timeit
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .workloads import Workload


def user_arrays(workload: Workload) -> list[np.ndarray]:
    w, matrix = workload, workload.transitions
    return [w.states, w.actions, w.rewards, matrix.data, matrix.indices, matrix.indptr]


def read(arrays: list[np.ndarray]) -> None:
    for array in arrays:
        array.max(initial=0)  # Vectorised, and free of the GIL.


def floor_seconds(workload: Workload) -> float:
    arrays = user_arrays(workload)
    cores = len(os.sched_getaffinity(0))
    shares = list(zip(*(np.array_split(array, cores) for array in arrays), strict=True))
    with ThreadPoolExecutor(cores) as pool:
        together = timeit.repeat(lambda: list(pool.map(read, shares)), number=1, repeat=10)
    # A small model is read before a second thread wakes up.
    alone = timeit.repeat(lambda: read(arrays), number=1, repeat=10)
    return min(together + alone)
