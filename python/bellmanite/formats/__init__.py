"""Models in files. A format's library is imported only when such a file is opened."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

from ..errors import InputError
from ..inputs.options import ModelOptions
from ..mdp import Mdp

_TABLES = (".csv", ".tsv", ".txt")
_LANGUAGES = (".prism", ".pm", ".nm", ".sm", ".jani")


def load(
    path: str | os.PathLike[str],
    *,
    constants: str | Mapping[str, object] | None = None,
    **options: Unpack[ModelOptions],
) -> Mdp:
    """Reads a CSV table, or through stormpy a PRISM-language or JANI model.

    A table has the columns state, action, next_state, probability and reward. Columns named
    `reward:NAME` are named rewards, and `rate` in place of probability means continuous time.

    constants: Those that a PRISM or JANI file leaves open, as a dict or as "N=20,p=0.7".

    The other keywords are those of `Mdp`.
    """
    path = Path(path)
    if path.suffix.lower() in _LANGUAGES:
        if find_spec("stormpy") is None:
            raise InputError(f"{path}: PRISM and JANI files need stormpy; run: pip install stormpy")
        from .prism.model import read_model as read_program

        return read_program(path, constants, options)
    if path.suffix.lower() not in _TABLES:
        raise InputError(
            f"{path}: expected a model in a .csv, .tsv or .txt file, "
            f"or a PRISM or JANI model ({', '.join(_LANGUAGES)})"
        )
    if constants:
        raise InputError(f"{path}: only a PRISM or JANI model has constants")
    from .model_csv import read_model

    return read_model(path, options)


def save(mdp: Mdp, path: str | os.PathLike[str]) -> None:
    path = Path(path)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: a model is saved as a .csv file")
    from .model_csv import write_model

    write_model(mdp, path)
