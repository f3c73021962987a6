"""Models given by their rows: building, files, solving, and what is asked of a solution."""

# ruff: noqa: E501

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import bellmanite as bm
from bellmanite import problems

from . import models
from .line import Feature as F
from .line import Input, saved, scratch

STATES = Input(10_000, "states")
RANDOM, FIELD = Input(10_000, "states", models.random), Input(10_000, "cells", models.field)
BEST, ROUTE = RANDOM.then(bm.solve), FIELD.then(bm.solve)
DIFFUSION = Input(16_000, "cells", models.diffusion)
WAITING = Input(10_000, "states", models.waiting_line)
PRISM = Path(__file__).parents[2] / "examples/retransmission.prism"


def ends(mdp: bm.Mdp) -> Any:
    return mdp.terminal


def by_pair(mdp: bm.Mdp) -> bm.Discounted:
    return bm.Discounted(np.linspace(0.9, 0.99, mdp.num_pairs))


def asked(question: str) -> Callable[[bm.Solution], object]:
    """Of 100 states, whatever the model's size."""
    return lambda best: [getattr(best, question)(state) for state in best.mdp.states[:100]]


def drawn(plot: Callable[..., object]) -> Callable[[Any], None]:
    def draw(thing: Any) -> None:
        figure = Figure()
        plot(thing, ax=figure.subplots())
        figure.savefig(scratch("plot.png"))

    return draw


def stored(ending: str, usual: int) -> Input:
    return RANDOM.then(lambda mdp: saved(mdp, ending), usual)


def files(ending: str, usual: int) -> list[F]:
    model, out = RANDOM.at(usual), f"out.{ending}"
    return [
        F(f"write {ending}", model, lambda mdp: mdp.save(scratch(out))),
        F(f"read {ending}", stored(ending, usual), bm.load),
    ]


def solved(
    name: str, model: Input, criterion: Any, command: str | None = None, **options: Any
) -> F:
    def run(mdp: bm.Mdp) -> bm.Solution:
        return bm.solve(mdp, criterion(mdp) if callable(criterion) else criterion, **options)

    return F(f"solve, {name}", model, run, command and f"solve {{umb}} {command}")


BUILDING = [
    F("from_rows", Input(2000, "states", models.rows), bm.Mdp.from_rows),
    F("from_rates", Input(2000, "states", models.rows), bm.Mdp.from_rates),
    F("from_table", RANDOM.then(bm.Mdp.to_frame), bm.Mdp.from_table),
    F("from_pairs", RANDOM.then(models.pairs), lambda given: bm.Mdp.from_pairs(*given)),
    F("from_arrays, sparse", RANDOM.then(models.matrices), lambda given: bm.Mdp.from_arrays(*given)),
    F("from_arrays, dense", Input(10**6, "entries", models.dense), lambda given: bm.Mdp.from_arrays(*given)),
    F("from_function", STATES.at(3000), models.explore),
    F("from_gymnasium", Input(1000, "cells", models.lake), bm.Mdp.from_gymnasium),
    F("problems.garnet", STATES, lambda n: problems.garnet(num_states=n), "check garnet --set num_states={size}"),
    F("problems.grid_world", STATES, models.field.__wrapped__),
    F("problems.gambler", Input(100_000, "pairs"), lambda n: problems.gambler(goal=int(2 * n**0.5))),
    F("problems.forest", STATES, lambda n: problems.forest(num_states=n), "examples forest --set num_states={size}"),
    F("to_frame", RANDOM, bm.Mdp.to_frame),
    F("transitions", RANDOM, bm.Mdp.transitions),
    F("to_gymnasium", FIELD, lambda mdp: mdp.to_gymnasium().reset(seed=0)),
    F("pickle a model", FIELD, lambda mdp: pickle.loads(pickle.dumps(mdp))),
]  # fmt: skip

