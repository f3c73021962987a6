"""From the user's arrays to the values of the optimal policy. ratio: QuantEcon's time over ours."""

from functools import partial

import numpy as np

import bellmanite as bm

from .. import ours, peer_quantecon
from ..duel import duel
from ..options import Options
from ..report import Row
from ..timing import build_and_solve, in_child
from ..workloads import Workload


def restricted(w: Workload, policy: np.ndarray) -> Workload:
    """The workload with only the policy's actions, whose optimum is the policy's value."""
    rows = np.flatnonzero(w.actions == policy[w.states])
    return Workload(
        w.states[rows], w.actions[rows], w.rewards[rows], w.transitions[rows], w.discount
    )


def row(workload: Workload, options: Options) -> Row:
    criterion = bm.Discounted(workload.discount)
    build = partial(ours.build, workload)
    policy = in_child(lambda: np.array(bm.solve(build(), criterion, atol=ours.ATOL).policy))
    return duel(
        build_and_solve(
            build, lambda mdp: bm.evaluate(mdp, policy, criterion, atol=ours.ATOL).values
        ),
        peer_quantecon.evaluating(workload, policy),
        partial(ours.checked_error, restricted(workload, policy)),
        options,
    )
