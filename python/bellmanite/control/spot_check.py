"""Catches a function of many states that mixes them up, as a norm without axis=0 does."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..convert import Floats
from ..errors import InputError


class SpotCheck:
    """Asks two batches again in part, and refuses a function whose answers then change.

    The first alone would not do, since its gradients may all be 0.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._batches = 0

    def answer(
        self, ask: Callable[..., Floats], size: int, time: float, *tables: NDArray[Any]
    ) -> Floats:
        """`ask(size, time, *tables)`, where each table and the answer have a column a state."""
        whole = ask(size, time, *tables)
        self._batches += size > 1
        if size == 1 or self._batches not in (1, 4):
            return whole
        margin = 1e-4 * np.abs(whole).max(initial=0, where=np.isfinite(whole))
        # A sample from all over may hold the same maximum, so one state is also asked alone.
        # The golden section is at no corner, even in a batch of several copies of the grid.
        for some in (np.arange(0, size, max(2, size // 8)), np.array([int(0.618034 * size)])):
            parts = (table.reshape(-1, size)[:, some].ravel() for table in tables)
            part = ask(len(some), time, *parts)
            if not np.allclose(part, whole[..., some], rtol=0, atol=margin, equal_nan=True):
                self.refuse("gives a state different answers among different states")
        return whole

    def refuse(self, symptom: str) -> NoReturn:
        raise InputError(
            f"{self._name} {symptom}; x has a column for each, so a norm, sum, minimum or maximum "
            "needs axis=0"
        )
