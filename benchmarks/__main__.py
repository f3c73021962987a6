"""The command line of the benchmarks."""

import argparse
import json
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules

from . import chart, further, held_out, prism_cases, suites, workloads
from .failures import failure_as_row
from .modes import average, busy, csv_file, evaluate, horizon, memory, methods, solve, storm
from .options import Options
from .report import Row, note, print_table

MODES = {
    "solve": solve,
    "memory": memory,
    "methods": methods,
    "busy": busy,
    "evaluate": evaluate,
    "horizon": horizon,
    "csv": csv_file,
    "average": average,
    "storm": storm,
}
SUITES = [module.name for module in iter_modules(suites.__path__)]
FAMILIES = workloads.FAMILIES | further.FAMILIES | held_out.FAMILIES
GROUPS = {
    "main": workloads.FAMILIES,
    "further": further.FAMILIES,
    "held_out": held_out.FAMILIES,
    "all": FAMILIES,
}


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) < float("inf"):
            raise ValueError(text)
        return kind(text)

    return positive_number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures Bellmanite on families of models. Times are the best of the repeats.",
        epilog="modes:\n"
        + "".join(f"  {name:9} {mode.__doc__}\n" for name, mode in MODES.items())
        + "  chart     Draws the --results of the solve mode into the --image.\n\n"
        + f"suites, each with its own --help: {', '.join(SUITES)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("mode", nargs="?", default="solve", choices=[*MODES, "chart"], metavar="MODE")
    add(
        "--families",
        nargs="+",
        choices=[*GROUPS, *FAMILIES],
        metavar="NAME",
        help="of %(choices)s (default: main; for csv, garnet)",
    )
    add(
        "--models",
        nargs="+",
        choices=prism_cases.CASES,
        default=list(prism_cases.CASES),
        metavar="NAME",
        help="for the storm mode, of %(choices)s (default: all)",
    )
    add("--scale", type=positive(float), help="multiplies the sizes (default: 1; for csv, 0.5)")
    add("--seed", type=int, default=0, help="picks the instances (default: 0)")
    add("--no-peers", action="store_true", help="time Bellmanite alone")
    add(
        "--peer",
        default="",
        metavar="TEXT",
        help="for solve: only settings with this in their name",
    )
    add("--repeats", type=positive(int), help="for every solver (default: 3; 20 below scale 0.01)")
    add(
        "--time-limit",
        type=positive(float),
        help="seconds for one run (default: 60 x scale, 30 or more; for average, a quarter)",
    )
    add("--horizon", type=positive(int), default=100, help="for the horizon mode (default: 100)")
    add("--results", type=Path, help="a JSON file to save the table in")
    add("--image", type=Path, help="an SVG or PNG file, for the chart mode")
    return parser


def run(arguments: argparse.Namespace) -> list[Row]:
    # Garnet at half its scale has ten million transitions.
    default_families, default_scale = (
        (["garnet"], 0.5) if arguments.mode == "csv" else (["main"], 1)
    )
    scale = arguments.scale or default_scale
    repeats = arguments.repeats or (3 if scale >= 0.01 else 20)
    time_limit = arguments.time_limit or (15 if arguments.mode == "average" else 60) * max(
        scale, 0.5
    )
    names = arguments.families or default_families

    rows: list[Row] = []
    for family in (member for name in names for member in GROUPS.get(name, [name])):
        note(family)
        workload = FAMILIES[family](scale, arguments.seed)
        options = Options(
            family, repeats, time_limit, not arguments.no_peers, arguments.horizon, arguments.peer
        )
        row: Row = {"family": family, "transitions": int(workload.transitions.nnz)}
        with failure_as_row(row, time_limit):
            row |= MODES[arguments.mode].row(workload, options)
        rows.append(row)
        del workload

    packages = ", ".join(f"{p} {version(p)}" for p in ("bellmanite", "quantecon", "mdpsolver"))
    print(
        f"{arguments.mode}: scale {scale:g}, seed {arguments.seed}, {repeats} repeats; {packages}"
    )
    print(MODES[arguments.mode].__doc__)
    return rows


def run_storm(arguments: argparse.Namespace) -> list[Row]:
    repeats, time_limit = arguments.repeats or 3, arguments.time_limit or 60
    rows: list[Row] = []
    for model in arguments.models:
        rows += storm.rows(Options(model, repeats, time_limit, not arguments.no_peers, 0))
    packages = ", ".join(f"{p} {version(p)}" for p in ("bellmanite", "stormpy"))
    print(f"storm: {repeats} repeats; {packages}\n{storm.__doc__}")
    return rows


def main() -> int:
    if sys.argv[1:] and sys.argv[1] in SUITES:
        return import_module(f"{suites.__name__}.{sys.argv[1]}").main(sys.argv[2:])
    parser = make_parser()
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error("--seed must not be negative")
    if arguments.mode == "chart":
        if not (arguments.image and arguments.results and arguments.results.is_file()):
            parser.error("chart needs --image, and --results with a file from an earlier run")
        rows = json.loads(arguments.results.read_text())
        if not all("peer ms" in row for row in rows):
            parser.error(f"{arguments.results} is not from a complete run of solve with its peers")
        chart.draw(rows, arguments.image)
        return 0

    if arguments.mode == "storm" and not prism_cases.FOLDER.is_dir():
        parser.error(f"storm needs the benchmark models in {prism_cases.FOLDER}")

    rows = run_storm(arguments) if arguments.mode == "storm" else run(arguments)
    print_table(rows)
    if arguments.results:
        arguments.results.write_text(json.dumps(rows, indent=1) + "\n")
    return int(any("failure" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
