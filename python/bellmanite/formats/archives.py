"""A file's bytes in memory, and the members of a tar archive. Nothing is unpacked to disk."""

import os
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .compression import check_memory, unpacked_blocks

Bytes: TypeAlias = NDArray[np.uint8]

_PACKINGS_BY_MAGIC = {
    b"\x1f\x8b": ".gz",
    b"\xfd7zXZ\x00": ".xz",
    b"BZh": ".bz2",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"PK\x03\x04": ".zip",
}
_PIECE = 4 << 20
_MOST_MEMBERS = 10_000
_LONGEST_HEADER = 8192


def contents(path: Path) -> Bytes:
    """Decompressed as its first bytes tell, since a .umb file has that name either way."""
    with path.open("rb") as file:
        for magic, packing in _PACKINGS_BY_MAGIC.items():
            if file.peek(len(magic)).startswith(magic):
                whole = bytearray()
                for block in unpacked_blocks(path, file, packing):
                    whole += block
                return np.frombuffer(whole, np.uint8)
        if not file.seekable():
            return np.frombuffer(file.read(), np.uint8)
        check_memory(path, os.fstat(file.fileno()).st_size)
        return np.fromfile(path, np.uint8)


def is_tar(data: Bytes) -> bool:
    return data[257:262].tobytes() == b"ustar"


def members(data: Bytes, path: Path) -> dict[str, Bytes]:
    """Views of the files in a tar archive."""
    found = {}
    most = _MOST_MEMBERS + path.stat().st_size // tarfile.BLOCKSIZE
    try:
        with tarfile.open(fileobj=cast(IO[bytes], _Headers(data)), mode="r:") as archive:
            for count, member in enumerate(archive):
                if count == most:
                    raise InputError(f"it has more than {most:,} members")
                if member.size < 0 or member.issparse() or not (member.isreg() or member.isdir()):
                    raise InputError(f"{member.name!r} is not a plain file")
                if member.isreg():
                    found[member.name.removeprefix("./")] = data[member.offset_data :][
                        : member.size
                    ]
            # tarfile takes a missing or damaged header for the end.
            if data[archive.offset :][: tarfile.BLOCKSIZE].tobytes() != bytes(tarfile.BLOCKSIZE):
                raise InputError("it has no proper end")
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: the archive is damaged or cut short ({error})") from None
    return found


def write_tar(file: IO[bytes], files: Mapping[str, Any]) -> None:
    """`files` are bytes or contiguous arrays. The same files give the same archive."""
    with tarfile.TarFile(fileobj=file, mode="w", copybufsize=_PIECE) as archive:
        for name, content in files.items():
            data = np.frombuffer(content, np.uint8)
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, cast(IO[bytes], _Slices(data)))


class _Slices:
    """Memory as a file, without the copy that BytesIO makes of an array."""

    def __init__(self, data: Bytes) -> None:
        self._data, self._position = data.data, 0

    def read(self, size: int) -> bytes | memoryview:
        piece = self._data[self._position :][:size]
        self._position += len(piece)
        return piece

    def seek(self, position: int) -> None:
        self._position = position

    def tell(self) -> int:
        return self._position


class _Headers(_Slices):
    """For listing an archive. tarfile's time is quadratic in the length of an extended header."""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER:
            raise InputError(f"a header is {size} bytes long")
        return bytes(super().read(size))
