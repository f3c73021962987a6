"""A file's bytes in memory, through gzip, xz and tar. Nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .atomic import replacing

Bytes: TypeAlias = NDArray[np.uint8]

# At every point, a compressed file may have expanded to this, and so many times what has been read.
_FREE_BYTES = 128 << 20
_MOST_EXPANSION = 250
_PIECE = 4 << 20
_MOST_MEMBERS = 10_000
_LONGEST_HEADER = 8192


def contents(path: Path) -> Bytes:
    """Decompressed if it begins as gzip or xz does, which is how these formats tell."""
    with path.open("rb") as file:
        magic = file.peek(6)
        try:
            if magic.startswith(b"\x1f\x8b"):
                return _expanded(gzip.open(file), file, path)
            if magic.startswith(b"\xfd7zXZ\x00"):
                return _expanded(lzma.open(file), file, path)
        except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path}: it is damaged or cut short ({error})") from None
        if not file.seekable():
            return np.frombuffer(file.read(), np.uint8)
        _check_memory(os.fstat(file.fileno()).st_size, path)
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


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """As `replacing`, and compressed if the name ends in .gz or .xz."""
    with replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        elif path.suffix.lower() == ".xz":
            with lzma.open(file, "wb", preset=1) as packed_more:
                yield packed_more
        else:
            yield file


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".xz")


def write_tar(file: IO[bytes], files: Mapping[str, Any]) -> None:
    """`files` are bytes or contiguous arrays. The same files give the same archive."""
    with tarfile.TarFile(fileobj=file, mode="w", copybufsize=_PIECE) as archive:
        for name, content in files.items():
            data = np.frombuffer(content, np.uint8)
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, cast(IO[bytes], _Slices(data)))


def _expanded(stream: io.BufferedIOBase, packed: IO[bytes], path: Path) -> Bytes:
    whole = bytearray()
    with stream:
        while piece := stream.read(_PIECE):
            whole += piece
            _check_memory(len(whole), path)
            read = packed.tell() if packed.seekable() else 0
            if len(whole) > _FREE_BYTES + _MOST_EXPANSION * read:
                raise InputError(
                    f"{path}: it expands to more than {_FREE_BYTES >> 20} MiB and "
                    f"{_MOST_EXPANSION} times its size; if you trust it, decompress it first"
                )
    return np.frombuffer(whole, np.uint8)


def _check_memory(size: int, path: Path) -> None:
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 2:
        raise InputError(f"{path}: it takes more than half of this machine's memory")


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
