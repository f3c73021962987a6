"""An agent in a file: a NumPy .npz archive of plain arrays, one of which is a JSON header."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..errors import InputError
from ..formats.atomic import replacing
from ..text import printable
from . import weights
from .agent import Agent
from .environments import environment
from .networks import QNetwork
from .neural import dqn
from .recipe import Recipe

FORMAT = 1
_KIND = "bellmanite agent"
CHECKPOINT = ("numbers", "integers", "bytes")


def save(agent: Agent, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix == weights.SUFFIX:
        return agent.save_weights(path)
    with agent._held() as core:
        arrays: dict[str, Any] = dict(zip(CHECKPOINT, core.checkpoint(), strict=True))
    header = {"kind": _KIND, "format": FORMAT, "shape": agent.environment.shape}
    return write_archive(path, header | vars(agent._recipe), arrays)


def write_archive(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: dict[str, Any]
) -> None:
    """The header has a "kind" and a "format". Its own arrays are added to the others."""

    def stand_in(value: Any) -> Any:
        if callable(value) or isinstance(value, QNetwork):
            return {"function": True}
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}

    text = json.dumps(header, default=stand_in)
    with replacing(Path(path)) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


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


def read_archive(
    path: str | os.PathLike[str], kind: str, version: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the arrays that `write_archive` wrote."""
    foreign = InputError(f"{path}: this is not a saved agent, or it is damaged")
    try:
        with zipfile.ZipFile(path) as archive:
            # Nothing that we write is compressed, so a small file cannot ask for much memory.
            if any(entry.compress_type for entry in archive.infolist()):
                raise foreign
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
        header = json.loads(
            arrays["header"].tobytes(),
            object_hook=lambda entry: arrays[entry["array"]] if "array" in entry else entry,
        )
    except (ValueError, KeyError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile):
        raise foreign from None
    except OSError as error:
        # Without a name it comes from a seek to where a damaged directory points.
        raise error if error.filename else foreign from None
    if header["kind"] != kind:
        raise InputError(f"{path}: this is a {printable(header['kind'])}, not a {kind}")
    if header["format"] != version:
        raise InputError(
            f"{path}: the agent has format {header['format']}, and this version of bellmanite "
            f"reads {version}"
        )
    return header, arrays


def _with_functions(saved: dict[str, Any], functions: Mapping[str, Any]) -> dict[str, Any]:
    needed = [name for name, it in saved.items() if isinstance(it, dict) and "function" in it]
    if set(needed) != set(functions):
        listed = " and ".join(f"{name}=" for name in needed) or "no keywords"
        raise InputError(f"this agent is loaded with {listed}, for the functions that it used")
    return saved | dict(functions)
