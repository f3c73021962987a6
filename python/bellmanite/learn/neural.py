"""Q-learning with neural networks. Each method gives an `Agent`, as those of `methods` do.

Beside the keywords here they take those of `Options`, where `step_size` is Adam's.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from ..convert import check_keywords
from . import networks, weights
from .agent import Agent, Options, trained
from .environments import environment


class NetworkOptions(TypedDict, total=False):
    hidden: Sequence[int] | None
    """The dense layers. By default (64, 64); after convolutions (128,), or (512,) if large."""
    convolutions: Sequence[Sequence[int]] | None
    """(filters, kernel, stride) for each. By default pixels get some, and vectors none."""
    dueling: bool
    one_hot: bool | None
    """Gives each numbered state an input of its own. By default, if there are at most 1,024."""
    scale_inputs: bool
    max_gradient_norm: float
    batch_size: int
    updates: int
    weights: str | os.PathLike[str] | None
    """A safetensors file to begin from. It sets the network's shape.

    Except on a model, the defaults of `discount` and `minimize` are those that it was saved with.
    """
    network: Any
    """A `torch.nn.Module` or a `QNetwork`, to be trained in place of the built-in network."""
    instruction_set: str | None


class DqnOptions(Options, NetworkOptions, total=False):
    double: bool
    n: int
    prioritized: bool
    priority_exponent: float
    importance_exponent: float
    hold: int
    """A random action is held for 1 to so many steps."""
    buffer_size: int
    warm_up: int
    train_every: int
    """So many steps bring `updates` updates."""
    target_every: int
    """In steps. The target network then moves `target_share` of the way to the online one."""
    target_share: float
    huber: float | None
    reward_scale: float | None


class FittedOptions(Options, NetworkOptions, total=False):
    samples: int
    """So many steps make an iteration, of `updates` updates."""


class FeudalOptions(DqnOptions, total=False):
    period: int
    """The steps from one goal to the next."""
    worker_discount: float
    worker_epsilon: float


KEYWORDS = {
    method: [name for name in options.__annotations__ if name not in Options.__annotations__]
    for method, options in (
        ("dqn", DqnOptions),
        ("neural_fitted_value_iteration", FittedOptions),
        ("feudal", FeudalOptions),
    )
}
"""Those of each method that are not in `Options`."""


def dqn(source: Any, **keywords: Unpack[DqnOptions]) -> Agent:
    """Double DQN, with experience replay and a target network, from vectors or from pixels."""
    return _trained("dqn", source, keywords)


def neural_fitted_value_iteration(source: Any, **keywords: Unpack[FittedOptions]) -> Agent:
    """Value iteration for a model that can be simulated, but not listed.

    Each iteration draws transitions from scattered states, and fits the network to their backups.
    """
    return _trained("neural_fitted_value_iteration", source, keywords)


def feudal(source: Any, **keywords: Unpack[FeudalOptions]) -> Agent:
    """A manager that picks a direction every `period` steps, and a worker paid to follow it."""
    return _trained("feudal", source, keywords)


def _trained(method: str, source: Any, options: Mapping[str, Any]) -> Agent:
    check_keywords(options, [*KEYWORDS[method], *Options.__annotations__])
    common: Any = {key: it for key, it in options.items() if key not in KEYWORDS[method]}
    own = {key: it for key, it in options.items() if key not in common and it is not None}
    env = environment(source, common.get("reward"))
    if "weights" in own:
        own["weights"], objective = weights.read(own["weights"])
        # Otherwise a network of costs would be maximised. A model states its own objective.
        if env.mdp is None:
            common |= {key: it for key, it in objective.items() if common.get(key) is None}
    return trained(method, env, networks.described(env, own), common)
