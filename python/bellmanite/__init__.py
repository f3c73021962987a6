"""Solves Markov decision processes, with error bounds that hold.

>>> import bellmanite as bm
>>> best = bm.solve(bm.problems.delivery_robot(), bm.Discounted(0.95))
>>> best.action("lobby")
'call_elevator'
"""

from typing import TYPE_CHECKING

from . import lazy, problems
from ._core import Progress, available_instruction_sets
from ._core import version as __version__
from .bellman import (
    bellman_residual,
    expectation_backup,
    expectation_backup_q,
    greedy_policy,
    greedy_policy_q,
    optimality_backup,
    optimality_backup_q,
    q_from_v,
    uniform_policy,
    v_from_q,
)
from .criteria import Average, Criterion, Discounted, FiniteHorizon, Reach, Total
from .errors import AccuracyError, InputError
from .explanation import Explanation
from .formats import load, load_policy
from .mdp import Mdp, ModelSummary, Outcome
from .policies import StochasticPolicy
from .solution import Iterate, Solution
from .solving import (
    Evaluation,
    backward_induction,
    evaluate,
    gauss_seidel,
    modified_policy_iteration,
    policy_iteration,
    solve,
    value_iteration,
)

if TYPE_CHECKING:
    from . import control, economics, games, graphs, learn, plot, search, sequences
    from .analysis.distributions import (
        Distribution,
        occupancy,
        stationary_distribution,
        visited_states,
    )
    from .analysis.simulation import Simulation, Trajectory, simulate
    from .analysis.sweep import DiscountSweep, PolicyChange, sweep_discounts
    from .distributed.model import DistributedMdp
    from .distributed.ranks import even_share
    from .distributed.solving import DistributedSolution
    from .reporting import report
    from .structured import StructuredEvaluation, StructuredModel, StructuredSolution
else:
    __getattr__, __dir__ = lazy.on_demand(
        __name__,
        {
            "analysis.distributions": "Distribution occupancy stationary_distribution "
            "visited_states",
            "analysis.simulation": "Simulation Trajectory simulate",
            "analysis.sweep": "DiscountSweep PolicyChange sweep_discounts",
            "control": "control",
            "distributed.model": "DistributedMdp",
            "distributed.ranks": "even_share",
            "distributed.solving": "DistributedSolution",
            "economics": "economics",
            "games": "games",
            "graphs": "graphs",
            "learn": "learn",
            "plot": "plot",
            "reporting": "report",
            "search": "search",
            "sequences": "sequences",
            "structured": "structured StructuredEvaluation StructuredModel StructuredSolution",
        },
    )

__all__ = [
    "AccuracyError",
    "Average",
    "Criterion",
    "DiscountSweep",
    "Discounted",
    "DistributedMdp",
    "DistributedSolution",
    "Distribution",
    "Evaluation",
    "Explanation",
    "FiniteHorizon",
    "InputError",
    "Iterate",
    "Mdp",
    "ModelSummary",
    "Outcome",
    "PolicyChange",
    "Progress",
    "Reach",
    "Simulation",
    "Solution",
    "StochasticPolicy",
    "StructuredEvaluation",
    "StructuredModel",
    "StructuredSolution",
    "Total",
    "Trajectory",
    "__version__",
    "available_instruction_sets",
    "backward_induction",
    "bellman_residual",
    "control",
    "economics",
    "evaluate",
    "even_share",
    "expectation_backup",
    "expectation_backup_q",
    "games",
    "gauss_seidel",
    "graphs",
    "greedy_policy",
    "greedy_policy_q",
    "learn",
    "load",
    "load_policy",
    "modified_policy_iteration",
    "occupancy",
    "optimality_backup",
    "optimality_backup_q",
    "plot",
    "policy_iteration",
    "problems",
    "q_from_v",
    "report",
    "search",
    "sequences",
    "simulate",
    "solve",
    "stationary_distribution",
    "sweep_discounts",
    "uniform_policy",
    "v_from_q",
    "value_iteration",
    "visited_states",
]
