"""Sweeps and whole solves on a GPU, beside the same work in CuPy and our own on the CPU.

With `--device emulated`, NumPy and SciPy stand in for CuPy. That only shows that this program runs.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import bellmanite as bm

from ..report import Row, note, print_table
from ..workloads import FAMILIES, Workload

TOLERANCE = 1e-6


class Peer:
    """The backup and modified policy iteration, in sparse products."""

    def __init__(self, device: str) -> None:
        self.wait: Callable[[], object] = lambda: None
        if device == "emulated":
            import scipy.sparse as sparse

            self.xp: Any = np
        else:
            import cupy
            import cupyx.scipy.sparse as sparse

            self.xp, self.wait = cupy, cupy.cuda.runtime.deviceSynchronize
        self.sparse = sparse

    def seconds(self, work: Callable[[], object], repeats: int) -> float:
        """The best, after a run that compiles the kernels."""
        times = []
        for _ in range(1 + repeats):
            self.wait()
            started = time.perf_counter()
            work()
            self.wait()
            times.append(time.perf_counter() - started)
        return min(times[1:])

    def copy_bandwidth(self, size: int) -> float:
        """Bytes read and written in a second."""
        source, target = self.xp.ones(size), self.xp.empty(size)
        return 16 * size / self.seconds(lambda: self.xp.copyto(target, source), 10)

    def upload(self, w: Workload) -> None:
        self.matrix = self.sparse.csr_matrix(w.transitions)
        self.rewards = self.xp.asarray(w.rewards)
        first = np.flatnonzero(np.diff(w.states, prepend=-1))
        counts = np.diff(first, append=len(w.states))
        self.first = self.xp.asarray(first)
        # A state with fewer actions than the most repeats its last.
        self.slots = None
        if counts.min() < counts.max():
            last = self.xp.asarray(counts - 1)[:, None]
            self.slots = self.first[:, None] + self.xp.minimum(self.xp.arange(counts.max()), last)

    def backup(self, values: Any, discount: float) -> tuple[Any, Any]:
        q = self.rewards + self.matrix @ (discount * values)
        table = q.reshape(len(values), -1) if self.slots is None else q[self.slots]
        pairs = self.first + table.argmax(axis=1)
        return q[pairs], pairs

    def solve(self, w: Workload, sweeps: int, limit: float) -> np.ndarray | None:
        """Stops on the span of the residual. None if that takes longer than `limit` seconds."""
        deadline = time.perf_counter() + limit
        self.upload(w)
        horizon = w.discount / (1 - w.discount)
        values = self.xp.full(w.transitions.shape[1], w.rewards.min() / (1 - w.discount))
        while time.perf_counter() < deadline:
            backed_up, pairs = self.backup(values, w.discount)
            change = backed_up - values
            low, high = float(change.min()), float(change.max())
            if horizon * (high - low) / 2 <= TOLERANCE:
                found = backed_up + horizon * (low + high) / 2
                return np.asarray(found if self.xp is np else found.get())
            chain, rewards, values = self.matrix[pairs] * w.discount, self.rewards[pairs], backed_up
            for _ in range(sweeps):
                values = rewards + chain @ values
        return None


def time_sweep(w: Workload, peer: Peer, bandwidth: float, options: argparse.Namespace) -> Row:
    """Ours is the difference between two runs of value iteration, so uploads cancel."""
    # A terminal state and a discount near 1 keep the iteration from ending early.
    mdp = bm.Mdp.from_pairs(w.states, w.actions, w.rewards, w.transitions, terminal=[0])

    def iterate(count: int) -> bm.Solution:
        return bm.value_iteration(
            mdp, bm.Discounted(0.99999), atol=1e-3, max_iterations=count, device=options.device
        )

    counts = [iterate(count).iterations for count in (2, 2 + options.sweeps)]
    few, many = (peer.seconds(lambda count=count: iterate(count), 2) for count in counts)
    ours = (many - few) / (counts[1] - counts[0])
    peer.upload(w)
    values = peer.xp.asarray(np.random.default_rng(0).random(mdp.num_states))
    theirs = peer.seconds(lambda: peer.backup(values, w.discount), 10)
    row: Row = {"transitions": w.transitions.nnz, "ms": 1e3 * ours, "CuPy, ms": 1e3 * theirs}
    if "row shapes" not in iterate(1).techniques:
        moved = 12 * w.transitions.nnz + 16 * len(w.states) + 32 * mdp.num_states
        row["share of copy bandwidth"] = moved / ours / bandwidth
    return row | {"ratio": theirs / ours}


def time_solve(w: Workload, peer: Peer, options: argparse.Namespace) -> Row:
    """From the caller's arrays to the values, with the upload and the CPU's confirmation."""

    def solve(device: str) -> bm.Solution:
        mdp = bm.Mdp.from_pairs(w.states, w.actions, w.rewards, w.transitions)
        return bm.solve(mdp, bm.Discounted(w.discount), atol=TOLERANCE, device=device)

    ours, on_cpu = (peer.seconds(lambda d=d: solve(d), 2) for d in (options.device, "cpu"))
    best, theirs, best_sweeps = solve(options.device), options.limit, 0
    assert np.abs(best.values - solve("cpu").values).max() <= 2 * TOLERANCE
    for sweeps in (100, 100, 20, 5, 500):  # The first run also compiles.
        started = time.perf_counter()
        values = peer.solve(w, sweeps, theirs)
        if values is not None and (seconds := time.perf_counter() - started) < theirs:
            assert np.abs(values - best.values).max() <= 3 * TOLERANCE
            theirs, best_sweeps = seconds, sweeps
    return {
        "s": ours,
        "our CPU, s": on_cpu,
        "CuPy, s": theirs,
        "its sweeps": best_sweeps or "stopped at the limit",
        "ratio": theirs / ours,
        "by": ", ".join(best.techniques),
    }


def time_hendrix(options: argparse.Namespace) -> Row:
    """Experiment 1 with a shelf life of 3, or on the emulated device a small one."""
    order = 15 if options.device != "emulated" else 2
    started = time.perf_counter()
    model = bm.problems.hendrix(shelf_life=3, max_order=(order, order))
    best = bm.solve(model, bm.Average(), atol=5e-5, device=options.device)
    seconds = time.perf_counter() - started
    return {"states": best.values.size, "s": seconds, "gain": float(best.values.flat[0])}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench gpu", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--sweeps", type=int, default=300, help="to time one by")
    parser.add_argument("--limit", type=float, default=8, help="seconds for one of CuPy's solves")
    options = parser.parse_args(argv)
    peer = Peer(options.device)
    bandwidth = peer.copy_bandwidth(int(2**25 * options.scale))
    print(f"A copy moves {bandwidth / 1e9:,.0f} GB/s.")
    sweeps, solves = [], []
    for name in options.families:
        workload = FAMILIES[name](options.scale, 0)
        sweeps.append({"family": name} | time_sweep(workload, peer, bandwidth, options))
        solves.append({"family": name} | time_solve(workload, peer, options))
        note(f"{sweeps[-1]}\n{solves[-1]}")
    print("One sweep. The targets, from 2e8 transitions on, are a share of 0.7 and a ratio of 2.")
    print_table(sweeps)
    print("A whole solve. The target is a ratio of 3.")
    print_table(solves)
    print("Hendrix's perishable inventory. The target is 20 s.")
    print_table([time_hendrix(options)])


if __name__ == "__main__":
    main(sys.argv[1:])
