"""What the `learn` command prints and writes."""

import json
import math
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core, learn
from ..errors import InputError
from ..formats.atomic import replacing
from ..labels import number
from ..learn.curves import QUANTITIES
from ..plot.canvas import NEEDS_MATPLOTLIB, can_plot
from ..text import counted, duration, figure, printable, table
from . import json_output
from .json_output import dumps, strict
from .text_output import show, show_solution

_IMAGES = (".png", ".svg", ".pdf")
_MOST_PAIRS = 10


def check_plot(path: Path) -> None:
    if path.suffix.lower() not in _IMAGES:
        raise InputError(f"{path}: the plot must be a .png, .svg or .pdf file")
    if not can_plot():
        raise InputError(NEEDS_MATPLOTLIB)


def report_runs(
    arguments: Namespace, runs: Mapping[str, learn.Runs], graded: bool, seconds: float
) -> None:
    agents = [(name, agent) for name, each in runs.items() for agent in each]
    first = agents[0][1]
    if arguments.output is not None:
        _write(arguments.output, first._columns("--output"))
    if arguments.curve is not None:
        _write(arguments.curve, _curve_columns(agents))
    if arguments.plot is not None:
        _plot(arguments.plot, runs, "episodes" if arguments.episodes else "steps")
    grades = {name: [agent.grade() for agent in each] for name, each in runs.items() if graded}
    if arguments.json:
        listed = [
            _agent_fields(name, agent) | (_grade_fields(grades[name][index]) if graded else {})
            for name, each in runs.items()
            for index, agent in enumerate(each)
        ]
        alone = listed[0] | _state_fields(first) if len(listed) == 1 else {"runs": listed}
        print(dumps({"discount": first.discount, "seconds": seconds} | alone))
        return

    seeds = len(agents) // len(runs)
    over = f", {seeds} seeds, means with 95% intervals" if seeds > 1 else ""
    show(f"{printable(arguments.model)}, discount {figure(first.discount)}{over}:\n")
    rows = [_summary(name, each, grades.get(name, [])) for name, each in runs.items()]
    header = list(dict.fromkeys(key for row in rows for key in row))
    show(table(header, [[row.get(key, "") for key in header] for row in rows], numeric=[1, 2]))
    optima = [
        each[0].optimal_value for each in grades.values() if each[0].optimal_value is not None
    ]
    best = f" The optimum from the start is {figure(optima[0])}." if optima else ""
    show(f"\nLearned in {duration(seconds)}.{best}")
    _show_written(
        arguments.output, arguments.curve, arguments.plot, arguments.save, arguments.weights
    )


def report_fit(arguments: Namespace, name: str, fit: learn.Fit, graded: bool) -> None:
    grade = fit.grade() if graded else None
    if arguments.output is not None:
        _write(arguments.output, fit._columns("--output"))
    if arguments.json:
        fields = {"method": name, "converged": fit.converged, "iterations": fit.iterations}
        print(dumps(fields | (_grade_fields(grade) if grade else {}) | _state_fields(fit)))
        return
    state = "converged" if fit.converged else "had not converged"
    show(f"{name} {state} after {counted(fit.iterations, 'iteration')}.")
    if grade is not None and grade.optimal_value is not None:
        earned, optimum = figure(grade.value), figure(grade.optimal_value)
        show(f"From the start its policy earns {earned}, and the optimum is {optimum}.")
    _show_written(arguments.output)


def report_log(arguments: Namespace, fit: learn.LogFit) -> None:
    def as_json() -> str:
        coverage = {"uncovered": fit.uncovered, "unexplored": fit.unexplored}
        return dumps(json.loads(json_output.of_solution(fit.solution)) | coverage)

    if arguments.output is not None and arguments.output.suffix.lower() == ".json":
        json_output.write(arguments.output, as_json())
    elif arguments.output is not None:
        fit.solution.save(arguments.output)
    if arguments.json:
        print(as_json())
        return
    show(f"For the model that {counted(int(fit.counts.sum()), 'logged transition')} suggest:\n")
    show_solution(fit.solution, False, False, arguments.output)
    if not fit.uncovered:
        show("The log covers every state-action pair.")
        return
    show(f"\nThe log never takes {counted(len(fit.uncovered), 'pair')}:")
    for state, action in fit.uncovered[:_MOST_PAIRS]:
        show(f"  state {printable(state)}, action {printable(action)}")
    if len(fit.uncovered) > _MOST_PAIRS:
        show("  ... and more, which --json lists")
    if fit.unexplored:
        show(f"It never leaves {counted(len(fit.unexplored), 'state')}, valued at the worst.")


