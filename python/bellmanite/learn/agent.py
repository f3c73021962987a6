"""A method at work on an environment."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Any, Self, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core, pickling
from ..convert import Floats, assigned, check_keywords, check_listener, whole_number
from ..errors import InputError
from ..exclusive import Exclusive
from ..labels import Label
from ..text import counted
from . import weights
from .curves import Band, Curve, band_of
from .environments import Environment, environment
from .estimates import Estimates
from .fitting import fitted_value_iteration, lspi
from .recipe import Recipe, Settings

_MOST_SEEDS = 1_000_000


class Budget(TypedDict, total=False):
    """How much more to learn. It ends at the first limit; with neither count, after 10**6 steps."""

    steps: float | None
    episodes: float | None
    time_limit: float | None
    """In seconds, for all agents together. If it ends the training, a seed cannot repeat it."""
    points: int | None
    """To add to the curve: by default 100, or one for each episode up to 1,000."""
    grade: bool
    """Compares each point with the exact solution, at the cost of evaluating its policy."""
    threads: int | None
    progress: Callable[[_core.Progress], object] | None
    """Called about ten times a second. After an exception, what was learned is kept."""


class Options(Settings, Budget, total=False):
    """The keywords that every method takes."""


class Agent(Estimates, Exclusive):
    """What a method has learned so far. It can go on, now or after `save` and `load`."""

    def __init__(self, env: Environment, recipe: Recipe, core: _core.Agent) -> None:
        """For the package itself. Agents come from the methods, such as `q_learning`."""
        self.environment = env
        self._recipe = recipe
        self._core = core
        Exclusive.__init__(self)

    @property
    def method(self) -> str:
        """The name of the function that made it, such as "q_learning"."""
        return self._recipe.method

    @property
    def seed(self) -> int:
        """That of its random numbers."""
        return int(self._recipe.settings.get("seed") or 0)

    @property
    def steps(self) -> int:
        """Those that it has taken in the environment so far."""
        with self._held():
            return self._core.steps

    @property
    def episodes(self) -> int:
        """Those that have ended so far."""
        with self._held():
            return self._core.episodes

    @property
    def planning_updates(self) -> int:
        """Of `dyna_q` and `prioritized_sweeping`: those that came from the learned model."""
        with self._held():
            return self._core.planning_updates

    @property
    def curve(self) -> Curve:
        """The returns and errors over all of its training."""
        with self._held():
            return Curve(*map(np.array, self._core.curve()))

    @property
    def gradable(self) -> bool:
        """Whether there is a model, and any predicted policy is known in all its states."""
        env, policy = self.environment, self._recipe.parameters.get("policy")
        follows_masks = (
            env.mdp is None and env._spaces.masked and (isinstance(policy, str) or callable(policy))
        )
        return env.has_model and not follows_masks

    @property
    def choices(self) -> list[Label]:
        """The actions, and then the names of any options."""
        options = self._recipe.parameters.get("options", ())
        return [*self.environment._actions.items, *(option["name"] for option in options)]

    @property
    def option_q(self) -> Floats:
        """Of a method with options: states by `choices`.

        In `q` and `policy`, an action is worth the best choice that begins with it.
        """
        if "options" not in self._recipe.parameters:
            raise InputError(f"{self.method} has no options; see q")
        return self._function.option_q.reshape(-1, len(self.choices))

    def train(self, **budget: Unpack[Budget]) -> Self:
        """Goes on. On a model or a native simulator, the result is that of one longer run."""
        _train([self], budget)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all that `bm.learn.load` needs to go on, at once or not at all.

        A name that ends in .safetensors gets only the weights, as from `save_weights`.
        """
        from .storage import save

        save(self, path)

    def state_dict(self) -> dict[str, NDArray[np.float32]]:
        """The weights of a built-in network, under the names that `to_torch` gives them."""
        return weights.state_dict(self._networks())

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Writes `state_dict` as a safetensors file."""
        objective = {"discount": self.discount, "minimize": bool(self.minimize)}
        weights.write(path, self._networks(), objective)

    def to_torch(self) -> Any:
        """A `torch.nn.Module` with the outputs of `action_values`, or the user's own."""
        if "network" in self._recipe.parameters:
            return self._recipe.parameters["network"]
        from .torch_network import module_of

        return module_of(self._networks())

    def _networks(self) -> list[list[weights.Layer]]:
        if not (networks := self._function.networks()):
            raise InputError(f"this {self.method} agent has no built-in network")
        return [[weights.from_core(layer) for layer in layers] for layers in networks]

    def plot(self, quantities: Sequence[str] | str | None = None, **options: Any) -> Any:
        """A matplotlib figure of the curve; see `plot_curves`."""
        from .plotting import plot_curves

        return plot_curves({self.method: self}, quantities, **options)

    def __repr__(self) -> str:
        return (
            f"<Agent: {self.method}, {counted(self._core.steps, 'step')}, "
            f"{counted(self._core.episodes, 'episode')}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        with self._held():
            learned = self._core.checkpoint()
        return {"format": pickling.FORMAT, "agent": (self.environment, self._recipe, learned)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.check_format(state["format"])
        env, recipe, learned = state["agent"]
        Agent.__init__(
            self, env, recipe, _core.Agent.resume(env._task, *recipe.to_core(env), *learned)
        )

    @cached_property
    def _function(self) -> _core.ValueFunction:  # type: ignore[override]
        with self._held():
            return self._core.value_function()


class Runs(Sequence[Agent]):
    """The agents of one method, one for each seed."""

    def __init__(self, agents: Iterable[Agent]) -> None:
        self._agents = list(agents)

    def __len__(self) -> int:
        return len(self._agents)

    @overload
    def __getitem__(self, index: int) -> Agent: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Agent]: ...
    def __getitem__(self, index: int | slice) -> Agent | Sequence[Agent]:
        return self._agents[index]

    def train(self, **budget: Unpack[Budget]) -> Self:
        """Gives the budget to each agent, in parallel unless the environment is Python's."""
        _train(self._agents, budget)
        return self

    def band(self, quantity: str = "returns", confidence: float = 0.95) -> Band:
        """For any field of `Curve`."""
        return band_of([agent.curve for agent in self], quantity, confidence)

    def plot(self, quantities: Sequence[str] | str | None = None, **options: Any) -> Any:
        """A matplotlib figure of the mean curve and its band; see `plot_curves`."""
        from .plotting import plot_curves

        return plot_curves({self[0].method: self}, quantities, **options)

    def __repr__(self) -> str:
        return f"<Runs: {counted(len(self), 'seed')}>"


def over_seeds(
    method: Callable[..., Agent],
    source: Any,
    *arguments: Any,
    seeds: int | Iterable[int] = 10,
    **options: Any,
) -> Runs:
    """Runs a method, such as `q_learning`, once for each seed. A number n means 0..n-1.

    The other arguments are the method's. Each agent is what the method alone gives for its seed.
    """
    listed = seeds if isinstance(seeds, Iterable) else range(whole_number(seeds, "seeds"))
    if len(chosen := list(islice(listed, _MOST_SEEDS + 1))) > _MOST_SEEDS:
        raise InputError(f"the limit is {_MOST_SEEDS:,} seeds")
    batch_methods: tuple[object, ...] = (lspi, fitted_value_iteration)
    if method in batch_methods:
        raise InputError(
            f"{method.__name__} fits one batch and has no curve; call it for each seed"
        )
    if not chosen or "seed" in options:
        raise InputError("give at least one seed, as seeds=")
    budget: Any = {name: options.pop(name) for name in Budget.__annotations__ if name in options}
    env = environment(source, options.pop("reward", None))

    def untrained(seed: int) -> Agent:
        own = {"network": copy.deepcopy(options["network"])} if "network" in options else {}
        agent: object = method(env, *arguments, **options | own, seed=seed, steps=0)
        if not isinstance(agent, Agent):
            raise InputError(f"expected a method that gives an Agent, not {method!r}")
        return agent

    return Runs(map(untrained, chosen)).train(**budget)


def trained(method: str, source: Any, parameters: dict[str, Any], options: Options) -> Agent:
    check_keywords(options, Options.__annotations__)
    env = environment(source, options.get("reward"))
    recipe = Recipe.of(env, method, parameters, options)
    agent = Agent(env, recipe, _core.Agent.make(env._task, *recipe.to_core(env)))
    _train(
        [agent], {name: value for name, value in options.items() if name in Budget.__annotations__}
    )
    return agent


def _train(agents: Sequence[Agent], budget: Mapping[str, Any]) -> None:
    check_keywords(budget, Budget.__annotations__)
    counts = dict(budget)
    listener = check_listener(counts.pop("progress", None))
    core = assigned(_core.LearnBudget(), counts)
    calls_python = any(agent.environment.calls_python for agent in agents)
    with ExitStack() as stack:
        for agent in agents:
            stack.enter_context(agent._held())
        cores = [agent._core for agent in agents]
        for agent in agents:
            stack.callback(agent._forget)
        _core.train_agents(cores, core, listener, calls_python)
