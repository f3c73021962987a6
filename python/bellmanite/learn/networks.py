"""The options of a method with networks as C++ takes them, and a network of the user's own."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import assign, whole_number
from ..errors import InputError
from . import weights
from .environments import Environment

Batch = NDArray[np.float32]

METHODS: dict[str, Any] = {
    "dqn": _core.Dqn,
    "neural_fitted_value_iteration": _core.NeuralFittedValueIteration,
    "feudal": _core.Feudal,
}


@runtime_checkable
class QNetwork(Protocol):
    """What `network=` takes, other than a `torch.nn.Module`: a network, its target and optimiser.

    Values have a row for each observation and a column for each action, and are maximised.
    """

    def values(self, observations: Batch) -> ArrayLike:
        """Of the online network."""

    def target_values(self, observations: Batch) -> ArrayLike:
        """Of the target network."""

    def training_values(self, observations: Batch) -> ArrayLike:
        """As `values`, with `descend` to follow."""

    def descend(self, gradient: Batch, step_size: float) -> None:
        """One step of the optimiser, given the loss's gradient by the training values."""

    def update_target(self, share: float) -> None:
        """Moves the target this share of the way to the online network."""

    def frozen(self) -> Callable[[Batch], ArrayLike]:
        """`values` as it is now."""

    def save(self) -> bytes:
        """Both networks and the optimiser, for a checkpoint."""

    def restore(self, saved: bytes) -> None:
        """Goes back to what `save` gave."""


class _Bridge:
    """Gives a QNetwork's arrays their shapes, since those of C++ are flat."""

    def __init__(self, env: Environment, network: QNetwork) -> None:
        self.network = network
        self._shape, self._actions = env.shape, env.num_actions

    def ask(self, name: str, inputs: Batch, count: int) -> Batch:
        return self._values(getattr(self.network, name), inputs, count)

    def descend(self, gradient: Batch, step_size: float) -> None:
        self.network.descend(gradient.reshape(-1, self._actions), step_size)

    def frozen(self) -> Callable[[Batch, int], Batch]:
        return partial(self._values, self.network.frozen())

    def _values(self, function: Callable[[Batch], ArrayLike], inputs: Batch, count: int) -> Batch:
        rows = count // self._actions
        is_one_hot = inputs.size != rows * math.prod(self._shape)
        given = inputs.reshape(rows, *((-1,) if is_one_hot else self._shape))
        values = np.ascontiguousarray(function(given), np.float32)
        if values.shape != (rows, self._actions):
            raise InputError(
                f"for inputs of shape {given.shape}, the network must give values of shape "
                f"{(rows, self._actions)}, not {values.shape}"
            )
        return values


def described(env: Environment, given: Mapping[str, Any]) -> dict[str, Any]:
    """As a Recipe keeps them."""
    found: dict[str, Any] = {**given, "brightest": env._brightest}
    try:
        if "hidden" in found:
            found["hidden"] = [whole_number(units, "hidden") for units in found["hidden"]]
        if "convolutions" in found:
            found["convolutions"] = [
                [whole_number(number, "convolutions") for number in layer]
                for layer in found["convolutions"]
            ]
    except TypeError:
        raise InputError("hidden is a list of sizes, and convolutions one of triples") from None
    return found


def to_core(env: Environment, name: str, parameters: Mapping[str, Any]) -> _core.MethodParameters:
    method = METHODS[name]()
    levels = getattr(method, "levels", method)
    for key, value in parameters.items():
        if key == "convolutions":
            try:
                value = [_core.Convolution(*layer) for layer in value]
            except TypeError:
                raise InputError("each convolution is (filters, kernel, stride)") from None
        elif key == "weights":
            value = [weights.to_core(layer) for layer in value]
        if key != "network":
            owners = (it for it in (method, levels) if hasattr(it, key))
            assign(next(owners, levels.network), key, value)
    if "network" in parameters:
        own = _as_q_network(parameters["network"], levels.network.max_gradient_norm)
        levels.network.set_own(_Bridge(env, own))
    core = _core.MethodParameters()
    core.use(method)
    return core


def _as_q_network(given: Any, max_gradient_norm: float) -> QNetwork:
    if isinstance(given, type):
        raise InputError(f"network must be an instance, not the class {given.__name__}")
    if isinstance(given, QNetwork):
        return given
    if not hasattr(given, "named_parameters"):
        raise InputError(
            f"network must be a torch.nn.Module or a QNetwork, not {reprlib.repr(given)}"
        )
    from .torch_network import TorchNetwork

    return TorchNetwork(given, max_gradient_norm)
