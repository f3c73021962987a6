"""What DQN and its relatives learn. Each score is of the greedy policy at the end of the training.

The part "breakout" needs: pip install minatar
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial

import gymnasium
import numpy as np

import bellmanite as bm
from bellmanite import learn
from bellmanite.learn import problems

from ..report import Row, cell, note, print_table

MOUNTAIN_CAR = {
    "steps": 150_000,
    "hold": 40,
    "n": 5,
    "target_every": 600,
    "step_size": learn.Decay(4e-3, 1e-4, 150_000),
    "epsilon": learn.Decay(0.2, 0.001, 20_000),
}
CLASSIC = {
    "CartPole-v1": (475, {"steps": 100_000}),
    "Acrobot-v1": (-100, {"steps": 100_000}),
    "MountainCar-v0": (-120, MOUNTAIN_CAR),
}
BREAKOUT = {
    "steps": 500_000,
    "batch_size": 32,
    "train_every": 4,
    "target_every": 1000,
    "warm_up": 5000,
    "step_size": 2.5e-4,
    "epsilon": learn.Decay(1, 0.1, 100_000),
}


def greedy_return(agent: learn.Agent, env: gymnasium.Env, episodes: int = 100) -> float:
    earned = 0.0
    for episode in range(episodes):
        observation, _ = env.reset(seed=10_000 + episode)
        ended = False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            earned += float(reward)
            ended = terminated or truncated
    return earned / episodes


def scored(task: str, target: object, seeds: range, train, score) -> Row:
    scores, seconds = [], []
    for seed in seeds:
        started = time.process_time()
        agent = train(seed)
        seconds.append(time.process_time() - started)
        scores.append(float(score(agent)))
        note(f"{task}, seed {seed}: {cell(scores[-1])}")
    return {
        "task": task,
        "steps": agent.steps,
        "scores": ", ".join(map(cell, scores)),
        "median": float(np.median(scores)),
        "target": str(target),
        "CPU seconds a run": float(np.median(seconds)),
    }


def in_gymnasium(name: str, target: float, settings: dict, seeds: range) -> Row:
    return scored(
        name,
        target,
        seeds,
        lambda seed: learn.dqn(name, seed=seed, **settings),
        lambda agent: greedy_return(agent, gymnasium.make(name)),
    )


def classic(arguments: argparse.Namespace) -> Iterator[Row]:
    for name, (target, settings) in CLASSIC.items():
        yield in_gymnasium(name, target, settings, arguments.seeds)


def breakout(arguments: argparse.Namespace) -> Iterator[Row]:
    from minatar.gym import BaseEnv

    # All six actions, and sticky ones. A limit keeps a policy that never loses from going on.
    gymnasium.register("Breakout-v0", lambda: BaseEnv("breakout"), max_episode_steps=10_000)
    yield in_gymnasium("Breakout-v0", 7, BREAKOUT, arguments.seeds)


def catch(arguments: argparse.Namespace) -> Iterator[Row]:
    game = problems.catch()

    def exact_return(agent: learn.Agent) -> float:
        earned = []
        for column in range(5):
            state, terminated = [0, column, 2], False
            while not terminated:
                state, reward, terminated = game.advance(state, agent.act(game.observe(state)))
            earned.append(reward)
        return float(np.mean(earned))

    def train(seed: int) -> learn.Agent:
        return learn.dqn(game, steps=20_000, seed=seed)

    yield scored("Catch", 0.95, arguments.seeds, train, exact_return)


def fitted(arguments: argparse.Namespace) -> Iterator[Row]:
    in_episodes = {"exploring_starts": True, "max_episode_steps": 200, "dueling": True}
    for name, simulator, settings in (
        ("CartPole-v1", problems.cart_pole(), {}),
        ("MountainCar-v0", problems.mountain_car(), {}),
        ("Acrobot-v1", problems.acrobot(), {}),
        ("Acrobot-v1", problems.acrobot(), in_episodes),
    ):
        method = partial(learn.neural_fitted_value_iteration, simulator, **settings)
        yield scored(
            f"{name}, fitted value iteration{' in episodes' * bool(settings)}",
            CLASSIC[name][0],
            arguments.seeds,
            lambda seed, method=method: method(seed=seed),
            lambda agent, name=name: greedy_return(agent, gymnasium.make(name)),
        )


def rooms(across: int, side: int = 5) -> bm.Mdp:
    """Rooms with one door in each wall, from one corner to the only reward in the other."""
    size = across * (side + 1) - 1
    cells = np.full((size, size), ".")
    cells[side :: side + 1] = cells[:, side :: side + 1] = "#"
    cells[side :: side + 1, side // 2 :: side + 1] = "."
    cells[side // 2 :: side + 1, side :: side + 1] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    drawn = "\n".join(map("".join, cells))
    return bm.problems.grid_world(map=drawn, slip=0.1, step_reward=0, goal_reward=1)


def feudal(arguments: argparse.Namespace) -> Iterator[Row]:
    settings = {"discount": 0.98, "steps": 100_000, "max_episode_steps": 200, "one_hot": False}
    settings["epsilon"] = learn.Decay(1, 0.1, 50_000)
    for across in (2, 3, 4):
        mdp = rooms(across)
        optimum = bm.solve(mdp, bm.Discounted(0.98)).initial_value
        for method in (learn.feudal, learn.dqn):
            yield scored(
                f"{across**2} rooms, {method.__name__}",
                f"optimum {cell(optimum)}",
                arguments.seeds,
                lambda seed, method=method, mdp=mdp: method(mdp, seed=seed, **settings),
                lambda agent: round(agent.grade().value, 3),
            )


def noisy_model(spread: float, states: int = 20, actions: int = 10) -> bm.Mdp:
    """A state's actions differ only in their mean reward, by about `spread`. Luck adds far more."""
    rng = np.random.default_rng(0)
    means = rng.uniform(0, 0.4, (states, 1)) + rng.normal(0, spread, (states, actions))
    outcomes = [rng.permutation(states)[:4].tolist() for _ in range(states)]
    return bm.Mdp.from_rows(
        (state, action, following, 0.25, means[state, action] + luck)
        for state, action in np.ndindex(states, actions)
        for following, luck in zip(outcomes[state], (-2, -1, 1, 2), strict=True)
    )


