"""The `play` command."""

import sys
from argparse import Namespace
from itertools import count
from typing import Any

from .. import search
from ..errors import InputError
from ..text import counted, figure, printable
from .text_output import show
from .train import source_of

_SECONDS_FOR_MOVE = 0.5


def run_play(arguments: Namespace) -> None:
    game = search.game_of(source_of(arguments))
    if game.players != 2:
        raise InputError(f"{arguments.model}: play needs a game for two players")
    opponent: search.Agent | search.Planner
    if arguments.agent is None:
        opponent = search.Planner(game, seed=arguments.seed)
    else:
        opponent = search.load(arguments.agent, game)
    budget = {"simulations": arguments.simulations, "time_limit": arguments.time_limit}
    if arguments.simulations is None and arguments.time_limit is None:
        budget["time_limit"] = _SECONDS_FOR_MOVE

    state, score = game.start(arguments.seed), 0.0
    yours = game.player(state) ^ arguments.second
    if isinstance(game, search.BoardGame):
        show(f"You are {'XO'[yours]}. Type a move's number, or q to quit.")
    for turn in count(1):
        if is_yours := game.player(state) == yours:
            show(f"\n{game.show(state)}\n")
            if (action := _ask(game.actions(state))) is None:
                return show("You left the game.")
        else:
            plan = opponent.plan(state, **budget)
            show(f"It plays {(action := plan.action)}: {_outlook(plan)}.")
        state, reward, over = game.advance(state, action, (arguments.seed * 7919 + turn) % 2**63)
        score += reward if is_yours else -reward
        if over:
            break
    verdict = "You win" if score > 0 else "You lose" if score < 0 else "It is a draw"
    margin = "" if abs(score) in (0, 1) else f" by {figure(abs(score))}"
    return show(f"\n{game.show(state)}\n\n{verdict}{margin}.")


def _ask(actions: list[Any]) -> Any:
    """None if the person quits."""
    named = {str(action): action for action in actions}
    while True:
        print("Your move: ", end="", flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        typed = line.strip()
        if not line or not sys.stdin.isatty():
            show(printable(typed) if typed else "")
        if not line or typed.lower() in ("q", "quit"):
            return None
        if typed in named:
            return named[typed]
        show(f"The moves are {', '.join(named)}; or q to quit.")


def _outlook(plan: search.Plan) -> str:
    value = f"{'proven' if plan.proven else 'estimated'} value {plan.value:.2f} for itself"
    return f"{value}, after {counted(plan.simulations, 'simulation')}"
