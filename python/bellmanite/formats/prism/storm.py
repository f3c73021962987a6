"""What Storm makes of a model's text."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import stormpy

from ...errors import InputError
from .source import Source

_KINDS = ("DTMC", "MDP", "CTMC")


def parse(source: Source) -> Any:
    """Storm's program, with its constants defined."""
    with tempfile.TemporaryDirectory() as folder, storm_errors(str(source.path)):
        copy = Path(folder, source.path.name)
        copy.write_bytes(source.text)
        if source.is_jani:
            program, _ = stormpy.parse_jani_model(copy, property_filter=[])
        else:
            program = stormpy.parse_prism_program(copy, prism_compatibility=True, simplify=False)
        program, _ = stormpy.instantiate_constants(program, source.constants)
    if (kind := kind_of(program)) not in _KINDS:
        raise InputError(f"{source.path}: the model type is {kind}, not DTMC, MDP or CTMC")
    if undefined := [constant.name for constant in program.constants if not constant.defined]:
        raise InputError(
            f"{source.path}: no value for the constant {' or '.join(undefined)}; "
            f"give constants as {','.join(f'{name}=...' for name in undefined)}"
        )
    return program


def kind_of(program: Any) -> str:
    # stormpy has no name for some types of PRISM model, but the text begins with it.
    is_prism = isinstance(program, stormpy.io.PrismProgram)
    return str(program if is_prism else program.model_type.name).split(maxsplit=1)[0].upper()


def build(source: Source, program: Any, properties: Any = None) -> Any:
    """Storm's sparse model, in which it can also check the `properties`."""
    options = stormpy.BuilderOptions(properties)
    options.set_build_all_labels()
    options.set_build_all_reward_models()
    options.set_build_state_valuations()
    options.set_build_choice_labels(kind_of(program) == "MDP")
    # Otherwise a variable that leaves its range wraps around silently.
    options.set_add_out_of_bounds_state()
    with storm_errors(str(source.path)):
        model = stormpy.build_model(program, options=options)
    if model.labeling.contains_label("out_of_bounds"):
        raise InputError(f"{source.path}: an update takes a variable out of its range")
    return model


@contextmanager
def storm_errors(place: str) -> Iterator[None]:
    """Storm raises its errors, and would also print them among the caller's output."""
    level = stormpy.developer.get_log_level()
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
    try:
        yield
    except RuntimeError as error:
        cause = " ".join(re.sub(r"^\w+Exception: ", "", str(error)).split())
        raise InputError(f"{place}: {cause}") from None
    finally:
        stormpy.developer.set_log_level(level)
