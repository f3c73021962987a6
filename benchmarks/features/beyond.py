"""The other Bellman equations: control, search, games, graphs and sequences."""

# ruff: noqa: E501

import math
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bellmanite import control, games, graphs, search, sequences
from bellmanite.control import problems

from . import models
from .line import Feature as F
from .line import Input, saved, scratch
from .tabular import drawn


def regulator(entries: int) -> tuple[Any, ...]:
    size, rng = math.isqrt(entries), np.random.default_rng(13)
    inputs = max(1, size // 4)
    dynamics = rng.normal(size=(size, size)) / math.sqrt(size)
    return dynamics, rng.normal(size=(size, inputs)), np.eye(size), np.eye(inputs)


def swing(horizon: int) -> control.IlqrSolution:
    dt = 2 / max(horizon, 20)
    return control.ilqr(
        lambda x, u: x + dt * np.array([x[1], math.sin(x[0]) + u[0]]),
        lambda x, u: dt * (x @ x + u @ u),
        [1.0, 0.0],
        horizon=horizon,
    )


SYSTEM = Input(10_000, "entries of A", regulator)
PENDULUM = Input(4000, "points", lambda n: problems.pendulum(points=math.isqrt(n)))
SWUNG = PENDULUM.then(control.solve_hjb)
AIRCRAFT = Input(8000, "points", lambda n: problems.two_aircraft(points=(round(n ** (1 / 3)) + 3,) * 3))  # fmt: skip
TUBE = AIRCRAFT.then(control.reachable_set, 2000)

CONTROL = [
    F("lqr, discrete", SYSTEM, lambda given: control.lqr(*given, discrete=True)),
    F("lqr, continuous", SYSTEM, lambda given: control.lqr(*given, discrete=False)),
    F("lqr, finite horizon", Input(1000, "steps"), lambda n: control.lqr(*regulator(100), discrete=True, horizon=n)),
    F("ilqr", Input(100, "steps"), swing),
    F("solve_hjb, pendulum", PENDULUM, control.solve_hjb),
    F("solve_hjb, least time", Input(4000, "points"), lambda n: control.solve_hjb(problems.double_integrator(points=math.isqrt(n) | 1))),
    F("solve_hjb, growth", Input(10_000, "points"), lambda n: control.solve_hjb(problems.growth(points=n))),
    F("an HJB solution's simulate", SWUNG, lambda found: found.simulate([3.0, 0.0], 10)),
    F("an HJB solution's plot", SWUNG, drawn(control.HjbSolution.plot)),
    F("reachable_set", AIRCRAFT, control.reachable_set),
    F("a tube's simulate", TUBE, lambda tube: tube.simulate([10, 0, 3.0])),
    F("signed_distance", TUBE.at(2000), lambda tube: control.signed_distance(tube.grid, tube.values)),
]  # fmt: skip

FOUR, NOUGHTS = search.connect_four(), search.tic_tac_toe()

SEARCH = [
    F("search.plan", Input(10_000, "simulations"), lambda n: search.plan(FOUR, simulations=n), "play connect-four --second --simulations {size}"),
    F("search.play", Input(100, "games"), lambda n: search.play(NOUGHTS, search.Planner(NOUGHTS, simulations=100), "random", episodes=n)),
    F("search.alpha_zero", Input(500, "steps"), lambda n: search.alpha_zero(NOUGHTS, steps=n), "train tic-tac-toe --steps {size}"),
    F("search.mu_zero", Input(300, "steps"), lambda n: search.mu_zero(NOUGHTS, steps=n)),
    F("search.ExactSolver", Input(1000, "questions"), lambda n: list(map(search.ExactSolver(NOUGHTS).value, search.random_positions(NOUGHTS, n)))),
]  # fmt: skip


def payoffs(entries: int, players: tuple[int, ...] = ()) -> Any:
    return np.random.default_rng(13).normal(size=(*players, *[math.isqrt(entries)] * 2))


def game_arrays(states: int, players: tuple[int, ...] = ()) -> tuple[Any, Any]:
    """Each of two players has two actions."""
    rewards = np.random.default_rng(13).random((*players, states, 2, 2))
    return models.random(states).transitions(), rewards


ARRAYS = Input(10_000, "states", game_arrays)
DUEL = ARRAYS.then(lambda given: games.Game.from_arrays(*given), 3000)
RIVALS = Input(10, "states", lambda n: games.Game.from_arrays(*game_arrays(n + 5, (2,))))

GAMES = [
    F("matrix_game", Input(10_000, "entries", payoffs), games.matrix_game),
    F("Game.from_arrays", ARRAYS, lambda given: games.Game.from_arrays(*given)),
    F("games.soccer", Input(2000, "states"), lambda n: games.solve(games.soccer(4, max(4, math.isqrt(n // 32))))),
    F("games.solve", DUEL, lambda game: games.solve(game, 0.95)),
    F("games.evaluate", DUEL, lambda game: games.evaluate(game, ["uniform"] * 2, 0.95)),
    F("games.nash", RIVALS, lambda game: games.nash(game, 0.9)),
    F("games.minimax_q", Input(20_000, "steps"), lambda n: games.minimax_q(DUEL.make(100), 0.9, steps=n)),
]  # fmt: skip


@cache
def network(nodes: int) -> Any:
    """Five arcs leave each node. Many weights are negative, and no cycle is."""
    rng = np.random.default_rng(13)
    tails, heads = np.arange(nodes).repeat(5), rng.integers(nodes, size=5 * nodes)
    height = rng.random(nodes)
    weights = rng.random(5 * nodes) + height[heads] - height[tails]
    first = np.unique(tails * nodes + heads, return_index=True)[1]
    arcs = weights[first], (tails[first], heads[first])
    return scipy.sparse.coo_array(arcs, (nodes, nodes)).tocsr()


def arc_list(matrix: Any) -> list[tuple[str, str, float]]:
    arcs = matrix.tocoo()
    columns = (arcs.row.tolist(), arcs.col.tolist(), arcs.data.tolist())
    return [(f"n{tail}", f"n{head}", weight) for tail, head, weight in zip(*columns, strict=True)]


def edge_file(matrix: Any) -> Path:
    path = scratch(f"edges{matrix.nnz}.csv")
    lines = (",".join(map(str, arc)) for arc in arc_list(matrix))
    path.write_text("source,target,weight\n" + "\n".join(lines))
    return path


NETWORK = Input(30_000, "nodes", network)

GRAPHS = [
    F("shortest_paths", NETWORK, partial(graphs.shortest_paths, source=0)),
    F("shortest_paths, all pairs", Input(100_000, "pairs", lambda n: network(math.isqrt(n))), graphs.shortest_paths),
    F("shortest_paths, a list", NETWORK.then(arc_list, 5000), partial(graphs.shortest_paths, source="n0")),
    F("shortest_paths, a file", NETWORK.then(edge_file, 5000), partial(graphs.shortest_paths, source="n0"), "paths {input} --source n0"),
    F("negative_cycle", NETWORK, graphs.negative_cycle),
]  # fmt: skip


@cache
def genes(letters: int) -> tuple[str, str]:
    """The second is the first with a tenth of it changed."""
    rng = np.random.default_rng(13)
    first, other = rng.choice(list("ACGT"), (2, letters))
    return "".join(first), "".join(np.where(rng.random(letters) < 0.1, other, first))


@cache
def fasta(records: int) -> Path:
    gene = genes(records + 200)[0]
    path = scratch(f"{records}.fa")
    path.write_text("".join(f">r{i}\n{gene[i : i + 200]}\n" for i in range(records)))
    return path


PAIR = Input(10**7, "cells", lambda n: genes(math.isqrt(n)))
READS = Input(5000, "sequences", fasta)
ALIGNER, PAIR_HMM = sequences.Aligner("local"), sequences.PairHmm()
_CHANCES = np.random.default_rng(13).dirichlet(np.ones(8), 17)
HMM = sequences.Hmm(_CHANCES[0], _CHANCES[1:9], _CHANCES[9:])
SEEN = Input(100_000, "steps", cache(lambda n: HMM.sample(n).observations))


def hmm_files(seen: Any) -> tuple[Path, Path]:
    path = scratch(f"seen{len(seen)}.txt")
    path.write_text(" ".join(map(str, seen.tolist())))
    return saved(HMM, "json"), path


SEQUENCES = [
    F("Hmm.sample", Input(100_000, "steps"), HMM.sample),
    *(F(f"Hmm.{task.__name__}", SEEN, task) for task in (HMM.log_likelihood, HMM.filter, HMM.forward_backward)),
    F("Hmm.viterbi", SEEN.then(lambda seen: (seen, *hmm_files(seen))), lambda given: HMM.viterbi(given[0]), "hmm viterbi {input[2]} --model {input[1]}"),
    F("Hmm.baum_welch, 10 rounds", SEEN.at(20_000), lambda seen: HMM.baum_welch(seen, max_iterations=10, rtol=1e-15).model),
    F("align", PAIR, lambda pair: sequences.align(*pair), "align --literal {input[0]} {input[1]}"),
    F("Aligner.score", PAIR, lambda pair: ALIGNER.score(*pair)),
    F("Aligner.scores", READS.then(sequences.read_fasta), partial(ALIGNER.scores, genes(200)[1])),
    F("Aligner.alignments", READS.then(sequences.read_fasta, 1000), partial(ALIGNER.alignments, genes(200)[1])),
    F("read_fasta", READS, sequences.read_fasta),
    F("PairHmm.align", PAIR.at(10**6), lambda pair: PAIR_HMM.align(*pair)),
    F("PairHmm.log_likelihood", PAIR.at(10**6), lambda pair: PAIR_HMM.log_likelihood(*pair)),
]  # fmt: skip

FEATURES = CONTROL + SEARCH + GAMES + GRAPHS + SEQUENCES
