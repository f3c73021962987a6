"""PRISM-language and JANI models. Storm reads them and builds their states, through stormpy."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError
from ...inputs.options import ModelOptions
from ...mdp import Mdp


def read_model(
    path: Path, options: ModelOptions, constants: str | Mapping[str, object] | None = None
) -> Mdp:
    if find_spec("stormpy") is None:
        raise InputError(f"{path}: PRISM and JANI files need stormpy; run: pip install stormpy")
    from . import model

    return model.read_model(path, constants, options)
