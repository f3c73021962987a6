"""The regret of the tabular methods under default settings, in percent of the optimal value."""

import argparse

import bellmanite as bm

from ..report import Row, print_table

METHODS = (
    "q_learning",
    "double_q_learning",
    "expected_sarsa",
    "sarsa",
    "dyna_q",
    "prioritized_sweeping",
)


def river_swim(length: int) -> bm.Mdp:
    """Drifting pays a little at the mouth, and swimming against the current a lot at the source."""
    rows = [(s, "drift", max(s - 1, 0), 1.0, 0.005 * (s == 0)) for s in range(length)]
    for s in range(length):
        for move, chance in {1: 0.35, 0: 0.6, -1: 0.05}.items():
            to = min(max(s + move, 0), length - 1)
            rows.append((s, "swim", to, chance, float(s == length - 1)))
    return bm.Mdp.from_rows(rows, start=0)


def models() -> dict[str, tuple[bm.Mdp, float]]:
    """With their discounts. The last four have had no part in tuning."""
    problems = bm.problems
    return {
        "gambler": (problems.gambler(), 0.99),
        "car_rental": (problems.car_rental(), 0.99),
        "garnet": (problems.garnet(), 0.999),
        "inventory": (problems.inventory().expand(), 0.99),
        "queue_control": (problems.queue_control().expand(), 0.99),
        "RiverSwim, 12 states": (river_swim(12), 0.99),
        "bus_engines": (problems.bus_engines().expand(), 0.99),
        "job_search": (problems.job_search().expand(), 0.99),
        "forest, 15 states": (problems.forest(num_states=15), 0.99),
        "windy_grid": (bm.learn.problems.windy_grid(), 0.99),
    }


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench learning_defaults", description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=10**6, help="prioritised sweeping takes a tenth"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    rows = []
    for name, (mdp, discount) in models().items():
        row: Row = {"model": name, "discount": discount}
        for method in METHODS:
            steps = options.steps // 10 if method == "prioritized_sweeping" else options.steps
            learn = getattr(bm.learn, method)
            grade = learn(mdp, discount=discount, steps=steps, seed=options.seed).grade()
            row[method] = round(100 * grade.regret / abs(grade.optimal_value), 1)
        rows.append(row)
    print_table(rows)
    return 0
