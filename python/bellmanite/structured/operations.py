"""Ready-made structured models from operations research. A cost is a negative reward."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .. import _core
from ..convert import assign
from ..errors import InputError
from .model import StructuredModel
from .ready_made import build
from .solution import StructuredSolution


def inventory(
    *,
    lead_time: int = 0,
    mean_demand: float = 10,
    demand: Sequence[float] | None = None,
    fixed_cost: float = 64,
    unit_cost: float = 0,
    holding_cost: float = 1,
    shortage_cost: float = 9,
    max_stock: int = 80,
    max_order: int = 80,
    max_backlog: int = 40,
) -> StructuredModel:
    """Inventory with a lead time and a fixed cost for each order.

    The state is the stock, negative for a backlog, and due_1 to due_(lead_time - 1), the orders
    that arrive in so many periods. The choice is the order. The usual criterion is `Average()`.

    lead_time: At 0 an order is there before the period's demand.
    demand: The chances of 0, 1, 2... units. By default demand is Poisson with `mean_demand`.
    holding_cost, shortage_cost: For each unit left at the end of a period, and owed then or lost.
    max_stock: Deliveries past it are lost.
    max_backlog: Demand past it is lost, so 0 gives the model with lost sales.
    """
    return build(_core.Inventory(), locals())


def reorder_policy(model: StructuredModel, reorder_point: int, order_up_to: int) -> NDArray[Any]:
    """The (s, S) policy of an `inventory`: at a position of s or less, order up to S.

    The position is the stock and the orders due. No order is larger than `max_order`.
    """
    if not isinstance(model, StructuredModel):
        raise InputError(f"expected a model from inventory, not {type(model).__name__}")
    rule = _core.ReorderRule()
    assign(rule, "reorder_point", reorder_point)
    assign(rule, "order_up_to", order_up_to)
    return _core.reorder_policy(model._core, rule).reshape(model.shape)


def reorder_rule(solution: StructuredSolution, step: int = 0) -> tuple[int, int]:
    """(s, S), read from an `inventory`'s policy at the highest stock that orders with nothing due.

    With lost sales or a binding cap the best policy need not be of that kind. To see what the rule
    loses, evaluate its `reorder_policy`.
    """
    if not isinstance(solution, StructuredSolution):
        raise InputError(f"expected the solution of an inventory, not {type(solution).__name__}")
    by_step = solution._core.policy.reshape(-1, solution.model.num_states)
    rule = _core.reorder_rule(solution.model._core, by_step[solution._checked(step)])
    return rule.reorder_point, rule.order_up_to


def machine_scheduling(
    *,
    finish_probabilities: Sequence[float] = (0.5, 0.2, 0.8, 0.3, 0.4),
    waiting_costs: Sequence[float] = (2, 6, 1, 3, 4),
    machines: int = 2,
) -> StructuredModel:
    """Jobs of random length on equal machines, which may change jobs every period.

    The state is waiting_1 to waiting_n, each 0 or 1, and starts with all waiting. The choices
    machine_1 to machine_m are unfinished jobs in rising order, after a 0 for each idle machine. The
    discount is 0.99.

    finish_probabilities: For each job, the chance that a period on a machine finishes it.
    waiting_costs: For each job, the cost of a period that begins with it unfinished.
    machines: Those beyond the number of jobs are left out.
    """
    return build(_core.MachineScheduling(), locals()).with_defaults(discount=0.99)


def job_sequencing(
    *,
    durations: Sequence[float] = (4, 2, 6, 3, 5),
    due_dates: Sequence[float] = (6, 4, 12, 5, 14),
    weights: Sequence[float] = (2, 1, 3, 4, 1),
) -> StructuredModel:
    """The order of jobs on one machine, for the least weighted tardiness.

    For a `FiniteHorizon` of at least a step for each job. The state is as in `machine_scheduling`.
    The choice is the job to run next, from 1, or 0 when none is left.
    """
    return build(_core.JobSequencing(), locals())


def resource_allocation(
    *,
    capacities: Sequence[int] = (10, 10),
    needs: Sequence[Sequence[int]] = ((1, 0), (0, 1), (1, 1), (1, 1)),
    revenues: Sequence[float] = (100, 120, 170, 400),
    probabilities: Sequence[float] = (0.3, 0.25, 0.25, 0.1),
) -> StructuredModel:
    """Requests compete for resources, as bookings do for the seats on flights.

    For a `FiniteHorizon`. The state is left_1 to left_n and the request, from 1, or 0 for none. It
    starts with everything left and no request. The choice is accept, 0 or 1.

    needs, revenues, probabilities: For each kind of request: the units that it needs of each
        resource, what it pays, and its chance in a period. The chances may sum to less than 1.
    """
    return build(_core.ResourceAllocation(), locals())


def queue_control(
    *,
    arrival_rates: Sequence[float] = (0.4, 0.5),
    service_rates: Sequence[float] = (1, 2),
    holding_costs: Sequence[float] = (1, 1.5),
    admission_rewards: Sequence[float] = (10, 6),
    capacity: int = 30,
) -> StructuredModel:
    """Whom to admit to one server's queues, and whom to serve.

    Each list has an entry for each class of customers, and times are exponential. The state is
    queue_1 to queue_n. The choices are the class to serve, and admit_1 to admit_n. A step is a tick
    of a uniform clock and its reward is a rate, so `Average()` is for each unit of time.

    holding_costs: For each customer and unit of time, in service too.
    capacity: Of each queue.
    """
    return build(_core.QueueControl(), locals())
