"""The methods that learn step by step. Each takes the keywords of `Options`, and gives an `Agent`.

`source` is a model, a native simulator, or a Gymnasium environment or its ID. A `policy` is what
`bm.evaluate` takes, or a function of the observation; by default all actions are as likely.
"""

from collections.abc import Iterable
from typing import Any, Unpack

from ..policies import Policy
from .agent import Agent, Options, trained
from .features import Features, TileCoding
from .temporal_options import Option

_TILES = TileCoding()


def monte_carlo(
    source: Any,
    policy: Policy | None = None,
    *,
    first_visit: bool = True,
    **common: Unpack[Options],
) -> Agent:
    """Predicts a policy's values as the mean of whole returns."""
    return _trained("monte_carlo", locals())


def td(
    source: Any,
    policy: Policy | None = None,
    *,
    n: int = 1,
    lambda_: float = 0,
    accumulating: bool = False,
    **common: Unpack[Options],
) -> Agent:
    """Predicts a policy's values by TD(0), n-step TD or TD(lambda).

    accumulating: A visit adds 1 to a state's trace, instead of setting it to 1.
    """
    return _trained("td", locals())


def q_learning(source: Any, **common: Unpack[Options]) -> Agent:
    """Learns the optimal action values, from the target r + discount * max Q(s')."""
    return _trained("q_learning", locals())


def double_q_learning(source: Any, **common: Unpack[Options]) -> Agent:
    """Q-learning with one table to pick the next action and another to value it."""
    return _trained("double_q_learning", locals())


def sarsa(
    source: Any, *, lambda_: float = 0, accumulating: bool = False, **common: Unpack[Options]
) -> Agent:
    """SARSA or SARSA(lambda): learns the values of the exploring policy while it improves it."""
    return _trained("sarsa", locals())


def expected_sarsa(source: Any, **common: Unpack[Options]) -> Agent:
    """SARSA with the expectation over the next action in place of a sample."""
    return _trained("expected_sarsa", locals())


def dyna_q(source: Any, *, planning_steps: int = 10, **common: Unpack[Options]) -> Agent:
    """Q-learning, with further updates after each step from the outcomes seen so far."""
    return _trained("dyna_q", locals())


def prioritized_sweeping(
    source: Any, *, planning_steps: int = 10, threshold: float = 0, **common: Unpack[Options]
) -> Agent:
    """Backs up first the pairs whose targets have moved the most, on the outcomes seen so far."""
    return _trained("prioritized_sweeping", locals())


def smdp_q_learning(
    source: Any, options: Iterable[Option], *, primitives: bool = True, **common: Unpack[Options]
) -> Agent:
    """Q-learning among options, with an update each time one stops.

    primitives: Without them, a state offers its own actions only if no option starts there.
    """
    return _trained("smdp_q_learning", locals())


def intra_option_q_learning(
    source: Any, options: Iterable[Option], *, primitives: bool = True, **common: Unpack[Options]
) -> Agent:
    """Q-learning among options, where each step updates all that would have taken it."""
    return _trained("intra_option_q_learning", locals())


def linear_sarsa(
    source: Any,
    features: Features = _TILES,
    *,
    lambda_: float = 0,
    accumulating: bool = False,
    **common: Unpack[Options],
) -> Agent:
    """Semi-gradient SARSA or SARSA(lambda), with weights for each action."""
    return _trained("linear_sarsa", locals())


def linear_td(
    source: Any,
    features: Features = _TILES,
    policy: Policy | None = None,
    *,
    behavior: Policy | None = None,
    lambda_: float = 0,
    accumulating: bool = False,
    **common: Unpack[Options],
) -> Agent:
    """Predicts a policy's values by semi-gradient TD(lambda).

    behavior: A policy to follow instead, or "uniform". The weights may then diverge.
    """
    return _trained("linear_td", locals())


def tdc(
    source: Any,
    features: Features = _TILES,
    policy: Policy | None = None,
    *,
    behavior: Policy | None = None,
    correction_ratio: float = 4,
    **common: Unpack[Options],
) -> Agent:
    """TD with gradient correction, which is stable under any behavior.

    correction_ratio: The step size of the second weights, as a multiple of `step_size`.
    """
    return _trained("tdc", locals())


def lstd(
    source: Any,
    features: Features = _TILES,
    policy: Policy | None = None,
    *,
    behavior: Policy | None = None,
    lambda_: float = 0,
    **common: Unpack[Options],
) -> Agent:
    """Least-squares TD(lambda): solves for the weights at which all updates so far cancel."""
    return _trained("lstd", locals())


def residual_gradient(
    source: Any,
    features: Features = _TILES,
    policy: Policy | None = None,
    **common: Unpack[Options],
) -> Agent:
    """Descends the mean squared Bellman residual, with two independent steps from each state."""
    return _trained("residual_gradient", locals())


def _trained(method: str, arguments: dict[str, Any]) -> Agent:
    parameters = dict(arguments)
    return trained(method, parameters.pop("source"), parameters, parameters.pop("common"))
