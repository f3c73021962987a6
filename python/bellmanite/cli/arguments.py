"""The commands, their options and their help."""

from argparse import ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import _core
from ..formats import FORMATS
from ..lazy import function_at
from .align_arguments import add_align
from .game_arguments import add_game
from .hmm_arguments import add_hmm
from .learn_arguments import add_learn
from .paths_arguments import add_paths
from .search_arguments import add_search
from .shared_arguments import (
    add_instruction_set,
    add_json,
    add_model,
    add_objective,
    add_output,
    add_threads,
)
from .source import EXAMPLES

_OVERVIEW = """\
examples:
  bellmanite examples delivery-robot --save robot.csv
  bellmanite solve robot.csv --discount 0.95 --output policy.csv
  bellmanite explain robot.csv lobby --discount 0.95
  bellmanite evaluate robot.csv policy.csv --horizon 10
  bellmanite solve robot.csv --reach office --within 3

A model is a CSV, Parquet or xlsx table with the columns state, action,
next_state, probability and reward, in which a state without rows is terminal;
a file in another of the field's formats; a ready-made problem; gym:ID; or
model.py:NAME.

exit codes:
  0 done, or stopped at a limit that you set    2 bad input
  1 any other failure                           3 the accuracy cannot be proven
"""
_METHODS = (
    "auto (the default), value-iteration, gauss-seidel, policy-iteration, "
    "modified-policy-iteration, inexact-policy-iteration, direct or backward-induction"
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="bellmanite",
        description="Solves Markov decision processes, with error bounds that hold.",
        epilog=_OVERVIEW,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bellmanite {_core.version}")
    parser.set_defaults(run=lambda arguments: parser.print_help())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, run: str, usage: str, purpose: str, *examples: str) -> ArgumentParser:
        """`run` is "module:function". Only the module of the chosen command is imported."""
        subparser = subparsers.add_parser(
            name,
            usage=f"bellmanite {name} {usage} [options]",
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog="examples:\n" + "\n".join(f"  bellmanite {name} {e}" for e in examples),
            formatter_class=RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(run=lambda arguments: function_at(run, __package__)(arguments))
        return subparser

    solve = command(
        "solve",
        "commands:run_solve",
        "MODEL CRITERION",
        "find the best action and the value of every state",
        "model.csv --discount 0.99",
        "model.csv --horizon 20 --minimize --output policy.csv",
        "model.csv --discount 0.99 --atol 1e-9 --json",
        "model.csv --reach goal --avoid crash --within 50",
        "model.csv --average",
        'wlan.prism --constants COL=0 --until "s1=12 & s2=12" --reward time --minimize',
    )
    add_model(solve)
    _add_solving(solve, _METHODS)
    add_output(solve)
    solve.add_argument(
        "--mpi",
        action=BooleanOptionalAction,
        help="spread the states over MPI ranks; the default under mpiexec or srun",
    )

    evaluate = command(
        "evaluate",
        "commands:run_evaluate",
        "MODEL POLICY CRITERION",
        "find the value of a policy, and its loss against the best one",
        "model.csv policy.csv --discount 0.99",
        "model.csv uniform --horizon 20",
    )
    add_model(evaluate)
    evaluate.add_argument(
        "policy",
        metavar="POLICY",
        help="a table with the columns state and action, and optionally probability and "
        "step; or the word uniform",
    )
    _add_solving(evaluate, "auto (the default), iteration or direct")
    add_output(evaluate)

    explain = command(
        "explain",
        "commands:run_explain",
        "MODEL STATE CRITERION",
        "show where a state's value comes from, action by action",
        "model.csv lobby --discount 0.99",
        'grid.csv "(2, 3)" --horizon 20 --step 5',
    )
    add_model(explain)
    explain.add_argument(
        "state", metavar="STATE", help="its label; or its variables, as in x=3,y=0"
    )
    explain.add_argument(
        "--step", type=int, default=0, metavar="T", help="of a finite horizon, from 0"
    )
    _add_solving(explain, _METHODS)
    output = add_json(explain)
    output.add_argument("--all", action="store_true", help="list every action and outcome")

    _add_analyses(command)
    add_learn(command)
    add_search(command)
    add_game(command)
    add_paths(command)
    add_hmm(command)
    add_align(command)

    check = command(
        "check", "commands:run_check", "MODEL", "validate and summarise a model", "model.csv"
    )
    add_model(check)
    add_json(check)

    convert = command(
        "convert",
        "convert:run_convert",
        "MODEL OUTPUT",
        "write a model in another format",
        "model.csv model.umb --discount 0.99",
        "wlan.prism wlan.drn --constants COL=0",
        "model.umb model.tra --to storm-explicit",
    )
    add_model(convert)
    add = convert.add_argument
    add("output", type=Path, metavar="OUTPUT", help="the ending of its name tells the format")
    writable = [name for name, known in FORMATS.items() if known.writer]
    add("--to", metavar="NAME", help=f"the output's format: {', '.join(writable)}")
    add("--discount", type=float, metavar="G", help="store this as the model's discount")
    direction: dict[str, Any] = {"dest": "minimize", "action": "store_const"}
    add("--minimize", **direction, const=True, help="store that the rewards are costs")
    add("--maximize", **direction, const=False, help="store that they are not")
    add("--reward", metavar="NAME", help="write only this one of the named rewards")
    add_json(convert)

    examples = command(
        "examples",
        "examples:run_examples",
        "[NAME]",
        "list the ready-made problems, or solve or save one",
        "delivery-robot",
        "delivery-robot --set elevator_full=0.9",
        "garnet --set num_states=1000 --save garnet.csv",
    )
    examples.add_argument("name", nargs="?", metavar="NAME", help=", ".join(EXAMPLES))
    examples.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a parameter"
    )
    examples.add_argument(
        "--save", type=Path, metavar="FILE", help="write the model instead of solving it"
    )
    _add_solving(examples, _METHODS)
    add_output(examples)
    return parser


