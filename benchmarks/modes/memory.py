"""Peak memory of building and solving. ratio: that beyond the user's arrays, over their size."""

import ctypes
import re
from pathlib import Path

from .. import ours
from ..floor import user_arrays
from ..options import Options
from ..report import Row
from ..timing import Stopwatch, in_child
from ..workloads import Workload


def peak_bytes() -> int:
    """Without the pages of files: those are code, which a forked process maps in as it runs."""
    kilobytes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_text()))
    return 1024 * (int(kilobytes["VmHWM"]) - int(kilobytes["RssFile"]))


def reset_peak() -> None:
    # Freed memory that is still resident would be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def row(workload: Workload, options: Options) -> Row:
    def growth() -> int:
        reset_peak()
        before = peak_bytes()
        values = ours.solving(workload)(Stopwatch(options.time_limit))
        after = peak_bytes()
        ours.checked_error(workload, values)
        return after - before

    extra = in_child(growth)
    given = sum(array.nbytes for array in user_arrays(workload))
    return {"arrays MB": given / 1e6, "peak beyond MB": extra / 1e6, "ratio": extra / given}
