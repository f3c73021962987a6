"""The `learn` command."""

import inspect
import time
from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from .. import learn
from ..criteria import Discounted, Total
from ..errors import InputError
from ..learn.environments import Environment
from ..learn.fitting import FitOptions
from ..learn.neural import KEYWORDS
from ..learn.recipe import Settings, objective
from . import learn_output
from .commands import check_destination, check_output, named_policy
from .learn_arguments import FEATURES, PROBLEMS
from .progress import progress_bar
from .source import (
    GYM_PREFIX,
    any_model_of,
    environment_of,
    example_in,
    files_of,
    flat,
    ready_made,
    settings_of,
)

_BATCH_METHODS = ("lspi", "fitted-value-iteration")
_PARAMETERS = ("lambda_", "n", "planning_steps", "policy", "features")
_SETTINGS = tuple(Settings.__annotations__)
_OF_AGENTS = (
    *("episodes", "seeds", "resume", "curve", "plot", "save", "step_size", "epsilon"),
    *("neural", "weights"),
)


def run_learn(arguments: Namespace) -> None:
    _check_outputs(arguments)
    if arguments.log:
        return _from_log(arguments)
    with _source(arguments) as source:
        started = time.perf_counter()
        if arguments.resume is not None:
            fixed = ["method", "seeds", "feature", "neural", *_PARAMETERS, *_SETTINGS]
            _refuse(arguments, fixed, "--resume")
            agent = learn.load(arguments.resume, source)
            runs = {agent.method.replace("_", "-"): learn.Runs([agent])}
        else:
            env = learn.environment(source, arguments.reward)
            names = _methods(arguments, env)
            if names[0] in _BATCH_METHODS:
                return _fit(arguments, env, names[0])
            runs = {name: _untrained(arguments, env, name) for name in names}
        if not any(map(_neural_keywords, runs)):
            _refuse(arguments, ["neural", "weights"], " or ".join(runs))
        graded = _train(arguments, learn.Runs(agent for each in runs.values() for agent in each))
        learn_output.report_runs(arguments, runs, graded, time.perf_counter() - started)
        return None


def _check_outputs(arguments: Namespace) -> None:
    inputs = [*files_of(arguments), *([Path(arguments.policy)] if arguments.policy else [])]
    outputs = [arguments.output, arguments.curve, arguments.plot, arguments.save, arguments.weights]
    named = [path.resolve() for path in outputs if path is not None]
    if len(set(named)) < len(named):
        raise InputError("two outputs have the same name")
    if arguments.save is not None:
        check_destination(arguments.save, *inputs)
    inputs += [arguments.resume] if arguments.resume else []
    if arguments.weights is not None:
        check_destination(arguments.weights, *inputs)
    for table in (arguments.output, arguments.curve):
        check_output(table, *inputs)
    if arguments.plot is not None:
        learn_output.check_plot(arguments.plot)
        check_destination(arguments.plot, *inputs)
    if (arguments.seeds or 1) * len(set(arguments.method or [None])) > 1:
        _refuse(arguments, ["output", "save", "weights"], "more than one seed or method")


def _refuse(arguments: Namespace, names: Collection[str], beside: str) -> None:
    for name in names:
        if (value := getattr(arguments, name)) is not None:
            flag = "maximize" if name == "minimize" and not value else name.strip("_")
            raise InputError(f"--{flag.replace('_', '-')} does not go with {beside}")


@contextmanager
def _source(arguments: Namespace) -> Iterator[Any]:
    if arguments.model.startswith(GYM_PREFIX):
        with environment_of(arguments) as environment:
            yield environment
    elif (problem := ready_made(arguments, learn.problems, PROBLEMS)) is not None:
        yield problem
    else:
        mdp, example = any_model_of(arguments, environments=True), example_in(arguments.model)
        criterion: Any = None if example is None else example.criterion
        if isinstance(criterion, Discounted | Total):
            mdp = flat(mdp).with_defaults(discount=getattr(criterion, "discount", 1))
        yield mdp


def _function(name: str) -> Any:
    return getattr(learn, name.replace("-", "_"))


def _neural_keywords(name: str) -> list[str]:
    return KEYWORDS.get(name.replace("-", "_"), [])


def _taken(name: str) -> list[str]:
    return [*inspect.signature(_function(name)).parameters, *_neural_keywords(name)]


def _settings(flag: str, given: list[str] | None, known: list[str]) -> dict[str, Any]:
    try:
        return settings_of(Namespace(set=given or []), known)
    except InputError as error:
        raise InputError(str(error).replace("--set", flag, 1)) from None


