"""What the solvers of games share."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypedDict, TypeVar

from .. import _core
from ..convert import assign, check_keywords
from ..errors import AccuracyError, InputError

Result = TypeVar("Result")
Listener: TypeAlias = Callable[[_core.Progress], object]


class Options(TypedDict, total=False):
    """These mean what they do in `bellmanite.solve`."""

    rtol: float | None
    atol: float | None
    threads: int | None
    max_iterations: int | None
    time_limit: float | None
    progress: Listener | None


def core_options(
    options: Mapping[str, Any], method: str = "auto", seed: int | None = None
) -> tuple[_core.GameOptions, Listener | None]:
    check_keywords(options, Options.__annotations__)
    core = _core.GameOptions()
    for name, value in {**options, "seed": seed}.items():
        if name != "progress":
            assign(core, name, value)
    methods = _core.GameMethod.__members__
    if (known := methods.get(str(method).lower().replace("-", "_"))) is None:
        raise InputError(f"unknown method {method!r}; the methods are {', '.join(methods)}")
    core.method = known
    return core, checked_listener(options.get("progress"))


def checked_listener(progress: Listener | None) -> Listener | None:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function, not {progress!r}")
    return progress


def delivered(result: Result, complaint: str | None) -> Result:
    if complaint is not None:
        raise AccuracyError(complaint, result)
    return result
