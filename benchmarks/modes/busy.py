"""Solving while another process keeps a core busy. ratio: that time over one idle thread's."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from .. import ours
from ..options import Options
from ..report import Row
from ..timing import PROCESSES, Run, measure
from ..workloads import Workload


@contextmanager
def one_core_busy() -> Iterator[None]:
    def spin() -> None:
        spinning.set()
        while True:
            pass

    spinning = PROCESSES.Event()
    spinner = PROCESSES.Process(target=spin, daemon=True)
    spinner.start()
    spinning.wait()
    try:
        yield
    finally:
        spinner.kill()
        spinner.join()


def row(workload: Workload, options: Options) -> Row:
    def median_seconds(run: Run) -> float:
        # The best run would be the one that was disturbed least.
        timing = measure(run, options.repeats, options.time_limit)
        ours.checked_error(workload, timing.values)
        return statistics.median(timing.totals)

    alone = median_seconds(ours.solving(workload, threads=1))
    with one_core_busy():
        busy = median_seconds(ours.solving(workload))
    return {
        "one thread median ms": 1e3 * alone,
        "busy median ms": 1e3 * busy,
        "ratio": busy / alone,
    }
