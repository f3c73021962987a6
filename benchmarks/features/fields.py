"""What is built on the solvers: structured models, economics and learning."""

# ruff: noqa: E501

import pickle
from functools import partial
from typing import Any

import numpy as np

import bellmanite as bm
from bellmanite import economics, learn, problems

from . import models
from .line import Feature as F
from .line import Input, saved, scratch
from .tabular import FIELD, RANDOM, STATES, drawn

SHOP = Input(2000, "states", models.shop)
STOCKED = SHOP.then(bm.solve)
HOUSEHOLD = Input(5000, "states", models.household)

STRUCTURED = [
    F("structured, build and solve", STATES.at(2000), lambda n: bm.solve(models.shop.__wrapped__(n))),
    F("structured, FiniteHorizon", SHOP, lambda model: bm.solve(model, bm.FiniteHorizon(50))),
    F("structured, evaluate", STOCKED, lambda best: bm.evaluate(best.model, best.policy)),
    F("structured, expand", SHOP, bm.StructuredModel.expand),
    F("structured, 100 explain", STOCKED, lambda best: [best.explain(stock=3, market="busy") for _ in range(100)]),
    F("structured, simulate", STOCKED, bm.simulate),
    F("structured, occupancy", STOCKED, bm.occupancy),
    F("structured, edges", STOCKED, bm.StructuredSolution.edges),
    F("structured, save", STOCKED, lambda best: best.save(scratch("out.csv"))),
    F("structured, pickle", STOCKED, lambda best: pickle.loads(pickle.dumps(best))),
    F("problems.de_moor", Input(3000, "states"), lambda n: bm.solve(problems.de_moor(shelf_life=3, max_order=round(n ** (1 / 3))))),
]  # fmt: skip

ECONOMICS = [
    F("tauchen", Input(100_000, "entries"), lambda n: economics.tauchen(int(n**0.5), persistence=0.9, volatility=0.1)),
    F("rouwenhorst", Input(100_000, "entries"), lambda n: economics.rouwenhorst(int(n**0.5), persistence=0.9, volatility=0.1)),
    F("a growth model on a grid", Input(2000, "points"), lambda n: bm.solve(problems.rbc(points=n)), "solve rbc --set points={size}"),
    F("endogenous_grid", HOUSEHOLD, economics.endogenous_grid),
    F("euler_errors", HOUSEHOLD.then(economics.endogenous_grid), economics.GridSolution.euler_errors),
    F("wealth distribution", HOUSEHOLD.then(economics.endogenous_grid), lambda found: bm.stationary_distribution(found.chain)),
    F("solve_continuous", HOUSEHOLD.at(1000), economics.solve_continuous),
    F("solve_soft", RANDOM, economics.solve_soft),
    F("aiyagari_equilibrium", STATES.at(500), lambda n: problems.aiyagari_equilibrium(points=n // 2)),
]  # fmt: skip

CAR, POLE = learn.problems.mountain_car(), learn.problems.cart_pole()
ROOMS, HALLWAYS = learn.problems.four_rooms(), learn.problems.hallway_options()
WALK, TILES = learn.problems.random_walk(num_states=1000, max_jump=100), learn.Fourier(5)
AGENT = FIELD.then(partial(learn.q_learning, steps=100_000))


def steps(method: Any, usual: int, *arguments: Any, command: str | None = None) -> F:
    return F(method.__name__, Input(usual, "steps"), lambda n: method(*arguments, steps=n), command)


LEARNING = [
    steps(learn.q_learning, 10**6, ROOMS, command="learn four-rooms --steps {size}"),
    *(steps(method, 500_000, ROOMS) for method in (learn.double_q_learning, learn.sarsa, learn.expected_sarsa, learn.monte_carlo)),
    *(steps(method, 20_000, ROOMS) for method in (learn.dyna_q, learn.prioritized_sweeping)),
    *(steps(method, 200_000, ROOMS, HALLWAYS) for method in (learn.smdp_q_learning, learn.intra_option_q_learning)),
    steps(learn.td, 200_000, WALK),
    *(steps(method, 100_000, WALK, TILES) for method in (learn.linear_td, learn.tdc, learn.residual_gradient, learn.lstd)),
    steps(learn.linear_sarsa, 100_000, CAR),
    *(steps(method, 2000, POLE) for method in (learn.dqn, learn.neural_fitted_value_iteration, learn.feudal)),
    F("lspi", Input(2000, "samples"), lambda n: learn.lspi(CAR, learn.Fourier(3), samples=n).iterations),
    F("fitted_value_iteration", Input(500, "samples"), lambda n: learn.fitted_value_iteration(ROOMS, np.eye(ROOMS.num_states), samples=n).iterations),
    F("q_learning, by states", FIELD, partial(learn.q_learning, steps=100_000)),
    F("q_learning, Gymnasium", Input(3000, "steps"), lambda n: learn.q_learning("FrozenLake-v1", steps=n)),
    F("q_learning, graded", FIELD.at(1000), partial(learn.q_learning, steps=100_000, points=10, grade=True)),
    F("over_seeds", Input(100, "seeds"), lambda n: learn.over_seeds(learn.sarsa, ROOMS, seeds=n, steps=10_000)),
    F("from_log", Input(100_000, "rows", models.log), partial(learn.from_log, discount=0.9)),
    F("option_model", FIELD.at(1000), lambda mdp: learn.option_model(mdp, [learn.Option("sink", mdp.states, lambda _: "down", lambda cell: cell[0] % 5 * (cell[1] % 5) == 0)], 0.9)),
    F("ExactPrediction", RANDOM, lambda mdp: learn.ExactPrediction(mdp, TILES, bm.uniform_policy(mdp), weighting="uniform").td_fixed_point()),
    F("save an agent", AGENT, lambda agent: agent.save(scratch("out.npz"))),
    F("load an agent", AGENT.then(lambda agent: (saved(agent, "npz"), agent.environment)), lambda given: learn.load(*given)),
    F("plot_curves", Input(1000, "points", lambda n: {"sarsa": learn.sarsa(ROOMS, points=n)}), drawn(learn.plot_curves)),
]  # fmt: skip

FEATURES = STRUCTURED + ECONOMICS + LEARNING
