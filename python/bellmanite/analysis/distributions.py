"""Where a policy spends its time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from ..convert import Floats, Positions, assign, check_keywords
from ..criteria import Average, Criterion
from ..errors import AccuracyError
from ..labels import Label
from ..mdp import Mdp
from ..policies import Policy
from ..solution import Solution
from ..text import counted, figure, printable, upper_bound
from .course import Course, Listener, check_listener, course_of, set_start


class Options(TypedDict, total=False):
    """The keywords of `occupancy`, where they are described."""

    start: object
    atol: float | None
    pairs: bool
    threads: int | None
    progress: Listener | None


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """The share of its time that a policy spends in each state. NumPy takes it as an array."""

    mdp: Mdp
    probabilities: Floats
    """In the order of `mdp.states`. They sum to 1."""
    pair_probabilities: Floats | None
    """With `pairs=True`. States where the process has ended have no pairs to share theirs among."""
    error_bound: float
    """The errors of all states add up to no more than this, rounding included."""
    recurrent_classes: int | None
    """In the long run, the sets of states that the process may stay in for ever."""
    techniques: list[str]

    def probability(self, state: Label) -> float:
        return float(self.probabilities[self.mdp.state_index(state)])

    def likeliest(self, count: int = 10) -> list[tuple[Label, float]]:
        """So many states with their probabilities, leaving out those that have none."""
        return [
            (self.mdp.states[state], float(self.probabilities[state]))
            for state in self._likeliest(count).tolist()
        ]

    def _likeliest(self, count: int) -> NDArray[np.intp]:
        held = np.flatnonzero(self.probabilities)
        return held[np.argsort(-self.probabilities[held], kind="stable")[:count]]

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
    model: Mdp | Solution,
    policy: Policy | None = None,
    criterion: Criterion | None = None,
    **options: Unpack[Options],
) -> Distribution:
    """The share of its time that a policy spends in each state, weighed as the criterion weighs it.

    For Discounted that is (1 - discount) sum_t discount^t P(s_t = s); over a horizon, the mean over
    its steps; otherwise the long run. The process stays where the model or the criterion ends it.

    model: A model; or a solution, which brings its policy and criterion.
    start: A state, a dict of probabilities, or one for each state. The default is the model's, or
        without one that each state with actions is as likely.
    atol: The most that the errors of all states may add up to; 1e-6 by default.
    pairs: Also gives the share of each state-action pair.

    Raises AccuracyError, with the distribution as its `solution`, if `atol` cannot be proven.
    """
    return _distribution(course_of(model, policy, criterion), options)


def stationary_distribution(
    model: Mdp | Solution, policy: Policy | None = None, **options: Unpack[Options]
) -> Distribution:
    """The long-run share of time in each state, with the keywords of `occupancy`.

    Periodic chains need no special care. With several recurrent classes, each gets the probability
    of ending up in it from the start. A model without choices needs no policy.
    """
    own = model.criterion if isinstance(model, Solution) else None
    criterion = own if isinstance(own, Average) else Average()
    return _distribution(course_of(model, policy, criterion), options)


def visited_states(
    model: Mdp | Solution,
    policy: Policy | None = None,
    criterion: Criterion | None = None,
    *,
    start: object = None,
) -> list[Label]:
    """The states that a policy may get to from the start, however unlikely, in the model's order.

    A criterion, such as a solution's, stops it at its horizon or at the states where it ends.
    """
    course = course_of(model, policy, criterion, default=Average())
    return list(course.mdp._states.take(visited_positions(course, start)).tolist())


def visited_positions(course: Course, start: object) -> Positions:
    options = _core.DistributionOptions()
    set_start(options, course.mdp, start)
    return _core.visited_states(*course.for_core(), options)


def _distribution(course: Course, given: Options) -> Distribution:
    check_keywords(given, Options.__annotations__)
    options = _core.DistributionOptions()
    for name in ("atol", "pairs", "threads"):
        assign(options, name, given.get(name))
    set_start(options, course.mdp, given.get("start"))
    listener = check_listener(given.get("progress"))
    core, shortfall = _core.occupancy(*course.for_core(), options, listener)
    distribution = Distribution(
        course.mdp,
        core.probabilities,
        core.pair_probabilities if options.pairs else None,
        core.error_bound,
        core.recurrent_classes or None,
        core.techniques,
    )
    if shortfall is not None:
        raise AccuracyError(shortfall, distribution)
    return distribution
