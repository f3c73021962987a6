"""PRISM benchmarks to a relative 1e-6, once built. ratio: Storm's best sound time over ours."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import stormpy

import bellmanite as bm
from bellmanite.formats.prism.model import from_storm
from bellmanite.formats.prism.source import Source
from bellmanite.formats.prism.storm import build, parse

from .. import peer_storm
from ..failures import failure_as_row
from ..options import Options
from ..ours import WrongAnswerError
from ..peer_storm import RTOL
from ..prism_cases import CASES, FOLDER, Question
from ..race import winner
from ..report import Row, note
from ..timing import Stopwatch, TimeLimitError, measure


def relative_error(question: Question, values: np.ndarray) -> float:
    return abs(float(values[0]) / question.exact - 1)


def check(question: Question, values: np.ndarray) -> None:
    if not (error := relative_error(question, values)) <= 2 * RTOL:
        raise WrongAnswerError(f"the relative error is {error:.2g}")


def our_columns(mdp: bm.Mdp, question: Question, options: Options) -> Row:
    start = int(mdp.start.argmax())
    settings = {"minimize": question.direction == "min", "reward": question.reward, "rtol": RTOL}

    def run(watch: Stopwatch) -> list[float]:
        with watch:
            best = bm.solve(mdp, question.criterion, **settings)
        return [best.values[start], best.lower[start], best.upper[start]]

    timing = measure(run, options.repeats, options.time_limit)
    check(question, timing.values)
    _, lower, upper = timing.values
    if not lower <= question.exact <= upper:
        raise WrongAnswerError(f"{question.exact} is outside [{lower}, {upper}]")
    return {"ours ms": 1e3 * timing.seconds, "error": relative_error(question, timing.values)}


def storm_columns(model: Any, formula: Any, question: Question, options: Options) -> Row:
    settings = peer_storm.sound_settings(model, formula)
    fastest = winner(settings, partial(check, question), options)
    name, seconds = fastest or ("none in time", options.time_limit)
    row: Row = {"fastest sound": name, "Storm ms": 1e3 * seconds}
    try:
        default = measure(peer_storm.unsound_default(model, formula), 1, options.time_limit)
    except TimeLimitError:
        return row | {"unsound ms": f"over {1e3 * options.time_limit:.0f}"}
    return row | {
        "unsound ms": 1e3 * default.seconds,
        "unsound error": relative_error(question, default.values),
    }


def rows(options: Options) -> Iterator[Row]:
    """Both sides get the same state space, with the sets of states already marked."""
    case = CASES[options.family]
    source = Source.read(FOLDER / case.file, case.constants)
    program = parse(source)
    formulas = [stormpy.parse_property(question.formula, program) for question in case.questions]
    model = build(source, program, formulas)
    sets = {name: text for question in case.questions for name, text in question.state_sets.items()}
    mdp = from_storm(source, program, model, {"state_sets": sets})

    for question, formula in zip(case.questions, formulas, strict=True):
        note(f"{options.family} {question.name}")
        row: Row = {"model": options.family, "property": question.name, "states": mdp.num_states}
        with failure_as_row(row, options.time_limit):
            row |= our_columns(mdp, question, options)
            if options.peers:
                row |= storm_columns(model, formula, question, options)
                row["ratio"] = row["Storm ms"] / row["ours ms"]
        yield row
