"""Where a policy spends its time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from ..convert import (
    Floats,
    Listener,
    Positions,
    assign,
    check_keywords,
    check_listener,
    whole_number,
)
from ..criteria import Average, Criterion, FiniteHorizon, steps_of, with_discount
from ..errors import AccuracyError, InputError
from ..labels import Label
from ..mdp import Mdp
from ..pickling import Versioned
from ..policies import Policy
from ..solution import Solution
from ..text import counted, figure, printable, upper_bound
from .course import NO_LONG_RUN, Course, course_of, set_start


class Options(TypedDict, total=False):
    """The keywords of `occupancy`, where they are described."""

    start: object
    atol: float | None
    pairs: bool
    threads: int | None
    progress: Listener | None


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Versioned):
    """The share of its time that a policy spends in each state. NumPy takes it as an array."""

    mdp: Mdp
    probabilities: Floats
    """In the order of `mdp.states`, or with an axis for each variable. They sum to 1."""
    pair_probabilities: Floats | None
    """With `pairs=True`. States where the process has ended have no pairs to share theirs among."""
    error_bound: float
    """The errors of all states add up to no more than this, rounding included."""
    recurrent_classes: int | None
    """In the long run, the sets of states that the process may stay in for ever."""
    techniques: list[str]
    variables: Mapping[str, NDArray[Any]] | None = None
    """The values along each axis, for a structured model."""

    def probability(self, state: Label = None, /, **variables: Any) -> float:
        """The share of one state, which is given as for a solution's `value`."""
        if self.variables is None:
            return float(self.probabilities[self.mdp.state_index(state, **variables)])
        return float(self.probabilities.flat[self._axes.index(variables or state)])

    def marginal(self, variable: str) -> Floats:
        """The share of each value of one of `variables`, such as the distribution of wealth."""
        names = list(self.variables or ())
        if variable not in names:
            listed = ", ".join(names) or "only those of a structured model"
            raise InputError(f"unknown variable {variable!r}; there are {listed}")
        others = tuple(axis for axis, name in enumerate(names) if name != variable)
        return np.asarray(self.probabilities.sum(axis=others))

    def likeliest(self, count: int = 10) -> list[tuple[Label, float]]:
        """So many states with their probabilities, leaving out those that have none."""
        labels = self.mdp.states if self.variables is None else self._axes
        return [
            (labels[state], float(self.probabilities.flat[state]))
            for state in self._likeliest(whole_number(count, "count")).tolist()
        ]

    @property
    def _axes(self) -> Any:
        from ..structured.variables import Product, Variable

        return Product(
            "state", [Variable.declared(*axis) for axis in (self.variables or {}).items()]
        )

    def _likeliest(self, count: int) -> NDArray[np.intp]:
        held = np.flatnonzero(self.probabilities)
        return held[np.argsort(-self.probabilities.flat[held], kind="stable")[:count]]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return (np.array if copy else np.asarray)(self.probabilities, dtype)

    def __len__(self) -> int:
        return len(self.probabilities)

    def __repr__(self) -> str:
        held = int(np.count_nonzero(self.probabilities))
        shown = [f"{printable(state)} {figure(share, 4)}" for state, share in self.likeliest(3)]
        return (
            f"<Distribution over {counted(held, 'state')}: "
            f"{', '.join(shown + ['...'] * (held > len(shown)))}; "
            f"error at most {upper_bound(self.error_bound)}>"
        )


def occupancy(
    model: Any,
    policy: Policy | None = None,
    criterion: Criterion | None = None,
    **options: Unpack[Options],
) -> Distribution:
    """The share of its time that a policy spends in each state, weighed as the criterion weighs it.

    For Discounted that is (1 - discount) sum_t discount^t P(s_t = s); over a horizon, the mean over
    its steps; otherwise the long run. The process stays where the model or the criterion ends it.

    model: A model; or a solution or an agent, which brings its policy and criterion. A structured
        model is written out for that one policy, or whole over a finite horizon.
    start: A state, a dict of probabilities, or one for each state. The default is the model's, or
        without one that each state with actions is as likely.
    atol: The most that the errors of all states may add up to; 1e-6 by default.
    pairs: Also gives the share of each state-action pair.

    Raises AccuracyError, with the distribution as its `solution`, if `atol` cannot be proven.
    """
    return _distribution(model, policy, criterion, options)


