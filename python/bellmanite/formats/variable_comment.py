"""A model's variables as the first line of a text format that has no place for them."""

import json
import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..mdp import Mdp
from ..variables import Variables
from .archives import Bytes

_TITLE = b" Bellmanite's variables, version 1: "
_LINE = re.compile(rb"(?://|#)%s([^\n]*)" % _TITLE)


def variables_comment(mdp: Mdp, mark: bytes) -> bytes:
    """`mark` begins a comment."""
    if not mdp.variables:
        return b""
    listed = {name: values.tolist() for name, values in mdp.variables.items()}
    return mark + _TITLE + json.dumps(listed, separators=(",", ":")).encode() + b"\n"


def variables_in(text: Bytes, path: Path, num_states: int) -> Variables | None:
    if (line := _LINE.match(text.data)) is None:
        return None
    try:
        columns = {name: np.array(values) for name, values in json.loads(line[1]).items()}
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f"{path}, line 1: the variables are damaged") from None
    for name, values in columns.items():
        if values.shape != (num_states,) or values.dtype.kind not in "bif":
            raise InputError(
                f"{path}, line 1: the variable {name} needs a number for each of "
                f"{num_states} states"
            )
    return Variables(columns)
