"""From a Storm model to ours."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stormpy
from numpy.typing import NDArray

from ... import _core
from ...convert import Floats, Integers
from ...errors import InputError
from ...inputs.options import ModelOptions, core_options, declared_states, sized
from ...inputs.rewards import DEFAULT_NAME, ON_PAIR
from ...labels import Labels
from ...mdp import Mdp
from ...variables import Variables
from .arrays import StormArrays
from .expressions import evaluate
from .source import Source, build


def read_model(
    path: Path, constants: str | Mapping[str, object] | None, options: ModelOptions
) -> Mdp:
    source = Source.read(path, constants)
    program = source.parse()
    return from_storm(source, program, build(source, program), options)


def from_storm(source: Source, program: Any, model: Any, options: ModelOptions) -> Mdp:
    arrays, count = StormArrays(model), model.nr_states
    first_pairs = arrays.offsets("state-to-choices", count)
    row_starts = arrays.offsets("choice-to-branches", model.nr_choices)
    pair_states = np.repeat(np.arange(count), np.diff(first_pairs))
    weights = arrays.numbers("branch-to-probability")
    exit_rates = arrays.numbers("state-to-exit-rate") if "state-to-exit-rate" in arrays else None
    if exit_rates is not None:
        weights = weights * np.repeat(exit_rates, np.diff(row_starts))
    rewards = _rewards(arrays, program, pair_states, exit_rates)
    actions, pair_actions = _actions(arrays, pair_states, first_pairs)
    variables = Variables(_columns(model.state_valuations), partial(evaluate, source))

    try:
        options = _with_labels(options, arrays, variables, count) | {
            "rates": exit_rates is not None
        }
        states = sized(declared_states(options), "state", count)
        core = _core.from_pairs(
            count,
            pair_states,
            pair_actions,
            [(name, ON_PAIR, values) for name, values in rewards.items()],
            row_starts,
            arrays.numbers("branch-to-target", "<i8"),
            weights,
            False,
            core_options(options, states, actions),
        )
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None
    return Mdp(core, states, actions, variables)


def _with_labels(
    options: ModelOptions, arrays: StormArrays, variables: Variables, count: int
) -> ModelOptions:
    """Adds the file's labels and initial states, and evaluates the predicates among the options."""
    if options.get("action_labels") is not None:
        raise InputError("the file names its own actions, so there are no action_labels")
    masks = {"init": arrays.booleans("state-is-initial", count)} | {
        name: arrays.booleans(f"{folder}/states/values", count)
        for name, folder in arrays.annotations("aps").items()
    }
    labels = {name: np.flatnonzero(mask) for name, mask in masks.items()}

    def resolved(states: Any, what: str) -> Any:
        if isinstance(states, str) and states in masks:
            return masks[states]
        return variables.resolve(states, count, labels, what)

    sets = options.get("state_sets") or {}
    if isinstance(sets, Mapping):
        sets = masks | {name: resolved(sets[name], f"state set {name}") for name in sets}
    start = options.get("start")
    return {
        **options,
        "start": masks["init"] / len(labels["init"]) if start is None else start,
        "terminal": resolved(options.get("terminal"), "terminal"),
        "state_sets": sets,
    }


def _rewards(
    arrays: StormArrays, program: Any, pair_states: Integers, exit_rates: Floats | None
) -> dict[str, Floats]:
    folders = arrays.annotations("rewards")
    if not folders:
        return {"steps" if exit_rates is None else "time": np.ones(len(pair_states))}
    # The first in the file is the default, and Storm forgets the order.
    is_prism = isinstance(program, stormpy.io.PrismProgram)
    declared = [
        entry.name for entry in (program.reward_models if is_prism else program.global_variables)
    ]
    if "" in declared:
        folders[""] = folders.pop("default")
    rewards = {}
    for name in sorted(folders, key=[*declared, *folders].index):
        total = np.zeros(len(pair_states))
        if (by_state := f"{folders[name]}/states/values") in arrays:
            total += arrays.numbers(by_state)[pair_states]
        if (by_pair := f"{folders[name]}/choices/values") in arrays:
            # In continuous time this is earned at each jump, and ours for each unit of time.
            total += arrays.numbers(by_pair) * (1 if exit_rates is None else exit_rates)
        rewards[name or DEFAULT_NAME] = total
    return rewards


def _actions(
    arrays: StormArrays, pair_states: Integers, first_pairs: Integers
) -> tuple[Labels, Integers]:
    """A state's second command named go is go#2, and its unnamed ones are #1, #2 and so on.

    In a model that names none, the actions of each state are numbered from 0.
    """
    pairs = np.arange(len(pair_states))
    names = arrays.texts("actions/choices") if "actions/choices/strings" in arrays else []
    if not any(names):
        numbers = pairs - first_pairs[pair_states]
        return Labels.of_range("action", int(numbers.max()) + 1), numbers
    codes = arrays.numbers("actions/choices/values", "<u4").astype(np.int64)
    keys = pair_states * len(names) + codes
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=-1) != 0
    repeats = np.empty_like(pairs)
    repeats[order] = pairs - np.maximum.accumulate(pairs * is_first)

    counts = np.zeros(len(names), np.int64)
    np.maximum.at(counts, codes, repeats + 1)
    labels = [
        name if name and repeat == 0 else f"{name}#{repeat + 1}"
        for name, count in zip(names, counts.tolist(), strict=True)
        for repeat in range(count)
    ]
    return Labels.of_distinct("action", labels), (counts.cumsum() - counts)[codes] + repeats


def _columns(valuations: Any) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {}
    for variable in sorted(valuations.get_all_variables(), key=lambda variable: variable.name):
        if variable.name == "_OutOfBoundsBit":  # Storm's own, for the check of the ranges.
            continue
        if variable.has_boolean_type():
            columns[variable.name] = np.zeros(valuations.get_number_of_entities(), bool)
            columns[variable.name][list(valuations.get_boolean_values(variable))] = True
        elif variable.has_integer_type():
            columns[variable.name] = np.array(valuations.get_int64_values(variable), np.int64)
    return columns
