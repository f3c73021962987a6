"""Reading and writing model files, against stormpy. ratio: its time for reading, over ours."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stormpy

import bellmanite as bm

from ..report import Row, print_table
from ..timing import Stopwatch, in_child, measure
from ..workloads import FAMILIES

FORMATS = ("drn", "umb", "tra")


def storm_reads(path: Path) -> Any:
    if path.suffix == ".tra":
        labels, rewards = path.with_suffix(".lab"), path.with_suffix(".trans.rew")
        return stormpy.build_model_from_explicit(path, labels, transition_rewards=rewards)
    return getattr(stormpy, f"build_model_from_{path.suffix[1:]}")(path)


def timed(work: Callable[[], Any], size: Callable[[Any], int], repeats: int) -> tuple[float, int]:
    def run(watch: Stopwatch) -> int:
        with watch:
            result = work()
        return size(result)

    timing = measure(run, repeats, limit=600)
    return timing.seconds, int(timing.values)


def row(family: str, mdp: bm.Mdp, path: Path, repeats: int) -> Row:
    """Both read the DRN and the UMB that Storm writes, and the explicit files that we write."""
    save = partial(mdp.save, path, format="storm-explicit" if path.suffix == ".tra" else None)
    written, _ = timed(save, lambda _: 0, repeats)
    if path.suffix != ".tra":
        options = {}
        if path.suffix == ".umb":
            options["options"] = stormpy.io.UmbExportOptions()
            options["options"].compression = stormpy.io.CompressionMode.NO_COMPRESSION
        export = getattr(stormpy.io, f"export_to_{path.suffix[1:]}")
        in_child(lambda: export(storm_reads(path), path, **options))
    theirs, their_size = timed(partial(storm_reads, path), lambda m: m.nr_transitions, repeats)
    ours, our_size = timed(partial(bm.load, path), lambda m: m.summary().transitions, repeats)
    alone, _ = timed(partial(bm.load, path, threads=1), lambda _: 0, repeats)
    if our_size != their_size:
        raise AssertionError(f"{path}: {our_size} transitions against Storm's {their_size}")
    return {
        "model": family,
        "format": path.suffix,
        "MB": sum(file.stat().st_size for file in path.parent.iterdir()) / 1e6,
        "write s": written,
        "stormpy s": theirs,
        "one thread s": alone,
        "read s": ours,
        "ratio": theirs / ours,
    }


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", default=["garnet", "maze"], choices=FAMILIES)
    parser.add_argument("--formats", nargs="+", default=FORMATS, choices=FORMATS)
    parser.add_argument("--scale", type=float, default=0.5)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args(argv)
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
    rows = []
    for family in arguments.families:
        w = FAMILIES[family](arguments.scale)
        # Storm's explicit files take no negative rewards.
        mdp = bm.Mdp.from_pairs(w.states, w.actions, np.abs(w.rewards), w.transitions)
        for ending in arguments.formats:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(row(family, mdp, Path(folder, f"model.{ending}"), arguments.repeats))
    print_table(rows)
