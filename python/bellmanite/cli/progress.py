"""A progress bar that shows the bound as it shrinks."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .._core import Progress
from ..text import upper_bound

_QUIET_SECONDS = 0.3


@contextmanager
def progress_bar(unit: str = "step") -> Iterator[Callable[[Progress], None] | None]:
    """The `progress` option of a solve. The bar appears on a terminal only, and for long work."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        yield _Bar(stack, unit).update


class _Bar:
    def __init__(self, stack: ExitStack, unit: str) -> None:
        self._stack = stack
        self._unit = unit
        self._display: Any = None
        self._largest_bound = 0.0

    def update(self, progress: Progress) -> None:
        if math.isfinite(progress.error_bound):
            self._largest_bound = max(self._largest_bound, progress.error_bound)
        if self._display is None:
            if progress.seconds < _QUIET_SECONDS:
                return
            self._display = self._stack.enter_context(_new_display())
        self._display.update(
            self._display.task_ids[0],
            completed=self._fraction(progress),
            description=_caption(progress, self._unit),
            refresh=True,
        )

    def _fraction(self, progress: Progress) -> float:
        """Bounds shrink by a factor each iteration, so the bar counts digits."""
        if progress.total_iterations > 0:
            return progress.iterations / progress.total_iterations
        if not 0 < progress.target < self._largest_bound or math.isinf(progress.error_bound):
            return 0
        gained = self._largest_bound / max(progress.error_bound, progress.target)
        return math.log(gained) / math.log(self._largest_bound / progress.target)


def _new_display() -> Any:
    from rich import console, progress

    display = progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.description}"),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    display.add_task("", total=1)
    return display


def _caption(progress: Progress, unit: str) -> str:
    if progress.total_iterations > 0:
        done = f"{unit} {progress.iterations:,} of {progress.total_iterations:,}"
    elif math.isinf(progress.error_bound):
        done = f"iteration {progress.iterations:,}, no bound yet"
    else:
        done = (
            f"error {upper_bound(progress.error_bound)}, goal {progress.target:.1g}, "
            f"iteration {progress.iterations:,}"
        )
    return f"{done}, {progress.seconds:.0f} s"
