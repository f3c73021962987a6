"""Hidden Markov models beside hmmlearn, on one thread.

Needs `pip install hmmlearn`. Each ratio is hmmlearn's time, at its fastest implementation
that gives the right answer, over ours. Both models are built beforehand. Baum-Welch runs five
iterations; ours also scores the model that it returns.
"""

import argparse
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from hmmlearn import hmm
from threadpoolctl import threadpool_limits

import bellmanite as bm

from ..report import Row, note, print_table
from ..timing import fastest_call

_ITERATIONS = 5
_SYMBOLS = 20
# Kind, states, steps of a sequence, and sequences.
CASES = [
    *[("categorical", n, 100, 1) for n in (2, 16, 256)],
    *[("categorical", n, 200_000 // n, 1) for n in (2, 3, 4, 8, 12)],
    ("categorical", 2, 2_000_000, 1),
    ("categorical", 32, 2000, 1),
    ("categorical", 100, 500, 1),
    ("categorical", 5, 30, 500),
    ("gaussian", 2, 100, 1),
    *[("gaussian", n, 200_000 // n, 1) for n in (2, 3, 9)],
    ("gaussian", 3, 500_000, 1),
    ("gaussian", 5, 300_000, 1),
    ("gaussian", 64, 1000, 1),
    ("gaussian-13", 6, 10_000, 1),
    ("gaussian-full-5", 4, 10_000, 1),
    ("left-to-right", 5, 200, 50),
    ("left-to-right", 4, 20_000, 1),
    ("left-to-right", 40, 2000, 1),
    # Nothing was tuned on these.
    ("categorical", 17, 150, 40),
    ("gaussian-3", 4, 30_000, 1),
    ("gaussian-full-2", 20, 3000, 1),
]


def model_of(kind: str, states: int, steps: int, random: np.random.Generator) -> Any:
    start = random.dirichlet(np.ones(states))
    transitions = 0.5 * random.dirichlet(np.ones(states), states) + 0.5 * np.eye(states)
    if kind == "left-to-right":
        onward = states / steps
        start = np.eye(states)[0]
        transitions = (1 - onward) * np.eye(states) + onward * np.eye(states, k=1)
        transitions[-1, -1] = 1
    if not kind.startswith("gaussian"):
        return bm.sequences.Hmm(start, transitions, random.dirichlet(np.ones(_SYMBOLS), states))
    size = int(kind.rpartition("-")[2]) if "-" in kind else 1
    covariances = 0.5 + random.random((states, size))
    if "full" in kind:
        roots = random.normal(size=(states, size, 2 * size))
        covariances = roots @ roots.transpose(0, 2, 1) / size
    means = 2 * random.normal(size=(states, size))
    return bm.sequences.Hmm(start, transitions, means=means, covariances=covariances)


def peer_of(model: Any, implementation: str) -> Any:
    common = {"implementation": implementation, "init_params": "", "n_iter": _ITERATIONS}
    if model.emissions is None:
        kind = "full" if model.covariances.ndim == 3 else "diag"
        peer = hmm.GaussianHMM(model.num_states, kind, covars_prior=0, tol=-np.inf, **common)
        peer.means_, peer.covars_ = model.means.copy(), model.covariances.copy()
    else:
        peer = hmm.CategoricalHMM(model.num_states, n_features=_SYMBOLS, tol=-np.inf, **common)
        peer.emissionprob_ = model.emissions.copy()
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.copy()
    return peer


def measure(kind: str, states: int, steps: int, count: int, seed: int) -> Row:
    model = model_of(kind, states, steps, np.random.default_rng(seed))
    drawn = [model.sample(steps, seed=seed + index).observations for index in range(count)]
    seen = np.concatenate(drawn).reshape(steps * count, -1)
    seen = seen if model.emissions is None else seen.astype(np.int64)
    lengths = None if count == 1 else [steps] * count

    def listed(found: Any) -> list[Any]:
        return [found] if count == 1 else found

    def fitted(peer: Any, implementation: str) -> Any:
        return peer_of(model, implementation).fit(seen, lengths).transmat_

    # Our call, what to compare of its result, and the peer's call.
    tasks: dict[str, tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]] = {
        "Viterbi": (
            model.viterbi,
            lambda found: sum(path.log_probability for path in listed(found)),
            lambda peer, _: peer.decode(seen, lengths)[0],
        ),
        "likelihood": (model.log_likelihood, np.sum, lambda peer, _: peer.score(seen, lengths)),
        "forward-backward": (
            model.forward_backward,
            lambda found: np.concatenate([each.probabilities for each in listed(found)]),
            lambda peer, _: peer.predict_proba(seen, lengths),
        ),
        "Baum-Welch": (
            partial(model.baum_welch, max_iterations=_ITERATIONS, atol=0),
            lambda fit: fit.model.transitions,
            fitted,
        ),
    }
    row: Row = {"kind": kind, "states": states, "steps": steps, "sequences": count}
    ratios = []
    for task, (ours, compared, theirs) in tasks.items():
        seconds, found = fastest_call(partial(ours, seen, lengths, threads=1))
        times = []
        for implementation in ("scaling", "log"):
            # The logarithmic one is several times slower, unless the input is tiny.
            if times and (times[0] > 2e-3 or task == "Viterbi"):
                break
            run = partial(theirs, peer_of(model, implementation), implementation)
            with np.errstate(all="ignore"):
                try:
                    peer_seconds, expected = fastest_call(run)
                except ValueError:
                    continue
            if np.allclose(compared(found), expected, rtol=1e-8, atol=1e-6):
                times.append(peer_seconds)
            else:
                note(f"  hmmlearn's {implementation} implementation differs in {task}")
        if not times:
            raise AssertionError(f"{task} differs from hmmlearn's for {kind}, {states} states")
        passes = _ITERATIONS if task == "Baum-Welch" else 1
        row[f"{task}, ns a step"] = 1e9 * seconds / len(seen) / passes
        row[f"{task}, ratio"] = min(times) / seconds
        ratios.append(min(times) / seconds)
    return row | {"ratio": min(ratios)}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench hmm", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=sorted({case[0] for case in CASES}))
    parser.add_argument("--states", nargs="+", type=int, help="only the cases with so many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    rows = []
    with threadpool_limits(1):
        for kind, states, steps, count in CASES:
            if kind in (options.kinds or [kind]) and states in (options.states or [states]):
                note(f"{kind}, {states} states, {steps} steps")
                rows.append(measure(kind, states, steps, count, options.seed))
    print_table(rows)
