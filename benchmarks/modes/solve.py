"""From the user's arrays to the optimal values. ratio: the fastest peer's time over ours."""

from functools import partial

from .. import ours, peer_mdpsolver, peer_quantecon
from ..floor import floor_seconds
from ..options import Options
from ..race import race
from ..report import Row
from ..timing import measure
from ..workloads import Workload

# Every setting is tried, but starting with the likely winner cuts the others short.
LIKELY_FASTEST = {
    "garnet": "QuantEcon mpi k=5",
    "dense": "QuantEcon mpi k=5",
    "maze": "mdpsolver vi sor",
    "queues": "QuantEcon mpi k=500",
    "replacement": "QuantEcon pi",
}


def fastest_peer(workload: Workload, options: Options) -> tuple[str, float]:
    settings = peer_quantecon.solving(workload)
    # Its lists take ten times the memory of the arrays, so they are made only when needed.
    if not options.peer or not any(options.peer in name for name in settings):
        settings |= peer_mdpsolver.solving(workload)
    settings = {name: run for name, run in settings.items() if options.peer in name}
    if not settings:
        raise SystemExit(f"no peer's setting has {options.peer!r} in its name")
    if (first := LIKELY_FASTEST.get(options.family)) in settings:
        settings = {first: settings[first]} | settings
    finishers = race(settings, partial(ours.checked_error, workload), options, options.time_limit)
    return min(finishers, key=lambda entry: entry[1], default=("none in time", options.time_limit))


def row(workload: Workload, options: Options) -> Row:
    timing = measure(ours.solving(workload), options.repeats, options.time_limit)
    floor = floor_seconds(workload)
    result: Row = {
        "ours ms": 1e3 * timing.seconds,
        "without build ms": 1e3 * timing.seconds_after_building,
        "error": ours.checked_error(workload, timing.values),
        "floor ms": 1e3 * floor,
        "ours / floor": timing.seconds / floor,
    }
    if options.peers:
        name, seconds = fastest_peer(workload, options)
        result |= {
            "fastest peer": name,
            "peer ms": 1e3 * seconds,
            "ratio": seconds / timing.seconds,
        }
    return result
