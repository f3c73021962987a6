"""From a Storm model to ours."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import stormpy

from ...inputs.options import ModelOptions
from ...inputs.rewards import DEFAULT_NAME
from ...mdp import Mdp
from ...variables import Variables
from ..model_file import built, naming
from ..umb.arrays import Arrays
from ..umb.reader import UmbModel, open_archive
from ..umb.valuations import read_columns
from .source import Source
from .storm import build, parse


def read_model(
    path: Path, constants: str | Mapping[str, object] | None, options: ModelOptions
) -> Mdp:
    source = Source.read(path, constants)
    program = parse(source)
    return from_storm(source, program, build(source, program), options)


def from_storm(source: Source, program: Any, model: Any, options: ModelOptions) -> Mdp:
    with naming(source.path):
        exported = UmbModel(_arrays_of(model))
        # The first in the file is the default, and Storm forgets the order.
        declared = program.global_variables if source.is_jani else program.reward_models
        order = [*(entry.name or DEFAULT_NAME for entry in declared), *exported.rewards]
        exported.rewards = {
            n: exported.rewards[n] for n in sorted(exported.rewards, key=order.index)
        }
        columns = read_columns(exported.arrays, model.nr_states)
        columns.pop("_OutOfBoundsBit", None)  # Storm's own, for the check of the ranges.
        variables = Variables(dict(sorted(columns.items())), source)
        return built(exported.read(), options, variables=variables)


def _arrays_of(model: Any) -> Arrays:
    """stormpy hands out a matrix only entry by entry, so the arrays come through a UMB file."""
    options = stormpy.io.UmbExportOptions()
    options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.umb")
        stormpy.io.export_to_umb(model, path, options=options)
        return Arrays(open_archive(path))
