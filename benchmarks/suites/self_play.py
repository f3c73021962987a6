"""AlphaZero against exact solvers, and MuZero against exact optima, with default settings.

Beside each result stands search with an untrained network, at the same 32 simulations. The defaults
were tuned on seeds from 100 up, and on another grid. Times are processor seconds on one
thread.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import bellmanite as bm
from bellmanite import search

from ..report import Row, note, print_table

SAMPLES = 4000
GRID = "...#.G\n.#....\n.#.##.\nS...P."


def trained(method: Callable[..., search.Agent], source: Any, **options: Any) -> tuple[Any, float]:
    began = time.process_time()
    return method(source, threads=1, **options), time.process_time() - began


def players_of(agent: search.Agent) -> dict[str, Any]:
    return {
        "network alone": lambda state: agent.act(state, 0),
        "with search": agent,
        "untrained, with search": search.alpha_zero(agent.game, steps=0),
    }


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"missed: {what}")


def tic_tac_toe(seeds: Sequence[int]) -> list[Row]:
    game, rows = search.tic_tac_toe(), []
    solver = search.ExactSolver(game)
    for seed in seeds:
        agent, seconds = trained(search.alpha_zero, game, seed=seed)
        for name, player in players_of(agent).items():
            grade = solver.grade(player)
            worst = min(search.worst_case(game, player, seat=seat) for seat in (0, 1))
            rows.append(
                {"seed": seed, "seconds": seconds, "player": name, "worst case": int(worst)}
                | {"optimal %": 100 * grade.optimal, "decisive %": 100 * grade.decisive_optimal}
            )
            require(name != "network alone" or grade.optimal >= 0.97, f"97% with seed {seed}")
            require(name != "with search" or worst == 0, f"never losing with seed {seed}")
    return rows


def good_play(solver: search.ExactSolver, random: np.random.Generator) -> list[Any]:
    """Distinct positions of games in which nine moves in ten are optimal, and the rest random."""
    game, found = solver.game, {}
    while len(found) < SAMPLES:
        state, over = game.start(), False
        while not over:
            found[state] = None
            moves = game.actions(state) if random.random() < 0.1 else solver.best_actions(state)
            state, _, over = game.advance(state, moves[random.integers(len(moves))])
    return list(found)[:SAMPLES]


def connect_four(seeds: Sequence[int]) -> list[Row]:
    game, random, rows = search.connect_four(rows=4, columns=5), np.random.default_rng(0), []
    solver, everything = search.ExactSolver(game), search.all_positions(game)
    samples = {
        "uniform": [everything[at] for at in random.integers(len(everything), size=SAMPLES)],
        "random play": search.random_positions(game, SAMPLES),
        "good play": good_play(solver, random),
    }
    for seed in seeds:
        agent, seconds = trained(search.alpha_zero, game, seed=seed, steps=800_000)
        for name, player in players_of(agent).items():
            rows.append({"seed": seed, "seconds": seconds, "player": name})
            for sampling, positions in samples.items():
                grade = solver.grade(player, positions)
                rows[-1][f"{sampling} %"] = 100 * grade.optimal
                rows[-1][f"{sampling}, decisive %"] = 100 * grade.decisive_optimal
                require(name != "network alone" or grade.optimal >= 0.95, f"95% in {sampling}")
    return rows


def catch_share(agent: search.Agent) -> float:
    """The mean return over the five starts, where the optimum is 1."""
    game, total = agent.game, 0.0
    for column in range(5):
        state, over = (0, column, 2), False
        while not over:
            state, reward, over = game.advance(state, agent.act(state))
            total += reward
    return total / 5


def on_grid(**options: float) -> tuple[Any, Callable[[search.Agent], float]]:
    """The goal pays 1, and a pit -1. A policy's value is exact."""
    mdp = bm.problems.grid_world(GRID, step_reward=0, goal_reward=1, pit_reward=-1, **options)
    mdp = mdp.with_defaults(discount=0.95)
    best = bm.solve(mdp).initial_value
    return mdp, lambda agent: bm.evaluate(mdp, agent.act).initial_value / best


def mu_zero(seeds: Sequence[int], everything: bool) -> list[Row]:
    tasks = {
        "Catch": (bm.learn.problems.catch(), catch_share, 30_000),
        "grid": (*on_grid(), 240_000),
    }
    if everything:
        tasks["grid, slip 0.2"] = (*on_grid(slip=0.2), 240_000)
    rows: list[Row] = []
    for name, (source, share, steps) in tasks.items():
        runs = [trained(search.mu_zero, source, seed=seed, steps=steps) for seed in seeds]
        shares = [share(agent) for agent, _ in runs]
        rows.append(
            {
                "task": name,
                "steps": steps,
                "seconds each": float(np.mean([seconds for _, seconds in runs])),
                "share of the optimum": ", ".join(f"{it:.3f}" for it in shares),
                "untrained, with search": share(search.mu_zero(source, steps=0)),
            }
        )
        note(str(rows[-1]))
        require("slip" in name or np.mean(np.array(shares) >= 0.95) >= 0.8, f"95% on {name}")
    return rows


def cart_pole(seeds: Sequence[int]) -> list[Row]:
    """Gymnasium's, which can only be run. An episode lasts at most 500 steps."""
    game, rows = search.game_of("CartPole-v1"), []
    untrained = float(search.play(game, search.mu_zero(game, steps=0), episodes=20).mean())
    for seed in seeds:
        agent, seconds = trained(search.mu_zero, game, seed=seed)
        mean = float(search.play(game, agent, episodes=20).mean())
        rows.append({"seed": seed, "seconds": seconds, "return": mean, "untrained": untrained})
        require(mean > 2 * untrained, f"learning CartPole with seed {seed}")
    return rows


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench self_play", description=__doc__)
    parser.add_argument("parts", nargs="*", help="tic-tac-toe, connect-four, mu-zero or cart-pole")
    parser.add_argument("--full", action="store_true", help="more seeds, and a slippery grid")
    arguments = parser.parse_args(argv)
    full = arguments.full
    parts = {
        "tic-tac-toe": lambda: tic_tac_toe(range(5 if full else 1)),
        "connect-four": lambda: connect_four(range(3 if full else 1)),
        "mu-zero": lambda: mu_zero(range(10, 15 if full else 12), full),
        "cart-pole": lambda: cart_pole(range(10, 15 if full else 11)),
    }
    for name in arguments.parts or parts:
        print_table(parts[name]())
