"""The options that several commands have."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..formats import FORMATS


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a file; a ready-made problem; gym:ID for a Gymnasium environment; or model.py:NAME "
        "for a model, or a function that makes one, in a Python file",
    )
    parser.add_argument(
        "companions", nargs="*", type=Path, metavar="FILE", help="the model's further files"
    )
    parser.add_argument(
        "--format",
        metavar="NAME",
        help=f"where the file's name does not tell: {', '.join(FORMATS)}",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a parameter of a problem, an environment or a function",
    )
    parser.add_argument(
        "--constants", metavar="N=20,p=0.7", help="those that a PRISM or JANI file leaves open"
    )
    add_table_options(parser)
    parser.add_argument(
        "--outcome", type=int, metavar="N", help="of a table with the column idoutcome"
    )
    parser.add_argument(
        "--underlying-mdp",
        action="store_true",
        help="take a POMDP as the MDP under it, in which the state is seen",
    )
    parser.add_argument(
        "--normalize", action="store_true", help="rescale probabilities that do not sum to 1"
    )


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook with several tables")
    parser.add_argument("--encoding", metavar="NAME", help="of a text table that is not UTF-8")


def add_objective(add: Callable[..., object]) -> None:
    direction: dict[str, Any] = {"dest": "minimize", "action": "store_const"}
    add("--minimize", **direction, const=True, help="the least cost or probability, not the most")
    add("--maximize", **direction, const=False, help="the most, even if the file speaks of costs")
    add("--reward", metavar="NAME", help="a named reward, such as the column reward:NAME")


def add_threads(add: Callable[..., object]) -> None:
    add("--threads", type=int, metavar="N", help="by default one for each core")


def add_instruction_set(add: Callable[..., object]) -> None:
    add("--instruction-set", metavar="NAME", help="auto (the default), avx512, avx2 or portable")


def add_json(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print one JSON object")
    return group


def add_output(parser: ArgumentParser, row: str = "state") -> Any:
    group = add_json(parser)
    formats = ".csv, .parquet, .xlsx or .json"
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"write every {row} to a {formats}"
    )
    group.add_argument("--all", action="store_true", help=f"list every {row}, however many")
    return group
