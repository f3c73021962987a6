"""Choosing among thousands of actions in a structured model without trying them all."""

from __future__ import annotations

from collections.abc import Callable

from numpy.typing import ArrayLike

from .. import _core
from ..convert import assign, floats
from ..errors import InputError
from ..structured.model import StructuredModel


def search(
    model: StructuredModel,
    *,
    rising_in: str | None = None,
    falling_in: str | None = None,
    concave: bool = False,
) -> None:
    """Tells a model what is believed of its best action, for `Discounted` and `Average`.

    The bounds come from full backups alone, so a false belief costs time and never accuracy.

    rising_in, falling_in: A state variable in which the best action is monotone.
    concave: Whether Q has one peak over the actions.
    """
    beliefs = _core.Beliefs()
    for name, variable in {"rising_in": rising_in, "falling_in": falling_in}.items():
        if variable is not None:
            assign(beliefs, name, _checked(model)._handle(variable))
    assign(beliefs, "concave", concave)
    _checked(model)._builder.search(_core.believing(beliefs))


def budget(
    model: StructuredModel,
    resources: Callable[..., ArrayLike] | ArrayLike,
    *,
    spending: ArrayLike | None = None,
    risk_aversion: float = 1,
    weight: float = 1,
) -> None:
    """Adds, as a model's first stage, the reward weight * u(resources - spending).

    Since u is concave, a full backup then tries only a few actions in each state, with nothing
    assumed. An action that leaves nothing to consume is unavailable.

    resources: A NumPy function whose parameters name state variables, or an array by state.
    spending: For each action, never falling. The default is the value of the only choice.
    risk_aversion: u(c) is c^(1 - risk_aversion) / (1 - risk_aversion), or log c at 1.
    """
    core = _core.Budget()
    core.resources = _checked(model)._values(resources, "resources")
    if spending is not None:
        core.spending = floats(spending, "spending")
    assign(core, "risk_aversion", risk_aversion)
    assign(core, "weight", weight)
    _core.add_budget(model._builder, core)


def _checked(model: object) -> StructuredModel:
    if isinstance(model, StructuredModel):
        return model
    raise InputError(f"expected a StructuredModel, not {type(model).__name__}")
