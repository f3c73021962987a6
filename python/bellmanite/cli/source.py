"""The model that a command names: a file, an environment, a ready-made problem or Python code."""

from __future__ import annotations

import ast
import inspect
import sys
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from .. import problems
from ..criteria import Average, Criterion, Discounted, FiniteHorizon, Total
from ..errors import InputError
from ..formats import load
from ..inputs.rows import is_frame
from ..mdp import Mdp, as_model

if TYPE_CHECKING:
    from ..structured import StructuredModel

GYM_PREFIX = "gym:"
_FILE_OPTIONS = (
    "format",
    "constants",
    "sheet",
    "encoding",
    "outcome",
    "underlying_mdp",
    "normalize",
)


class Example(NamedTuple):
    function: str
    """Its name in `problems`, which imports most of them only when asked."""
    criterion: Criterion | None = None
    """None for the model's own discount."""

    @property
    def make(self) -> Callable[..., Mdp | StructuredModel]:
        return cast("Callable[..., Mdp | StructuredModel]", getattr(problems, self.function))

    @property
    def headline(self) -> str:
        return (self.make.__doc__ or "").partition("\n")[0]

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.make).parameters)


EXAMPLES = {
    "delivery-robot": Example("delivery_robot", Discounted(0.95)),
    "grid-world": Example("grid_world", Discounted(0.95)),
    "car-rental": Example("car_rental", Discounted(0.9)),
    "gambler": Example("gambler", Total()),
    "forest": Example("forest", Discounted(0.9)),
    "garnet": Example("garnet", Discounted(0.99)),
    "de-moor": Example("de_moor", Discounted(0.99)),
    "hendrix": Example("hendrix", Average()),
    "mirjalili": Example("mirjalili", Discounted(0.95)),
    "inventory": Example("inventory", Average()),
    "machine-scheduling": Example("machine_scheduling"),
    "job-sequencing": Example("job_sequencing", FiniteHorizon(30)),
    "resource-allocation": Example("resource_allocation", FiniteHorizon(30)),
    "queue-control": Example("queue_control", Average()),
    "job-search": Example("job_search"),
    "stochastic-growth": Example("stochastic_growth"),
    "rbc": Example("rbc"),
    "aiyagari": Example("aiyagari"),
    "bus-engines": Example("bus_engines"),
}


def model_of(arguments: Namespace) -> Mdp:
    """For a command that needs a table of transitions."""
    return flat(any_model_of(arguments))


def flat(model: Mdp | StructuredModel) -> Mdp:
    return model if isinstance(model, Mdp) else model.expand()


def any_model_of(
    arguments: Namespace, load: Callable[..., Any] = load, environments: bool = False
) -> Mdp | StructuredModel:
    """From the options that `arguments._add_model` declares.

    environments: Gives a script's environment as it is, so that it needs no table of transitions.
    """
    source: str = arguments.model
    if source.startswith(GYM_PREFIX):
        _refuse_file_options(arguments)
        with environment_of(arguments) as environment:
            return Mdp.from_gymnasium(environment)
    if example := example_in(source):
        _refuse_file_options(arguments)
        return example.make(**settings_of(arguments, example.parameters))
    if script := _script_in(source):
        _refuse_file_options(arguments)
        return _from_script(*script, arguments, environments)
    if arguments.set:
        raise InputError(f"{source}: --set is for a problem, an environment or a function")
    if not Path(source).suffix and not Path(source).exists():
        raise InputError(
            f"{source}: there is no such file or problem; the problems are {', '.join(EXAMPLES)}"
        )
    options = {name: getattr(arguments, name) for name in _FILE_OPTIONS}
    return cast(Mdp, load(source, *arguments.companions, **options))


def files_of(arguments: Namespace) -> list[Path]:
    """What an output must not replace."""
    script = _script_in(arguments.model)
    return [script[0] if script else Path(arguments.model), *arguments.companions]


def example_named(name: str) -> Example | None:
    return EXAMPLES.get(name.lower().replace("_", "-"))


def example_in(source: str) -> Example | None:
    """The problem that MODEL names, unless a file has that name."""
    return None if Path(source).is_file() else example_named(source)


def ready_made(arguments: Namespace, module: Any, names: Collection[str]) -> Any:
    """What the module makes under the name MODEL, with --set; or None, also if that is a file."""
    name = arguments.model.lower().replace("_", "-")
    if name not in names or Path(arguments.model).is_file():
        return None
    make = getattr(module, name.replace("-", "_"))
    return make(**settings_of(arguments, list(inspect.signature(make).parameters)))


def environment_of(arguments: Namespace) -> Any:
    """The Gymnasium environment `gym:ID`, made with the keywords of --set."""
    from ..inputs.gymnasium import make_environment

    return make_environment(arguments.model.removeprefix(GYM_PREFIX), settings_of(arguments))


def settings_of(arguments: Namespace, known: list[str] | None = None) -> dict[str, Any]:
    settings = {}
    for setting in arguments.set:
        key, equals, text = setting.partition("=")
        key = key.replace("-", "_")
        if not equals or (known is not None and key not in known):
            among = "" if known is None else f", with a KEY among {', '.join(known) or 'none'}"
            raise InputError(f"--set {setting}: expected KEY=VALUE{among}")
        settings[key] = _value(text)
    return settings


def _value(text: str) -> object:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _refuse_file_options(arguments: Namespace) -> None:
    if arguments.companions:
        raise InputError(f"{arguments.companions[0]}: {arguments.model} has no further files")
    for name in _FILE_OPTIONS:
        if (value := getattr(arguments, name)) is not None and value is not False:
            option = name.replace("_", "-")
            raise InputError(f"{arguments.model}: --{option} is for a model in a data file")


def _script_in(source: str) -> tuple[Path, str] | None:
    path, _, name = source.rpartition(":")
    if path.endswith(".py"):
        return Path(path), name
    if source.endswith(".py"):
        raise InputError(f"{source}: name the model in it, as in {source}:mdp; the file is run")
    return None


def _from_script(
    path: Path, name: str, arguments: Namespace, environments: bool
) -> Mdp | StructuredModel:
    import runpy

    from ..structured import StructuredModel

    settings = settings_of(arguments)
    with _running(path):
        names = runpy.run_path(str(path), run_name=path.stem)
        if name not in names:
            raise InputError(f"it defines no {name!r}")
        model = names[name]
        if callable(model):
            model = model(**settings)
        elif settings:
            raise InputError(f"--set is for a function, and {name} is none")
        if isinstance(model, StructuredModel):
            model.memory_estimate()  # It tries each rule, while a fault can still name its line.
            return model
        if hasattr(model, "num_ghosts"):  # A DistributedMdp, whose module is not imported for this.
            if getattr(arguments, "mpi", None) is not True:
                raise InputError("only `bellmanite solve` under MPI takes a distributed model")
            return cast(Mdp, model)
        if is_frame(model):
            return Mdp.from_table(model)
        if environments and hasattr(model, "advance"):  # A simulator or a game.
            return cast(Mdp, model)
        if not hasattr(model, "action_space"):
            return as_model(model)
        return cast(Mdp, model) if environments else Mdp.from_gymnasium(model)


@contextmanager
def _running(script: Path) -> Iterator[None]:
    """What the script prints stays out of the result, and what it raises names its line."""
    script.stat()
    # As `python model.py` does, so that the script can import its neighbours.
    sys.path.insert(0, str(script.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            yield
    except MemoryError:
        raise
    except Exception as error:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(script)]
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{script}{''.join(lines[-1:])}: {kind}{error}") from None
