"""A QuantEcon DiscreteDP, in either of its two forms."""

from typing import Any

from ..errors import InputError
from .arrays import from_arrays
from .options import Built, ModelOptions
from .pairs import from_pairs


def is_discrete_dp(value: object) -> bool:
    return all(hasattr(value, name) for name in ("R", "Q", "beta", "s_indices", "a_indices"))


def from_quantecon(ddp: Any, copy: bool, options: ModelOptions) -> Built:
    if not is_discrete_dp(ddp):
        raise InputError(f"expected a QuantEcon DiscreteDP, not {type(ddp).__name__}")
    if ddp.s_indices is None:
        return from_arrays(ddp.Q, ddp.R, "sas", options)
    return from_pairs(ddp.s_indices, ddp.a_indices, ddp.R, ddp.Q, copy, options)
