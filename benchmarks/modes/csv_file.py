"""The command line on a CSV file. ratio: its time, less the solve, over PyArrow's for reading."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .. import ours
from ..options import Options
from ..report import Row
from ..timing import Run, Stopwatch, in_child, measure
from ..workloads import Workload


def write_csv(workload: Workload, path: Path) -> None:
    entries = workload.transitions.tocoo()
    columns = {
        "state": workload.states[entries.row],
        "action": workload.actions[entries.row],
        "next_state": entries.col,
        "probability": entries.data,
        "reward": workload.rewards[entries.row],
    }
    pyarrow.csv.write_csv(pa.table(columns), path)


def reading(path: Path) -> Run:
    def run(watch: Stopwatch) -> int:
        with watch:
            table = pyarrow.csv.read_csv(path)
        return table.num_rows

    return run


def commanding(workload: Workload, path: Path) -> Run:
    output = path.with_name("solution.csv")
    command = ["bellmanite", "solve", path, "--output", output]
    command += ["--discount", str(workload.discount), "--atol", str(ours.ATOL)]

    def run(watch: Stopwatch) -> np.ndarray:
        with watch:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return pyarrow.csv.read_csv(output)["value"].to_numpy()

    return run


def row(workload: Workload, options: Options) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.csv"
        in_child(lambda: write_csv(workload, path))
        megabytes = path.stat().st_size / 1e6
        read, solve, command = (
            measure(run, options.repeats, options.time_limit)
            for run in (reading(path), ours.solving(workload), commanding(workload, path))
        )
    ours.checked_error(workload, command.values)
    return {
        "file MB": megabytes,
        "PyArrow read ms": 1e3 * read.seconds,
        "solve ms": 1e3 * solve.seconds,
        "command ms": 1e3 * command.seconds,
        "ratio": (command.seconds - solve.seconds) / read.seconds,
    }
