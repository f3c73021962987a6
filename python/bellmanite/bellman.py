"""The Bellman equations, a step at a time.

V is a vector by state, or a dict in which other states are 0. Q is a table of states by actions, or
a vector by pair. 0 <= discount <= 1. Each call is at most one pass over the transitions, and takes
`minimize`, `reward`, `threads` and `instruction_set` as `solve` does.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .convert import Floats, assigned, check_keywords, real_number
from .inputs.options import by_state
from .labels import Label
from .mdp import Mdp, as_model
from .pair_tables import to_pairs, to_table
from .policies import Policy, StochasticPolicy, stationary

Values: TypeAlias = ArrayLike | Mapping[Label, float]


class BackupOptions(TypedDict, total=False):
    minimize: bool
    reward: str | None
    threads: int | None
    instruction_set: str | None


def q_from_v(
    mdp: Mdp, v: Values, discount: float, *, pairs: bool = False, **options: Unpack[BackupOptions]
) -> Floats:
    """Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) V(s'), as a table unless `pairs`."""
    mdp = as_model(mdp)
    q = _core.q_from_v(
        mdp._core, _v(mdp, v), real_number(discount, "the discount"), _core_options(mdp, options)
    )
    return q if pairs else _table(mdp, q, options)


def v_from_q(
    mdp: Mdp, q: ArrayLike, policy: Policy | None = None, **options: Unpack[BackupOptions]
) -> Floats:
    """V(s) = max_a Q(s, a), or sum_a policy(a | s) Q(s, a). A terminal state gets 0."""
    mdp = as_model(mdp)
    by_pair, core_options = to_pairs(mdp, q, "Q"), _core_options(mdp, options)
    if policy is None:
        return _core.v_from_q(mdp._core, by_pair, core_options)
    return _core.policy_v_from_q(mdp._core, by_pair, stationary(mdp, policy))


def optimality_backup(
    mdp: Mdp, v: Values, discount: float, **options: Unpack[BackupOptions]
) -> Floats:
    """The optimality operator on V: v_from_q(q_from_v(V))."""
    mdp = as_model(mdp)
    return _core.optimality_backup(
        mdp._core, _v(mdp, v), real_number(discount, "the discount"), _core_options(mdp, options)
    )


def optimality_backup_q(
    mdp: Mdp, q: ArrayLike, discount: float, **options: Unpack[BackupOptions]
) -> Floats:
    """The optimality operator on Q: q_from_v(v_from_q(Q)), in the form that Q was given in."""
    mdp = as_model(mdp)
    by_pair = _core.optimality_backup_q(
        mdp._core,
        to_pairs(mdp, q, "Q"),
        real_number(discount, "the discount"),
        _core_options(mdp, options),
    )
    return by_pair if np.ndim(q) == 1 else _table(mdp, by_pair, options)


def expectation_backup(
    mdp: Mdp, policy: Policy, v: Values, discount: float, **options: Unpack[BackupOptions]
) -> Floats:
    """The expectation operator on V: v_from_q(q_from_v(V), policy)."""
    mdp = as_model(mdp)
    return _core.expectation_backup(
        mdp._core,
        stationary(mdp, policy),
        _v(mdp, v),
        real_number(discount, "the discount"),
        _core_options(mdp, options),
    )


def expectation_backup_q(
    mdp: Mdp, policy: Policy, q: ArrayLike, discount: float, **options: Unpack[BackupOptions]
) -> Floats:
    """The expectation operator on Q: q_from_v(v_from_q(Q, policy)), in the form of Q."""
    mdp = as_model(mdp)
    by_pair = _core.expectation_backup_q(
        mdp._core,
        stationary(mdp, policy),
        to_pairs(mdp, q, "Q"),
        real_number(discount, "the discount"),
        _core_options(mdp, options),
    )
    return by_pair if np.ndim(q) == 1 else _table(mdp, by_pair, options)


def bellman_residual(
    mdp: Mdp, v: Values, discount: float, **options: Unpack[BackupOptions]
) -> Floats:
    """optimality_backup(V) - V. No value is further off than the largest over 1 - discount."""
    mdp = as_model(mdp)
    return _core.bellman_residual(
        mdp._core, _v(mdp, v), real_number(discount, "the discount"), _core_options(mdp, options)
    )


def greedy_policy(
    mdp: Mdp, v: Values, discount: float, **options: Unpack[BackupOptions]
) -> NDArray[Any]:
    """The first action of each state that attains the best Q, in the form of `Solution.policy`."""
    mdp = as_model(mdp)
    positions = _core.greedy_policy(
        mdp._core, _v(mdp, v), real_number(discount, "the discount"), _core_options(mdp, options)
    )
    return mdp._actions.take(positions)


def greedy_policy_q(mdp: Mdp, q: ArrayLike, **options: Unpack[BackupOptions]) -> NDArray[Any]:
    """`greedy_policy` for a given Q."""
    mdp = as_model(mdp)
    positions = _core.greedy_policy_q(mdp._core, to_pairs(mdp, q, "Q"), _core_options(mdp, options))
    return mdp._actions.take(positions)


def uniform_policy(mdp: Mdp) -> StochasticPolicy:
    """The policy that takes each of a state's actions equally often."""
    mdp = as_model(mdp)
    return StochasticPolicy(_core.uniform_policy(mdp._core))


def _v(mdp: Mdp, v: Values) -> Floats:
    return by_state(v, mdp._states, "V")


def _table(mdp: Mdp, q: Floats, options: BackupOptions) -> Floats:
    return to_table(mdp, q, _core_options(mdp, options).minimize, "pairs=True")


def _core_options(mdp: Mdp, options: BackupOptions) -> _core.BackupOptions:
    check_keywords(options, BackupOptions.__annotations__)
    core = _core.BackupOptions()
    core.minimize = mdp.minimize
    return assigned(core, options)
