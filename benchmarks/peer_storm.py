"""Storm, charged for checking a property in every state of a model that is already built."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import stormpy

from .timing import Run, Stopwatch

# Storm's default precision is the same, and relative too.
RTOL = 1e-6
# Optimistic value iteration, sound value iteration and interval iteration.
SOUND_METHODS = ("ovi", "svi", "ii")


def sound_environment(method: str, topological: bool) -> Any:
    """Only the global settings pick the method within components. They end with a child process."""
    outer = "topological" if topological else method
    stormpy.developer.set_from_exploded_string(
        ["--sound", "--minmax:method", outer, "--topological:minmax", method]
    )
    return stormpy.developer.EnvironmentBuilder.build_environment()


def checking(model: Any, formula: Any, make_environment: Callable[[], Any]) -> Run:
    """The run returns the value of the initial state."""
    environment = cache(make_environment)

    def run(watch: Stopwatch) -> list[float]:
        settings = environment()
        with watch:
            result = stormpy.model_checking(model, formula, environment=settings)
        return [result.get_value(model.initial_states[0])]

    return run


def sound_settings(model: Any, formula: Any) -> dict[str, Run]:
    return {
        f"{'topological ' * topological}{method}": checking(
            model, formula, partial(sound_environment, method, topological)
        )
        for topological in (True, False)
        for method in SOUND_METHODS
    }


def unsound_default(model: Any, formula: Any) -> Run:
    return checking(model, formula, stormpy.Environment)