def _methods(arguments: Namespace, env: Environment) -> list[str]:
    if arguments.feature and arguments.features is None:
        arguments.features = "tiles"
    is_tabular = env.num_states is not None and arguments.features is None
    is_neural = arguments.neural or (env._spaces.pixels and arguments.features is None)
    default = "dqn" if is_neural else "q-learning" if is_tabular else "linear-sarsa"
    names = list(dict.fromkeys(arguments.method or [default]))
    if len(names) > 1 and (batch := set(names) & set(_BATCH_METHODS)):
        raise InputError(f"{min(batch)} has no learning curve to compare; run it alone")
    taken = {key for name in names for key in _taken(name)}
    _refuse(arguments, [key for key in _PARAMETERS if key not in taken], " or ".join(names))
    if arguments.output is not None and env.num_states is None:
        raise InputError("--output needs states that can be listed; keep the agent with --save")
    return names


def _keywords(arguments: Namespace, env: Environment, name: str) -> dict[str, Any]:
    taken = _taken(name)
    keywords = {
        key: getattr(arguments, key)
        for key in (*_SETTINGS, *(key for key in _PARAMETERS if key in taken))
        if getattr(arguments, key) is not None
    }
    for key in keywords.keys() & {"step_size", "epsilon"}:
        keywords[key] = learn.Decay(*keywords[key]) if len(keywords[key]) > 1 else keywords[key][0]
    if "features" in taken:
        kind = getattr(learn, FEATURES[arguments.features or "tiles"])
        known = [field.name for field in fields(kind)]
        keywords["features"] = kind(**_settings("--feature", arguments.feature, known))
    if known := _neural_keywords(name):
        keywords |= _settings("--neural", arguments.neural, known)
        if isinstance(keywords.get("hidden"), int):
            keywords["hidden"] = [keywords["hidden"]]
    if "options" in taken:
        if arguments.model.lower().replace("_", "-") != "four-rooms":
            raise InputError(f"{name} has options only for four-rooms; define others in Python")
        keywords["options"] = learn.problems.hallway_options()
    if keywords.get("policy", "uniform") != "uniform":
        if env.mdp is None:
            raise InputError("--policy FILE needs a model")
        criterion = Discounted(objective(env, keywords)["discount"])
        keywords["policy"] = named_policy(arguments, env.mdp, criterion)
    return keywords


def _untrained(arguments: Namespace, env: Environment, name: str) -> learn.Runs:
    keywords = _keywords(arguments, env, name)
    first = keywords.pop("seed", 0)
    seeds = range(first, first + (1 if arguments.seeds is None else arguments.seeds))
    return learn.over_seeds(_function(name), env, seeds=seeds, steps=0, **keywords)


def _grades(arguments: Namespace, gradable: bool) -> bool:
    return bool(gradable if arguments.grade is None else arguments.grade)


def _train(arguments: Namespace, runs: learn.Runs) -> bool:
    """Returns whether the agents are to be graded."""
    graded = _grades(arguments, all(agent.gradable for agent in runs))
    try:
        with progress_bar("episode" if arguments.episodes else "step") as progress:
            runs.train(
                steps=arguments.steps,
                episodes=arguments.episodes,
                grade=graded and bool(arguments.plot or arguments.curve or arguments.json),
                threads=arguments.threads,
                progress=progress,
            )
    except KeyboardInterrupt:
        if arguments.save is not None:
            runs[0].save(arguments.save)
        raise
    if arguments.save is not None:
        runs[0].save(arguments.save)
    if arguments.weights is not None:
        runs[0].save_weights(arguments.weights)
    return graded


def _fit(arguments: Namespace, env: Environment, name: str) -> None:
    _refuse(arguments, [*_OF_AGENTS, *(set(_SETTINGS) - FitOptions.__annotations__.keys())], name)
    with progress_bar("iteration") as progress:
        keywords = _keywords(arguments, env, name)
        fit = _function(name)(env, samples=arguments.steps, progress=progress, **keywords)
    learn_output.report_fit(arguments, name, fit, _grades(arguments, env.has_model))


def _from_log(arguments: Namespace) -> None:
    unused = {"method", "steps", "feature", "grade", *_OF_AGENTS, *_PARAMETERS, *_SETTINGS}
    _refuse(arguments, sorted(unused - {"discount", "minimize"}), "--log")
    names = "discount", "minimize", "sheet", "encoding"
    with progress_bar() as progress:
        options = {name: getattr(arguments, name) for name in names}
        fit = learn.from_log(arguments.model, progress=progress, **options)
    learn_output.report_log(arguments, fit)
