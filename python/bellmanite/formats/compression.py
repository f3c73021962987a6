"""Compressed files, and the limits on what they unpack to. Nothing is unpacked to disk."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from . import PACKINGS
from .atomic import replacing

_ANY_FILE_MAY_HOLD = 128 << 20
_LARGEST_RATIO = 250
_BLOCK = 1 << 22


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in PACKINGS


def check_memory(path: Path, size: int) -> None:
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 2:
        raise InputError(f"{path}: it takes more than half of this machine's memory")


def check_unpacked_size(path: Path, size: int, packed_size: int, floor: int | None = None) -> None:
    floor = floor or _ANY_FILE_MAY_HOLD
    if size > floor + _LARGEST_RATIO * packed_size:
        raise InputError(
            f"{path}: it unpacks to more than {floor >> 20} MiB and {_LARGEST_RATIO} times its "
            "size, which is the limit"
        )
    check_memory(path, size)


def blocks_of(path: Path) -> Iterator[bytes]:
    """The contents, unpacked in the way that the name tells."""
    with path.open("rb") as file:
        if is_packed(path):
            yield from unpacked_blocks(path, file, path.suffix.lower())
        else:
            yield from iter(lambda: file.read(_BLOCK), b"")


def unpacked_blocks(path: Path, file: BinaryIO, packing: str) -> Iterator[bytes]:
    """The limit applies at every point, so a file that expands without end is refused early."""
    size = 0
    with reporting_damage(path), _unpacking(path, file, packing) as stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            check_unpacked_size(path, size, file.tell() if file.seekable() else 0)
            yield block


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Around a library that reads an open file. Each has many exceptions for a damaged one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path}: the file is damaged or cut short, or is not what its name says ({error})"
        ) from None


@contextmanager
def writing(path: Path) -> Iterator[Any]:
    """As `replacing`, and compressed in the way that the name tells."""
    with replacing(path) as file:
        match path.suffix.lower():
            case ".zip":
                import zipfile

                member = zipfile.ZipInfo(path.stem)
                member.compress_type = zipfile.ZIP_DEFLATED
                with (
                    zipfile.ZipFile(file, "w") as archive,
                    archive.open(member, "w", force_zip64=True) as stream,
                ):
                    yield stream
            case ".gz":
                import gzip

                with gzip.GzipFile("", "wb", 3, file, mtime=0) as gzipped:
                    yield gzipped
            case ".xz":
                import lzma

                with lzma.open(file, "wb", preset=1) as compressed:
                    yield compressed
            case ".bz2" | ".zst" as suffix:
                import pyarrow as pa

                with pa.CompressedOutputStream(_LeftOpen(file), PACKINGS[suffix]) as sink:
                    yield sink
            case _:
                yield file


class _LeftOpen(io.RawIOBase):
    """Arrow closes what it writes to."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> Any:
        return self._file.write(data)


def _unpacking(path: Path, file: BinaryIO, packing: str) -> Any:
    match packing:
        case ".zip":
            import zipfile

            archive = zipfile.ZipFile(file)
            # macOS adds a hidden companion to each file that it packs.
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            names = [name for name in names if not name.endswith("/")]
            if len(names) != 1:
                raise InputError(f"{path}: expected one file in it, not {len(names)}")
            return archive.open(names[0])
        case ".gz":
            import gzip

            return gzip.open(file)
        case ".xz":
            import lzma

            return lzma.open(file)
        case _:
            import pyarrow as pa

            return pa.CompressedInputStream(file, PACKINGS[packing])
