"""A run that fails costs its row of the table, and not the others."""

from collections.abc import Iterator
from contextlib import contextmanager

from .ours import WrongAnswerError
from .report import Row
from .timing import TimeLimitError


@contextmanager
def failure_as_row(row: Row, time_limit: float) -> Iterator[None]:
    try:
        yield
    except TimeLimitError:
        row["failure"] = f"over {time_limit:g} s"
    except (WrongAnswerError, ChildProcessError) as error:
        row["failure"] = str(error)