def _summary(name: str, runs: learn.Runs, grades: list[learn.Grade]) -> dict[str, str]:
    def mean(numbers: list[Any]) -> str:
        if 0 < len(endless := list(filter(math.isinf, numbers))) < len(numbers):
            rest = mean(list(filter(math.isfinite, numbers)))
            return f"{rest}, or {endless[0]} in {len(endless)}"
        [middle], _, [high] = _core.band_of([[number] for number in numbers], 0.95)
        spread = f" ± {figure(high - middle, 2)}" if high > middle else ""
        return "" if math.isnan(middle) else figure(middle, 4) + spread

    def last(numbers: Any) -> float:
        """Over the last tenth of the curve."""
        tail = numbers[len(numbers) * 9 // 10 :]
        return math.nan if np.isnan(tail).all() else float(np.nanmean(tail))

    row = {
        "method": name,
        "steps": f"{np.mean([agent.steps for agent in runs]):,.0f}",
        "episodes": f"{np.mean([agent.episodes for agent in runs]):,.0f}",
        "late return": mean([last(agent.curve.returns) for agent in runs]),
    }
    if grades and grades[0].regret is not None:
        row["policy's value"] = mean([grade.value for grade in grades])
        row["regret"] = mean([grade.regret for grade in grades])
    elif grades:
        row["value error"] = mean([grade.value_error for grade in grades])
    return row


def _json_numbers(numbers: Any) -> list[Any]:
    return [None if math.isnan(number) else strict(number) for number in numbers.tolist()]


def _agent_fields(name: str, agent: learn.Agent) -> dict[str, Any]:
    curve = {key: _json_numbers(column) for key, column in vars(agent.curve).items()}
    counts = {"steps": agent.steps, "episodes": agent.episodes}
    return {"method": name, "seed": agent.seed, **counts, "curve": curve}


def _grade_fields(grade: learn.Grade) -> dict[str, Any]:
    return {key: strict(value) for key, value in asdict(grade).items()}


def _state_fields(learned: learn.Estimates) -> dict[str, Any]:
    if learned.environment.num_states is None:
        return {"weights": learned.weights.tolist()} if learned._function.weights.size else {}
    columns = _as_json(learned._columns("--output"))
    names = {"state": "states", "action": "policy", "value": "values"}
    return {names[name]: column for name, column in columns.items()}


def _curve_columns(agents: list[tuple[str, learn.Agent]]) -> dict[str, Any]:
    curves = [agent.curve for _, agent in agents]
    points = [len(curve.steps) for curve in curves]
    names, positions = number("method", [name for name, _ in agents])
    columns = {key: np.concatenate([getattr(c, key) for c in curves]) for key in QUANTITIES}
    return {
        "method": (names, np.repeat(positions, points)),
        "seed": np.repeat([agent.seed for _, agent in agents], points),
        **columns,
        **{key: columns[key].astype(np.int64) for key in ("steps", "episodes")},
    }


def _as_json(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: [None if at < 0 else column[0].items[at] for at in column[1].tolist()]
        if isinstance(column, tuple)
        else _json_numbers(column)
        for name, column in columns.items()
    }


def _write(path: Path, columns: Mapping[str, Any]) -> None:
    if path.suffix.lower() == ".json":
        json_output.write(path, dumps(_as_json(columns)))
        return
    from ..formats.tables.columns import LabelColumn
    from ..formats.tables.writing import write_columns

    typed = {k: LabelColumn(*it) if isinstance(it, tuple) else it for k, it in columns.items()}
    write_columns(path, typed)


def _plot(path: Path, runs: Mapping[str, learn.Runs], by: str) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    drawn = learn.plot_curves(runs, by=by)
    with replacing(path) as file:
        drawn.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(drawn)


def _show_written(*paths: Path | None) -> None:
    for path in paths:
        if path is not None:
            show(f"Wrote {printable(path)}.")
