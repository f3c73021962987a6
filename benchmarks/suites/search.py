"""UCT on Connect Four beside OpenSpiel's C++ MCTS: simulations a second, and matches.

Both make one random rollout for each simulation on one thread, and back up proofs. Neither keeps
its tree between moves. It needs: pip install open_spiel
"""

import argparse
import time

import numpy as np
import pyspiel

from bellmanite import search

from ..report import Row, note, print_table

PEER_GAME = pyspiel.load_game("connect_four")
GAME = search.connect_four()
PEER_EXPLORATION = 1.0


def peer_bot(simulations: int, seed: int, exploration: float) -> pyspiel.MCTSBot:
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(PEER_GAME, rollouts, exploration, simulations, 10_000, True, seed, False)


def peer_state(moves: list[int]) -> pyspiel.State:
    state = PEER_GAME.new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def speed(simulations: int, opening: int) -> Row:
    """From random positions of so many moves, the same for both."""
    random = np.random.default_rng(opening)
    ours, theirs = np.zeros(2), np.zeros(2)
    for seed in range(max(1, 100_000 // simulations)):
        while True:
            state = peer_state([])
            while len(state.history()) < opening and not state.is_terminal():
                state.apply_action(random.choice(state.legal_actions()))
            if (
                not state.is_terminal()
                and not search.plan(GAME, GAME.after(state.history())).proven
            ):
                break
        own_state, bot = GAME.after(state.history()), peer_bot(simulations, seed, PEER_EXPLORATION)
        began = time.process_time()
        count = search.plan(GAME, own_state, simulations=simulations, seed=seed).simulations
        ours += count, (middle := time.process_time()) - began
        theirs += bot.mcts_search(state).explore_count, time.process_time() - middle
    rates = [count / seconds for count, seconds in (ours, theirs)]
    return {
        "simulations": simulations,
        "moves made": opening,
        "ours a second": int(rates[0]),
        "OpenSpiel a second": int(rates[1]),
        "ratio": rates[0] / rates[1],
    }


def match(simulations: int, games: int, exploration: float, first_seed: int) -> Row:
    """Each opening of two random moves is played from both seats. OpenSpiel is the referee."""
    returns = []
    for index in range(games):
        seed, seat = first_seed + index, index % 2
        state = peer_state(list(np.random.default_rng(first_seed + index // 2).integers(7, size=2)))
        planner = search.Planner(GAME, simulations=simulations, seed=seed, reuse=False)
        bot = peer_bot(simulations, seed, exploration)
        own_state = GAME.after(state.history())
        while not state.is_terminal():
            move = planner.act(own_state) if state.current_player() == seat else bot.step(state)
            state.apply_action(move)
            own_state, _, over = GAME.advance(own_state, move)
            if over != state.is_terminal():
                raise SystemExit(f"the two games disagree after {state.history()}")
        returns.append(state.returns()[seat])
    shares = (np.array(returns) + 1) / 2
    score, margin = shares.mean(), 1.96 * shares.std(ddof=1) / games**0.5
    if score + margin < 0.5:
        raise SystemExit(f"at {simulations} simulations we score only {score:.3f}")
    return {
        "simulations": simulations,
        "OpenSpiel's uct_c": exploration,
        **{name: returns.count(it) for name, it in (("won", 1), ("drawn", 0), ("lost", -1))},
        "score": score,
        "95% margin": margin,
    }


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench search", description=__doc__)
    parser.add_argument("--games", type=int, default=300, help="in each match; 0 for none")
    parser.add_argument("--simulations", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--uct-c", type=float, nargs="+", default=[PEER_EXPLORATION])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    print_table([speed(count, moves) for count in (1000, 100_000) for moves in (0, 12)])
    rows = []
    for count in arguments.simulations if arguments.games else ():
        for exploration in arguments.uct_c:
            rows.append(match(count, arguments.games, exploration, arguments.seed))
            note(str(rows[-1]))
    if rows:
        print_table(rows)
