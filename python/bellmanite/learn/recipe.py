"""All that an agent is made from, in a form that can be saved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import assign, floats, whole_number
from ..errors import InputError
from ..pair_tables import to_pairs
from . import behavior, features, networks, temporal_options
from .environments import Environment

DEFAULT_DISCOUNT = 0.99


@dataclass(frozen=True)
class Decay:
    """A straight line from `start` to `end` over the first `steps`, and `end` from then on."""

    start: float
    end: float
    steps: float


class Settings(TypedDict, total=False):
    discount: float | None
    """The default is the model's own, or else 0.99."""
    seed: int
    step_size: float | Decay | None
    epsilon: float | Decay | None
    initial: ArrayLike | None
    """Where the values or the weights begin: one number, or an array like them."""
    minimize: bool | None
    reward: str | None
    max_episode_steps: int | None
    """Truncates episodes; 0 means never. The default is the environment's own limit."""
    exploring_starts: bool | None


@dataclass(frozen=True)
class Recipe:
    """Its dicts hold numbers, texts, arrays, lists and dicts of those, and the user's functions."""

    method: str
    parameters: dict[str, Any]
    settings: dict[str, Any]

    @classmethod
    def of(
        cls, env: Environment, method: str, parameters: dict[str, Any], options: Mapping[str, Any]
    ) -> Recipe:
        settings = {name: options.get(name) for name in Settings.__annotations__}
        settings |= objective(env, options) | {"reward": getattr(env, "reward", None)}
        for name in ("step_size", "epsilon"):
            if (given := settings[name]) is not None:
                line = astuple(given) if isinstance(given, Decay) else (given, given, 1)
                settings[name] = [*floats(line[:2], name).tolist(), whole_number(line[2], "steps")]
        if settings["epsilon"] is not None and "policy" in parameters:
            raise InputError(f"{method} follows the policy that it is given, so it has no epsilon")
        if settings["step_size"] is not None and method == "lstd":
            raise InputError("lstd solves for its weights, so it has no step_size")
        if settings["initial"] is not None:
            initial = floats(settings["initial"], "initial")
            is_q = initial.ndim == 2 and not parameters.keys() & {"features", "options"}
            if is_q and env.mdp is not None:
                initial = to_pairs(env.mdp, initial, "initial")
            # An earlier agent's q is infinite where an action is unavailable.
            settings["initial"] = np.where(
                np.isinf(initial) & bool(initial.ndim), 0, initial
            ).ravel()
        return cls(method, described(env, parameters), settings)

    def to_core(self, env: Environment) -> tuple[_core.MethodParameters, _core.LearnSettings]:
        if self.method in networks.METHODS:
            method = networks.to_core(env, self.method, self.parameters)
        else:
            method = method_to_core(env, self.parameters)
        method.name = self.method
        settings = _core.LearnSettings()
        for name in ("discount", "seed", "initial", "minimize"):
            assign(settings, name, self.settings[name])
        for name in ("step_size", "epsilon"):
            if self.settings[name] is not None:
                try:
                    assign(settings, name, _core.Schedule(*self.settings[name]))
                except TypeError:
                    raise InputError(f"{name} must be a number or a Decay") from None
        settings.episodes = episode_rules(self.settings)
        return method, settings


def objective(env: Environment, options: Mapping[str, Any]) -> dict[str, Any]:
    """The discount and the direction: as asked, or else the model's."""
    discount, minimize = options.get("discount"), options.get("minimize")
    if env.mdp is not None:
        discount = env.mdp.discount if discount is None else discount
        minimize = env.mdp.minimize if minimize is None else minimize
    return {
        "discount": DEFAULT_DISCOUNT if discount is None else discount,
        "minimize": False if minimize is None else minimize,
    }


def episode_rules(options: Mapping[str, Any]) -> _core.EpisodeRules:
    rules = _core.EpisodeRules()
    for name in ("max_episode_steps", "exploring_starts"):
        assign(rules, name, options.get(name))
    return rules


def described(env: Environment, parameters: dict[str, Any]) -> dict[str, Any]:
    found = dict(parameters)
    if "features" in found:
        found["features"] = features.described(env, found["features"])
    if "options" in found:
        found["options"] = temporal_options.described(env, found["options"])
    if "policy" in found:
        found["policy"] = behavior.described(env, found["policy"])
    if (followed := found.pop("behavior", None)) is not None:
        found["behavior"] = behavior.described(env, followed)
    return found


def method_to_core(env: Environment, parameters: dict[str, Any]) -> _core.MethodParameters:
    core = _core.MethodParameters()
    for name, value in parameters.items():
        if name == "features":
            core.features = features.to_core(env, value)
        elif name == "options":
            core.options = temporal_options.to_core(value)
        elif name == "policy":
            core.set_policy(behavior.to_core(env, value))
        elif name == "behavior":
            core.set_behavior(behavior.to_core(env, value))
        else:
            assign(core, name, value)
    return core
