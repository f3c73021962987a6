"""Running a policy, to see what it earns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import Floats, Listener, assign, check_listener
from ..criteria import Criterion
from ..mdp import Mdp
from ..pickling import Versioned
from ..policies import Policy
from ..solution import Solution
from ..text import counted, figure, lower_bound, upper_bound
from .course import course_of, set_start


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One episode: actions[t] in states[t] paid rewards[t], and led to states[t + 1]."""

    states: NDArray[Any]
    actions: NDArray[Any]
    rewards: Floats
    """Before any discount."""

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Versioned):
    """An estimate of a policy's value from the start."""

    mean: float
    standard_error: float
    lower: float
    upper: float
    """The confidence interval, widened by all that truncated episodes could still have earned."""
    confidence: float
    returns: Floats
    """What the criterion makes of each episode."""
    lengths: NDArray[np.int64]
    truncated: int
    """The episodes that the limit on steps has cut short."""
    trajectories: tuple[Trajectory, ...]

    @property
    def interval(self) -> tuple[float, float]:
        """`lower` and `upper` as a pair."""
        return self.lower, self.upper

    @property
    def episodes(self) -> int:
        """How many were run."""
        return len(self.returns)

    def __repr__(self) -> str:
        cut = f", {self.truncated:,} cut short" if self.truncated else ""
        return (
            f"<Simulation: mean {figure(self.mean)}, {self.interval_text()}, "
            f"{counted(self.episodes, 'episode')}{cut}>"
        )

    def interval_text(self) -> str:
        """The interval in words, rounded outward."""
        low, high = lower_bound(self.lower, 6), upper_bound(self.upper, 6)
        return f"{figure(100 * self.confidence)}% interval {low} to {high}"


def simulate(
    model: Any,
    policy: Policy | None = None,
    criterion: Criterion | None = None,
    *,
    episodes: int = 1000,
    steps: int | None = None,
    seed: int = 0,
    start: object = None,
    confidence: float = 0.95,
    trajectories: int = 0,
    reward: str | None = None,
    threads: int | None = None,
    progress: Listener | None = None,
) -> Simulation:
    """Estimates a policy's value by running it. Episode k depends only on the seed and on k.

    model: A model; or a solution or an agent, which brings its policy, criterion and reward.
    policy: In any form that `evaluate` takes.
    steps: The most steps of an episode; by default a million. For Average it is the length of each
        run, whose last two thirds count; by default that grows until the runs have settled.
    start: A state, a dict of probabilities, or one for each state. The default is the model's, or
        without one that each state with actions is as likely.
    trajectories: How many episodes, from the first on, to keep step by step.
    """
    if reward is None and (isinstance(model, Solution) or hasattr(model, "_course")):
        reward = model._core.reward if isinstance(model, Solution) else model.reward
    options = _core.SimulationOptions()
    assign(options, "episodes", episodes)
    assign(options, "steps", steps)
    assign(options, "seed", seed)
    assign(options, "confidence", confidence)
    assign(options, "trajectories", trajectories)
    assign(options, "reward", reward)
    assign(options, "threads", threads)
    listener = check_listener(progress)

    if hasattr(getattr(model, "model", None), "_simulate"):
        policy = model.policy if policy is None else policy
        model, criterion = model.model, criterion or model.criterion
    if hasattr(model, "_simulate"):  # A model without a table draws its own steps.
        core = model._simulate(policy, criterion, options, start, listener)
        return _from_core(core, model._trajectory_labels)

    course = course_of(model, policy, criterion)
    set_start(options, course.mdp, start)
    core = _core.simulate(*course.for_core(), options, listener)
    return _from_core(core, lambda states, actions: _labels(course.mdp, states, actions))


def _labels(mdp: Mdp, states: NDArray[Any], actions: NDArray[Any]) -> tuple[Any, Any]:
    return mdp._states.take(states), mdp._actions.take(actions)


def _from_core(core: _core.Simulation, labels: Any) -> Simulation:
    def labelled(kept: _core.Trajectory) -> Trajectory:
        states, actions = labels(kept.states, kept.actions)
        return Trajectory(states, actions, kept.rewards)

    return Simulation(
        core.mean,
        core.standard_error,
        core.lower,
        core.upper,
        core.confidence,
        core.returns,
        core.lengths,
        core.truncated,
        tuple(map(labelled, core.trajectories)),
    )
