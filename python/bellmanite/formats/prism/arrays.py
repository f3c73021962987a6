"""A Storm model's arrays.

stormpy hands out a matrix only entry by entry, so they come through an archive in Storm's binary
format, UMB.
"""

import json
import tarfile
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import stormpy
from numpy.typing import DTypeLike, NDArray


class StormArrays:
    def __init__(self, model: Any) -> None:
        options = stormpy.io.UmbExportOptions()
        options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.umb")
            stormpy.io.export_to_umb(model, path, options=options)
            with tarfile.open(path, "r:") as archive:
                files = ((member.name, archive.extractfile(member)) for member in archive)
                self._members = {name: file.read() for name, file in files if file is not None}
        self._index = json.loads(self._members["index.json"])

    def __contains__(self, name: str) -> bool:
        return f"{name}.bin" in self._members

    def numbers(self, name: str, dtype: DTypeLike = "<f8") -> NDArray[Any]:
        return np.frombuffer(self._members[f"{name}.bin"], dtype)

    def offsets(self, name: str, count: int) -> NDArray[np.int64]:
        """Where each of `count` items begins. The archive omits them if each has one entry."""
        return self.numbers(name, "<i8") if name in self else np.arange(count + 1)

    def booleans(self, name: str, count: int) -> NDArray[np.bool_]:
        return np.unpackbits(self.numbers(name, "u1"), count=count, bitorder="little").view(bool)

    def texts(self, folder: str) -> list[str]:
        starts = self.numbers(f"{folder}/string-mapping", "<i8").tolist()
        joined = self._members[f"{folder}/strings.bin"]
        return [joined[begin:end].decode() for begin, end in pairwise(starts)]

    def annotations(self, group: str) -> dict[str, str]:
        """The folder of each label ("aps") or reward structure ("rewards"), by its name."""
        listed = self._index.get("annotations", {}).get(group, {})
        return {
            entry.get("alias", key): f"annotations/{group}/{key}" for key, entry in listed.items()
        }
