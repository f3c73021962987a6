"""A simulator from Python functions."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assign, floats, whole_number
from ..errors import InputError
from .environments import Simulator

Draw = Callable[[np.random.Generator], ArrayLike]


class Generators(threading.local):
    """One for each thread, set anew at each call from the learner's own random bits."""

    def __init__(self) -> None:
        self.generator = np.random.Generator(np.random.PCG64(0))
        self.state: Any = self.generator.bit_generator.state

    def seeded(self, bits: int) -> np.random.Generator:
        self.state["state"]["state"] = bits << 64 | bits
        self.generator.bit_generator.state = self.state
        return self.generator


def simulator(
    start: Draw,
    step: Callable[[Floats, int, np.random.Generator], tuple[ArrayLike, float, bool]],
    *,
    actions: int,
    low: ArrayLike,
    high: ArrayLike,
    scatter: Draw | None = None,
    max_episode_steps: int = 1000,
) -> Simulator:
    """A model that can be simulated from any state. A state is a vector, and is what agents see.

    start: start(rng) gives the first state of an episode.
    step: step(state, action, rng) gives the next state, the reward, and whether it has terminated.
    low, high: The usual range of each entry of a state.
    scatter: Gives any state that matters. By default, one that is uniform from `low` to `high`.
    """
    if not (callable(start) and callable(step) and (scatter is None or callable(scatter))):
        raise InputError("start, step and scatter must be functions")
    least, most = np.ravel(floats(low, "low")), np.ravel(floats(high, "high"))
    if least.shape != most.shape or not least.size or not np.all(least <= most):
        raise InputError("low and high need a number for each entry of a state, with low <= high")
    spaces = _core.Spaces()
    spaces.shape, spaces.low, spaces.high = [least.size], least.tolist(), most.tolist()
    assign(spaces, "num_actions", actions)
    generators = Generators()

    def uniform(rng: np.random.Generator) -> ArrayLike:
        return least + (most - least) * rng.random(least.size)

    anywhere = scatter or (uniform if np.isfinite([least, most]).all() else start)
    return Simulator(
        _core.Task.of_functions(
            spaces,
            whole_number(max_episode_steps, "max_episode_steps"),
            lambda bits: start(generators.seeded(bits)),
            lambda bits: anywhere(generators.seeded(bits)),
            lambda state, action, bits: step(state, action, generators.seeded(bits)),
        ),
        partial(
            simulator,
            start,
            step,
            actions=actions,
            low=least.copy(),
            high=most.copy(),
            scatter=scatter,
            max_episode_steps=max_episode_steps,
        ),
    )
