"""Times any solver in the same way: several runs in a child process that may be cut short."""

import math
import multiprocessing
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

T = TypeVar("T")

# Forking hands over a large model for free.
PROCESSES = multiprocessing.get_context("fork")


class TimeLimitError(Exception):
    """A run took longer than it was allowed."""


class Stopwatch:
    """Times each `with` block, and ends the process if one lasts longer than `limit` seconds."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.totals: list[float] = []
        self.after_building: list[float] = []

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, self.limit)
        self.started = self.built = time.perf_counter()

    def model_is_built(self) -> None:
        self.built = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        now = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.totals.append(now - self.started)
        self.after_building.append(now - self.built)


Run = Callable[[Stopwatch], ArrayLike]
"""Does the work once, with the part that counts inside the stopwatch, and returns the values."""


@dataclass
class Timing:
    totals: list[float]
    after_building: list[float]
    values: np.ndarray

    @property
    def seconds(self) -> float:
        return min(self.totals)

    @property
    def seconds_after_building(self) -> float:
        return min(self.after_building)


def best_of(
    work: Callable[[], T],
    repeats: int = 1,
    seconds: float = 0,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, T]:
    """The least time of a call and its result: at least `repeats`, and enough to fill `seconds`."""
    best, spent, calls = math.inf, 0.0, 0
    while calls < repeats or spent < seconds:
        started = clock()
        result = work()
        taken = clock() - started
        best, spent, calls = min(best, taken), spent + taken, calls + 1
    return best, result


def fastest_call(work: Callable[[], T], seconds: float = 0.05) -> tuple[float, T]:
    """The least time of a call and its result, over as many as fill `seconds`.

    Unless they are long there are five, since the first few also pay for touching fresh memory.
    """
    times: list[float] = []
    while sum(times) < (10 if len(times) < 5 else 1) * seconds:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def in_child(work: Callable[[], T]) -> T:
    """Runs `work` where its threads, its memory and its death touch no other measurement."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    child = PROCESSES.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == -signal.SIGALRM:
            raise TimeLimitError from None
        raise ChildProcessError(f"a run ended with exit code {child.exitcode}") from None
    finally:
        child.join()


def measure(run: Run, repeats: int, limit: float) -> Timing:
    """Raises TimeLimitError if a run takes longer than `limit` seconds."""

    def repeat() -> Timing:
        watch = Stopwatch(limit)
        for _ in range(repeats):
            values = run(watch)
        return Timing(watch.totals, watch.after_building, np.asarray(values))

    return in_child(repeat)


def build_and_solve(build: Callable[[], T], solve: Callable[[T], ArrayLike]) -> Run:
    """A run that is charged for building its model, solving it and freeing it."""

    def run(watch: Stopwatch) -> ArrayLike:
        with watch:
            model = build()
            watch.model_is_built()
            values = solve(model)
            del model
        return values

    return run
