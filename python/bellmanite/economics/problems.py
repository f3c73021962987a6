"""Ready-made structured models from economics. Their bounds cover the discretised model alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from ..convert import Floats, assigned, check_keywords, real_number
from ..structured.model import StructuredModel
from ..structured.ready_made import build
from .chains import Shocks, core_chain


def job_search(
    *,
    wages: Sequence[float] | None = None,
    probabilities: Sequence[float] | None = None,
    benefit: float = 25,
    separation: float = 0,
) -> StructuredModel:
    """McCall's job search: take a wage offer, or draw the benefit and wait for the next.

    The state is employed, 0 or 1, and the wage earned or on offer. The choice is accept, 0 or 1.
    The discount is 0.99.

    wages, probabilities: The offers, rising, and their chances. With neither, 51 wages from 10 to
        60 that follow a beta-binomial(50, 200, 100). With wages alone, all are equally likely.
    separation: The chance that a job ends after each period of work.
    """
    return build(_core.JobSearch(), locals()).with_defaults(discount=0.99)


def stochastic_growth(
    *,
    capital_share: float = 0.36,
    depreciation: float = 0.1,
    risk_aversion: float = 2,
    discount: float = 0.96,
    points: int = 1000,
    width: float = 0.5,
    shocks: Shocks | None = None,
) -> StructuredModel:
    """Stochastic growth: how much of output to keep as capital.

    The state is productivity z and capital k. The choice is next_capital, on the same grid. What is
    left of z k^capital_share + (1 - depreciation) k is consumed.

    points, width: The even grid reaches `width` times the steady state to each side of it.
    shocks: Rising values of z and their transitions. By default, 7 points of Rouwenhorst's chain
        for log z, with a persistence of 0.9 and a volatility of 0.02.
    """
    return build(_core.Growth(), _with_chain(locals(), "shocks")).with_defaults(discount=discount)


def rbc(*, points: int = 17_820) -> StructuredModel:
    """The real business cycle model of Aruoba and Fernandez-Villaverde's comparison of languages.

    It is `stochastic_growth` with full depreciation, a reward of 0.05 log c and a discount of 0.95.
    One of their rows of probabilities sums to 1.0001, and is rescaled here.
    """
    return build(_core.Rbc(), locals()).with_defaults(discount=0.95)


def aiyagari(
    *,
    interest: float = 0.03,
    capital_share: float = 0.33,
    depreciation: float = 0.05,
    risk_aversion: float = 1,
    min_assets: float = 1e-10,
    max_assets: float = 18,
    points: int = 200,
    labour: Shocks | None = None,
) -> StructuredModel:
    """Aiyagari's household, which saves against the risk to its earnings.

    The state is labour and assets. The choice is next_assets, on the same even grid. What is left
    of wage * labour + (1 + interest) * assets is consumed. The discount is 0.96.

    capital_share, depreciation: The firm's, from which the wage follows.
    labour: Rising values and their transitions; by default 0.1 and 1, which stay with chance 0.9.
    """
    return build(_core.Aiyagari(), _with_chain(locals(), "labour")).with_defaults(discount=0.96)


@dataclass(frozen=True, eq=False)
class Market:
    """Aiyagari's households, and a firm that hires one unit of labour."""

    interest: float
    wage: float
    capital: float
    """What the firm demands."""
    supply: float
    """What households hold. Choices on a grid make it jump, so it need not equal `capital`."""
    distribution: Floats
    """The long-run share of households, labour by assets."""


def aiyagari_market(*, discount: float = 0.96, **parameters: Any) -> Market:
    """The wealth distribution at a given interest. The keywords are those of `aiyagari`."""
    return _market(False, discount, parameters)


def aiyagari_equilibrium(*, discount: float = 0.96, **parameters: Any) -> Market:
    """`aiyagari_market` at the interest at which supply meets demand, to within 1e-7."""
    return _market(True, discount, parameters)


def bus_engines(
    *,
    bins: int = 90,
    replacement_cost: float = 10.075,
    maintenance_cost: float = 2.293,
    jumps: Sequence[float] = (1682 / 4292, 2555 / 4292, 55 / 4292),
) -> StructuredModel:
    """Rust's bus engines: when to replace one, as its upkeep grows with its mileage.

    The state is the mileage, in bins. The choice is replace, 0 or 1. The defaults are the estimates
    for Rust's group 4, with a discount of 0.9999. `economics.solve_soft` gives his logit choices.

    maintenance_cost: Keeping an engine costs a thousandth of this for each bin.
    jumps: The chances of going on by 0, 1, 2... bins. Mileage piles up in the last.
    """
    return build(_core.BusEngines(), locals()).with_defaults(discount=0.9999)


def _with_chain(parameters: dict[str, Any], name: str) -> dict[str, Any]:
    given = parameters.get(name)
    return parameters if given is None else {**parameters, name: core_chain(given)}


def _market(clears: bool, discount: float, parameters: dict[str, Any]) -> Market:
    known = [name for name in aiyagari.__kwdefaults__ or () if not (clears and name == "interest")]
    check_keywords(parameters, known)
    options = assigned(_core.Aiyagari(), _with_chain(parameters, "labour"))
    core = options.market(real_number(discount, "discount"), clears)
    shares = core.distribution.reshape(-1, options.points)
    return Market(core.interest, core.wage, core.capital, core.supply, shares)
