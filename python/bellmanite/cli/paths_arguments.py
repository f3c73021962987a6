"""The options of the `paths` command."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any


def add_paths(
    command: Callable[..., ArgumentParser], add_json: Callable[[ArgumentParser], Any]
) -> None:
    parser = command(
        "paths",
        "paths:run_paths",
        "GRAPH --source NODE",
        "find shortest paths with weights of either sign, or a negative cycle",
        "roads.gr --source 1 --target 3353",
        "edges.csv --source depot --source port --nearest --output distances.csv",
        "rates.csv --negative-cycle",
    )
    add = parser.add_argument
    add(
        "graph",
        type=Path,
        metavar="GRAPH",
        help="a DIMACS .gr file, or a table or edge list of source, target and weight",
    )
    add("--weight", metavar="COLUMN", help="the column of weights, if it has another name")
    add("--undirected", action="store_true", help="each edge goes both ways")
    add("--sheet", metavar="NAME", help="of a workbook with several tables")
    add("--encoding", metavar="NAME", help="of a text table that is not UTF-8")

    question = parser.add_argument_group("question")
    add = question.add_mutually_exclusive_group(required=True).add_argument
    add("--source", action="append", metavar="NODE", help="where paths start; may be repeated")
    add("--all-sources", action="store_true", help="paths between all pairs")
    add("--negative-cycle", action="store_true", help="only look for one, anywhere")
    add = question.add_argument
    add("--target", action="append", metavar="NODE", help="show the path to it; may be repeated")
    add("--nearest", action="store_true", help="from whichever source is nearest")
    add("--rtol", type=float, metavar="R", help="the relative doubt in a weight; by default 1e-14")
    add("--atol", type=float, metavar="A", help="the absolute doubt in a weight; by default 0")
    add("--threads", type=int, metavar="N", help="by default one for each core")

    add = add_json(parser).add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="a .csv, .parquet, .xlsx or .json file")
    add("--all", action="store_true", help="list every row, however many")
