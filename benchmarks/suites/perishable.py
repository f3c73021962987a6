"""The perishable-inventory problems at their published sizes, and beside mdpax."""

import argparse
import itertools
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import bellmanite as bm

from ..report import Row, note, print_table
from ..timing import in_child

# The width of the bounds at which mdpax stops. Ours are asked to be no wider.
_EPSILON = 1e-4

# By shelf life and experiment, from table 3 of Farrington et al. The tests have the smaller ones.
_PUBLISHED_RETURNS = {
    4: (-1459, -1422, -1465, -1422, -1480, -1432, -1489, -1432),
    5: (-1443, -1422, -1446, -1422, -1463, -1432, -1467, -1432),
}


class Case(NamedTuple):
    make: Callable[[], bm.StructuredModel]
    criterion: bm.Criterion
    peer: dict[str, Any]


def de_moor(life: int, lead: int, issue: str) -> Case:
    parameters = {"max_useful_life": life, "lead_time": lead, "issue_policy": issue}
    return Case(
        partial(bm.problems.de_moor, shelf_life=life, lead_time=lead, oldest_first=issue == "fifo"),
        bm.Discounted(0.99),
        _peer("DeMoorSingleProductPerishable", parameters, "ValueIteration", 16, gamma=0.99),
    )


def hendrix(life: int, means: tuple[int, int], limits: tuple[int, int]) -> Case:
    parameters: dict[str, float] = {"max_useful_life": life}
    for product, mean, limit in zip("ab", means, limits, strict=True):
        parameters[f"demand_poisson_mean_{product}"] = float(mean)
        parameters[f"max_order_quantity_{product}"] = limit
    return Case(
        partial(bm.problems.hendrix, shelf_life=life, mean_demand=means, max_order=limits),
        bm.Average(),
        _peer("HendrixTwoProductPerishable", parameters, "RelativeValueIteration", 8),
    )


def mirjalili(logits: tuple[float, ...], slopes: tuple[float, ...] = ()) -> Case:
    parameters = {
        "max_useful_life": len(logits) + 1,
        "useful_life_at_arrival_distribution_c_0": logits,
        "useful_life_at_arrival_distribution_c_1": slopes or (0.0,) * len(logits),
    }
    solver = "PeriodicValueIteration"
    return Case(
        partial(bm.problems.mirjalili, logits=logits, logit_slopes=slopes),
        bm.Discounted(0.95),
        _peer("MirjaliliPlateletPerishable", parameters, solver, 2, gamma=0.95, period=7),
    )


def _peer(problem: str, parameters: Any, solver: str, batch: int, **options: Any) -> dict[str, Any]:
    """Small batches are many times quicker on a CPU than mdpax's default."""
    options |= {"epsilon": _EPSILON, "max_batch_size": batch}
    return {"problem": problem, "parameters": parameters, "solver": solver, "options": options}


CASES = {
    "hendrix-2-exp1": hendrix(2, (5, 5), (10, 10)),
    "hendrix-3-exp4": hendrix(3, (7, 3), (20, 4)),
    "hendrix-3-exp3": hendrix(3, (5, 5), (13, 13)),
    "hendrix-3-exp2": hendrix(3, (7, 3), (21, 9)),
    "hendrix-3-exp1": hendrix(3, (5, 5), (15, 15)),
    **{
        f"de-moor-{life}-{lead}-{issue}": de_moor(life, lead, issue)
        for life, lead in ((4, 1), (4, 2), (5, 2))
        for issue in ("lifo", "fifo")
    },
    "mirjalili-3-exp1": mirjalili((1.0, 0.5)),
    "mirjalili-5-exp1": mirjalili((1.6, 2.6, 2.8, 1.6)),
    "mirjalili-5-exp2": mirjalili((1.9, 3.1, 3.1, 2.5), (-0.03, -0.06, -0.03, -0.09)),
}


def ours(case: Case, with_peer: bool) -> tuple[Row, Any]:
    started = time.perf_counter()
    model = case.make()
    best = bm.solve(model, case.criterion, atol=_EPSILON / 2 if with_peer else None)
    row: Row = {
        "states": model.num_states,
        "actions": model.num_actions,
        "seconds": time.perf_counter() - started,
        "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "from the start": f"{best.initial_value:.8g}",
        "bound": best.error_bound,
    }
    if not with_peer:
        return row, None
    chosen = (
        [best.policy[name] for name in model.choices] if best.policy.dtype.names else [best.policy]
    )
    return row, np.stack([each.ravel() for each in chosen], axis=1)


def theirs(case: Case, python: str, sweeps: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        settings, results = Path(folder, "settings.json"), Path(folder, "results.npz")
        settings.write_text(json.dumps(case.peer | {"max_iterations": sweeps}))
        script = Path(__file__).parents[1] / "peer_mdpax.py"
        subprocess.run([python, script, settings, results], check=True)
        return dict(np.load(results))


def returns() -> list[Row]:
    """De Moor's table: 10,000 runs of 365 discounted days, after 100 from an empty shelf."""
    rows = []
    settings = itertools.product((1, 2), (7, 10), (False, True))
    for number, (lead, waste, oldest_first) in enumerate(settings):
        row: Row = {"experiment": number + 1}
        for life, published in _PUBLISHED_RETURNS.items():
            model = bm.problems.de_moor(
                shelf_life=life, lead_time=lead, waste_cost=waste, oldest_first=oldest_first
            )
            best = bm.solve(model)
            # With one seed, the shorter runs are the start of the longer.
            whole, warm_up = (
                bm.simulate(best, criterion=bm.FiniteHorizon(days, 0.99), episodes=10_000).mean
                for days in (465, 100)
            )
            row[f"m={life}"] = f"{(whole - warm_up) / 0.99**100:.1f} ({published[number]})"
        rows.append(row)
    return rows


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench perishable", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--mdpax", metavar="PYTHON", help="an interpreter that has mdpax")
    parser.add_argument("--sweeps", type=int, default=10_000, help="the most that mdpax may take")
    parser.add_argument("--returns", action="store_true", help="check De Moor's table instead")
    arguments = parser.parse_args(argv)
    if arguments.returns:
        print_table(returns())
        return
    for unknown in set(arguments.cases) - CASES.keys():
        parser.error(f"unknown case {unknown}")
    rows = []
    for name in arguments.cases or CASES:
        row, policy = in_child(partial(ours, CASES[name], arguments.mdpax is not None))
        if arguments.mdpax is not None:
            peer = theirs(CASES[name], arguments.mdpax, arguments.sweeps)
            row["mdpax, s"] = float(peer["seconds"])
            row["its sweeps"] = int(peer["iterations"])
            if peer["iterations"] < arguments.sweeps:
                row["actions that differ"] = int((peer["policy"] != policy).any(axis=1).sum())
                row["ratio"] = float(peer["seconds"]) / float(row["seconds"])
        note(f"{name}: {row}")
        rows.append({"case": name, **row})
    print_table(rows)
