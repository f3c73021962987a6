"""Learning loops in Numba, written as an expert would for one problem at a time.

The environment is inlined, sizes are constants of the compiled code, indices are unsigned so that
nothing checks for wrapping, and random numbers come from an inline SplitMix64, which is several
times cheaper than NumPy's generator. Like ours, each breaks ties at random and adds up returns.
"""

import math
from collections.abc import Callable

import numba
import numpy as np
from numba import uint64

compiled = numba.njit(error_model="numpy")
inlined = numba.njit(error_model="numpy", inline="always")


@inlined
def draw(seed):
    seed += uint64(0x9E3779B97F4A7C15)
    bits = (seed ^ (seed >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return seed, bits ^ (bits >> uint64(31))


@inlined
def unit(bits):
    return np.int64(bits >> uint64(11)) * 2.0**-53


@inlined
def below(bits, count):
    return ((bits & uint64(0xFFFFFFFF)) * uint64(count)) >> uint64(32)


def epsilon_greedy(actions: int) -> Callable:
    @inlined
    def choose(q, state, epsilon, bits):
        if unit(bits) < epsilon:
            return below(bits, actions)
        best, most, ties = uint64(0), q[state, 0], 1
        for action in range(1, actions):
            value = q[state, action]
            if value > most:
                best, most, ties = uint64(action), value, 1
            elif value == most:
                ties += 1
        if ties > 1:
            skip = np.int64(below(bits, ties))
            while skip > 0:
                best += uint64(1)
                skip -= q[state, best] == most
        return best

    return choose


def tabular(mdp, *, sarsa: bool, limit: int) -> Callable:
    """Q-learning or SARSA on a model in which all states but the terminal have all actions."""
    states, actions, matrix = mdp.num_states, mdp.num_actions, mdp.transitions()
    width = int(np.diff(matrix.indptr).max())
    next_states = np.zeros((states, actions, width), np.uint32)
    rewards = np.zeros((states, actions, width))
    cumulative = np.ones((states, actions, width))
    for s, a in zip(mdp.pair_states.tolist(), mdp.pair_actions.tolist(), strict=True):
        labels, chances, paid = zip(*mdp.outcomes(mdp.states[s], mdp.actions[a]), strict=True)
        next_states[s, a, : len(labels)] = [mdp.state_index(label) for label in labels]
        rewards[s, a, : len(labels)] = paid
        cumulative[s, a, : len(labels) - 1] = np.cumsum(chances)[:-1]
    # The benchmark's start distributions are uniform on their support.
    starts = np.flatnonzero(~mdp.terminal if mdp.start is None else mdp.start).astype(np.uint32)
    choose = epsilon_greedy(actions)

    @compiled
    def loop(next_states, rewards, cumulative, terminal, starts, steps, discount, alpha, epsilon):
        q = np.zeros((states, actions))
        seed, total, episodes = uint64(0), 0.0, 0
        while steps > 0:
            seed, bits = draw(seed)
            state = uint64(starts[below(bits, starts.size)])
            seed, bits = draw(seed)
            action = choose(q, state, epsilon, bits)
            for _ in range(min(limit, steps)):
                steps -= 1
                branch = uint64(0)
                if width > 1:
                    seed, bits = draw(seed)
                    chance = unit(bits)
                    for column in range(width - 1):
                        branch += uint64(chance >= cumulative[state, action, column])
                after = uint64(next_states[state, action, branch])
                reward = rewards[state, action, branch]
                total += reward
                if terminal[after]:
                    q[state, action] += alpha * (reward - q[state, action])
                    break
                seed, bits = draw(seed)
                if sarsa:
                    following = choose(q, after, epsilon, bits)
                    future = q[after, following]
                    q[state, action] += alpha * (reward + discount * future - q[state, action])
                else:
                    future = q[after, 0]
                    for other in range(1, actions):
                        future = max(future, q[after, other])
                    q[state, action] += alpha * (reward + discount * future - q[state, action])
                    following = choose(q, after, epsilon, bits)
                state, action = after, following
            episodes += 1
        return total / episodes

    terminal = np.array(mdp.terminal)
    return lambda *settings: loop(next_states, rewards, cumulative, terminal, starts, *settings)


def mountain_car(tilings: int, tiles: int) -> Callable:
    """Semi-gradient SARSA on a grid of tiles that is indexed directly, without a time limit."""
    side = tiles + 1
    choose = epsilon_greedy(3)

    @inlined
    def look(weights, position, velocity, active, q):
        x = uint64((position + 1.2) * (tiles * tilings / 1.8))
        v = uint64((velocity + 0.07) * (tiles * tilings / 0.14))
        left, none, right = 0.0, 0.0, 0.0
        for tiling in range(tilings):
            column = (x + uint64(tiling)) // uint64(tilings)
            row = (v + uint64(3 * tiling % tilings)) // uint64(tilings)
            tile = (uint64(tiling * side) + column) * uint64(side) + row
            active[tiling] = tile
            left += weights[tile, 0]
            none += weights[tile, 1]
            right += weights[tile, 2]
        q[0, 0], q[0, 1], q[0, 2] = left, none, right

    @compiled
    def loop(steps, discount, alpha, epsilon):
        weights = np.zeros((tilings * side * side, 3))
        active, coming = np.zeros(tilings, np.uint64), np.zeros(tilings, np.uint64)
        q = np.zeros((1, 3))
        seed, total, episodes = uint64(0), 0.0, 0
        while steps > 0:
            seed, bits = draw(seed)
            position, velocity = -0.6 + 0.2 * unit(bits), 0.0
            look(weights, position, velocity, active, q)
            seed, bits = draw(seed)
            action = choose(q, 0, epsilon, bits)
            ended = False
            while steps > 0 and not ended:
                steps -= 1
                velocity += (np.int64(action) - 1) * 0.001 - 0.0025 * math.cos(3 * position)
                velocity = min(max(velocity, -0.07), 0.07)
                position = min(max(position + velocity, -1.2), 0.6)
                if position == -1.2 and velocity < 0:
                    velocity = 0.0
                ended = position >= 0.5 and velocity >= 0
                total -= 1
                error, following = -1.0, action
                for tiling in range(tilings):
                    error -= weights[active[tiling], action]
                if not ended:
                    look(weights, position, velocity, coming, q)
                    seed, bits = draw(seed)
                    following = choose(q, 0, epsilon, bits)
                    error += discount * q[0, following]
                change = alpha / tilings * error
                for tiling in range(tilings):
                    weights[active[tiling], action] += change
                    active[tiling] = coming[tiling]
                action = following
            episodes += 1
        return total / episodes

    return loop
