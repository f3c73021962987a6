"""The ranks of an mpi4py communicator, and how an error on one reaches all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeAlias

from .. import _core
from ..errors import InputError

Comm: TypeAlias = Any
"""An mpi4py intracommunicator, such as MPI.COMM_WORLD."""


class Ranks:
    """Works on a duplicate of the communicator, so its messages never meet the program's own."""

    def __init__(self, comm: Comm) -> None:
        from mpi4py import MPI

        self.given = comm
        self.comm = comm.Dup()
        machine = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        self.core = _core.Communicator(self.comm, machine.size)
        machine.Free()

    def even_share(self, num_states: int) -> range:
        return range(*self.core.even_share(num_states))

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the block raises on any rank, it raises on all. It must not communicate itself."""
        try:
            yield
        except BaseException as error:
            is_input = isinstance(error, InputError | OSError)
            self.comm.allgather((is_input, str(error) if is_input else _described(error)))
            raise
        for rank, failure in enumerate(self.comm.allgather(None)):
            if failure is not None:
                is_input, message = failure
                raise (InputError if is_input else RuntimeError)(f"rank {rank}: {message}")


def ranks_of(comm: Comm) -> Ranks:
    """One for each communicator, since MPI has room for only so many duplicates."""
    if not hasattr(comm, "Split_type") or not comm or comm.Is_inter():
        raise InputError(f"comm must be an mpi4py communicator such as MPI.COMM_WORLD: {comm!r}")
    ranks: Ranks | None = comm.Get_attr(_key())
    if ranks is None:
        comm.Set_attr(_key(), ranks := Ranks(comm))
    return ranks


def together_on(comm: Comm) -> AbstractContextManager[None]:
    return nullcontext() if comm is None else ranks_of(comm).together()


def even_share(num_states: int, comm: Comm) -> range:
    """This rank's states, when all ranks have about as many."""
    return ranks_of(comm).even_share(num_states)


@cache
def _key() -> int:
    from mpi4py import MPI

    return int(MPI.Comm.Create_keyval())


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
