"""The text of a model with its constants."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError


@dataclass(frozen=True)
class Source:
    """Unlike Storm's objects it pickles, and it outlives the file."""

    path: Path
    text: bytes
    constants: str

    @classmethod
    def read(cls, path: Path, constants: str | Mapping[str, object] | None) -> "Source":
        if isinstance(constants, Mapping):
            constants = ",".join(f"{name}={_spelled(value)}" for name, value in constants.items())
        if not isinstance(constants, str | None):
            raise InputError(f"constants must be a dict or a text like N=20,p=0.7, not {constants}")
        return cls(path, path.read_bytes(), constants or "")

    @classmethod
    def declaring(cls, variables: Mapping[str, NDArray[Any]]) -> "Source":
        """A model that only has these variables, for the conditions on them."""
        declared = "".join(
            f"{name} : {'bool' if values.dtype == bool else 'int'}; "
            for name, values in variables.items()
            if name.isascii() and name.isidentifier()
        )
        return cls(Path("variables.prism"), f"dtmc module _all {declared}endmodule".encode(), "")

    @property
    def is_jani(self) -> bool:
        return self.path.suffix.lower() == ".jani"


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
