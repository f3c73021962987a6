"""The `game` command."""

from argparse import Namespace
from typing import Any

import numpy as np

from ..errors import AccuracyError, InputError
from ..games import Game, Profile, ZeroSumSolution, nash, solve
from ..labels import Label, Labels
from ..text import counted, upper_bound
from .columns_output import Rows, report_rows
from .commands import check_output, solve_options
from .json_output import strict, strict_numbers
from .progress import progress_bar

Result = ZeroSumSolution | Profile


def run_game(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.table)
    if arguments.discount is None and arguments.horizon is None:
        raise InputError("give --discount, or --horizon; the discount may be 1 if play always ends")
    names = arguments.players
    game = Game.from_table(
        arguments.table,
        players=names and [int(name) if name.isdecimal() else name for name in names],
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        normalize=arguments.normalize,
        threads=arguments.threads,
    )
    if arguments.horizon is not None:
        game = game.unrolled(arguments.horizon)
    try:
        with progress_bar() as progress:
            result = _solved(game, arguments, progress=progress, **solve_options(arguments))
    except AccuracyError as error:
        arguments.output = None
        _report(error.solution, arguments)
        raise
    _report(result, arguments)


def _solved(game: Game, arguments: Namespace, **options: Any) -> Result:
    discounts = arguments.discount or [1.0]
    options["method"] = arguments.method
    if game.is_zero_sum and len(discounts) == 1 and arguments.method != "homotopy":
        return solve(game, discounts[0], **options)
    return nash(game, discounts, seed=arguments.seed, **options)


def _report(result: Result, arguments: Namespace) -> None:
    game = result.game
    size = f"{counted(game.num_players, 'player')} and {counted(game.num_states, 'state')}"
    if isinstance(result, Profile):
        found = "A Nash equilibrium"
        proven = f"no player gains more than {upper_bound(float(result.gains.max()))} by deviating"
    else:
        found = "Optimal strategies"
        proven = f"the values' error is at most {upper_bound(result.error_bound)}"
    summary = f"{found if result.converged else 'Not converged'}, for {size}: {proven}."
    report_rows(arguments, [summary], lambda: _fields(result), lambda: _rows(result))


def _by_player(result: Result) -> list[Any]:
    """The values, and their lower and upper bounds."""
    if isinstance(result, Profile):
        return [result.values, result.lower, result.upper]
    sides = [(result.values,) * 2, (result.lower, result.upper), (result.upper, result.lower)]
    return [np.array([first, 0 - second]) for first, second in sides]


def _fields(result: Result) -> dict[str, Any]:
    game = result.game
    values, lower, upper = map(strict_numbers, _by_player(result))
    return {
        "converged": result.converged,
        "error_bound": strict(result.error_bound),
        "gains": strict_numbers(result.gains) if isinstance(result, Profile) else None,
        "method": result.method,
        "iterations": result.iterations,
        "seconds": result.seconds,
        "players": list(game.players),
        "states": list(game.states),
        "actions": list(map(list, game.actions)),
        "values": values,
        "lower": lower,
        "upper": upper,
        "strategies": [table.tolist() for table in result.strategies],
    }


def _rows(result: Result) -> Rows:
    """One for each action that is played, by state and then by player."""
    game, parts = result.game, []
    labels: list[Label] = []
    for player, (seat, chances) in enumerate(zip(game._seats, result._probabilities, strict=True)):
        played = np.flatnonzero(chances)
        actions = len(labels) + seat.choice_actions[played]
        parts.append(
            (seat.choice_states[played], np.full(len(played), player), actions, chances[played])
        )
        labels += seat.actions.items
    columns = list(map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(columns[0], kind="stable")
    states, players, actions, chances = (column[order] for column in columns)
    # Those who wait for their turn have an empty cell.
    named = Labels.found_in("action", (label for label in labels if label is not None))
    positions = np.array([-1 if label is None else named.index(label) for label in labels])
    return {
        "state": (game.mdp._states, states),
        "player": (game._players, players),
        "action": (named, positions[actions]),
        "probability": chances,
        "value": _by_player(result)[0][players, states],
    }
