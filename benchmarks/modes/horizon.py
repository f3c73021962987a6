"""From the user's arrays to a finite horizon's values. ratio: QuantEcon's time over ours."""

from functools import partial

import numpy as np

import bellmanite as bm

from .. import ours, peer_quantecon
from ..duel import duel
from ..options import Options
from ..report import Row
from ..timing import build_and_solve
from ..workloads import Workload


def first_step_values(w: Workload, horizon: int) -> np.ndarray:
    first_rows = np.flatnonzero(np.diff(w.states, prepend=-1))
    values = np.zeros(first_rows.size)
    for _ in range(horizon):
        values = np.maximum.reduceat(w.rewards + w.discount * (w.transitions @ values), first_rows)
    return values


def row(workload: Workload, options: Options) -> Row:
    expected = first_step_values(workload, options.horizon)

    def check(values: np.ndarray) -> None:
        error = np.abs(values - expected).max()
        if not error <= ours.LARGEST_ERROR:
            raise ours.WrongAnswerError(f"the values are off by {error:.2g}")

    criterion = bm.FiniteHorizon(options.horizon, discount=workload.discount)
    return duel(
        build_and_solve(partial(ours.build, workload), lambda mdp: bm.solve(mdp, criterion).values),
        peer_quantecon.inducting(workload, options.horizon),
        check,
        options,
    )
