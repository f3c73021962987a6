"""The models that are timed. No solver was tuned on these instances."""

import math
from functools import cache
from typing import Any

import numpy as np

import bellmanite as bm

from ..workloads import all_pairs, assemble


@cache
def random(states: int) -> bm.Mdp:
    return bm.problems.garnet(num_states=max(states, 5), seed=13).with_defaults(discount=0.99)


@cache
def field(states: int) -> bm.Mdp:
    """A slippery square with a few pits, crossed from corner to corner."""
    side = math.isqrt(states)
    cells = np.where(np.random.default_rng(13).random((side, side)) < 0.03, "P", ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    grid = bm.problems.grid_world("\n".join(map("".join, cells)), slip=0.2)
    return grid.with_defaults(discount=0.99)


def _of_successors(actions: int, rewards: Any, successors: Any, probabilities: Any) -> bm.Mdp:
    pairs = all_pairs(len(successors) // actions, actions)
    w = assemble(*pairs, rewards, successors, probabilities, 0.99)
    return bm.Mdp.from_pairs(w.states, w.actions, w.rewards, w.transitions)


@cache
def diffusion(states: int) -> bm.Mdp:
    """A walk on a square, with chances that differ a little from cell to cell."""
    side = math.isqrt(states)
    row, column = np.divmod(np.arange(side * side)[:, None], side)
    rows, columns = row + np.array([1, -1, 0, 0]), column + np.array([0, 0, 1, -1])
    successors = rows.clip(0, side - 1) * side + columns.clip(0, side - 1)
    chances = np.random.default_rng(13).dirichlet([100] * 4, side * side)
    return _of_successors(1, row.ravel() / side, successors, chances)


@cache
def waiting_line(states: int) -> bm.Mdp:
    """A line of rooms of two states. One may wait in a room for ever, or walk at random."""
    state = np.arange(states := states // 2 * 2)
    walk = np.stack([state - 2, state + 2], axis=1).clip(0, states - 1)
    wait = np.stack([state ^ 1, state ^ 1], axis=1)
    successors = np.stack([wait, walk], axis=1).reshape(-1, 2)
    successors[:4] = 0  # The first room is never left.
    return _of_successors(2, np.zeros(2 * states), successors, 0.5)


@cache
def rows(states: int) -> list[tuple[str, str, str, float, float]]:
    frame = random(states).to_frame()
    columns = [frame[name].tolist() for name in frame.columns[:5]]
    return [(f"s{s}", f"a{a}", f"s{t}", p, r) for s, a, t, p, r in zip(*columns, strict=True)]


def pairs(mdp: bm.Mdp) -> tuple[Any, ...]:
    return mdp.pair_states, mdp.pair_actions, mdp.rewards(), mdp.transitions()


def matrices(mdp: bm.Mdp) -> tuple[Any, Any]:
    moves, actions = mdp.transitions(), mdp.num_actions
    return [moves[a::actions] for a in range(actions)], mdp.rewards().reshape(-1, actions)


def dense(entries: int) -> tuple[Any, Any]:
    size, rng = math.isqrt(entries // 4), np.random.default_rng(13)
    return rng.dirichlet(np.ones(size), (4, size)), rng.random((size, 4))


def explore(states: int) -> bm.Mdp:
    def outcomes(stock: int, order: int) -> list[tuple[int, float, float]]:
        return [(min(stock + order, states - 1), 0.5, -order), (max(stock - 1, 0), 0.5, 2.0)]

    return bm.Mdp.from_function(0, [0, 1, 2], outcomes)


def lake(states: int) -> Any:
    import gymnasium

    side = math.isqrt(states)
    ice = ["S".ljust(side, "F"), *["F" * side] * (side - 2), "G".rjust(side, "F")]
    return gymnasium.make("FrozenLake-v1", desc=ice)


@cache
def shop(states: int) -> bm.StructuredModel:
    most = states // 2
    model = bm.StructuredModel(stock=range(most), market=["slow", "busy"])
    model.choose(order=range(20))

    def delivery(stock: Any, order: Any) -> dict[str, Any]:
        cost = 5 * (order > 0) + order
        return {"stock": stock + order, "reward": -cost, "allowed": stock + order < most}

    def sales(stock: Any, market: Any, customers: Any) -> dict[str, Any]:
        sold = np.minimum(stock, np.where(market == "busy", 2, 1) * customers)
        return {"stock": stock - sold, "reward": 4 * sold - 0.1 * stock}

    model.stage(delivery)
    model.stage(sales, customers={1: 0.3, 2: 0.4, 3: 0.3})
    model.markov("market", [[0.9, 0.1], [0.2, 0.8]])
    model.start_at(stock=0, market="slow")
    return model.with_defaults(discount=0.95)


@cache
def household(states: int) -> bm.economics.Savings:
    return bm.economics.Savings(
        grid=40 * np.linspace(0, 1, states // 5) ** 2,
        shocks=bm.economics.rouwenhorst(5, persistence=0.85, volatility=0.25).exp(),
        resources=lambda assets, income: 1.025 * assets + income,
        marginal_return=1.025,
        discount=0.95,
        risk_aversion=3,
    )


def log(transitions: int) -> Any:
    frame = random(transitions // 20).to_frame()
    return frame[["state", "action", "reward", "next_state"]]
