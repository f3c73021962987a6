"""The text formats that are one file each: Storm's DRN, and Cassandra's."""

import io
from collections.abc import Callable
from pathlib import Path

from .. import _core
from ..errors import InputError
from ..inputs.options import ModelOptions
from ..mdp import Mdp
from .archives import write_tar
from .compression import is_packed, writing
from .model_file import extras_of, model_from, naming, read_options, text_file
from .variable_comment import variables_comment, variables_in


def read_drn(path: Path, options: ModelOptions, underlying_mdp: bool = False) -> Mdp:
    return _read(_core.read_drn, path, options, underlying_mdp)


def read_cassandra(path: Path, options: ModelOptions, underlying_mdp: bool = False) -> Mdp:
    return _read(_core.read_cassandra, path, options, underlying_mdp)


def _read(
    read: Callable[..., _core.ModelFile], path: Path, options: ModelOptions, underlying_mdp: bool
) -> Mdp:
    name, text = text_file(path)
    file = read((name, text), read_options(options, underlying_mdp))
    return model_from(file, path, options, variables=variables_in(text, path, file.num_states))


def write_drn(mdp: Mdp, path: Path) -> None:
    with naming(path), writing(path) as file:
        # Storm reads a compressed file only as an archive, whose header comes first with the size.
        text = io.BytesIO()
        target = text if is_packed(path) else file
        target.write(variables_comment(mdp, b"//"))
        _core.write_drn(mdp._core, extras_of(mdp), lambda _, piece: target.write(piece))
        if is_packed(path):
            write_tar(file, {path.stem: text.getbuffer()})


def write_cassandra(mdp: Mdp, path: Path) -> None:
    if len(names := mdp.reward_names) > 1:
        raise InputError(
            f"{path}: Cassandra's format holds one reward, and the model has {', '.join(names)}; "
            "choose one with reward= or --reward"
        )
    with naming(path), writing(path) as file:
        file.write(variables_comment(mdp, b"#"))
        _core.write_cassandra(mdp._core, extras_of(mdp), lambda _, piece: file.write(piece))
