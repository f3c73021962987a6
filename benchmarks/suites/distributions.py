"""The distributions of the best policy, beside QuantEcon's, and the pace of simulation."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from quantecon import MarkovChain

import bellmanite as bm

from ..report import Row, note, print_table
from ..workloads import FAMILIES, Workload


def fastest(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def measure(name: str, w: Workload, repeats: int, peer_states: int) -> Row:
    mdp = bm.Mdp.from_pairs(w.states, w.actions, w.rewards, w.transitions)
    best = bm.solve(mdp, bm.Discounted(w.discount))
    seconds, found = fastest(lambda: bm.stationary_distribution(best), repeats)
    discounted_seconds, discounted = fastest(lambda: bm.occupancy(best), repeats)
    simulation_seconds, simulation = fastest(lambda: bm.simulate(best, steps=10_000), repeats)
    row: Row = {
        "family": name,
        "states": mdp.num_states,
        "stationary, s": seconds,
        "bound": found.error_bound,
        "by": ", ".join(found.techniques),
        "occupancy, s": discounted_seconds,
        "its bound": discounted.error_bound,
        "million steps/s": simulation.lengths.sum() / simulation_seconds / 1e6,
    }
    # QuantEcon makes each recurrent class dense, and eliminates it in cubic time.
    if mdp.num_states <= peer_states:
        # The peer is handed the policy's matrix, in whichever form suits it better.
        sparse = w.transitions[w.actions == best.policy[w.states]]
        peer_seconds, classes = min(
            (
                fastest(lambda P=P: MarkovChain(P).stationary_distributions, 1)
                for P in (sparse, sparse.toarray())
            ),
            key=lambda timing: timing[0],
        )
        mixed = ((classes > 0) @ found.probabilities) @ classes
        row["QuantEcon, s"] = peer_seconds
        row["difference"] = float(np.abs(mixed - found.probabilities).sum())
        row["ratio"] = peer_seconds / seconds
    return row


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench distributions", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-states", type=int, default=10_000, help="the most for QuantEcon")
    options = parser.parse_args(argv)
    MarkovChain(np.full((2, 2), 0.5)).stationary_distributions  # noqa: B018 - compiles its kernel.
    rows = []
    for name in options.families:
        note(name)
        workload = FAMILIES[name](options.scale, options.seed)
        rows.append(measure(name, workload, options.repeats, options.peer_states))
    print_table(rows)
