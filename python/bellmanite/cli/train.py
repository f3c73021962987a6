"""The `train` command."""

import time
from argparse import Namespace
from contextlib import nullcontext
from typing import Any

from .. import search
from ..errors import InputError
from ..search.agent import SETTINGS
from ..text import counted, duration, figure, table
from .commands import check_destination
from .json_output import dumps, strict
from .learn_arguments import PROBLEMS
from .progress import progress_bar
from .search_arguments import BOARDS
from .source import (
    GYM_PREFIX,
    any_model_of,
    environment_of,
    example_in,
    files_of,
    ready_made,
    settings_of,
)
from .text_output import show

_FLAGS = ("discount", "minimize", "reward", "simulations", "seed")
_LONGEST_TEST = 1000


def source_of(arguments: Namespace) -> Any:
    """The game, the model or the simulator that MODEL names."""
    if (board := ready_made(arguments, search, BOARDS)) is not None:
        return board
    from ..learn import problems

    problem = ready_made(arguments, problems, PROBLEMS)
    return any_model_of(arguments, environments=True) if problem is None else problem


def run_train(arguments: Namespace) -> None:
    if arguments.save is not None:
        check_destination(arguments.save, *files_of(arguments))
    if arguments.episodes < 1:
        raise InputError("--episodes must be 1 or more")
    is_gym = arguments.model.startswith(GYM_PREFIX)
    with environment_of(arguments) if is_gym else nullcontext(source_of(arguments)) as source:
        _train(arguments, _agent(arguments, source))


def _train(arguments: Namespace, agent: search.Agent) -> None:
    started = time.perf_counter()
    with progress_bar() as progress:
        agent.train(
            steps=arguments.steps,
            time_limit=arguments.time_limit,
            threads=arguments.threads,
            progress=progress,
            checkpoint=arguments.save,
        )
    _report(arguments, agent, time.perf_counter() - started)


def _agent(arguments: Namespace, source: Any) -> search.Agent:
    if arguments.resume is not None:
        for name in ("method", "option", *_FLAGS):
            if getattr(arguments, name) is not None:
                raise InputError(f"--{name} does not go with --resume")
        return search.load(arguments.resume, source)
    method = (arguments.method or "alpha-zero").replace("-", "_")
    try:
        options = settings_of(Namespace(set=arguments.option or []), SETTINGS[method])
    except InputError as error:
        raise InputError(str(error).replace("--set", "--option", 1)) from None
    if isinstance(options.get("hidden"), int):
        options["hidden"] = [options["hidden"]]
    if (example := example_in(arguments.model)) is not None:
        options.setdefault("discount", getattr(example.criterion, "discount", None))
    options |= {name: it for name in _FLAGS if (it := getattr(arguments, name)) is not None}
    agent: search.Agent = getattr(search, method)(source, steps=0, **options)
    return agent


def _report(arguments: Namespace, agent: search.Agent, seconds: float) -> None:
    untrained = search.Agent(agent.game, agent.method, agent._settings)
    opponents = ["random"] * (agent.game.players - 1)
    players = {
        "network alone": lambda state: agent.act(state, 0),
        "search with the network": agent,
        "search with an untrained network": untrained,
    }
    own_limit = agent._settings["max_episode_steps"] or _LONGEST_TEST
    match: Any = {"episodes": arguments.episodes, "discount": agent.discount}
    match["max_episode_steps"] = None if opponents else min(own_limit, _LONGEST_TEST)
    returns = {
        name: float(search.play(agent.game, player, *opponents, **match).mean())
        for name, player in players.items()
    }
    if arguments.json:
        counts = {"steps": agent.steps, "episodes": agent.episodes, "seconds": seconds}
        curve = {name: list(map(strict, row.tolist())) for name, row in vars(agent.curve).items()}
        return show(dumps({"method": agent.method, **counts, "returns": returns, "curve": curve}))
    against = (
        " against random moves" if opponents else f" of up to {match['max_episode_steps']:,} steps"
    )
    show(
        f"{agent.method.replace('_', '-')}: {counted(agent.steps, 'step')}, "
        f"{counted(agent.episodes, 'episode')}, {duration(seconds)}.\n"
        f"In {counted(arguments.episodes, 'episode')}{against}, at discount {agent.discount:g}:\n"
    )
    rows = [[name, figure(mean, 3)] for name, mean in returns.items()]
    show(
        table(["player", "mean cost" if agent._settings["minimize"] else "mean return"], rows, [1])
    )
    if arguments.save is not None:
        show(f"\nThe agent is in {arguments.save}.")
    return None
