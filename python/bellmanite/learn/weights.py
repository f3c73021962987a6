"""A built-in network's weights as a safetensors file, named as in a `torch.nn.Sequential`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..convert import assign
from ..errors import InputError
from ..formats.atomic import replacing

FORMAT = 1
SUFFIX = ".safetensors"
LEVELS = ("manager", "worker")
_OURS = "bellmanite"


class Layer(TypedDict):
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    stride: int


def from_core(core: _core.NetworkLayer) -> Layer:
    weight = np.array(core.weights).reshape(core.shape)
    return {"weight": weight, "bias": np.array(core.biases), "stride": core.stride}


def to_core(layer: Layer) -> _core.NetworkLayer:
    core = _core.NetworkLayer()
    core.shape = list(layer["weight"].shape)
    core.weights, core.biases = layer["weight"].ravel(), layer["bias"].ravel()
    assign(core, "stride", layer["stride"])
    return core


def places(layers: Sequence[Layer]) -> Iterator[int]:
    """In a Sequential that has a ReLU after each layer, and a Flatten after any convolutions."""
    for index, layer in enumerate(layers):
        yield 2 * index + (layer["weight"].ndim < layers[0]["weight"].ndim)


def state_dict(networks: Sequence[Sequence[Layer]]) -> dict[str, NDArray[np.float32]]:
    found = {}
    for level, layers in zip(LEVELS, networks, strict=False):
        for place, layer in zip(places(layers), layers, strict=True):
            name = f"{level}.{place}" if len(networks) > 1 else place
            found[f"{name}.weight"], found[f"{name}.bias"] = layer["weight"], layer["bias"]
    return found


def write(
    path: str | os.PathLike[str], networks: Sequence[Sequence[Layer]], objective: Mapping[str, Any]
) -> None:
    import safetensors.numpy

    facts = {"format": FORMAT, "strides": [layer["stride"] for layer in networks[0]], **objective}
    with replacing(Path(path)) as file:
        file.write(safetensors.numpy.save(state_dict(networks), {_OURS: json.dumps(facts)}))


def read(path: str | os.PathLike[str]) -> tuple[list[Layer], dict[str, Any]]:
    """The layers, and the discount and direction if the file has them."""
    import safetensors

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"weights must be the path of a file, not a {type(path).__name__}")
    # Unlike those of safetensors, its errors name the file and the true cause.
    Path(path).open("rb").close()
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            facts = json.loads((file.metadata() or {}).get(_OURS, "{}"))
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        version = facts.get("format", FORMAT)
        numbers = sorted({int(name.split(".")[0]) for name in tensors})
        layers: list[Layer] = [
            {"weight": tensors.pop(f"{i}.weight"), "bias": tensors.pop(f"{i}.bias"), "stride": step}
            for i, step in zip(numbers, facts.get("strides", [1] * len(numbers)), strict=True)
        ]
        fits = bool(layers) and not tensors and numbers == list(places(layers))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, AttributeError):
        fits, version = False, FORMAT
    if version != FORMAT:
        raise InputError(
            f"{path}: the weights have format {version}, and this version of bellmanite reads "
            f"{FORMAT}"
        )
    if not fits:
        raise InputError(
            f"{path}: expected a safetensors file of one Sequential, with a ReLU between its layers"
        )
    return layers, {name: facts.get(name) for name in ("discount", "minimize")}
