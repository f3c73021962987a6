"""Every feature on a small input, a usual one and one ten times larger, in milliseconds.

Each is timed through Python, and the main ones through C++ and their commands too. It needs the
`test` extra, and stormpy for the line that reads a PRISM model.
"""

import argparse
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import bellmanite as bm

from ..features import beyond, fields, models, tabular
from ..features.line import Feature, saved, scratch
from ..report import Row, note, print_table

BUILD = Path(__file__).parents[2] / "build/release"
FEATURES = tabular.FEATURES + fields.FEATURES + beyond.FEATURES
Clock = Callable[[], float]


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least_time(work: Callable[[], object], clock: Clock) -> float:
    """Of up to five runs. The first may wait for fresh memory, so only a long one stands alone."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < (0.3 if len(times) == 1 else 0.1):
        started = clock()
        result = work()
        times.append(clock() - started)
        if not getattr(result, "converged", True):
            raise SystemExit(f"not converged: {result!r}")
    return min(times)


def output_of(*command: Any) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=scratch(), input="", capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command} failed: {done.stderr}")
    return done.stdout


def through_python(feature: Feature, size: int, clock: Clock) -> float:
    work = partial(feature.run, feature.input.make(size))
    if size == feature.input.sizes["small"]:
        work()  # It may import something.
    return least_time(work, clock)


def through_command(feature: Feature, size: int, clock: Clock) -> float:
    given, command = feature.input.make(size), str(feature.command)
    umb = saved(getattr(given, "mdp", given), "umb") if "{umb}" in command else None
    words = [word.format(size=size, input=given, umb=umb) for word in command.split()]
    return least_time(partial(output_of, sys.executable, "-m", "bellmanite", *words), clock)


@cache
def cpp_program() -> Path:
    output_of("cmake", "--build", BUILD, "--target", "feature_jobs")
    return BUILD / "feature_jobs"


def through_cpp(feature: Feature, size: int, clock: Clock) -> float:
    given = feature.input.make(size)
    model = getattr(given, "mdp", given)
    path = saved(model if isinstance(model, bm.Mdp) else models.random(size), "drn")
    by_clock, by_processor = output_of(cpp_program(), feature.name, size, path).split()
    return float(by_processor if clock is processor_time else by_clock)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench features", description=__doc__)
    ways = {"python": through_python, "c++": through_cpp, "command": through_command}
    parser.add_argument("only", nargs="?", default="", help="a pattern for the features' names")
    parser.add_argument("--through", nargs="+", choices=ways, default=list(ways))
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    options = parser.parse_args(argv)
    clock = processor_time if options.processor_time else time.perf_counter
    in_cpp = output_of(cpp_program()).splitlines() if "c++" in options.through else []

    rows: list[Row] = []
    for feature in FEATURES:
        if not re.search(options.only, feature.name):
            continue
        note(feature.name)
        has = {"python": True, "c++": feature.name in in_cpp, "command": bool(feature.command)}
        for way in filter(has.get, options.through):
            sizes = feature.input.sizes
            times = {name: 1e3 * ways[way](feature, size, clock) for name, size in sizes.items()}
            usual = f"{sizes['usual']:,} {feature.input.unit}"
            row: Row = {"feature": feature.name, "through": way, "usual size": usual, **times}
            rows.append(row | {"growth": round(times["large"] / times["usual"], 1)})
    print_table(rows)
