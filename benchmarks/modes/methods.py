"""The default against each method by name. ratio: auto's time over the fastest method's."""

from functools import partial

from .. import ours
from ..options import Options
from ..race import race
from ..report import Row
from ..timing import measure
from ..workloads import Workload

METHODS = [
    "modified_policy_iteration",
    "policy_iteration",
    "gauss_seidel",
    "value_iteration",
    "direct",
]


def row(workload: Workload, options: Options) -> Row:
    auto = measure(ours.solving(workload), options.repeats, options.time_limit)
    ours.checked_error(workload, auto.values)
    settings = {method: ours.solving(workload, method) for method in METHODS}
    # A method this far behind cannot matter. If all are, the ratio is an upper bound.
    limit = 3 * auto.seconds + 0.3
    times = dict(race(settings, partial(ours.checked_error, workload), options, limit))
    return {
        "auto ms": 1e3 * auto.seconds,
        **{f"{name} ms": 1e3 * times[name] if name in times else "slower" for name in METHODS},
        "ratio": auto.seconds / min(times.values(), default=limit),
    }
