"""madupite's two PETSc matrices: P with the transitions, and g with the costs or rewards."""

import re
from collections.abc import Sequence
from pathlib import Path

from .. import _core
from ..errors import InputError
from ..inputs.options import ModelOptions
from ..mdp import Mdp
from .model_file import model_from, text_file

_P = re.compile(r"(?<![A-Za-z])P(?![A-Za-z])")


def read_model(path: Path, options: ModelOptions, companions: Sequence[Path] = ()) -> Mdp:
    if not companions:
        beside = (
            f"{path.name[: p.start()]}g{path.name[p.end() :]}" for p in _P.finditer(path.name)
        )
        companions = [found for found in map(path.with_name, beside) if found.exists()]
    transitions = text_file(path)
    if len(companions) != 1:
        raise InputError(
            f"{path}: PETSc matrices come as two files, first the transitions and then the "
            "rewards, as in P.bin g.bin"
        )
    return model_from(_core.read_petsc(transitions, text_file(companions[0])), path, options)
