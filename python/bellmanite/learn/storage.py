"""An agent in a file, with its recipe."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import _core
from ..errors import InputError
from ..formats.agent_archive import CHECKPOINT, read_archive, write_archive
from . import weights
from .agent import Agent
from .environments import environment
from .networks import QNetwork
from .neural import dqn
from .recipe import Recipe

FORMAT = 1
_KIND = "bellmanite agent"


def save(agent: Agent, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix == weights.SUFFIX:
        return agent.save_weights(path)
    with agent._held():
        arrays: dict[str, Any] = dict(zip(CHECKPOINT, agent._core.checkpoint(), strict=True))
    header = {"kind": _KIND, "format": FORMAT, "shape": agent.environment.shape}
    return write_archive(path, header | vars(agent._recipe), arrays, QNetwork)


def load(path: str | os.PathLike[str], source: Any, **functions: Any) -> Agent:
    """The agent that `Agent.save` wrote, on its model or environment, or on one of the same shape.

    A file holds no code, so give again as `features=`, `policy=` or `behavior=` any of those that
    was a function of an environment's observations, and any `network=` of your own.

    A .safetensors file has only weights. It gives a `dqn` agent that acts by them, at step 0.
    """
    if Path(path).suffix == weights.SUFFIX and not functions:
        return dqn(source, weights=path, steps=0, **weights.read(path)[1])
    try:
        header, arrays = read_archive(path, _KIND, FORMAT)
        parameters = _with_functions(header["parameters"], functions)
        recipe = Recipe(header["method"], parameters, header["settings"])
        reward, shape = recipe.settings["reward"], tuple(header["shape"])
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: the file is damaged") from None
    env = environment(source, reward)
    try:
        if env.num_states is None and shape != env.shape:
            raise InputError(f"the agent saw observations of shape {shape}, not {env.shape}")
        checkpoint = (arrays[name] for name in CHECKPOINT)
        return Agent(env, recipe, _core.Agent.resume(env._task, *recipe.to_core(env), *checkpoint))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        if functions:
            raise
        raise InputError(f"{path}: the file is damaged") from error


def _with_functions(saved: dict[str, Any], functions: Mapping[str, Any]) -> dict[str, Any]:
    needed = [name for name, it in saved.items() if isinstance(it, dict) and "function" in it]
    if set(needed) != set(functions):
        listed = " and ".join(f"{name}=" for name in needed) or "no keywords"
        raise InputError(f"this agent is loaded with {listed}, for the functions that it used")
    return saved | dict(functions)
