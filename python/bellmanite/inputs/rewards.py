"""One reward structure or several named ones."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from ..convert import Floats, floats, is_sparse
from ..errors import InputError

Reward: TypeAlias = tuple[str, _core.RewardOn, Floats]

DEFAULT_NAME = "reward"
ON_STATE = _core.RewardOn.STATE
ON_PAIR = _core.RewardOn.PAIR
ON_TRANSITION = _core.RewardOn.TRANSITION


def named(rewards: object) -> Iterable[tuple[str, Any]]:
    if isinstance(rewards, np.ndarray) or not isinstance(rewards, Mapping) or is_sparse(rewards):
        return ((DEFAULT_NAME, rewards),)
    for name in rewards:
        if not isinstance(name, str):
            raise InputError(f"a dict of rewards has their names as keys, not {name!r}")
    return rewards.items()


def at_entries(rewards: Any, transitions: Any) -> Floats:
    """The rewards at the stored entries of a CSR matrix of the same shape, or at all dense ones."""
    if not is_sparse(transitions):
        return floats(rewards.toarray() if is_sparse(rewards) else rewards, "rewards")
    if transitions.nnz == 0:
        return np.zeros(0)
    rows = np.repeat(np.arange(transitions.shape[0]), np.diff(transitions.indptr))
    matrix = rewards.tocsr() if is_sparse(rewards) else rewards
    return floats(matrix[rows, transitions.indices], "rewards").ravel()
