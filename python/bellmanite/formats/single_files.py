"""The text formats that are one file each: Storm's DRN, and Cassandra's."""

import io
from pathlib import Path

from .. import _core
from ..inputs.options import ModelOptions
from ..mdp import Mdp
from .archives import write_tar
from .compression import is_packed, writing
from .model_file import extras_of, model_from, naming, read_options, text_file


def read_drn(path: Path, options: ModelOptions, underlying_mdp: bool = False) -> Mdp:
    file = _core.read_drn(text_file(path), read_options(options, underlying_mdp))
    return model_from(file, path, options)


def read_cassandra(path: Path, options: ModelOptions, underlying_mdp: bool = False) -> Mdp:
    file = _core.read_cassandra(text_file(path), read_options(options, underlying_mdp))
    return model_from(file, path, options)


def write_drn(mdp: Mdp, path: Path) -> None:
    with naming(path), writing(path) as file:
        # Storm reads a compressed file only as an archive, whose header comes first with the size.
        text = io.BytesIO()
        target = text if is_packed(path) else file
        _core.write_drn(mdp._core, extras_of(mdp), lambda _, piece: target.write(piece))
        if is_packed(path):
            write_tar(file, {path.stem: text.getbuffer()})


def write_cassandra(mdp: Mdp, path: Path) -> None:
    with naming(path), writing(path) as file:
        _core.write_cassandra(mdp._core, extras_of(mdp), lambda _, piece: file.write(piece))
