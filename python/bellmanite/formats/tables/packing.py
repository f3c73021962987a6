"""Compressed text tables. The file's name tells how it is packed, and nothing goes to disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError
from .. import PACKINGS

_ANY_FILE_MAY_HOLD = 256 << 20
_LARGEST_RATIO = 200
_BLOCK = 1 << 22


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in PACKINGS


def check_unpacked_size(path: Path, size: int, floor: int = _ANY_FILE_MAY_HOLD) -> None:
    if size > floor and size > _LARGEST_RATIO * path.stat().st_size:
        raise InputError(
            f"{path}: it unpacks to more than {floor >> 20} MiB and more than "
            f"{_LARGEST_RATIO} times its size, which is the limit"
        )


def blocks_of(path: Path) -> Iterator[bytes]:
    """The contents, unpacked."""
    with path.open("rb") as file:
        if not is_packed(path):
            yield from iter(lambda: file.read(_BLOCK), b"")
            return
        size = 0
        with reporting_damage(path), _unpacking(path, file) as stream:
            while block := stream.read(_BLOCK):
                size += len(block)
                check_unpacked_size(path, size)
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
            f"{path}: the file is damaged, or is not what its name says ({error})"
        ) from None


@contextmanager
def packing(path: Path, file: Any) -> Iterator[Any]:
    """A stream that writes to `file` in the way that the name `path` tells."""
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

            with gzip.GzipFile(path.stem, "wb", 4, file, mtime=0) as packed:
                yield packed
        case ".xz":
            import lzma

            with lzma.open(file, "wb", preset=1) as compressed:
                yield compressed
        case ".bz2" | ".zst":
            with pa.CompressedOutputStream(_LeftOpen(file), PACKINGS[path.suffix.lower()]) as sink:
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


def _unpacking(path: Path, file: Any) -> Any:
    match path.suffix.lower():
        case ".zip":
            import zipfile

            archive = zipfile.ZipFile(file)
            # macOS adds a hidden companion to each file that it packs.
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            names = [name for name in names if not name.endswith("/")]
            if len(names) != 1:
                raise InputError(f"{path}: expected one table in it, not {len(names)} files")
            return archive.open(names[0])
        case ".xz":
            import lzma

            return lzma.open(file)
        case suffix:
            return pa.CompressedInputStream(file, PACKINGS[suffix])