def overestimation(arguments: argparse.Namespace) -> Iterator[Row]:
    steps = np.arange(1, 25) * 2500
    settings = {"discount": 0.95, "n": 1, "steps": 0, "seeds": arguments.seeds}
    panels: dict[str, dict[str, np.ndarray]] = {}
    for title, spread in (("equal actions", 0), ("unequal actions", 0.1)):
        mdp = noisy_model(spread)
        exact = bm.solve(mdp, bm.Discounted(0.95)).values
        for name, double in (("DQN", False), ("Double DQN", True)):
            runs = learn.over_seeds(learn.dqn, mdp, double=double, **settings)
            excess = panels.setdefault(title, {})[name] = np.array(
                [
                    [np.mean(agent.values - exact) for agent in runs.train(steps=2500, threads=1)]
                    for _ in steps
                ]
            )
            late = excess[len(steps) // 2 :].mean(axis=0)
            yield {
                "task": f"{title}, {name}: max Q - V* in the second half",
                "steps": int(steps[-1]),
                "scores": ", ".join(map(cell, late)),
                "median": float(np.median(late)),
                "target": f"0, with V* at {cell(exact.mean())}",
            }
    if arguments.plot:
        plot_excess(steps, panels, arguments.plot)


def plot_excess(steps: np.ndarray, panels: dict[str, dict[str, np.ndarray]], path: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for name, by_seed in panels[title].items():
            axes.plot(steps, by_seed.mean(axis=1), label=name)
            axes.fill_between(steps, by_seed.min(axis=1), by_seed.max(axis=1), alpha=0.2)
        axes.axhline(0, color="black", linewidth=1, label="exact")
        axes.set(title=title, xlabel="steps")
    figure.axes[0].set_ylabel("max Q - V*, mean over states")
    figure.axes[1].legend(frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


PARTS = {part.__name__: part for part in (classic, catch, breakout, fitted, feudal, overestimation)}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench dqn", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--plot", metavar="FILE", help="draws the overestimation")
    arguments = parser.parse_args(argv)
    arguments.seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print_table([row for part in arguments.parts for row in PARTS[part](arguments)])
