"""Bellmanite's side of the measure, and the accuracy that every answer is held to."""

from typing import Any

import numpy as np

import bellmanite as bm

from .timing import Run, build_and_solve
from .workloads import Workload

ATOL = 1e-6
LARGEST_ERROR = 2e-6


class WrongAnswerError(Exception):
    """An answer failed the independent check, so its time does not count."""


def checked_error(workload: Workload, values: np.ndarray) -> float:
    error = workload.error_bound(values)
    if not error <= LARGEST_ERROR:
        raise WrongAnswerError(f"the error bound is {error:.2g}, above {LARGEST_ERROR:g}")
    return error


def build(workload: Workload, **options: Any) -> bm.Mdp:
    w = workload
    return bm.Mdp.from_pairs(w.states, w.actions, w.rewards, w.transitions, **options)


def solving(workload: Workload, method: str = "auto", **threads: int) -> Run:
    criterion = bm.Discounted(workload.discount)
    return build_and_solve(
        lambda: build(workload, **threads),
        lambda mdp: bm.solve(mdp, criterion, atol=ATOL, method=method, **threads).values,
    )
