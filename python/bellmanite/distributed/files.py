"""Files of which each rank reads only its own states."""

from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from ..errors import InputError
from ..formats import FORMATS, Format
from .model import DistributedMdp, ShareOptions
from .ranks import Comm, ranks_of


class NotShareableError(InputError):
    """A sound file, perhaps, but one that can only be read whole."""

    def __init__(self, path: Path, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"{path}: a rank cannot read just its own states, since {cause}; convert it to "
            "uncompressed UMB, or load it without comm and give that to solve"
        )


def load_distributed(
    path: Path, format: Format, keywords: Collection[str], comm: Comm, options: Mapping[str, Any]
) -> DistributedMdp:
    """`keywords` are those of the format's own that were given."""
    ranks = ranks_of(comm)
    name = next((name for name in ("parquet", "umb") if FORMATS[name] is format), None)
    if len(set(ranks.comm.allgather((name, *keywords)))) > 1:
        raise InputError(
            f"{path}: the ranks were given files of different formats, or other keywords"
        )
    if name is None:
        raise NotShareableError(path, "it is neither Parquet nor UMB")
    for keyword in keywords:
        raise NotShareableError(path, f"it is read with {keyword}")
    make_part = import_module(f".{name}", __package__).open_part(path, ranks)
    try:
        return DistributedMdp(ranks, make_part, cast(ShareOptions, options))
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from None
