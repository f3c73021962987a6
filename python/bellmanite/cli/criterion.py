"""The criterion and the states that the command line names."""

from __future__ import annotations

from argparse import Namespace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from ..criteria import Average, Criterion, Discounted, FiniteHorizon, Reach, Total, with_discount
from ..errors import InputError
from ..inputs.options import StateSet
from ..labels import Label
from ..mdp import Mdp
from .source import example_in

if TYPE_CHECKING:
    from ..structured import StructuredModel

# The options of one criterion go together, and with no others.
_CRITERIA = (
    ("discount", "horizon"),
    ("discount_rate",),
    ("total", "until"),
    ("reach",),
    ("average",),
)
_NEEDS = {"avoid": "reach", "within": "reach", "durations": "average"}


def check_criterion_options(arguments: Namespace) -> None:
    """Finds what is wrong with them before the model is read, not after."""
    given = _given(arguments)
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise InputError(f"--{name} needs --{needed}")
    chosen = [min(given.intersection(names)) for names in _CRITERIA if given.intersection(names)]
    if len(chosen) > 1:
        first, second = (name.replace("_", "-") for name in chosen[:2])
        hint = "; limit the steps with --within" if chosen[:2] == ["horizon", "reach"] else ""
        raise InputError(f"--{first} and --{second} are different criteria{hint}")


def is_criterion_given(arguments: Namespace) -> bool:
    return any(map(_given(arguments).intersection, _CRITERIA))


def _given(arguments: Namespace) -> set[str]:
    options = vars(arguments).items()
    return {name for name, value in options if value is not None and value is not False}


def chosen_criterion(
    arguments: Namespace, mdp: Mdp | StructuredModel, default: Criterion | None = None
) -> Criterion:
    if arguments.horizon is not None:
        if arguments.discount is None:
            return with_discount(FiniteHorizon(arguments.horizon), mdp.discount)
        return FiniteHorizon(arguments.horizon, arguments.discount)
    if arguments.discount not in (None, 1) or arguments.discount_rate is not None:
        return Discounted(arguments.discount, rate=arguments.discount_rate)
    if arguments.reach:
        return Reach(_states(arguments.reach, mdp), _states(arguments.avoid, mdp), arguments.within)
    if arguments.average:
        return Average(arguments.durations)
    if arguments.total or arguments.until or arguments.discount == 1:
        return Total(_states(arguments.until, mdp))
    if default is None and mdp.discount is None and (example := example_in(arguments.model)):
        default = example.criterion
    if default is None and mdp.discount is None:
        raise InputError(
            "say what to optimise: --discount 0.99, --horizon 20, --total, --until STATES, "
            "--reach STATES or --average"
        )
    return with_discount(default, mdp.discount)


def state_named(text: str, mdp: Mdp | StructuredModel) -> Label:
    """The state that prints as `text`, or the only one in the set or expression `text`."""
    if not isinstance(mdp, Mdp):
        return mdp._states.parse(text)
    states = _one_option(text, mdp)
    members = mdp._members(states, "STATE")
    if len(members) != 1:
        raise InputError(f"{text} is {len(members):,} states, not one")
    return mdp.states[members[0]]


def _states(texts: list[str] | None, mdp: Mdp | StructuredModel) -> StateSet | None:
    if texts is None:
        return None
    if not isinstance(mdp, Mdp):
        raise InputError("a set of states needs a flat model, which bellmanite convert writes")
    sets = [_one_option(text, mdp) for text in texts]
    if len(sets) == 1:
        return sets[0]
    return list(compress(mdp.states, np.any([mdp.mask(states) for states in sets], axis=0)))


def _one_option(text: str, mdp: Mdp) -> StateSet:
    """A tuple may be typed without its brackets and spaces. What is no label is left as text."""
    if mdp._core.has_state_set(text):
        return text
    if isinstance(mdp.states, range):
        return int(text) if text.isdecimal() else text
    bare = text.strip("()").replace(" ", "")
    for state in mdp.states:
        if str(state) == text or (type(state) is tuple and ",".join(map(str, state)) == bare):
            return state
    return text
