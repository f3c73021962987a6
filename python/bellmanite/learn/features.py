"""The features of a linear value function.

They are laid over the observation. For a model, that is the state's label if all labels are
integers or tuples of one length, and otherwise its position. `low` and `high` bound the region that
features cover, and default to the environment's own.
What lies outside counts as the nearest point inside.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assign, floats, is_sparse, whole_number
from ..errors import InputError
from ..labels import number
from .environments import Environment, environment


@dataclass(frozen=True, eq=False)
class _OverBox:
    _: KW_ONLY
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class TileCoding(_OverBox):
    """Overlapping grids, in each of which one tile is 1.

    tiles: A tile is this many times narrower than the range, in each dimension or in all.
    max_features: More tiles than this are hashed.
    """

    tilings: int = 8
    tiles: int | Sequence[int] = 8
    max_features: int = 2**20


@dataclass(frozen=True, eq=False)
class RadialBasis(_OverBox):
    """Gaussians on a grid of `centers` in each dimension, and a constant.

    width: The standard deviation, in distances between centres.
    """

    centers: int | Sequence[int] = 5
    width: float = 0.75


@dataclass(frozen=True, eq=False)
class Fourier(_OverBox):
    """cos(pi c . x) for every c in {0..order}^d, with x scaled to [0, 1]."""

    order: int = 3


@dataclass(frozen=True, eq=False)
class Polynomial(_OverBox):
    """Every product of at most `degree` entries, with each scaled to [-1, 1]."""

    degree: int = 2


@dataclass(frozen=True, eq=False)
class Aggregation:
    """One feature for each group of states.

    groups: A label for each state, or a function that gives it. Integers are sorted, and other
        labels keep their order of first appearance.
    """

    groups: Sequence[Any] | ArrayLike | Callable[[Any], Any]


Features: TypeAlias = _OverBox | Aggregation | ArrayLike | Callable[[Any], ArrayLike]
"""One of the kinds above, a table of states by features, or a function of the observation."""

Described: TypeAlias = dict[str, Any] | Callable[[Any], ArrayLike]
"""The kind and its parameters, as they are saved; or a function that cannot be tabulated."""


def features_of(features: Features, source: Any, observation: Any) -> Floats:
    """The vector that a learner on this model or environment sees for one observation."""
    env = environment(source)
    return to_core(env, described(env, features)).of(env._task, env._to_core(observation))


def described(env: Environment, features: Any) -> Described:
    if isinstance(features, type):
        raise InputError(f"expected features, not their class; write {features.__name__}()")
    if isinstance(features, _OverBox):
        parameters = {"kind": type(features).__name__} | vars(features)
        for name in ("low", "high"):
            given = parameters[name]
            parameters[name] = floats([] if given is None else given, name).ravel()
        for name in parameters.keys() & {"tiles", "centers"}:
            parameters[name] = [whole_number(n, name) for n in np.ravel(parameters[name]).tolist()]
        return parameters
    if isinstance(features, Aggregation):
        groups: Any = features.groups
        if callable(groups):
            groups = [groups(state) for state in env._listed("Aggregation")]
        column = groups if isinstance(groups, np.ndarray) and groups.ndim == 1 else list(groups)
        return {"kind": "Aggregation", "groups": number("group", column)[1]}
    if callable(features):
        if env.mdp is None:
            return features  # type: ignore[no-any-return]
        features = _tabulated(env.mdp.states, env.mdp.terminal.tolist(), features)
    rows = floats(features.toarray() if is_sparse(features) else features, "features")
    if rows.ndim != 2:
        raise InputError(
            "features are TileCoding, RadialBasis, Fourier, Polynomial, Aggregation, a function or "
            f"a table of states by features, not {reprlib.repr(features)}"
        )
    return {"kind": "table", "size": rows.shape[1], "rows": rows.flatten()}


def to_core(env: Environment, features: Described) -> _core.FeatureParameters:
    core = _core.FeatureParameters()
    if callable(features):
        core.kind, core.size = "function", np.size(features(env._example()))
        core.set_function(lambda state, numbers: features(env._from_core(state, numbers)))
        return core
    for name, value in features.items():
        if name not in ("low", "high"):
            assign(core, name, value)
    if "low" in features:
        core.set_box(features["low"], features["high"])
    return core


def _tabulated(states: Sequence[Any], terminal: list[bool], features: Callable[[Any], Any]) -> Any:
    rows = {
        position: floats(features(state), f"state {state}: the features").ravel()
        for position, state in enumerate(states)
        if not terminal[position]
    }
    table = np.zeros((len(states), len(next(iter(rows.values())))))
    for position, row in rows.items():
        if len(row) != table.shape[1]:
            raise InputError(
                f"state {states[position]}: {len(row)} features, and others have {table.shape[1]}"
            )
        table[position] = row
    return table
