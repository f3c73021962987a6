"""Objects that their own work changes, so that one caller at a time may use them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import InputError


class Exclusive:
    """A second caller gets an error, since one inside a callback would wait for ever."""

    def __init__(self) -> None:
        self._busy = threading.Lock()

    @contextmanager
    def _held(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            name = type(self).__name__
            raise InputError(f"the {name} is busy, in another thread or around this callback")
        try:
            yield
        finally:
            self._busy.release()

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(f"this {type(self).__name__} cannot be pickled or copied")
