"""A Gymnasium environment, single or vectorised, as C++ steps it.

In the usual cases C++ calls the environment's own `step`, and no code here runs between steps.
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import InputError
from ..inputs.gymnasium import changing_wrapper, make_environment, require_gymnasium
from ..labels import Labels
from ..mdp import Mdp
from .environments import Environment

_MOST_STATES = 2**31 - 1
_MASK = "action_mask"


class GymnasiumEnvironment(Environment):
    calls_python = True

    def __init__(self, source: Any) -> None:
        require_gymnasium()
        self._adapter = _Adapter(
            make_environment(source, {}) if isinstance(source, str) else source
        )
        super().__init__(_core.Task.of_adapter(self._adapter.spaces(), self._adapter))
        if self._spaces.pixels:
            self._brightest = max(int(self._adapter.space.high.max()), 1)

    def __reduce__(self) -> Any:
        return GymnasiumEnvironment, (self._adapter.env,)

    @property
    def has_model(self) -> bool:
        try:
            return self.num_states is not None and self._adapter.known_model() is not None
        except InputError:
            return False

    @cached_property
    def _actions(self) -> Labels:
        first = self._adapter.first_action
        return Labels.of_distinct("action", range(first, first + self.num_actions))

    @cached_property
    def _ranges(self) -> tuple[NDArray[np.int64], tuple[int, ...]]:
        """For numbered states: the first value of each entry, and how many it has."""
        low, high = np.array([self._spaces.low, self._spaces.high], np.int64)
        return low, tuple((high - low + 1).tolist())

    def _to_core(self, observation: Any) -> Any:
        try:
            numbers = _flattened(self._adapter.space, observation)
            if self.num_states is None:
                return numbers
            low, counts = self._ranges
            if np.array_equal(whole := numbers.astype(np.int64), numbers):
                return int(np.ravel_multi_index(tuple(whole - low), counts))
        except (ValueError, TypeError, LookupError):
            pass
        raise InputError(
            f"{reprlib.repr(observation)} is not an observation of {self._adapter.space}"
        )

    def _from_core(self, state: int, numbers: NDArray[Any]) -> Any:
        return _assembled(self._adapter.space, iter(numbers.tolist()))

    def _example(self) -> Any:
        return self._adapter.example

    def _listed(self, what: str) -> list[Any]:
        if self.num_states is None:
            return super()._listed(what)
        low, counts = self._ranges
        return [self._from_core(0, low + entries) for entries in np.ndindex(counts)]


class _Adapter:
    """C++ reads `batched` and `first_action`, and calls `open` and `known_model`."""

    def __init__(self, env: Any) -> None:
        import gymnasium

        self.env = env
        self.batched = isinstance(env, gymnasium.vector.VectorEnv)
        self.space = env.single_observation_space if self.batched else env.observation_space
        self._action_space = env.single_action_space if self.batched else env.action_space
        if not isinstance(self._action_space, gymnasium.spaces.Discrete):
            raise InputError(f"learning needs a Discrete action space, not {self._action_space}")
        self.first_action = int(self._action_space.start)
        self._ask_mask = _mask_method(env)
        # Only a reset tells whether there are masks.
        observation, info = env.reset()
        if not isinstance(info, dict):
            raise InputError(f"the environment's info must be a dict, not a {type(info).__name__}")
        self._masked = _MASK in info or self._ask_mask is not None
        self.example = next(self._each(observation)) if self.batched else observation

    def spaces(self) -> _core.Spaces:
        from gymnasium.spaces import Box

        spaces = _core.Spaces()
        spaces.num_actions, spaces.masked = int(self._action_space.n), self._masked
        spaces.copies = self.env.num_envs if self.batched else 1
        is_box = isinstance(self.space, Box)
        if is_box and len(self.space.shape) > 1 and self.space.dtype in (np.uint8, np.bool_):
            spaces.shape, spaces.pixels = list(self.space.shape), True
            return spaces
        lows, highs = zip(*map(_bounds, _leaves(self.space)), strict=True)
        low, high = np.concatenate(lows, dtype=float), np.concatenate(highs, dtype=float)
        spaces.low, spaces.high = low.tolist(), high.tolist()
        spaces.shape = list(self.space.shape) if is_box and self.space.shape else [len(low)]
        if all(leaf.dtype.kind in "iub" for leaf in _leaves(self.space)):
            count = math.prod((high - low + 1).tolist())
            spaces.num_states = int(count) if count <= _MOST_STATES else 0
        return spaces

    def known_model(self) -> _core.Mdp:
        return self._model._core

    @cached_property
    def _model(self) -> Mdp:
        copies = getattr(self.env.unwrapped, "envs", None) if self.batched else [self.env]
        if copies is None or not all(hasattr(copy.unwrapped, "P") for copy in copies):
            raise InputError("grading needs a model, and this environment lists no transitions")
        for env in (self.env, *copies):
            if changer := changing_wrapper(env, observations=True):
                raise InputError(f"grading needs the model, which {changer} may change")
        tables = [
            (
                copy.unwrapped.P,
                np.ravel(getattr(copy.unwrapped, "initial_state_distrib", ())).tolist(),
            )
            for copy in copies
        ]
        if any(table != tables[0] for table in tables):
            raise InputError("grading needs one model, and the copies of the environment differ")
        return Mdp.from_gymnasium(copies[0])

    def open(self, seed: int, max_steps: int | None, exploring_starts: bool) -> tuple[Any, ...]:
        """Resets, and gives step(actions), restart(ended) unless a step does it, and the start."""
        from gymnasium.vector import AutoresetMode
        from gymnasium.wrappers import TimeLimit

        env = self.env
        if exploring_starts:
            raise InputError("exploring_starts needs a model or a native simulator")
        if max_steps is not None:
            own_limit = getattr(env.spec, "max_episode_steps", None) or math.inf
            if self.batched or max_steps < 0 or (max_steps or math.inf) > own_limit:
                raise InputError(
                    "here max_episode_steps can only cut a single environment's episodes shorter; "
                    "give it to gymnasium.make instead"
                )
            env = TimeLimit(env, max_steps) if max_steps else env
        start = self._plain(lambda: env.reset(seed=seed % 2**31))()
        if not self.batched:
            return self._plain(env.step), self._plain(lambda ended: env.reset()), start
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode is AutoresetMode.NEXT_STEP:
            return self._plain(env.step), None, start
        if mode is AutoresetMode.DISABLED:
            restart = self._plain(lambda ended: env.reset(options={"reset_mask": np.array(ended)}))
            return self._plain(env.step), restart, start
        if self._ask_mask is not None:
            raise InputError(
                "action_masks() cannot tell the last mask of an episode that restarts within its "
                "last step; use another autoreset mode, or put action_mask in the info"
            )
        return *self._with_final_observations(self._plain(env.step)), start

    def _plain(self, call: Callable[..., Any]) -> Callable[..., Any]:
        """`call`, with its observations as arrays and its mask in the info."""
        is_nested = next(_leaves(self.space)) is not self.space
        if not is_nested and self._ask_mask is None:
            return call

        def plain(*arguments: Any) -> tuple[Any, ...]:
            observation, *middle, info = call(*arguments)
            if self._ask_mask is not None:
                info = {_MASK: self._ask_mask()}
            if is_nested and self.batched:
                observation = np.array([_flattened(self.space, o) for o in self._each(observation)])
            elif is_nested:
                observation = list(_entries(self.space, observation))
            return observation, *middle, info

        return plain

    def _with_final_observations(self, step: Callable[..., Any]) -> tuple[Any, Any]:
        """For copies that restart within the step that ends them: as a step, and then a restart."""
        restarted: list[Any] = []

        def ending_step(actions: Any) -> tuple[Any, ...]:
            observations, rewards, terminated, truncated, info = step(actions)
            restarted[:] = observations, info
            if "final_obs" in info:
                final_masks = info["final_info"].get(_MASK)
                ended = np.flatnonzero(terminated | truncated)
                observations = np.array(observations).reshape(len(rewards), -1)
                observations[ended] = [_flattened(self.space, o) for o in info["final_obs"][ended]]
                if final_masks is not None:
                    info = {_MASK: np.array(info[_MASK])}
                    info[_MASK][ended] = final_masks[ended]
            return observations, rewards, terminated, truncated, info

        return ending_step, lambda ended: restarted

    def _each(self, observations: Any) -> Iterator[Any]:
        from gymnasium.vector.utils import iterate

        return iter(iterate(self.env.observation_space, observations))


def _mask_method(env: Any) -> Callable[[], Any] | None:
    """The method `action_masks` of an environment, or of each of its copies."""
    name, inner = "action_masks", getattr(env, "unwrapped", env)
    if hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr(name):
        return env.get_wrapper_attr(name)  # type: ignore[no-any-return]
    if hasattr(inner, "call") and any(inner.call("has_wrapper_attr", name)):
        return partial(inner.call, name)
    return getattr(inner, name, None)


def _parts(space: Any) -> dict[Any, Any]:
    """Of a Tuple or a Dict space, by position or key. Others have none."""
    parts = getattr(space, "spaces", {})
    return dict(enumerate(parts)) if isinstance(parts, tuple) else parts


def _leaves(space: Any) -> Iterator[Any]:
    if not (parts := _parts(space)):
        yield space
    for part in parts.values():
        yield from _leaves(part)


def _bounds(leaf: Any) -> tuple[Any, Any]:
    from gymnasium import spaces

    if isinstance(leaf, spaces.Discrete):
        return [leaf.start], [leaf.start + leaf.n - 1]
    if isinstance(leaf, spaces.MultiDiscrete):
        return leaf.start.ravel(), (leaf.start + leaf.nvec - 1).ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape).ravel(), np.ones(leaf.shape).ravel()
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    raise InputError(f"learning needs observations of a fixed count of numbers, not {leaf}")


def _entries(space: Any, observation: Any) -> Iterator[Any]:
    for key, part in _parts(space).items():
        if part.shape == ():
            yield observation[key]
        elif part.shape is None:
            yield from _entries(part, observation[key])
        else:
            yield from np.ravel(observation[key]).tolist()


def _flattened(space: Any, observation: Any) -> NDArray[np.float64]:
    entries = list(_entries(space, observation)) if _parts(space) else observation
    return np.asarray(entries, float).ravel()


def _assembled(space: Any, entries: Iterator[Any]) -> Any:
    if parts := _parts(space):
        built = {key: _assembled(part, entries) for key, part in parts.items()}
        return tuple(built.values()) if isinstance(space.spaces, tuple) else built
    array = np.fromiter(entries, space.dtype, math.prod(space.shape))
    return array.reshape(space.shape) if space.shape else array.item()
