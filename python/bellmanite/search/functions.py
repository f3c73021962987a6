"""A game from Python functions."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assigned, floats, integers
from ..errors import InputError
from .games import Game

_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


class _FunctionGame(Game):
    _calls_python = True

    def __init__(self, core: _core.SearchGame, form: Any, arguments: dict[str, Any]) -> None:
        super().__init__(core, partial(game, **arguments))
        self._form = form
        self._show: Callable[[Any], str] = arguments["show"]

    def show(self, state: Any) -> str:
        return self._show(state)

    def _pack(self, state: Any) -> Floats:
        numbers = _flat(state)
        if any(isinstance(it, int | np.integer) and abs(int(it)) >= 2**53 for it in numbers):
            raise InputError("the state has an integer of 2^53 or more; split it in two")
        return np.array(numbers, float)

    def _unpack(self, numbers: Floats) -> Any:
        return _rebuilt(self._form, iter(numbers.tolist()))


def game(
    start: Any,
    actions: Callable[[Any], Iterable[int]],
    step: Callable[..., tuple[Any, float, bool]],
    *,
    num_actions: int,
    player: Callable[[Any], int] | None = None,
    chance: bool = False,
    largest_return: float | None = None,
    observe: Callable[[Any], ArrayLike] | None = None,
    symmetries: Iterable[tuple[Sequence[int], Sequence[int]]] = (),
    max_episode_steps: int = 1000,
    show: Callable[[Any], str] = str,
) -> Game:
    """A game of your own. A state is a number, an array, or tuples or lists of those, in one form.

    start: The first state, or a function that draws it from a NumPy generator.
    actions: actions(state) gives those available, among 0..num_actions-1. With none, it is over.
    step: step(state, action) gives the next state, the reward of the player who moved, and whether
        the game is over. With `chance` it is step(state, action, rng). It may change its argument.
        Without `chance`, the first 200 steps are made twice, to see that they agree.
    player: player(state) gives who is to move, 0 or 1. Without it there is one player.
    largest_return: A bound on the size of every return, which lets a search prove more. Meeting a
        larger one is an error.
    observe: observe(state) gives a network's inputs. By default they are the state's numbers.
    symmetries: For each, where the entries of a flat observation go, and where the actions go.
    show: show(state) gives the text that `bellmanite play` prints.
    """
    try:
        symmetries = [(entries, moves) for entries, moves in symmetries]
    except (TypeError, ValueError):
        raise InputError("symmetries must be pairs of lists") from None
    arguments = dict(locals())
    from ..learn.functions import Generators

    for name, function in arguments.items():
        optional = name in ("player", "observe") and function is not None
        if (optional or name in ("actions", "step", "show")) and not callable(function):
            raise InputError(f"{name} must be a function, not {reprlib.repr(function)}")
    generators = Generators()
    example = start(generators.seeded(0)) if callable(start) else start
    first = _flat(example)
    if not np.isfinite(floats(first, "the start")).all():
        raise InputError(f"the start is not finite: {reprlib.repr(example)}")
    form = _rebuilt(example, iter(first))
    kinds = set(map(type, form)) if type(form) is tuple else set()
    # The core hands out flat tuples, so those need no work here.
    is_flat = kinds in ({int}, {float})

    def of_states(function: Any) -> Any:
        if is_flat or function is None:
            return function
        return lambda numbers, *rest: function(_rebuilt(form, iter(numbers)), *rest)

    def flat_step(state: Any, action: int, *bits: int) -> Any:
        result = step(state, action, *map(generators.seeded, bits))
        return (_flat(result[0]), *result[1:]) if isinstance(result, tuple) and result else None

    rules = assigned(
        _core.SearchRules(),
        {
            "num_actions": num_actions,
            "state_size": len(first),
            "players": 1 if player is None else 2,
            "chance": chance,
            "largest_return": largest_return,
            "max_episode_steps": max_episode_steps,
        },
    )
    if observe is not None:
        rules.shape = list(floats(observe(_rebuilt(form, iter(first))), "the observation").shape)
        rules.shape = rules.shape or [1]
    for pair in symmetries:
        entries, moves = map(integers, pair)
        if entries is None or moves is None:
            raise InputError("a symmetry is two lists of whole numbers")
        rules.add_symmetry(entries.astype(np.int32), moves.astype(np.int32))
    adapter = SimpleNamespace(
        whole=kinds == {int},
        start=lambda bits: _flat(start(generators.seeded(bits))) if callable(start) else first,
        actions=of_states(actions),
        step=step if is_flat and not chance else of_states(flat_step),
        player=of_states(player),
        observe=of_states(observe),
    )
    return _FunctionGame(_core.SearchGame.of_functions(rules, adapter), form, arguments)


def _flat(state: Any) -> tuple[Any, ...]:
    if isinstance(state, _NUMBERS):
        return (state,)
    if isinstance(state, np.ndarray) and state.dtype.kind in "biuf":
        return tuple(state.ravel().tolist())
    if not isinstance(state, tuple | list):
        raise InputError(f"a state must be made of numbers, and {reprlib.repr(state)} is none")
    if all(type(part) is int for part in state):
        return tuple(state)
    return tuple(number for part in state for number in _flat(part))


def _rebuilt(form: Any, numbers: Iterator[Any]) -> Any:
    """The next numbers in the form of another state. What was whole there stays so, if it can."""
    if isinstance(form, np.ndarray):
        array = np.array(list(islice(numbers, form.size))).reshape(form.shape)
        typed = array.astype(form.dtype)
        return typed if (typed == array).all() else array
    if isinstance(form, tuple | list):
        parts = [_rebuilt(part, numbers) for part in form]
        return getattr(form, "_make", type(form))(parts)
    number = next(numbers)
    if isinstance(form, bool | np.bool_) and number in (0, 1):
        return bool(number)
    return number if isinstance(form, float | np.floating) or number % 1 else int(number)
