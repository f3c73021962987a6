"""AlphaZero and MuZero."""

from __future__ import annotations

import os
import reprlib
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import numpy as np

from .. import _core
from ..convert import (
    Floats,
    Listener,
    assigned,
    check_keywords,
    check_listener,
    integers,
    real_number,
)
from ..errors import InputError
from ..exclusive import Exclusive
from ..pickling import Versioned
from ..text import counted
from .games import Game
from .models import game_of
from .plans import Plan, PlanBudget, searched

DEFAULT_STEPS = 100_000


class Budget(TypedDict, total=False):
    """How much more to train. It ends at the first limit; with neither, after 100,000 steps."""

    steps: float | None
    """Moves of self-play, rounded up to whole rounds of `games`."""
    time_limit: float | None
    threads: int | None
    progress: Listener | None
    """Called about ten times a second. After an exception, what was learned is kept."""
    checkpoint: str | os.PathLike[str] | None
    """A file in which the agent is saved as it trains, at the end, and after Ctrl-C."""
    checkpoint_seconds: float | None
    """The time between two saves. By default 60."""


class Options(Budget, total=False):
    discount: float | None
    """The default is the model's own, or else 1 for two players and 0.99 for one."""
    minimize: bool | None
    reward: str | None
    seed: int
    simulations: int
    exploration: float
    noise: float
    """The share of Dirichlet noise in the root's priors, in training."""
    exploring_starts: float | None
    """The share of episodes that begin in a random state: 0.9 for two players, and 0 for one."""
    max_episode_steps: int | None
    games: int
    """How many are played side by side."""
    hidden: Sequence[int] | None
    convolutions: Sequence[Sequence[int]] | None
    """(filters, kernel, stride) for each."""
    step_size: float
    batch_size: int
    buffer_size: int
    replays: float
    """How often each move is trained on, on average."""
    lambda_: float


class _Model(TypedDict, total=False):
    latent: int
    """The numbers in a latent vector: a multiple of 16."""
    unroll: int
    consistency: float
    """The weight of the distance between predicted latent vectors and observed ones."""


class MuZeroOptions(Options, _Model, total=False):
    pass


SETTINGS = {
    method: [name for name in options.__annotations__ if name not in Budget.__annotations__]
    for method, options in (("alpha_zero", Options), ("mu_zero", MuZeroOptions))
}


@dataclass(frozen=True)
class Curve(Versioned):
    """One entry for each 16 rounds of training. What is not known there is NaN."""

    steps: Floats
    episodes: Floats
    returns: Floats
    """The mean undiscounted return in self-play, with its noise, of player 0."""
    loss: Floats
    """What training minimises."""
    policy_loss: Floats
    """The divergence of the priors from the visits."""
    value_error: Floats
    reward_error: Floats