def _add_analyses(command: Callable[..., ArgumentParser]) -> None:
    def add_course(parser: ArgumentParser, simulates: bool) -> Any:
        add_model(parser)
        add = parser.add_argument_group("what to follow").add_argument
        add("--policy", metavar="FILE", help="as evaluate takes it; by default the best policy")
        add("--start", metavar="STATE", help="by default the model's, or else any at random")
        if simulates:
            add("--episodes", type=int, default=1000, metavar="N", help="by default 1000")
            add("--seed", type=int, default=0, metavar="N", help="by default 0")
        _add_solving(parser, _METHODS)
        return add

    report = command(
        "report",
        "analysis:run_report",
        "MODEL CRITERION",
        "write one HTML page with plots, and every state's receipt",
        "model.csv --discount 0.99 --output report.html",
        "gym:FrozenLake-v1 --discount 0.99 --shape 4 4",
    )
    add_course(report, simulates=True)
    add = report.add_argument_group("output").add_argument
    add("-o", "--output", type=Path, default="report.html", metavar="FILE", help="report.html")
    add("--title", metavar="TEXT", help="by default the model's name")
    add("--shape", type=int, nargs=2, metavar=("ROWS", "COLUMNS"), help="a grid of the states")
    add("--axes", nargs="+", metavar="NAME", help="one or two variables to plot the states by")
    add("--sweep", action=BooleanOptionalAction, help="try other discounts; by default if quick")

    simulate = command(
        "simulate",
        "analysis:run_simulate",
        "MODEL CRITERION",
        "run a policy, and estimate its value with a confidence interval",
        "model.csv --discount 0.99 --start lobby --trajectories 2",
        "model.csv --horizon 20 --policy policy.csv --episodes 100000 --seed 7",
    )
    add = add_course(simulate, simulates=True)
    add("--steps", type=int, metavar="N", help="the most in an episode")
    add("--confidence", type=float, default=0.95, metavar="P", help="by default 0.95")
    add("--trajectories", type=int, default=0, metavar="N", help="show the first N episodes")
    add_json(simulate)

    occupancy = command(
        "occupancy",
        "analysis:run_occupancy",
        "MODEL CRITERION",
        "find where a policy spends its time, discounted or in the long run",
        "model.csv --discount 0.99 --start lobby",
        "model.csv --discount 0.99 --stationary --output shares.csv",
        "model.csv --policy policy.csv --stationary",
    )
    add = add_course(occupancy, simulates=False)
    add("--stationary", action="store_true", help="in the long run, whatever the criterion")
    add_output(occupancy)

    sweep = command(
        "sweep",
        "analysis:run_sweep",
        "MODEL",
        "find the discounts at which the best policy changes",
        "model.csv",
        "model.csv --discounts 0.9 0.95 0.99 --minimize",
    )
    add_model(sweep)
    add = sweep.add_argument
    add("--discounts", type=float, nargs="+", metavar="G", help="by default 0.1 to 0.999")
    add_objective(add)
    add_threads(add)
    add_json(sweep).add_argument("--all", action="store_true", help="list every change")


def _add_solving(parser: ArgumentParser, methods: str) -> None:
    add = parser.add_argument_group(
        "criterion",
        "STATES is a state, a label of a PRISM or JANI model, or an expression over\n"
        "its variables. Repeat the option for more states. A discount or a direction\n"
        "in the model's file is the default.",
    ).add_argument
    states: dict[str, Any] = {"action": "append", "metavar": "STATES"}
    add("--discount", type=float, metavar="G", help="from 0 to 1; alone, 1 means --total")
    add("--discount-rate", type=float, metavar="R", help="in continuous time, exp(-R t)")
    add("--horizon", type=int, metavar="N", help="the number of decisions, if it is finite")
    add("--total", action="store_true", help="the sum of all rewards")
    add("--until", **states, help="the sum of the rewards before these states")
    add("--reach", **states, help="the probability of getting to these states")
    add("--avoid", **states, help="with --reach: without first entering these")
    add("--within", type=int, metavar="N", help="with --reach: in at most N steps")
    add("--average", action="store_true", help="the long-run reward for each step")
    add("--durations", metavar="NAME", help="with --average: the reward that is each step's time")
    add_objective(add)

    add = parser.add_argument_group(
        "accuracy and effort",
        "Each state's error is at most atol + rtol * |value|. With neither, every\n"
        "state gets six significant digits.",
    ).add_argument
    add("--atol", type=float, metavar="E", help="absolute tolerance")
    add("--rtol", type=float, metavar="E", help="relative tolerance")
    add("--max-iterations", type=int, metavar="N", help="stop early, with bounds that hold")
    add("--time-limit", type=float, metavar="SECONDS", help="stop early, with bounds that hold")
    add("--checkpoint", metavar="FILE", help="save the solve here, and go on from it if it exists")
    add("--checkpoint-seconds", type=float, metavar="SECONDS", help="the least time between saves")
    add("--method", default="auto", metavar="NAME", help=methods)
    add_threads(add)
    add("--device", metavar="NAME", help="cpu (the default), or cuda or cuda:N for a GPU")
    add_instruction_set(add)