FILES = [
    *(line for ending in ("csv", "parquet", "umb", "drn", "tra", "mdp") for line in files(ending, 5000)),
    *files("csv.gz", 1000),
    *files("xlsx", 100),
    F("read prism", STATES, lambda n: bm.load(PRISM, constants={"PACKETS": n // 25, "TRIES": 4, "JAMS": 4})),
    F("convert csv to umb", stored("csv", 5000), lambda path: bm.load(path).save(scratch("out.umb")), "convert {input} out.umb"),
    *(F(f"read and solve {ending}", stored(ending, usual), lambda path: bm.solve(bm.load(path)), "solve {input}")
      for ending, usual in (("csv", 5000), ("parquet", 5000), ("xlsx", 100), ("drn", 5000))),
    F("save a solution", ROUTE, lambda best: best.save(scratch("out.csv")), "solve {umb} --output out.csv"),
    F("load_policy", ROUTE.then(lambda best: (saved(best, "csv"), best.mdp)), lambda given: bm.load_policy(*given)),
]  # fmt: skip

SOLVING = [
    solved("Discounted", RANDOM, None, "--json"),
    solved("Discounted, grid", FIELD, None),
    solved("Discounted by pair", RANDOM, by_pair),
    solved("continuous time", Input(2000, "states", models.rows).then(bm.Mdp.from_rates), bm.Discounted(rate=0.01)),
    solved("FiniteHorizon", RANDOM, bm.FiniteHorizon(50), "--horizon 50"),
    solved("Total", FIELD.at(4000), bm.Total()),
    solved("Total until", FIELD.at(4000), lambda mdp: bm.Total(until=ends(mdp))),
    solved("Reach", FIELD.at(4000), bm.Reach("goal"), "--reach goal"),
    solved("Reach within", FIELD, bm.Reach("goal", within=50)),
    solved("Reach, waiting line", WAITING, bm.Reach(0)),
    solved("Average", RANDOM, bm.Average(), "--average"),
    solved("Average, waiting line", WAITING, bm.Average()),
    solved("Average, diffusion", DIFFUSION.at(4000), bm.Average()),
    *(solved(method, RANDOM, bm.Discounted(0.9), method=method)
      for method in ("value_iteration", "gauss_seidel", "policy_iteration", "modified_policy_iteration")),
    solved("direct", FIELD.at(1000), None, method="direct"),
    F("solve, with a checkpoint", RANDOM, lambda mdp: (bm.solve(mdp, checkpoint=(path := scratch("checkpoint"))), path.unlink())),
    F("evaluate", BEST, lambda best: bm.evaluate(best.mdp, best.policy)),
    F("evaluate, stochastic", RANDOM, lambda mdp: bm.evaluate(mdp, bm.uniform_policy(mdp)), "evaluate {umb} uniform"),
    F("evaluate, function", FIELD, lambda mdp: bm.evaluate(mdp, lambda _: "down")),
    F("optimality_backup", BEST, lambda best: bm.optimality_backup(best.mdp, best.values, 0.99)),
    F("expectation_backup", BEST, lambda best: bm.expectation_backup(best.mdp, best.policy, best.values, 0.99)),
    F("greedy_policy_q", BEST, lambda best: bm.greedy_policy_q(best.mdp, best.q)),
]  # fmt: skip

REACHED = FIELD.then(lambda mdp: bm.solve(mdp, bm.Reach("goal", within=5)))
UNTIL = FIELD.then(lambda mdp: bm.solve(mdp, bm.Total(until=ends(mdp))), 4000)
UNEVEN = RANDOM.then(lambda mdp: bm.solve(mdp, by_pair(mdp)))

QUESTIONS = [
    F("100 explain", BEST, asked("explain"), "explain {umb} 7"),
    F("100 explain, Reach", REACHED, asked("explain")),
    F("100 explain, Total until", UNTIL, asked("explain")),
    F("100 optimal_actions", BEST, asked("optimal_actions")),
    F("100 optimal_actions, by pair", UNEVEN, asked("optimal_actions")),
    F("100 action", ROUTE, asked("action")),
    F("q", BEST, lambda best: best.q_at(0)),
    F("q, Total until", UNTIL, lambda best: best.q_at(0)),
    F("q, by pair", UNEVEN, lambda best: best.q_at(0)),
    F("a solution's to_frame", ROUTE, bm.Solution.to_frame),
    F("a solution in a notebook", ROUTE, lambda best: best._repr_html_()),
    F("pickle a solution", BEST, lambda best: pickle.loads(pickle.dumps(best))),
]

ANALYSIS = [
    F("simulate", BEST, bm.simulate, "simulate {umb}"),
    F("simulate, by episodes", Input(10_000, "episodes"), lambda n: bm.simulate(ROUTE.make(2500), episodes=n)),
    F("occupancy", BEST, bm.occupancy, "occupancy {umb}"),
    F("occupancy, grid", ROUTE, bm.occupancy),
    F("stationary_distribution", BEST, bm.stationary_distribution),
    F("stationary_distribution, diffusion", DIFFUSION, bm.stationary_distribution),
    F("visited_states", ROUTE, bm.visited_states),
    F("sweep_discounts", RANDOM.at(1000), bm.sweep_discounts, "sweep {umb}"),
    F("plot.values", ROUTE, drawn(bm.plot.values)),
    F("plot.policy", ROUTE, drawn(bm.plot.policy)),
    F("plot.distribution", ROUTE.then(bm.occupancy), drawn(bm.plot.distribution)),
    F("plot.convergence", RANDOM.then(partial(bm.value_iteration, trace=True)), drawn(bm.plot.convergence)),
    F("plot.simulation", Input(10_000, "episodes", lambda n: bm.simulate(ROUTE.make(2500), episodes=n)), drawn(bm.plot.simulation)),
    F("plot.sweep", RANDOM.then(bm.sweep_discounts, 500), drawn(bm.plot.sweep)),
    F("report", ROUTE.at(2000), lambda best: bm.report(best, scratch("out.html")), "report {umb} --output out.html"),
]  # fmt: skip

FEATURES = BUILDING + FILES + SOLVING + QUESTIONS + ANALYSIS
