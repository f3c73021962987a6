"""The options of `train` and `play`. They need nothing of `bellmanite.search`, which loads late."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from .shared_arguments import (
    add_json,
    add_model,
    add_objective,
    add_threads,
)

BOARDS = ("tic-tac-toe", "connect-four")


def add_search(command: Callable[..., ArgumentParser]) -> None:
    def game_command(*described: str) -> ArgumentParser:
        parser = command(*described)
        parser.description = (
            f"{parser.description}\n\nMODEL may also be {', '.join(BOARDS)}, a problem of "
            "`bellmanite learn`,\nor game.py:NAME for a game from bm.search.game."
        )
        add_model(parser)
        return parser

    train = game_command(
        "train",
        "train:run_train",
        "MODEL",
        "train AlphaZero or MuZero by self-play",
        "tic-tac-toe --save agent.npz",
        "connect-four --set rows=4 --set columns=5 --time-limit 60 --save agent.npz",
        "catch --method mu-zero --steps 50000 --option unroll=3",
    )
    add = train.add_argument_group("method").add_argument
    add(
        "--method",
        type=lambda name: name.lower().replace("_", "-"),
        choices=("alpha-zero", "mu-zero"),
        help="by default alpha-zero",
    )
    add("--discount", type=float, metavar="G", help="by default the model's; or 1 for two, or 0.99")
    add_objective(add)
    add("--simulations", type=int, metavar="N", help="for each move; by default 32")
    add("--seed", type=int, metavar="N", help="by default 0")
    add(
        "--option",
        action="append",
        metavar="KEY=VALUE",
        help="another keyword of the method, such as hidden=256,256",
    )
    add = train.add_argument_group("training").add_argument
    add("--steps", type=float, metavar="N", help="moves of self-play; by default 100000")
    add("--time-limit", type=float, metavar="SECONDS", help="stop after so long")
    add_threads(add)
    add("--resume", type=Path, metavar="FILE", help="go on with a saved agent")
    add = add_json(train).add_argument
    add("--save", type=Path, metavar="FILE", help="write the agent, each minute and after Ctrl-C")
    add("--episodes", type=int, default=50, metavar="N", help="to test it in; by default 50")

    play = game_command(
        "play",
        "play:run_play",
        "MODEL",
        "play against tree search, or against a trained agent",
        "connect-four --time-limit 1",
        "tic-tac-toe --agent agent.npz --second",
        "connect-four --set rows=9 --set columns=9 --set connect=5 --set gravity=false",
    )
    add = play.add_argument_group("opponent").add_argument
    add("--agent", type=Path, metavar="FILE", help="from `bellmanite train`; by default UCT")
    add("--simulations", type=float, metavar="N", help="for each move; 0 is the network alone")
    add("--time-limit", type=float, metavar="SECONDS", help="for each move; by default 0.5")
    add("--second", action="store_true", help="let it move first")
    add("--seed", type=int, default=0, metavar="N", help="by default 0")
