"""Finds the fastest of several settings, without waiting for the slow ones."""

from collections.abc import Iterator

from .options import Options
from .ours import WrongAnswerError, checked_error
from .report import note
from .timing import Run, TimeLimitError, measure
from .workloads import Workload


def race(
    workload: Workload, settings: dict[str, Run], options: Options, limit: float
) -> Iterator[tuple[str, float]]:
    """The name and time of each setting that is accurate, and not clearly behind an earlier one."""
    for name, run in settings.items():
        try:
            timing = measure(run, options.repeats, limit)
            checked_error(workload, timing.values)
        except TimeLimitError:
            note(f"  {name}: over {limit:.3g} s")
        except (WrongAnswerError, ChildProcessError) as error:
            note(f"  {name}: does not count, as {error}")
        else:
            note(f"  {name}: {timing.seconds:.3g} s")
            # The margin lets a setting survive a cold first run.
            limit = min(limit, 1.1 * timing.seconds + 0.3)
            yield name, timing.seconds
