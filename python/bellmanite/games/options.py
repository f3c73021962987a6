"""What the solvers of games share."""

from collections.abc import Mapping
from typing import Any, TypedDict, TypeVar

from .. import _core
from ..convert import Listener, assign, check_keywords, check_listener, chosen
from ..errors import AccuracyError

Result = TypeVar("Result")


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
    core.method = chosen(method, _core.GameMethod.__members__, "method")
    return core, check_listener(options.get("progress"))


def delivered(result: Result, complaint: str | None) -> Result:
    if complaint is not None:
        raise AccuracyError(complaint, result)
    return result
