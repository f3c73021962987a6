"""Models in files. The table library is imported only when a file is opened."""

import os
from pathlib import Path
from typing import Unpack

from ..errors import InputError
from ..inputs.options import ModelOptions
from ..mdp import Mdp


def load(path: str | os.PathLike[str], **options: Unpack[ModelOptions]) -> Mdp:
    """Reads a CSV table with the columns state, action, next_state, probability and reward.

    Columns named `reward:NAME` are named rewards. The keywords are those of `Mdp`.
    """
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: expected a model in a .csv, .tsv or .txt file")
    from .model_csv import read_model

    return read_model(path, options)


def save(mdp: Mdp, path: str | os.PathLike[str]) -> None:
    path = Path(path)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: a model is saved as a .csv file")
    from .model_csv import write_model

    write_model(mdp, path)
