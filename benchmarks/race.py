"""Finds the fastest of several settings, without waiting for the slow ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .options import Options
from .ours import WrongAnswerError
from .report import note
from .timing import Run, TimeLimitError, measure


def race(
    settings: dict[str, Run], check: Callable[[np.ndarray], object], options: Options, limit: float
) -> Iterator[tuple[str, float]]:
    """The name and time of each setting that is accurate, and not clearly behind an earlier one."""
    for name, run in settings.items():
        try:
            timing = measure(run, options.repeats, limit)
            check(timing.values)
        except TimeLimitError:
            note(f"  {name}: over {limit:.3g} s")
        except (WrongAnswerError, ChildProcessError) as error:
            note(f"  {name}: does not count, as {error}")
        else:
            note(f"  {name}: {timing.seconds:.3g} s")
            # The margin lets a setting survive a cold first run.
            limit = min(limit, 1.1 * timing.seconds + 0.3)
            yield name, timing.seconds


def winner(
    settings: dict[str, Run], check: Callable[[np.ndarray], object], options: Options
) -> tuple[str, float] | None:
    """For slow peers: each setting runs once, and only the fastest gets the other repeats."""
    finishers = dict(race(settings, check, replace(options, repeats=1), options.time_limit))
    if not finishers:
        return None
    name = min(finishers, key=finishers.get)
    again = [measure(settings[name], 1, 2 * options.time_limit) for _ in range(options.repeats - 1)]
    return name, min([finishers[name], *(timing.seconds for timing in again)])
