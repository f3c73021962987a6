"""The command line on a CSV file. ratio: its time, less the solve, over PyArrow's for reading."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import ours
from ..options import Options
from ..report import Row
from ..timing import Run, Stopwatch, in_child, measure
from ..workloads import Workload


def write_csv(workload: Workload, path: Path, as_text: bool) -> None:
    entries = workload.transitions.tocoo()
    columns = {
        "state": workload.states[entries.row],
        "action": workload.actions[entries.row],
        "next_state": entries.col,
        "probability": entries.data,
        "reward": workload.rewards[entries.row],
    }
    if as_text:
        for name, prefix in {"state": "depot", "action": "ship", "next_state": "depot"}.items():
            numbers = pa.array(columns[name]).cast(pa.string())
            columns[name] = pc.binary_join_element_wise(prefix, numbers, "_")
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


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
        solution = pyarrow.csv.read_csv(output)
        states = pc.utf8_ltrim(solution["state"].cast(pa.string()), "depot_").cast(pa.int64())
        return solution["value"].take(pc.sort_indices(states)).to_numpy()

    return run


def timed(workload: Workload, options: Options, as_text: bool) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.csv"
        in_child(lambda: write_csv(workload, path, as_text))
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


def row(workload: Workload, options: Options) -> Row:
    integers, texts = (timed(workload, options, as_text) for as_text in (False, True))
    return integers | {f"text: {column}": value for column, value in texts.items()}
