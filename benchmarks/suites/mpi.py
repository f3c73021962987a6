"""Time, memory and traffic of solves across MPI ranks on this machine."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import bellmanite as bm

from ..report import Row, note, print_table
from ..workloads import FAMILIES

ACTIONS, SUCCESSORS, REACH, BLOCK = 8, 10, 1000, 1000
DISCOUNT = 0.95
SOURCES = ("arrays", "function", "parquet", "umb")


def banded(num_states: int, own: range) -> tuple[Any, ...]:
    """Random rows that stay within REACH of their state, the same however they are divided."""
    pairs = len(own) * ACTIONS
    states, actions = np.divmod(np.arange(pairs, dtype=np.int32) + own.start * ACTIONS, ACTIONS)
    rewards, weights = np.empty(pairs), np.empty((pairs, SUCCESSORS))
    columns = np.empty((pairs, SUCCESSORS), np.int32)
    for first in range(own.start, own.stop, BLOCK):
        random, size = np.random.default_rng(first), BLOCK * ACTIONS
        rows = slice((first - own.start) * ACTIONS, (first - own.start + BLOCK) * ACTIONS)
        rewards[rows] = random.random(size)
        drawn = random.exponential(size=(size, SUCCESSORS))
        weights[rows] = drawn / drawn.sum(axis=1, keepdims=True)
        steps = random.integers(1, 2 * REACH // SUCCESSORS, (size, SUCCESSORS)).cumsum(axis=1)
        lowest = np.clip(states[rows] - REACH // 2, 0, num_states - 2 * REACH)
        columns[rows] = lowest[:, None] + steps
    starts = np.arange(0, weights.size + 1, SUCCESSORS, dtype=np.int32)
    matrix = sp.csr_array((weights.ravel(), columns.ravel(), starts), (pairs, num_states))
    return states, actions, rewards, matrix


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def share_of(source: str, num_states: int, folder: Path, comm: Any) -> bm.DistributedMdp:
    options: Any = {"comm": comm, "threads": 1}
    if source == "arrays":
        arrays = banded(num_states, bm.even_share(num_states, comm))
        return bm.DistributedMdp.from_pairs(*arrays, **options)
    if source == "function":
        return bm.DistributedMdp.from_function(
            num_states // 8,
            range(ACTIONS),
            lambda s, a: [
                (min(s + 7 * k + a, num_states // 8 - 1), 1 / SUCCESSORS, s * a % 11)
                for k in range(SUCCESSORS)
            ],
            **options,
        )
    if source in FAMILIES:
        w = FAMILIES[source](num_states / 200_000, 0)
        own = bm.even_share(w.transitions.shape[1], comm)
        rows = slice(*np.searchsorted(w.states, [own.start, own.stop]))
        arrays = w.states[rows], w.actions[rows], w.rewards[rows], w.transitions[rows]
        mdp = bm.DistributedMdp.from_pairs(*arrays, **options)
        mdp.discount = w.discount
        return mdp
    return bm.load(folder / f"{num_states}.{source}", **options)


def be_a_rank(source: str, num_states: int, folder: Path, repeats: int) -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    if source in SOURCES:  # A small one first, so that the libraries are not counted as the model.
        share_of(source, 4 * BLOCK, folder, comm)
    before = peak_bytes()
    mdp = share_of(source, num_states, folder, comm)

    def timed(threads: int) -> tuple[float, Any]:
        comm.Barrier()
        started = time.perf_counter()
        best = bm.solve(mdp, bm.Discounted(mdp.discount or DISCOUNT), atol=1e-6, threads=threads)
        return comm.allreduce(time.perf_counter() - started, MPI.MAX), best

    seconds, best = min((timed(1) for _ in range(repeats)), key=lambda run: run[0])
    found = {
        "seconds": seconds,
        "bytes": comm.allreduce(peak_bytes() - before, MPI.MAX),
        "ghosts": comm.allreduce(mdp.num_ghosts, MPI.MAX),
        "transitions": mdp.summary().transitions,
        "iterations": best.iterations,
        "techniques": best.techniques,
        "mean": comm.allreduce(best.values.sum()) / mdp.num_states,
    }
    if comm.size == 1:  # What a second core is worth where nothing has to be sent.
        found["on two threads"] = min(timed(2)[0] for _ in range(repeats))
    if comm.rank == 0:
        print(json.dumps(found))


def launch(ranks: int, source: str, options: argparse.Namespace, folder: str) -> dict[str, Any]:
    program = [sys.executable, "-m", __spec__.name, source, str(options.states), folder]
    command = ["mpiexec", "-n", str(ranks), *program, str(options.repeats)]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    note(f"{source} on {ranks}: {found}")
    return dict(found)


def compare(ranks: int, source: str, options: argparse.Namespace, folder: str) -> Row:
    one, many = (launch(count, source, options, folder) for count in (1, ranks))
    assert abs(one["mean"] - many["mean"]) <= 2e-6
    row: Row = {"model": source, "transitions": one["transitions"]}
    if ranks == 2:
        row |= {"1 rank, s": one["seconds"], "2 ranks, s": many["seconds"]}
        row |= {"bytes received in a sweep": 8 * many["ghosts"], "iterations": many["iterations"]}
        row["ratio of 2 threads"] = one["seconds"] / one["on two threads"]
        return row | {"ratio": one["seconds"] / many["seconds"]}
    row |= {"1 rank, MB": one["bytes"] / 1e6, "largest of 4, MB": many["bytes"] / 1e6}
    return row | {"share": many["bytes"] / one["bytes"]}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench mpi", description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--models", nargs="+", choices=[*SOURCES, *FAMILIES])
    parser.add_argument("--states", type=int, default=400_000, help="a multiple of 4,000")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(argv)
    is_speed = options.what == "speed"
    models = options.models or (["arrays", *FAMILIES] if is_speed else SOURCES)
    with tempfile.TemporaryDirectory() as folder:
        for source in {"parquet", "umb"}.intersection(models):
            for count in (4 * BLOCK, options.states):
                bm.Mdp.from_pairs(*banded(count, range(count))).save(f"{folder}/{count}.{source}")
        print_table([compare(2 if is_speed else 4, model, options, folder) for model in models])


if __name__ == "__main__":
    be_a_rank(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
