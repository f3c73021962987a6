"""Models in files. A format's library is imported only when such a file is opened."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack, overload

from ..errors import InputError
from ..inputs.options import ModelOptions
from ..lazy import function_at
from ..mdp import Mdp, as_model

if TYPE_CHECKING:
    from ..distributed.model import DistributedMdp

PathLike: TypeAlias = str | os.PathLike[str]


class Format(NamedTuple):
    """`reader` and `writer` name functions of this package, as "module:function"."""

    title: str
    suffixes: tuple[str, ...]
    """How its files' names end, in lower case. With none, only `format=` chooses it."""
    reader: str
    """Takes the path, the ModelOptions, and those of `keywords` that were given."""
    writer: str | None = None
    """Takes the model and the path."""
    keywords: tuple[str, ...] = ()
    """Those of `load` that it takes. "companions" is the list of further paths."""


PACKINGS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}
"""How a file may be compressed, by the ending that is added to its name."""
_TABLES = ("csv", "parquet", "xlsx")


def _or_compressed(*suffixes: str) -> tuple[str, ...]:
    return tuple(suffix + packing for packing in ("", ".gz", ".xz") for suffix in suffixes)


FORMATS = {
    "csv": Format(
        "a CSV table",
        tuple(text + packing for packing in ("", *PACKINGS) for text in (".csv", ".tsv", ".txt")),
        "tables.model:read_csv",
        "tables.writing:write_csv",
        ("companions", "outcome", "encoding"),
    ),
    "parquet": Format(
        "a Parquet table",
        (".parquet", ".pq"),
        "tables.model:read_parquet",
        "tables.writing:write_parquet",
        ("companions", "outcome"),
    ),
    "xlsx": Format(
        "an xlsx workbook",
        (".xlsx",),
        "tables.model:read_xlsx",
        "tables.writing:write_xlsx",
        ("companions", "outcome", "sheet"),
    ),
    "mdpsolver": Format(
        "MDPSolver's pair of files", (), "tables.model:read_mdpsolver", keywords=("companions",)
    ),
    "umb": Format(
        "a UMB file",
        _or_compressed(".umb"),
        "umb.reader:read_model",
        "umb.writer:write_model",
        ("underlying_mdp",),
    ),
    "drn": Format(
        "a DRN file",
        _or_compressed(".drn"),
        "single_files:read_drn",
        "single_files:write_drn",
        ("underlying_mdp",),
    ),
    "prism-explicit": Format(
        "PRISM's explicit format",
        _or_compressed(".tra", ".pexp"),
        "explicit:read_model",
        "explicit:write_prism",
        ("companions", "underlying_mdp"),
    ),
    "storm-explicit": Format(
        "Storm's explicit format",
        (),
        "explicit:read_model",
        "explicit:write_storm",
        ("companions",),
    ),
    "cassandra": Format(
        "Cassandra's format",
        _or_compressed(".mdp", ".pomdp"),
        "single_files:read_cassandra",
        "single_files:write_cassandra",
        ("underlying_mdp",),
    ),
    "petsc": Format(
        "a PETSc matrix", _or_compressed(".bin"), "petsc:read_model", keywords=("companions",)
    ),
    "prism": Format(
        "a PRISM or JANI model",
        (".prism", ".pm", ".nm", ".sm", ".jani"),
        "prism:read_model",
        keywords=("constants",),
    ),
}


