"""Files of which each rank reads only its own states."""

from importlib import import_module
from pathlib import Path

from ..errors import InputError
from .model import DistributedMdp, ShareOptions
from .ranks import Comm, ranks_of

FORMATS = ("parquet",)


class NotShareableError(InputError):
    """A sound file, perhaps, but one that can only be read whole."""

    def __init__(self, path: Path, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"{path}: a rank cannot read just its own states, since {cause}; convert it to "
            "uncompressed UMB, or load it without comm and give that to solve"
        )


def load_distributed(path: Path, format: str, comm: Comm, options: ShareOptions) -> DistributedMdp:
    ranks = ranks_of(comm)
    if format not in FORMATS:
        raise NotShareableError(path, "it is neither Parquet nor UMB")
    make_part = import_module(f".{format}", __package__).open_part(path, ranks)
    return DistributedMdp(ranks, make_part, options)
