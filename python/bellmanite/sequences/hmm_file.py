"""A hidden Markov model as JSON: the arguments of `Hmm`, and a format version."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..formats.compression import blocks_of, writing

FORMAT = 1
_KIND = "bellmanite hmm"
_REQUIRED = ("start", "transitions")
_LABELS = ("state_labels", "symbols")
_FIELDS = (*_REQUIRED, "emissions", "means", "covariances", *_LABELS)
_Model = TypeVar("_Model")


def save(path: str | os.PathLike[str], arguments: dict[str, Any]) -> None:
    for name in _LABELS:
        for label in arguments.get(name, ()):
            if not _is_plain(label):
                raise InputError(f"{name} has {label!r}; a file holds text, numbers and tuples")
    fields = {"kind": _KIND, "format": FORMAT} | arguments
    lines = (
        f'  "{name}": {json.dumps(value.tolist() if isinstance(value, np.ndarray) else value)}'
        for name, value in fields.items()
    )
    with writing(Path(path)) as file:
        file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def load(path: str | os.PathLike[str], model: Callable[..., _Model]) -> _Model:
    """A file that is written by hand may leave out the kind and the format."""
    text = b"".join(blocks_of(Path(path)))
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.pop("kind", _KIND) != _KIND:
            raise InputError("this is not a hidden Markov model")
        _check_format(fields.pop("format", FORMAT))
        for name in fields.keys() - set(_FIELDS):
            raise InputError(f"unknown field {name!r}; the fields are {', '.join(_FIELDS)}")
        for name in _REQUIRED:
            if name not in fields:
                raise InputError(f"the field {name} is missing")
        return model(**fields | {name: _hashable(fields.get(name)) for name in _LABELS})
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _check_format(version: object) -> None:
    if version != FORMAT:
        raise InputError(
            f"the model has format {version!r}, and this version of bellmanite reads {FORMAT}"
        )


def _is_plain(label: object) -> bool:
    if type(label) is tuple:
        return all(map(_is_plain, label))
    return type(label) in (str, int, bool) or (type(label) is float and np.isfinite(label))


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