@overload
def load(
    path: PathLike,
    *companions: PathLike,
    format: str | None = None,
    constants: str | Mapping[str, object] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    outcome: int | None = None,
    underlying_mdp: bool = False,
    **options: Unpack[ModelOptions],
) -> Mdp: ...
@overload
def load(path: PathLike, *companions: PathLike, comm: Any, **options: Any) -> "DistributedMdp": ...
def load(
    path: PathLike,
    *companions: PathLike,
    format: str | None = None,
    constants: str | Mapping[str, object] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    outcome: int | None = None,
    underlying_mdp: bool = False,
    comm: Any = None,
    **options: Any,
) -> Any:
    """Reads a model from a file.

    companions: The model's other files, where they are not found beside the first.
    format: Its name, where the file's name does not tell.
    constants: Those that a PRISM or JANI file leaves open, as a dict or as "N=20,p=0.7".
    sheet: Of a workbook in which several have a table of transitions.
    encoding: Of a text table that is not in UTF-8, such as "cp1252".
    outcome: Of a table with the column idoutcome, which holds several versions of a model.
    underlying_mdp: Takes a POMDP as the MDP under it, in which the state is seen. Its values only
        bound the POMDP's.
    comm: An mpi4py communicator. Each of its ranks then reads only its own states, from Parquet or
        uncompressed UMB, into a `DistributedMdp`.

    The other keywords are those of `Mdp`.
    """
    with nullcontext() if comm is None else _together(comm):
        path = Path(path)
        chosen = format_of(path, format)
        keywords = {
            "companions": list(map(Path, companions)) or None,
            "constants": constants or None,
            "sheet": sheet,
            "encoding": encoding,
            "outcome": outcome,
            "underlying_mdp": underlying_mdp or None,
        }
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in given.keys() - chosen.keywords:
            if name == "companions":
                raise InputError(f"{companions[0]}: {chosen.title} has no further files")
            takers = [other.title for other in FORMATS.values() if name in other.keywords]
            raise InputError(f"{path}: only {_either(takers)} has {name}")
    if comm is not None:
        from ..distributed.files import load_distributed

        return load_distributed(path, chosen, given, comm, options)
    return function_at(chosen.reader, __name__)(path, options, **given)


def _together(comm: Any) -> Any:
    from ..distributed.ranks import ranks_of

    return ranks_of(comm).together()


def save(mdp: Mdp, path: PathLike, format: str | None = None) -> None:
    path = Path(path)
    function_at(writer_of(path, format), __name__)(mdp, path)


def load_policy(
    source: Any, mdp: Any, *, sheet: str | None = None, encoding: str | None = None
) -> Any:
    """Reads a policy for `evaluate` from a table's file or a data frame.

    It has the columns state and action, as a saved solution does. A column probability makes it
    stochastic, and a column step makes it vary over a finite horizon. For a structured model it has
    a column for each state variable and each choice instead.
    """
    from ..structured import StructuredModel, policy_table

    if isinstance(mdp, StructuredModel):
        return policy_table.read_policy(source, mdp, sheet=sheet, encoding=encoding)
    from .tables.policy import read_policy

    return read_policy(source, as_model(mdp), None, sheet=sheet, encoding=encoding)


def table_format_of(path: Path) -> str | None:
    return next((n for n in _TABLES if path.name.lower().endswith(FORMATS[n].suffixes)), None)


def table_writer_of(path: Path) -> str:
    if (name := table_format_of(path)) is None:
        raise InputError(f"{path}: a table is saved as a .csv, .tsv, .parquet or .xlsx file")
    return name


def format_of(path: Path, name: str | None = None) -> Format:
    if name is not None:
        if name not in FORMATS:
            raise InputError(f"unknown format {name!r}; there are {', '.join(FORMATS)}")
        return FORMATS[name]
    for known in FORMATS.values():
        if path.name.lower().endswith(known.suffixes):
            return known
    endings = [known.suffixes[0] for known in FORMATS.values() if known.suffixes]
    raise InputError(
        f"{path}: expected a model in a {_either(endings)} file; "
        f"for another name, give the format: {_either(list(FORMATS))}"
    )


def writer_of(path: Path, name: str | None = None) -> str:
    is_known = any(path.name.lower().endswith(known.suffixes) for known in FORMATS.values())
    if (is_known or name is not None) and (writer := format_of(path, name).writer):
        return writer
    endings = [known.suffixes[0] for known in FORMATS.values() if known.writer and known.suffixes]
    raise InputError(f"{path}: a model is saved as a {_either(endings)} file")


def _either(choices: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
