"""DQN's training time beside Stable-Baselines3's and SBX's, in Gymnasium's CartPole-v1.

All have the same network, batch, loss, target and updates, and have trained for a while before the
clock starts, so nothing is compiled on it. It needs: pip install stable-baselines3 sbx-rl
"""

import argparse
import time
from collections.abc import Callable

import gymnasium

from bellmanite import learn

from ..report import Row, print_table

# The batch, and so many updates for so many steps: rl-zoo's for CartPole and for Acrobot.
RHYTHMS = ((64, 128, 256), (128, 4, 4))
EPSILON = 0.05
WARM_UP = 256

Train = Callable[[int], object]


def ours(source: object, width: int, rhythm: tuple[int, int, int], double: bool = False) -> Train:
    batch, updates, every = rhythm
    agent = learn.dqn(
        source,
        hidden=(width, width),
        double=double,
        n=1,
        huber=1,
        batch_size=batch,
        updates=updates,
        train_every=every,
        target_every=256,
        warm_up=WARM_UP,
        epsilon=EPSILON,
        step_size=1e-3,
        steps=0,
    )
    return lambda steps: agent.train(steps=steps)


def peer(library, width: int, rhythm: tuple[int, int, int], threads: int = 1) -> Train:
    import torch

    batch, updates, every = rhythm
    model = library.DQN(
        "MlpPolicy",
        gymnasium.make("CartPole-v1"),
        policy_kwargs={"net_arch": [width, width]},
        batch_size=batch,
        gradient_steps=updates,
        train_freq=every,
        target_update_interval=256,
        learning_starts=WARM_UP,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
        learning_rate=1e-3,
        buffer_size=100_000,
        seed=0,
    )

    def train(steps: int) -> None:
        torch.set_num_threads(threads)
        model.learn(steps, reset_num_timesteps=False)

    return train


def compare(width: int, rhythm: tuple[int, int, int], updates: int, repeats: int) -> Row:
    import sbx
    import stable_baselines3

    steps = updates * rhythm[2] // rhythm[1]
    trainers = {
        "ours": ours("CartPole-v1", width, rhythm),
        "ours, double": ours("CartPole-v1", width, rhythm, double=True),
        "ours, native": ours(learn.problems.cart_pole(), width, rhythm),
        "SB3": peer(stable_baselines3, width, rhythm),
        "SB3, 2 threads": peer(stable_baselines3, width, rhythm, 2),
        "SBX": peer(sbx, width, rhythm),
    }
    for train in trainers.values():
        train(3 * WARM_UP if rhythm[2] == WARM_UP else WARM_UP + 64)
    best = dict.fromkeys(trainers, float("inf"))
    for _ in range(repeats):
        for name, train in trainers.items():
            started = time.perf_counter()
            train(steps)
            best[name] = min(best[name], (time.perf_counter() - started) / updates * 1e6)
    return {
        "hidden": f"{width}, {width}",
        "rhythm": "batch {}, {} updates in {} steps".format(*rhythm),
        **best,
        "SB3 / ours": min(best["SB3"], best["SB3, 2 threads"]) / best["ours"],
        "SBX / ours": best["SBX"] / best["ours"],
    }


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench dqn_speed", description=__doc__)
    parser.add_argument("--updates", type=int, default=512, help="a multiple of 128")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    print("Microseconds for each update, with its share of the steps; the least of the repeats")
    print_table(
        [
            compare(width, rhythm, arguments.updates, arguments.repeats)
            for width in (64, 256)
            for rhythm in RHYTHMS
        ]
    )
