"""PyTorch's side: a user's module as the Q-network, and a built-in network as a module."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import safetensors.torch
import torch

from ..errors import InputError
from . import weights
from .networks import Batch

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class TorchNetwork:
    """Trains a module in place with Adam, on the device where its parameters are."""

    def __init__(self, module: Any, max_gradient_norm: float) -> None:
        self._parameters = [it for it in module.parameters() if it.requires_grad]
        if not self._parameters:
            raise InputError("the network has no parameters to train")
        if any(map(torch.nn.parameter.is_lazy, module.parameters())):
            raise InputError("the network has lazy layers; call it on one batch first")
        self._online = module.eval()
        self._target = self._copy()
        self._optimizer = torch.optim.Adam(self._parameters)
        self._max_gradient_norm = max_gradient_norm
        self._last: Any = None

    def values(self, observations: Batch) -> Any:
        return self._values(self._online, observations)

    def target_values(self, observations: Batch) -> Any:
        return self._values(self._target, observations)

    def training_values(self, observations: Batch) -> Any:
        try:
            with torch.enable_grad():
                self._last = self._online.train()(self._tensor(observations))
        finally:
            self._online.eval()
        return self._last.detach().float().cpu().numpy()

    def descend(self, gradient: Batch, step_size: float) -> None:
        self._optimizer.zero_grad()
        self._last.backward(torch.from_numpy(gradient).to(self._last))
        self._last = None
        if self._max_gradient_norm > 0:
            torch.nn.utils.clip_grad_norm_(self._parameters, self._max_gradient_norm)
        self._optimizer.param_groups[0]["lr"] = step_size
        self._optimizer.step()

    def update_target(self, share: float) -> None:
        online = self._online.state_dict()
        # Tied weights have several names, and must move only once.
        tensors = {it.data_ptr(): (name, it) for name, it in self._target.state_dict().items()}
        for name, tensor in tensors.values():
            # Interpolation would turn the infinities of a constant, such as a mask, into NaN.
            if share < 1 and tensor.is_floating_point() and not torch.equal(tensor, online[name]):
                tensor.lerp_(online[name], share)
            else:
                tensor.copy_(online[name])

    def frozen(self) -> Callable[[Batch], Any]:
        return partial(self._values, self._copy())

    def save(self) -> bytes:
        parts = {"online": self._online.state_dict(), "target": self._target.state_dict()}
        parts |= {f"adam{i}": it for i, it in self._optimizer.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        return bytes(safetensors.torch.save(tensors))

    def restore(self, saved: bytes) -> None:
        parts: dict[str, dict[str, Any]] = {}
        try:
            for key, tensor in safetensors.torch.load(saved).items():
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = tensor
            # The copy goes first, so that the user's module is left alone if they do not fit.
            self._target.load_state_dict(parts.pop("target"))
            self._online.load_state_dict(parts.pop("online"))
            state = {
                int(part.removeprefix("adam")): {name: named[name] for name in _MOMENTS}
                for part, named in parts.items()
            }
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})
        except (safetensors.SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"the saved network does not fit this module: {error}") from None

    def _copy(self) -> Any:
        return copy.deepcopy(self._online).requires_grad_(False)

    def _tensor(self, observations: Batch) -> Any:
        return torch.from_numpy(observations).to(self._parameters[0])

    def _values(self, module: Any, observations: Batch) -> Any:
        with torch.no_grad():
            return module(self._tensor(observations)).float().cpu().numpy()


def module_of(networks: Sequence[Sequence[weights.Layer]]) -> Any:
    parts = [_sequential(layers) for layers in networks]
    named = dict(zip(weights.LEVELS, parts, strict=False))
    module = parts[0] if len(parts) == 1 else torch.nn.ModuleDict(named)
    tensors = {name: torch.tensor(it) for name, it in weights.state_dict(networks).items()}
    module.load_state_dict(tensors, assign=True)
    return module


def _sequential(layers: Sequence[weights.Layer]) -> Any:
    modules: list[Any] = []
    for place, layer in zip(weights.places(layers), layers, strict=True):
        modules += [torch.nn.Flatten()] * (place - len(modules))
        outputs, inputs, *kernel = layer["weight"].shape
        # On this device nothing is initialised, so the user's random numbers are not drawn on.
        modules.append(
            torch.nn.Conv2d(inputs, outputs, kernel[0], layer["stride"], device="meta")
            if kernel
            else torch.nn.Linear(inputs, outputs, device="meta")
        )
        modules.append(torch.nn.ReLU())
    return torch.nn.Sequential(*modules[:-1])
