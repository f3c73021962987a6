"""The three perishable-inventory problems of Farrington et al. (2025)."""

from collections.abc import Sequence

from .. import _core
from .model import StructuredModel
from .ready_made import build


def de_moor(
    *,
    shelf_life: int = 2,
    lead_time: int = 1,
    max_order: int = 10,
    mean_demand: float = 4,
    demand_variation: float = 0.5,
    max_demand: int = 100,
    order_cost: float = 3,
    shortage_cost: float = 5,
    waste_cost: float = 7,
    holding_cost: float = 1,
    oldest_first: bool = False,
) -> StructuredModel:
    """Perishable stock with a lead time (De Moor et al.): how much to order each day.

    The state is transit_1, the newest order on its way, to transit_(lead_time - 1), and stock_1,
    the youngest stock, to stock_(shelf_life). Demand is gamma with this coefficient of variation,
    rounded to the nearest unit; what is not met is lost. Costs are for each unit. The discount is
    0.99.

    oldest_first: Whether the oldest stock is sold first (FIFO), or the youngest (LIFO).
    """
    return build(_core.DeMoor(), locals()).with_defaults(discount=0.99)


def hendrix(
    *,
    shelf_life: int = 2,
    mean_demand: tuple[float, float] = (5, 5),
    max_order: tuple[int, int] = (10, 10),
    price: tuple[float, float] = (1, 1),
    order_cost: tuple[float, float] = (0.5, 0.5),
    substitution: float = 0.5,
) -> StructuredModel:
    """Two perishable products (Hendrix et al.), where A may stand in for B. For `Average()`.

    The state is a_1, the youngest stock of A, to a_(shelf_life), and the same for b. The choices
    order_a and order_b arrive next morning. Demands are Poisson, with their tails in full.

    substitution: The chance that a customer who finds no B asks for A.
    """
    return build(_core.Hendrix(), locals())


def mirjalili(
    *,
    logits: Sequence[float] = (1, 0.5),
    logit_slopes: Sequence[float] = (),
    max_order: int = 20,
    mean_demand: Sequence[float] = (5.7, 6.9, 6.5, 6.2, 5.8, 3.3, 3.4),
    demand_size: Sequence[float] = (3.5, 11.0, 7.2, 11.1, 5.9, 5.5, 2.2),
    max_demand: int = 20,
    fixed_order_cost: float = 10,
    shortage_cost: float = 20,
    waste_cost: float = 5,
    holding_cost: float = 1,
) -> StructuredModel:
    """A hospital's platelets (Mirjalili), which arrive at once with a random shelf life.

    The state is the weekday, from Monday as 0, and days_(m - 1) down to days_1, the units with so
    many days left. Demand is negative binomial, by weekday. The discount is 0.95.

    logits, logit_slopes: An order's units split at random over 1 to m days left. The logit of one
        day is 0, and that of k days is logits[k - 2] + logit_slopes[k - 2] * order.
    max_order: Also the most that one age can hold.
    holding_cost: For each unit left over, whether it expires or not.
    """
    return build(_core.Mirjalili(), locals()).with_defaults(discount=0.95)