class Agent(Exclusive):
    """What self-play has learned so far. It can go on, now or after `save` and `load`."""

    def __init__(
        self, game: Game, method: str, settings: Mapping[str, Any], stored: Any = None
    ) -> None:
        """For the package itself. Agents come from `alpha_zero` and `mu_zero`."""
        super().__init__()
        self.game, self.method = game, method
        given = {**settings, **game._objective(settings), "reward": None}
        model = {name: given.pop(name, None) for name in _Model.__annotations__}
        if given.get("convolutions") is not None:
            given["convolutions"] = [_convolution(sizes) for sizes in given["convolutions"]]
        if given.get("hidden") is not None:
            given["hidden"] = _whole_numbers(given["hidden"], "hidden")
        if isinstance(given.get("exploring_starts"), bool):
            given["exploring_starts"] = float(given["exploring_starts"])
        core = assigned(_core.SelfPlaySettings(), given)
        learned = assigned(_core.MuZero(), model) if method == "mu_zero" else None
        self._core = _core.SelfPlayAgent.make(game._core, learned, core, stored)
        core = self._core.settings
        # In full, so that a saved agent does not depend on a later version's defaults.
        self._settings: dict[str, Any] = {
            name: getattr(learned if name in model else core, name)
            for name in SETTINGS[method]
            if name != "reward"
        } | {
            "reward": game.reward,
            "convolutions": [_whole_numbers(it, "") for it in settings.get("convolutions") or ()],
        }

    @property
    def discount(self) -> float:
        """That of its values."""
        return float(self._settings["discount"])

    @property
    def steps(self) -> int:
        """The moves of self-play so far."""
        with self._held():
            return self._core.steps

    @property
    def episodes(self) -> int:
        """Those that have ended."""
        with self._held():
            return self._core.episodes

    @property
    def curve(self) -> Curve:
        """The returns and the losses as it trained."""
        with self._held():
            return Curve(*self._core.curve().reshape(-1, len(fields(Curve))).T)

    def train(self, **budget: Unpack[Budget]) -> Self:
        """Goes on. The result is that of one longer run, at any number of threads.

        Only an environment that cannot be put into a state begins a new episode.
        """
        check_keywords(budget, Budget.__annotations__)
        limits = assigned(
            _core.SelfPlayBudget(),
            {name: budget.get(name) for name in ("steps", "time_limit", "threads")},
        )
        if self.game._calls_python and not limits.threads:
            limits.threads = 1  # More would only hand the GIL back and forth.
        listener = check_listener(budget.get("progress"))
        period = budget.get("checkpoint_seconds")
        period = 60 if period is None else real_number(period, "checkpoint_seconds")
        if not period > 0:
            raise InputError(f"checkpoint_seconds must be above 0, not {period}")
        if (path := budget.get("checkpoint")) is None:
            self._train(limits, listener)
        else:
            self._train_saving(limits, listener, path, period)
        return self

    def plan(self, state: Any = None, **budget: Unpack[PlanBudget]) -> Plan:
        """A new search without noise, by default with the simulations of training."""
        with self._held():
            return searched(self._core, self.game, state, budget)

    def act(self, state: Any, simulations: int | None = None) -> Any:
        """The action of `plan`. With 0 simulations, the network decides alone."""
        return self.plan(state, simulations=simulations).action

    def evaluate(self, states: Iterable[Any]) -> tuple[Floats, Floats]:
        """The network's priors, with a row for each state, and its values to the player to move."""
        packed = [self.game._pack(state) for state in states]
        if any(numbers.size != self.game._rules.state_size for numbers in packed):
            raise InputError(f"a state of this game is {self.game._rules.state_size} numbers")
        with self._held():
            priors, values = self._core.evaluate(
                np.array(packed, float), len(packed), self.game.num_actions
            )
        return priors.reshape(-1, self.game.num_actions), values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all that `bm.search.load` needs to go on, at once or not at all."""
        from .storage import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Agent: {self.method}, {counted(self._core.steps, 'step')}>"

    def _objective_for(self, game: Game, options: Mapping[str, Any]) -> dict[str, Any]:
        """That of a search which this agent guides."""
        for name in ("num_actions", "state_size", "players"):
            if getattr(game._rules, name) != getattr(self.game._rules, name):
                raise InputError(f"the agent has learned {self.game!r}, and this is {game!r}")
        own = {name: self._settings[name] for name in ("discount", "minimize")}
        for name, value in own.items():
            if options.get(name) not in (None, value):
                raise InputError(f"the agent has learned its values with {name}={value}")
        return own

    def _train(self, limits: _core.SelfPlayBudget, progress: Listener | None) -> None:
        with self._held():
            self._core.train(limits, progress)

    def _train_saving(
        self,
        limits: _core.SelfPlayBudget,
        listener: Listener | None,
        path: str | os.PathLike[str],
        period: float,
    ) -> None:
        # The first save comes at once, so that a file that cannot be written wastes no work.
        last_save = -np.inf

        def save_when_due(progress: _core.Progress) -> None:
            nonlocal last_save
            if time.monotonic() >= last_save + period:
                from .storage import write

                write(self, path)
                last_save = time.monotonic()
            if listener is not None:
                listener(progress)

        before = self.steps
        try:
            self._train(limits, save_when_due)
        except BaseException:
            if self.steps > before:
                self.save(path)
            raise
        self.save(path)


def alpha_zero(source: Any, **options: Unpack[Options]) -> Agent:
    """Trains a network by self-play, with a PUCT search over the rules that the network guides.

    Its priors learn the search's visits, and its value a lambda-return of the search's values.
    If `checkpoint` names a file that exists, it goes on from there, up to `steps` in all.
    """
    return _trained("alpha_zero", source, options)


def mu_zero(source: Any, **options: Unpack[MuZeroOptions]) -> Agent:
    """As `alpha_zero`, but the search runs in a learned model, and never sees the rules.

    The representation, the dynamics and the prediction are trained together, unrolled over
    `unroll` moves. The model has no chance, so it learns means; and two players must alternate.
    It also takes a Gymnasium environment without a table, and plays one episode of it at a time.
    """
    return _trained("mu_zero", source, options)


def _trained(method: str, source: Any, options: Mapping[str, Any]) -> Agent:
    check_keywords(options, [*SETTINGS[method], *Budget.__annotations__])
    settings = {name: it for name, it in options.items() if name in SETTINGS[method]}
    budget: Any = {name: it for name, it in options.items() if name not in settings}
    agent = Agent(game_of(source, settings.get("reward")), method, settings)
    if (path := budget.get("checkpoint")) is not None and Path(path).exists():
        agent = _resumed(agent, path)
        limits = assigned(_core.SelfPlayBudget(), {"steps": budget.get("steps")})
        if limits.steps is not None or budget.get("time_limit") is None:
            total = DEFAULT_STEPS if limits.steps is None else limits.steps
            budget["steps"] = max(total - agent.steps, 0)
    return agent.train(**budget)


def _resumed(wanted: Agent, path: str | os.PathLike[str]) -> Agent:
    from .storage import load

    found = load(path, wanted.game)
    own = {"method": found.method} | found._settings
    for name, value in ({"method": wanted.method} | wanted._settings).items():
        if own[name] != value:
            raise InputError(f"{path}: the agent there has {name}={own[name]}, not {value}")
    return found


def _whole_numbers(given: Any, name: str) -> list[int]:
    if (numbers := integers(given)) is None:
        raise InputError(f"{name} must be a list of whole numbers, not {reprlib.repr(given)}")
    return list(map(int, numbers))


def _convolution(given: Any) -> _core.Convolution:
    try:
        return _core.Convolution(*_whole_numbers(given, "a convolution"))
    except TypeError:
        raise InputError("a convolution is (filters, kernel, stride)") from None
