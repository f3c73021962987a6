"""PRISM's and Storm's explicit files: a .tra file, and its labels, states and rewards beside it."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from .. import _core
from ..errors import InputError
from ..inputs.options import ModelOptions
from ..labels import Labels
from ..mdp import Mdp
from . import PACKINGS
from .archives import contents
from .compression import is_packed, writing
from .label_json import json_of, labels_from
from .model_file import extras_of, model_from, naming, read_options, text_file

# What follows the model's name: .lab, .sta, .start, .names, 2.srew, .state.rew, .2.fuel.trans.rew
_ENDING = re.compile(
    r"(?:\.(?P<kind>lab|sta|start|names)|(?P<number>\d*)\.(?P<prism>[st]rew)"
    r"|(?:\.(?P<place>\d+))?(?:\.(?P<name>[^.]+))?\.(?P<storm>state|trans)\.rew)"
    rf"(?:{'|'.join(map(re.escape, PACKINGS))})?",
    re.IGNORECASE,
)
# The format numbers the states. Their labels go in a file of our own: this line, and a JSON list.
_NAMES_TITLE = b"# Bellmanite's state names, version 1"


class Companion(NamedTuple):
    path: Path
    kind: str
    """"lab", "sta", "start", "names" or "reward"."""
    place: int
    reward: str
    on_states: bool


def read_model(
    path: Path,
    options: ModelOptions,
    companions: Sequence[Path] = (),
    underlying_mdp: bool = False,
) -> Mdp:
    """Files of a kind that `companions` lacks are looked for beside `path`."""
    transitions = text_file(path)
    files = [_given(companion, path) for companion in companions]
    kinds = {file.kind for file in files}
    files += [file for file in _beside(path) if file.kind not in kinds]

    def only(kind: str) -> Path | None:
        found = [file.path for file in files if file.kind == kind]
        if len(found) > 1:
            raise InputError(f"{path}: it can have only one of {found[0]} and {found[1]}")
        return found[0] if found else None

    labels, states = only("lab"), only("sta")
    model = _core.read_explicit(
        transitions,
        None if labels is None else text_file(labels),
        None if states is None else text_file(states),
        [
            (text_file(f.path), f.on_states, f.reward)
            for f in files
            if f.kind in ("reward", "start")
        ],
        read_options(options, underlying_mdp),
    )
    names = only("names")
    return model_from(model, path, options, None if names is None else _read_names(names))


def _read_names(path: Path) -> Labels:
    title, _, listed = contents(path).tobytes().partition(b"\n")
    with naming(path):
        if title.strip() != _NAMES_TITLE:
            raise InputError(f"expected the first line {_NAMES_TITLE.decode()!r}")
        return labels_from("state", listed)


def _extras_with_variables(mdp: Mdp, path: Path) -> _core.FileExtras:
    extras = extras_of(mdp)
    for name, values in mdp.variables.items():
        if values.dtype.kind not in "bi":
            raise InputError(
                f"{path}: explicit files hold only integers and booleans, and the variable {name} "
                "has fractions; write a .umb or .drn file"
            )
        extras.add_variable(name, values.dtype == bool, values.astype(np.int64))
    return extras


def write_prism(mdp: Mdp, path: Path) -> None:
    extras = _extras_with_variables(mdp, path)
    _write_files(mdp, path, lambda sink: _core.write_prism_explicit(mdp._core, extras, sink))


def write_storm(mdp: Mdp, path: Path) -> None:
    if is_packed(path) or _is_combined(path):
        raise InputError(f"{path}: Storm reads explicit files only as a plain .tra file")
    extras = _extras_with_variables(mdp, path)
    _write_files(mdp, path, lambda sink: _core.write_storm_explicit(mdp._core, extras, sink))


def _write_files(
    mdp: Mdp, path: Path, write: Callable[[Callable[[str, bytes], int]], None]
) -> None:
    """No file takes its place until all are written."""
    packing = path.suffix if is_packed(path) else ""
    files: dict[Path, IO[bytes]] = {}
    with naming(path), ExitStack() as drafts:
        rivals, sections = _rivals(path), {".tra"}

        def write_piece(ending: str, piece: bytes) -> int:
            if _is_combined(path) and ending != ".names":
                piece = piece if ending in sections else b"\n" + piece
                sections.add(ending)
                ending = ".tra"
            target = path if ending == ".tra" else path.with_name(_stem(path) + ending + packing)
            if target not in files:
                if target != path and (owner := _owner(target, rivals)):
                    raise InputError(f"{target.name} belongs to {owner.name}; choose another name")
                files[target] = drafts.enter_context(writing(target))
            return files[target].write(piece)

        write(write_piece)
        if not mdp._states.core.is_range:
            listed = json_of(mdp._states, others_as_text=True).encode()
            write_piece(".names", b"%s\n%s\n" % (_NAMES_TITLE, listed))
        if stale := [file.path.name for file in _beside(path) if file.path not in files]:
            raise InputError(
                f"{', '.join(stale)} would be read as part of it; remove that, or choose "
                "another name"
            )


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if is_packed(path) else path


def _stem(path: Path) -> str:
    """What the companions' names begin with. Those of m.pexp must not be taken for m.tra's."""
    return _unpacked(path).name if _is_combined(path) else _unpacked(path).stem


def _is_combined(path: Path) -> bool:
    return _unpacked(path).suffix.lower() == ".pexp"


def _companion(file: Path, stem: str) -> Companion | None:
    match = _ENDING.fullmatch(file.name[len(stem) :]) if file.name.startswith(stem) else None
    if match is None:
        return None
    if (match["kind"] or "").lower() == "start":
        return Companion(file, "start", 0, "__start__", True)
    return Companion(
        file,
        (match["kind"] or "reward").lower(),
        int(match["number"] or match["place"] or 0),
        (match["name"] or f"reward{match['number'] or ''}").encode(errors="replace").decode(),
        (match["prism"] or match["storm"] or "").lower() in ("srew", "state"),
    )


def _given(file: Path, model: Path) -> Companion:
    for stem in (_stem(model), file.name.partition(".")[0], _stem(file)):
        if companion := _companion(file, stem):
            return companion
    raise InputError(
        f"{file}: a further file of {model.name} must end in .lab, .sta, .srew, .trew, .state.rew, "
        ".trans.rew, .start or .names"
    )


def _rivals(path: Path) -> list[Path]:
    """The models beside `path` whose names go on from its own, as m2.tra does from m.tra."""
    stem = _stem(path)
    return [
        file
        for file in path.parent.iterdir()
        if file.name.startswith(stem)
        and _unpacked(file).suffix.lower() == ".tra"
        and _stem(file) != stem
    ]


def _owner(file: Path, models: Sequence[Path]) -> Path | None:
    return next((model for model in models if _companion(file, _stem(model))), None)


def _beside(path: Path) -> list[Companion]:
    stem, rivals = _stem(path), _rivals(path)
    found = filter(None, (_companion(file, stem) for file in path.parent.iterdir()))
    own = (file for file in found if _owner(file.path, rivals) is None)
    return sorted(own, key=lambda file: (file.place, file.reward != "reward", file.path.name))
