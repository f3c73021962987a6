"""From the user's arrays to the best gain. ratio: mdpsolver's time over ours, if it gets there."""

from functools import partial

import numpy as np

import bellmanite as bm

from .. import ours, peer_mdpsolver
from ..options import Options
from ..race import winner
from ..report import Row
from ..timing import build_and_solve, measure
from ..workloads import Workload


def check_against(gain: np.ndarray, w: Workload, relative_values: np.ndarray) -> None:
    """Whatever the relative values v are, every gain lies between the extremes of Tv - v."""
    v = relative_values.astype(np.longdouble)
    v -= np.median(v)
    first_rows = np.flatnonzero(np.diff(w.states, prepend=-1))
    steps = np.maximum.reduceat(w.rewards + w.transitions.astype(np.longdouble) @ v, first_rows) - v
    distance = max(steps.max() - gain.min(), gain.max() - steps.min())
    if not distance <= ours.LARGEST_ERROR:
        raise ours.WrongAnswerError(f"its gain may be {distance:.2g} from ours")


def row(workload: Workload, options: Options) -> Row:
    run = build_and_solve(
        partial(ours.build, workload), lambda mdp: bm.solve(mdp, bm.Average(), atol=ours.ATOL).gain
    )
    timing = measure(run, options.repeats, options.time_limit)
    result: Row = {
        "ours ms": 1e3 * timing.seconds,
        "without build ms": 1e3 * timing.seconds_after_building,
        "best gain": float(timing.values.max()),
    }
    if not options.peers:
        return result
    check = partial(check_against, timing.values, workload)
    if (fastest := winner(peer_mdpsolver.averaging(workload), check, options)) is None:
        return result | {"fastest peer": f"none has the gain in {options.time_limit:g} s"}
    name, seconds = fastest
    return result | {
        "fastest peer": name,
        "peer ms": 1e3 * seconds,
        "ratio": seconds / timing.seconds,
    }
