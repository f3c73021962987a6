"""The options of the `game` command."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from .shared_arguments import (
    add_output,
    add_table_options,
    add_threads,
)


def add_game(command: Callable[..., ArgumentParser]) -> None:
    parser = command(
        "game",
        "game:run_game",
        "TABLE --discount G",
        "solve a zero-sum stochastic game, or find a Nash equilibrium",
        "prices.csv --discount 0.95 --output strategies.csv",
        "prices.csv --discount 0.95 0.4 --seed 1",
        "duel.csv --horizon 10 --players attacker defender",
    )
    add = parser.add_argument
    add(
        "table",
        type=Path,
        metavar="TABLE",
        help="with the columns state, next_state and probability; action_NAME for each player, or "
        "player and action; and reward_NAME for each, or the reward that the second pays the first",
    )
    add("--players", nargs="+", metavar="NAME", help="in order; by default as the header has them")
    add_table_options(parser)
    add("--normalize", action="store_true", help="rescale probabilities that do not sum to 1")

    add = parser.add_argument_group("criterion").add_argument
    add("--discount", type=float, nargs="+", metavar="G", help="one for all, or for each player")
    add("--horizon", type=int, metavar="N", help="the number of moves, if it is finite")

    add = parser.add_argument_group(
        "accuracy and effort",
        "A zero-sum game's error, or else each player's gain from deviating, is at most\n"
        "atol + rtol * |value|. With neither, it is below the sixth digit.",
    ).add_argument
    add("--atol", type=float, metavar="E", help="absolute tolerance")
    add("--rtol", type=float, metavar="E", help="relative tolerance")
    add("--max-iterations", type=int, metavar="N", help="stop early, with bounds that hold")
    add("--time-limit", type=float, metavar="SECONDS", help="stop early, with bounds that hold")
    methods = "auto (the default), strategy-iteration, homotopy, or shapley for a zero-sum game"
    add("--method", default="auto", metavar="NAME", help=methods)
    add("--seed", type=int, default=0, metavar="N", help="another may find another equilibrium")
    add_threads(add)
    add_output(parser, "row")
