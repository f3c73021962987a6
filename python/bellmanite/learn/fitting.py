"""Linear methods that work on a whole model, or on a batch of samples, at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import (
    Floats,
    assign,
    check_keywords,
    check_listener,
    floats,
    real_number,
    whole_number,
)
from ..errors import InputError
from ..policies import Policy
from ..text import counted
from .environments import Environment, environment
from .estimates import Estimates
from .features import Features
from .recipe import Recipe, described, episode_rules, method_to_core, objective


class FitOptions(TypedDict, total=False):
    discount: float | None
    samples: float | None
    """Of random actions. By default a model is used exactly, and an environment gives 50,000."""
    seed: int
    minimize: bool | None
    reward: str | None
    max_episode_steps: int | None
    exploring_starts: bool | None
    """Without this or `max_episode_steps`, a simulator draws a state for each sample."""
    max_iterations: int | None
    rtol: float | None
    """The largest change of an action value at the end, as a share of the largest value."""
    progress: Callable[[_core.Progress], object] | None


class Fit(Estimates):
    """Action values that were fitted to a batch."""

    converged: bool
    iterations: int

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return f"<Fit: {state} after {counted(self.iterations, 'iteration')}>"


def lspi(source: Any, features: Features, **common: Unpack[FitOptions]) -> Fit:
    """Least-squares policy iteration. It may cycle among policies, so look at `converged`."""
    return _fitted(_core.lspi, source, features, common)


def fitted_value_iteration(source: Any, features: Features, **common: Unpack[FitOptions]) -> Fit:
    """Fits Q to r + discount * max Q(s') by least squares, over and over."""
    return _fitted(_core.fitted_value_iteration, source, features, common)


def _fitted(
    method: Callable[..., Any], source: Any, features: Features, options: FitOptions
) -> Fit:
    check_keywords(options, FitOptions.__annotations__)
    env = environment(source, options.get("reward"))
    given = dict(options) | objective(env, options)
    core = _core.FitOptions()
    for name in ("discount", "samples", "seed", "minimize", "max_iterations"):
        assign(core, name, given.get(name))
    if (rtol := options.get("rtol")) is not None:
        core.rtol = real_number(rtol, "rtol")
    if given.get("max_episode_steps") is not None or given.get("exploring_starts") is not None:
        core.episodes = episode_rules(given)
    parameters = described(env, {"features": features})
    chosen = method_to_core(env, parameters)
    function, *outcome = method(
        env._task, chosen.features, core, check_listener(options.get("progress"))
    )
    fit = Fit(env, _holding(env, "linear_sarsa", parameters, objective(env, options)), function)
    fit.converged, fit.iterations = outcome
    return fit


def _holding(
    env: Environment, method: str, parameters: dict[str, Any], settings: dict[str, Any]
) -> Recipe:
    """That of an agent with the same kind of weights."""
    return replace(Recipe.of(env, method, {}, settings), parameters=parameters)


@dataclass(frozen=True)
class PredictionErrors:
    """Roots of weighted mean squares."""

    value: float
    """The distance from the policy's true values."""
    bellman: float
    """The distance from their own backup."""
    projected_bellman: float
    """The part of that which the features can express."""


class ExactPrediction:
    """What the linear prediction methods aim at, worked out from a model without sampling.

    weighting: How much each state counts: an array or "uniform". By default, as often as the policy
        visits it.
    """

    def __init__(
        self,
        mdp: Any,
        features: Features,
        policy: Policy | None = None,
        *,
        discount: float | None = None,
        weighting: ArrayLike | str | None = None,
        reward: str | None = None,
    ) -> None:
        self._env = env = environment(mdp, reward)
        if env.mdp is None:
            raise InputError("exact prediction needs a model")
        if isinstance(weighting, str) and weighting == "uniform":
            weighting = np.ones(env.mdp.num_states)
        parameters = described(env, {"features": features, "policy": policy})
        self._recipe = _holding(env, "linear_td", parameters, {"discount": discount})
        self._core = _core.ExactPrediction.make(
            env._task,
            method_to_core(env, parameters),
            real_number(self._recipe.settings["discount"], "discount"),
            floats([] if weighting is None else weighting, "weighting"),
        )

    @property
    def weighting(self) -> Floats:
        """For each state. It sums to 1."""
        return self._core.weighting

    def td_fixed_point(self) -> Estimates:
        """Where the projected Bellman error is 0: the limit of LSTD, and of TD if it has one."""
        return self._estimates(self._core.td_fixed_point())

    def least_residual(self) -> Estimates:
        """Bellman residual minimisation: the limit of `residual_gradient`."""
        return self._estimates(self._core.least_residual())

    def best_fit(self) -> Estimates:
        """The closest that the features come to the true values."""
        return self._estimates(self._core.best_fit())

    def expected_updates(
        self, weights: ArrayLike, updates: int, step_size: float, correction_step_size: float = 0
    ) -> Estimates:
        """TD from these weights without its noise; with a `correction_step_size`, TDC."""
        start, count = floats(weights, "weights"), whole_number(updates, "updates")
        return self._estimates(
            self._core.expected_updates(
                start,
                count,
                real_number(step_size, "step_size"),
                real_number(correction_step_size, "correction_step_size"),
            )
        )

    def errors(self, weights: ArrayLike) -> PredictionErrors:
        """How far the values of these weights are from the true ones, and from their backup."""
        return PredictionErrors(*self._core.errors(floats(weights, "weights")))

    def _estimates(self, function: _core.ValueFunction) -> Estimates:
        return Estimates(self._env, self._recipe, function)