def stationary_distribution(
    model: Any, policy: Policy | None = None, **options: Unpack[Options]
) -> Distribution:
    """The long-run share of time in each state, with the keywords of `occupancy`.

    Periodic chains need no special care. With several recurrent classes, each gets the probability
    of ending up in it from the start. A model without choices needs no policy.
    """
    own = model.criterion if isinstance(model, Solution) else None
    criterion = own if isinstance(own, Average) else Average()
    return _distribution(model, policy, criterion, options)


def visited_states(
    model: Any,
    policy: Policy | None = None,
    criterion: Criterion | None = None,
    *,
    start: object = None,
) -> list[Label]:
    """The states that a policy may get to from the start, however unlikely, in the model's order.

    A criterion, such as a solution's, stops it at its horizon or at the states where it ends.
    """
    if (structured := _structured_in(model)) is not None:
        positions = visited_positions(
            *_expanded(structured, model, policy, criterion, start, Average())
        )
        return [structured._states[position] for position in positions.tolist()]
    course = course_of(model, policy, criterion, default=Average())
    return list(course.mdp._states.take(visited_positions(course, start)).tolist())


def visited_positions(course: Course, start: object) -> Positions:
    options = _core.DistributionOptions()
    set_start(options, course.mdp, start)
    return _core.visited_states(*course.for_core(), options)


def _structured_in(subject: Any) -> Any:
    model = getattr(subject, "model", subject)
    return model if hasattr(model, "expand") and hasattr(model, "_simulate") else None


def _expanded(
    model: Any,
    subject: Any,
    policy: Any,
    criterion: Criterion | None,
    start: object,
    default: Criterion | None = None,
) -> tuple[Course, Floats | None]:
    """A structured model's course on a table, and its start there."""
    if subject is not model:
        if policy is None and subject._steps and criterion and not steps_of(criterion):
            raise InputError(NO_LONG_RUN)
        policy, criterion = (
            subject.policy if policy is None else policy,
            criterion or subject.criterion,
        )
    if policy is None and model.num_actions > 1:
        raise InputError("the model has choices, so it takes a policy, or pass a solution")
    criterion = with_discount(criterion or default, model.discount)
    model._criterion(criterion)  # Refuses those that have no meaning for it.
    options = _core.DistributionOptions()
    model._start(options, start)
    if policy is not None and isinstance(criterion, FiniteHorizon):
        bare = replace(criterion, terminal_values=None)
        course = Course(model.expand(), model._policy(policy, criterion), bare)
    else:
        course = course_of(model.expand(policy), None, criterion)
    return course, None if start is None else options.start.copy()


def _distribution(
    subject: Any, policy: Any, criterion: Criterion | None, given: Options
) -> Distribution:
    check_keywords(given, Options.__annotations__)
    start, axes = given.get("start"), None
    if (structured := _structured_in(subject)) is None:
        course = course_of(subject, policy, criterion)
    else:
        course, start = _expanded(structured, subject, policy, criterion, start)
        axes = structured.variables
    options = _core.DistributionOptions()
    for name in ("atol", "pairs", "threads"):
        assign(options, name, given.get(name))
    set_start(options, course.mdp, start)
    listener = check_listener(given.get("progress"))
    core, shortfall = _core.occupancy(*course.for_core(), options, listener)
    distribution = Distribution(
        course.mdp,
        core.probabilities.reshape([-1] if axes is None else list(map(len, axes.values()))),
        core.pair_probabilities if options.pairs else None,
        core.error_bound,
        core.recurrent_classes or None,
        core.techniques,
        axes,
    )
    if shortfall is not None:
        raise AccuracyError(shortfall, distribution)
    return distribution
