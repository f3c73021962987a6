"""QuantEcon's DiscreteDP, charged for its construction but not for compiling."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from quantecon.markov import DiscreteDP, backward_induction

from .ours import ATOL
from .timing import Run, build_and_solve
from .workloads import Workload, garnet


def build(w: Workload) -> DiscreteDP:
    return DiscreteDP(w.rewards, w.transitions, w.discount, w.states, w.actions)


@cache
def compile_kernels() -> None:
    model = build(garnet(scale=1e-4))
    model.solve("modified_policy_iteration")
    model.evaluate_policy(model.solve("policy_iteration").sigma)
    backward_induction(model, 1)


def running(workload: Workload, solve: Callable[[DiscreteDP], np.ndarray]) -> Run:
    compile_kernels()
    return build_and_solve(partial(build, workload), solve)


def solving(workload: Workload) -> dict[str, Run]:
    def setting(method: str, k: int = 0) -> Run:
        # Its values are within epsilon / 2 of the optimum.
        return running(workload, lambda m: m.solve(method, epsilon=2 * ATOL, k=k, max_iter=10**9).v)

    return {
        **{f"QuantEcon mpi k={k}": setting("mpi", k) for k in (100, 20, 500, 5)},
        "QuantEcon pi": setting("pi"),
    }


def evaluating(workload: Workload, policy: np.ndarray) -> Run:
    policy = policy.astype(int)  # The type that its kernels are compiled for.
    return running(workload, lambda model: model.evaluate_policy(policy))


def inducting(workload: Workload, horizon: int) -> Run:
    return running(workload, lambda model: backward_induction(model, horizon)[0][0])
