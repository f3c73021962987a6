"""Between a model and what the readers and writers in C++ hand over and take."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..convert import assign
from ..errors import InputError
from ..inputs.options import ModelOptions, core_options, declared_actions, declared_states, sized
from ..labels import MISSING, Labels
from ..mdp import Mdp
from ..variables import Variables
from .archives import Bytes, contents, is_tar, members


def text_file(path: Path) -> tuple[str, Bytes]:
    """Its name for messages, and its bytes. Storm compresses a file as an archive of one member."""
    data = contents(path)
    if is_tar(data):
        files = list(members(data, path).values())
        if len(files) != 1:
            raise InputError(f"{path}: expected one file in the archive, not {len(files)}")
        data = files[0]
    return str(path).encode(errors="replace").decode(), data


def read_options(options: ModelOptions, underlying_mdp: bool) -> _core.ReadOptions:
    core = _core.ReadOptions()
    assign(core, "underlying_mdp", underlying_mdp)
    assign(core, "rates", options.get("rates"))
    assign(core, "threads", options.get("threads"))
    return core


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def model_from(
    file: _core.ModelFile,
    path: Path,
    options: ModelOptions,
    states: Labels | None = None,
    variables: Variables | None = None,
) -> Mdp:
    columns = {
        variable.name: variable.values.astype(bool) if variable.is_boolean else variable.values
        for variable in file.extras.variables
    }
    with naming(path):
        return built(
            file, options, variables=Variables(columns) if columns else variables, states=states
        )


def built(
    file: _core.ModelFile,
    options: ModelOptions,
    *,
    variables: Variables | None = None,
    states: Labels | None = None,
    actions: Labels | None = None,
    residue: _core.Residue | None = None,
) -> Mdp:
    """With the caller's options over the file's. `states` and `actions` replace the file's own."""
    own = file.options
    if options.get("rates") and not own.rates:
        raise InputError("the file says that its numbers are probabilities, so they are not rates")
    states = _chosen(declared_states(options), states, "state", own.state_labels)
    states = sized(states, "state", file.num_states)
    actions = _chosen(declared_actions(options), actions, "action", own.action_labels)
    given = core_options(_resolved(options, file, states, variables), states, actions)
    own.state_labels, own.action_labels = given.state_labels, given.action_labels
    own.terminal, own.normalize, own.threads = given.terminal, given.normalize, given.threads
    if given.start.size:
        own.start = given.start
    for name, listed in given.state_sets.items():
        file.set_states(name, np.array(listed, np.int32))
    is_changed = given.start.size or given.terminal
    core = file.build() if residue is None or is_changed else file.restore(residue)
    mdp = Mdp(core, states, actions, variables)
    return mdp.with_defaults(discount=file.extras.discount, minimize=file.extras.minimize)


def extras_of(mdp: Mdp) -> _core.FileExtras:
    return _core.FileExtras(mdp.discount, mdp.minimize)


def _chosen(
    declared: Labels | None, given: Labels | None, noun: str, in_file: _core.Labels
) -> Labels | None:
    own = given or (Labels(noun, in_file) if len(in_file) else None)
    if declared is None or own is None:
        return declared or own
    if not own.core.is_range:
        raise InputError(f"the file names its own {noun}s, so there are no {noun}_labels")
    return sized(declared, noun, len(own))


def _resolved(
    options: ModelOptions, file: _core.ModelFile, states: Labels, variables: Variables | None
) -> ModelOptions:
    """With the file's state sets and the conditions on its variables turned into states."""
    terminal, sets = options.get("terminal"), options.get("state_sets")
    if terminal is None and not sets:
        return options
    own = {name: np.array(listed, np.int32) for name, listed in file.options.state_sets.items()}

    def resolved(members: Any, what: str) -> Any:
        if isinstance(members, str) and members in own:
            return np.bincount(own[members], minlength=len(states)) > 0
        if variables is None or states.find(members) != MISSING:
            return members
        return variables.resolve(members, len(states), own, what)

    if isinstance(sets, Mapping):
        sets = {name: resolved(sets[name], f"state set {name}") for name in sets}
    return {**options, "terminal": resolved(terminal, "terminal"), "state_sets": sets}
