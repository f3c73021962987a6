"""The options of the `learn` command. They need nothing of `bellmanite.learn`, which loads late."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path

from .shared_arguments import (
    add_json,
    add_model,
    add_objective,
    add_threads,
)

METHODS = (
    *("q-learning", "double-q-learning", "sarsa", "expected-sarsa", "dyna-q"),
    *("prioritized-sweeping", "smdp-q-learning", "intra-option-q-learning", "monte-carlo", "td"),
    *("linear-sarsa", "linear-td", "tdc", "lstd", "residual-gradient"),
    *("lspi", "fitted-value-iteration", "dqn", "neural-fitted-value-iteration", "feudal"),
)
PROBLEMS = (
    *("cliff-walking", "windy-grid", "dyna-maze", "four-rooms", "random-walk", "chain-walk"),
    *("baird", "boyan-chain", "cart-pole", "mountain-car", "acrobot", "catch"),
)
FEATURES = {
    "tiles": "TileCoding",
    "radial": "RadialBasis",
    "fourier": "Fourier",
    "polynomial": "Polynomial",
}


def add_learn(command: Callable[..., ArgumentParser]) -> None:
    parser = command(
        "learn",
        "learn:run_learn",
        "MODEL",
        "learn a policy from experience, and grade it against the exact solution",
        "model.csv --discount 0.99 --steps 1e6 --output policy.csv",
        "cliff-walking --method q-learning --method sarsa --seeds 50 --plot curves.png",
        "gym:Taxi-v4 --steps 500000 --save taxi.npz",
        "mountain-car --features tiles --feature tilings=16 --lambda 0.9",
        "gym:CartPole-v1 --method dqn --steps 1e5 --plot curve.png --weights q.safetensors",
        "transitions.csv --log --discount 0.95",
    )
    parser.description = f"{parser.description}\n\nMODEL may also be one of:\n  " + ",\n  ".join(
        map(", ".join, (PROBLEMS[:5], PROBLEMS[5:]))
    )
    add_model(parser)
    parser.add_argument(
        "--log",
        action="store_true",
        help="MODEL is a table of state, action, reward, next_state and optionally terminated",
    )

    add = parser.add_argument_group(
        "method", "A RATE is a number, or START:END:STEPS for a straight decay."
    ).add_argument
    add(
        "--method",
        action="append",
        type=lambda name: name.lower().replace("_", "-"),
        choices=METHODS,
        metavar="NAME",
        help=f"{', '.join(METHODS)}; by default q-learning, linear-sarsa or, for pixels, dqn; "
        "repeat to compare",
    )
    add("--discount", type=float, metavar="G", help="by default the model's, or else 0.99")
    add_objective(add)
    add("--step-size", type=rate, metavar="RATE", help="by default it shrinks by itself")
    add("--epsilon", type=rate, metavar="RATE", help="the chance of a random action; likewise")
    add("--initial", type=float, metavar="V", help="where the estimates begin; by default 0")
    add("--lambda", dest="lambda_", type=float, metavar="L", help="for eligibility traces")
    add("--n", type=int, metavar="N", help="for n-step td or dqn")
    add("--planning-steps", type=int, metavar="N", help="of dyna-q and prioritized-sweeping")
    add("--policy", metavar="FILE", help="to predict the values of; by default uniform")
    add("--features", choices=FEATURES, help="of a linear method; by default tiles")
    add(
        "--feature",
        action="append",
        metavar="KEY=VALUE",
        help="tilings, tiles, centers, width, order, degree, low or high",
    )
    add(
        "--neural",
        action="append",
        metavar="KEY=VALUE",
        help="a keyword of a method with a network, such as hidden=256,256 or dueling=true",
    )

    add = parser.add_argument_group("training").add_argument
    add("--steps", type=float, metavar="N", help="by default 1e6; or a batch method's samples")
    add("--episodes", type=float, metavar="N", help="stop after so many episodes")
    add("--max-episode-steps", type=int, metavar="N", help="truncate episodes; 0 means never")
    add("--exploring-starts", action="store_true", default=None, help="start episodes anywhere")
    add("--seed", type=int, metavar="N", help="by default 0")
    add("--seeds", type=int, metavar="N", help="run this many, from --seed up, in parallel")
    add_threads(add)
    add("--grade", action=BooleanOptionalAction, help="by default whenever there is a model")
    add("--resume", type=Path, metavar="FILE", help="go on with a saved agent")

    add = add_json(parser).add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="write each state's action and value")
    add("--curve", type=Path, metavar="FILE", help="write the learning curves as a table")
    add("--plot", type=Path, metavar="FILE", help="draw them in a .png, .svg or .pdf")
    add("--save", type=Path, metavar="FILE", help="write the agent, after Ctrl-C too")
    add("--weights", type=Path, metavar="FILE", help="write its network as safetensors")


def rate(text: str) -> tuple[float, ...]:
    numbers = tuple(map(float, text.split(":")))
    if len(numbers) not in (1, 3):
        raise ValueError(text)
    return numbers
