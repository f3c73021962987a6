"""The options of the `paths` command."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from .shared_arguments import add_output, add_table_options, add_threads


def add_paths(command: Callable[..., ArgumentParser]) -> None:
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
    add_table_options(parser)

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
    add_threads(add)

    add_output(parser, "row")
