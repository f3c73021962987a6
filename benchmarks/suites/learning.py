"""The textbook experiments of tabular and linear learning at full size, beside their known results.

A sampled result is given with two standard errors of its mean.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

import bellmanite as bm
from bellmanite import learn
from bellmanite.learn import problems

from ..report import Row, print_table


def row(what: str, found: ArrayLike, known: object) -> Row:
    samples = np.ravel(found)
    error = f" ± {2 * samples.std(ddof=1) / np.sqrt(samples.size):.2g}" if samples.size > 1 else ""
    return {
        "experiment": what,
        "found": f"{samples.mean():.{4 if error else 9}g}{error}",
        "known": str(known),
    }


def last(runs: learn.Runs, quantity: str) -> list[float]:
    return [getattr(agent.curve, quantity)[-1] for agent in runs]


def taxi() -> Iterator[Row]:
    mdp = bm.Mdp.from_gymnasium("Taxi-v4")
    optimum = bm.solve(mdp, bm.Discounted(0.99)).initial_value
    runs = learn.over_seeds(learn.q_learning, mdp, seeds=100, discount=0.99, steps=2e6)
    earned = np.array([bm.evaluate(mdp, a.policy, bm.Discounted(0.99)).initial_value for a in runs])
    yield row("Taxi, defaults: seeds of 100 within 1%", np.sum(earned >= 0.99 * optimum), "")


def cliff() -> Iterator[Row]:
    settings = {"episodes": 500, "points": 5, "step_size": 0.5, "epsilon": 0.1, "seeds": 500}
    for method, known in ((learn.q_learning, "-50.1 ± 0.63"), (learn.sarsa, "-26.6 ± 0.55")):
        runs = learn.over_seeds(method, problems.cliff_walking(), max_episode_steps=0, **settings)
        yield row(
            f"cliff, {method.__name__}: return, episodes 401-500", last(runs, "returns"), known
        )
    yield row(
        "windy grid, sarsa: greedy return", learn.sarsa(problems.windy_grid()).grade().value, -15
    )


def walk() -> Iterator[Row]:
    settings = {"seeds": 2000, "episodes": 100, "points": 1, "initial": 0.5, "grade": True}
    for step_size, known in ((0.05, 0.0355), (0.1, 0.0556), (0.15, 0.0704)):
        runs = learn.over_seeds(learn.td, problems.random_walk(), step_size=step_size, **settings)
        yield row(f"random walk, TD(0), step {step_size}: error", last(runs, "value_error"), known)
    long = problems.random_walk(num_states=19, left_reward=-1)
    for lambda_ in (0, 0.8, 1):
        settings = {"seeds": 100, "episodes": 10, "step_size": 0.4, "grade": True}
        runs = learn.over_seeds(learn.td, long, lambda_=lambda_, max_episode_steps=0, **settings)
        errors = [agent.curve.value_error.mean() for agent in runs]
        yield row(f"19 states, TD({lambda_}): error in 10 episodes", errors, "")


def updates_until_shortest(method, seed: int) -> int:
    agent = method(
        problems.dyna_maze(), planning_steps=5, step_size=0.5, epsilon=0.1, seed=seed, steps=0
    )
    while agent.train(episodes=1).grade().value < 0.95**16:
        pass
    return agent.steps + agent.planning_updates


def maze() -> Iterator[Row]:
    settings = {
        "seeds": 200,
        "episodes": 40,
        "step_size": 0.1,
        "epsilon": 0.1,
        "max_episode_steps": 0,
    }
    for planning, known in ((0, 25), (5, 5), (50, 3)):
        runs = learn.over_seeds(
            learn.dyna_q, problems.dyna_maze(), planning_steps=planning, **settings
        )
        first = 1 + np.argmax(runs.band("lengths").mean < 25)
        yield row(f"Dyna maze, {planning} planning steps: first episode under 25", first, known)
    dyna, sweeping = (
        np.mean([updates_until_shortest(method, seed) for seed in range(100)])
        for method in (learn.dyna_q, learn.prioritized_sweeping)
    )
    yield row(
        "Dyna maze: Dyna-Q's updates over prioritised sweeping's",
        round(dyna / sweeping, 1),
        "5 to 10",
    )


def rooms() -> Iterator[Row]:
    options = problems.hallway_options()
    for goal, known in (((7, 9), 0.0837984073), ((9, 9), 0.0562870287)):
        model = learn.option_model(problems.four_rooms(goal=goal, goal_reward=0.9), options, 0.9)
        yield row(
            f"four rooms, goal {goal}, with options: V(1, 1)",
            bm.solve(*model, rtol=1e-10).initial_value,
            known,
        )
    settings = {"seeds": 200, "episodes": 10, "points": 1, "step_size": 0.125, "epsilon": 0.1}
    for method, arguments in (
        (learn.q_learning, ()),
        (learn.smdp_q_learning, (options,)),
        (learn.intra_option_q_learning, (options,)),
    ):
        runs = learn.over_seeds(
            method, problems.four_rooms(), *arguments, max_episode_steps=0, **settings
        )
        yield row(f"four rooms, {method.__name__}: steps, episodes 1-10", last(runs, "lengths"), "")


def prediction() -> Iterator[Row]:
    baird, start = (problems.baird(), problems.baird_features(), ["solid"] * 7), [1] * 6 + [10, 1]
    exact = learn.ExactPrediction(*baird, weighting="uniform")
    yield row(
        "Baird, 1,000 expected TD updates: w8",
        exact.expected_updates(start, 1000, 0.01).weights[7],
        335.001209,
    )
    behavior = np.tile([6 / 7, 1 / 7], (7, 1))
    runs = learn.over_seeds(
        learn.tdc,
        *baird,
        behavior=behavior,
        initial=start,
        step_size=0.005,
        correction_ratio=10,
        steps=1000,
        seeds=100,
    )
    errors = [exact.errors(agent.weights) for agent in runs]
    yield row(
        "Baird, 1,000 steps of TDC: projected error",
        [e.projected_bellman for e in errors],
        "near 0",
    )
    yield row("Baird, 1,000 steps of TDC: value error", [e.value for e in errors], "near 2")
    boyan = problems.boyan_chain(), problems.boyan_features()
    runs = learn.over_seeds(learn.lstd, *boyan, seeds=20, steps=50_000)
    yield row("Boyan chain, LSTD: first weight", [agent.weights[0] for agent in runs], -24)
    wide = problems.random_walk(num_states=1000, max_jump=100, left_reward=-1)
    groups = learn.Aggregation((np.arange(1002) - 1).clip(0, 999) // 100)
    exact = learn.ExactPrediction(wide, groups)
    yield row(
        "1,000 states: error at TD's fixed point",
        exact.errors(exact.td_fixed_point().weights).value,
        0.116735,
    )
    runs = learn.over_seeds(learn.linear_td, wide, groups, seeds=20)
    yield row("1,000 states, TD: last weight", [agent.weights[-1] for agent in runs], 0.730535)


def control() -> Iterator[Row]:
    for states, paying, features, known in (
        (4, (2, 3), learn.Polynomial(2), 8.1),
        (20, (1, 20), learn.Polynomial(4), 9.022624),
        (50, (10, 41), learn.RadialBasis(25), 1.533288),
    ):
        chain = problems.chain_walk(num_states=states, paying=paying)
        policy = learn.lspi(chain, features, samples=50_000).policy
        earned = bm.evaluate(chain, policy, bm.Discounted(0.9), rtol=1e-9).value(1)
        yield row(f"LSPI chain of {states}: the policy's V(1)", earned, known)
    settings = {
        "seeds": 50,
        "episodes": 500,
        "points": 5,
        "discount": 1,
        "epsilon": 0,
        "max_episode_steps": 0,
    }
    car = problems.mountain_car(), learn.TileCoding(8, 8, high=[0.5, 0.07])
    for step, known in ((0.1, 136), (0.2, 129), (0.5, 117)):
        runs = learn.over_seeds(learn.linear_sarsa, *car, step_size=step / 8, **settings)
        yield row(
            f"mountain car, step {step}/8: steps, episodes 401-500", last(runs, "lengths"), known
        )


PARTS = {part.__name__: part for part in (taxi, cliff, walk, maze, rooms, prediction, control)}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench learning", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    print_table([found for name in parser.parse_args(argv).parts for found in PARTS[name]()])
    return 0
