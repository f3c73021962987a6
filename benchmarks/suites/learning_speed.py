"""Steps of learning on one thread, beside Numba, bettermdptools and an environment alone."""

import argparse
import contextlib
import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import gymnasium
import numpy as np

import bellmanite as bm
from bellmanite import learn

from ..report import Row, note, print_table

DISCOUNT, STEP_SIZE, EPSILON, LIMIT = 0.99, 0.1, 0.1, 1000
MODELS = {
    "cliff walking": learn.problems.cliff_walking,
    "Taxi": lambda: bm.Mdp.from_gymnasium("Taxi-v4"),
    "FrozenLake 8x8": lambda: bm.Mdp.from_gymnasium("FrozenLake8x8-v1"),
    "garnet 1,000x8": lambda: bm.problems.garnet(num_states=1000, num_actions=8),
    "four rooms": learn.problems.four_rooms,
    "Dyna maze": learn.problems.dyna_maze,
}


def race(runs: list[Callable[[], object]], repeats: int) -> tuple[list[float], list[object]]:
    """The least time of each, taken in turns, and what each returned."""
    seconds, results = [float("inf")] * len(runs), [None] * len(runs)
    for _ in range(repeats):
        for index, run in enumerate(runs):
            start = time.perf_counter()
            results[index] = run()
            seconds[index] = min(seconds[index], time.perf_counter() - start)
    return seconds, results


def beside_numba(name: str, ours: Callable, theirs: Callable, steps: int, repeats: int) -> Row:
    """The mean returns show that both did the same work."""
    theirs()
    seconds, (agent, mean_return) = race([partial(ours, steps=steps, points=1), theirs], repeats)
    return {
        "problem": name,
        "ns a step": 1e9 * seconds[0] / steps,
        "Numba": 1e9 * seconds[1] / steps,
        "ratio": seconds[1] / seconds[0],
        "mean return": float(agent.curve.returns[0]),
        "Numba's": mean_return,
    }


def tabular(repeats: int, steps: int = 5_000_000) -> Iterator[Row]:
    from .. import numba_learners

    settings = {"discount": DISCOUNT, "step_size": STEP_SIZE, "epsilon": EPSILON}
    for name, make in MODELS.items():
        mdp = make()
        for method in (learn.q_learning, learn.sarsa):
            loop = numba_learners.tabular(mdp, sarsa=method is learn.sarsa, limit=LIMIT)
            ours = partial(method, mdp, max_episode_steps=LIMIT, **settings)
            theirs = partial(loop, steps, *settings.values())
            yield beside_numba(f"{name}, {method.__name__}", ours, theirs, steps, repeats)


def tiles(repeats: int, steps: int = 2_000_000) -> Iterator[Row]:
    from .. import numba_learners

    for tilings, side, epsilon in ((8, 8, 0.0), (8, 8, 0.1), (16, 10, 0.0)):
        features = learn.TileCoding(tilings, side)
        settings = {"discount": 1, "step_size": 0.5 / tilings, "epsilon": epsilon}
        car = learn.problems.mountain_car()
        ours = partial(learn.linear_sarsa, car, features, max_episode_steps=0, **settings)
        theirs = partial(numba_learners.mountain_car(tilings, side), steps, 1.0, 0.5, epsilon)
        name = f"mountain car, {tilings} tilings, epsilon {epsilon}"
        yield beside_numba(name, ours, theirs, steps, repeats)


def bettermdptools(repeats: int, episodes: int = 1500) -> Iterator[Row]:
    try:
        from bettermdptools.algorithms.rl import RL
    except ImportError:
        note("It pins an old NumPy, so install it with: pip install --no-deps bettermdptools tqdm")
        return
    counter = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Taxi-v4"), episodes)

    # A first run counts the steps, so that the timed ones need no wrapper.
    def theirs(env: gymnasium.Env) -> None:
        np.random.seed(0)
        with contextlib.redirect_stderr(io.StringIO()):
            RL(env).q_learning(gamma=DISCOUNT, n_episodes=episodes, seed=0)

    theirs(counter)
    steps, taxi = sum(counter.length_queue), MODELS["Taxi"]()
    ours = partial(learn.q_learning, taxi, discount=DISCOUNT, steps=steps, max_episode_steps=200)
    seconds, _ = race([ours, partial(theirs, gymnasium.make("Taxi-v4"))], repeats)
    yield {
        "problem": f"Taxi, {steps:,} steps",
        "ns a step": 1e9 * seconds[0] / steps,
        "bettermdptools": 1e9 * seconds[1] / steps,
        "ratio": seconds[1] / seconds[0],
    }


def replay(env, actions: list) -> None:
    env.reset(seed=0)
    step, reset = env.step, env.reset
    if isinstance(env, gymnasium.vector.VectorEnv):
        for action in actions:
            step(action)
        return
    for action in actions:
        _, _, terminated, truncated, _ = step(action)
        if terminated or truncated:
            reset()


def overhead(repeats: int, calls: int = 10_000) -> Iterator[Row]:
    """Both sides act at random, so that the environment restarts as often."""
    high = np.array([2.4, 3, 0.21, 3.5])
    poles = partial(learn.linear_sarsa, features=learn.TileCoding(8, 4, low=-high, high=high))
    for name, env, method in (
        ("FrozenLake", gymnasium.make("FrozenLake-v1"), learn.q_learning),
        ("Taxi", gymnasium.make("Taxi-v4"), learn.q_learning),
        ("Blackjack", gymnasium.make("Blackjack-v1"), learn.q_learning),
        ("MountainCar", gymnasium.make("MountainCar-v0"), learn.linear_sarsa),
        ("CartPole", gymnasium.make("CartPole-v1"), poles),
        ("CartPole, 16 copies", gymnasium.make_vec("CartPole-v1", 16), poles),
    ):
        copies = getattr(env, "num_envs", 1)
        agent = method(env, epsilon=1, steps=0)
        drawn = np.random.default_rng(0).integers(
            agent.environment.num_actions, size=(calls, copies)
        )
        actions = list(drawn) if copies > 1 else drawn.ravel().tolist()
        steps = calls * copies
        if copies > 1:
            # A copy spends one call on each restart, which is no step of learning.
            probe = method(env, epsilon=1, steps=steps)
            steps = steps * steps // (steps + probe.episodes)
        seconds, _ = race(
            [partial(agent.train, steps=steps), partial(replay, env, actions)], repeats
        )
        yield {
            "environment": name,
            "alone, ns a call": 1e9 * seconds[1] / calls,
            "learning": 1e9 * seconds[0] / calls,
            "added": f"{seconds[0] / seconds[1] - 1:+.1%}",
        }


PARTS = {part.__name__: part for part in (tabular, tiles, bettermdptools, overhead)}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench learning_speed", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    for name in arguments.parts:
        if rows := list(PARTS[name](arguments.repeats)):
            print_table(rows)
    return 0
