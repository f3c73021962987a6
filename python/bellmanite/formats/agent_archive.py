"""The file of any learner: a NumPy .npz archive of plain arrays, one of which is a JSON header."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..text import printable
from .atomic import replacing

CHECKPOINT = ("numbers", "integers", "bytes")


def write_archive(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: dict[str, Any], *code: type
) -> None:
    """The header has a "kind" and a "format". Its own arrays are added to the others.

    Functions, and objects of the `code` types, are only marked.
    """

    def stand_in(value: Any) -> Any:
        if callable(value) or isinstance(value, code):
            return {"function": True}
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}

    text = json.dumps(header, default=stand_in)
    with replacing(Path(path)) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(
    path: str | os.PathLike[str], kind: str, version: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the arrays that `write_archive` wrote."""
    foreign = InputError(f"{path}: this is not a saved agent, or it is damaged")
    try:
        with zipfile.ZipFile(Path(path)) as archive:
            # Nothing that we write is compressed, so a small file cannot ask for much memory.
            if any(entry.compress_type for entry in archive.infolist()):
                raise foreign
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
        header = json.loads(
            arrays["header"].tobytes(),
            object_hook=lambda entry: arrays[entry["array"]] if "array" in entry else entry,
        )
    except (ValueError, KeyError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile):
        raise foreign from None
    except OSError as error:
        # Without a name it comes from a seek to where a damaged directory points.
        raise error if error.filename else foreign from None
    if header["kind"] != kind:
        raise InputError(f"{path}: this is a {printable(header['kind'])}, not a {kind}")
    if header["format"] != version:
        raise InputError(
            f"{path}: the agent has format {header['format']}, and this version of bellmanite "
            f"reads {version}"
        )
    return header, arrays
