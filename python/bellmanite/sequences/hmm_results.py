"""What a hidden Markov model's methods return and raise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ..convert import Floats
from ..errors import InputError
from ..pickling import VersionedFields
from ..text import counted, figure

if TYPE_CHECKING:
    from .hmm import Hmm


class ImpossibleSequenceError(InputError):
    """No path emits the `sequence`-th sequence as far as `position`. Both are from 0."""

    def __init__(self, message: str, sequence: int, position: int) -> None:
        super().__init__(message)
        self.sequence = sequence
        self.position = position

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.sequence, self.position)


@dataclass(slots=True, repr=False, eq=False)
class BestPath(VersionedFields):
    """The state at each step, and the logarithm of P(path, sequence)."""

    states: NDArray[Any]
    log_probability: float

    def __repr__(self) -> str:
        steps = counted(len(self.states), "step")
        return f"<BestPath: {steps}, log-probability {figure(self.log_probability)}>"


@dataclass(slots=True, repr=False, eq=False)
class StateProbabilities(VersionedFields):
    """A probability for each step and state, and the logarithm of P(sequence)."""

    probabilities: Floats
    log_likelihood: float

    def __repr__(self) -> str:
        steps = counted(len(self.probabilities), "step")
        return f"<StateProbabilities: {steps}, log-likelihood {figure(self.log_likelihood)}>"


@dataclass(slots=True, repr=False, eq=False)
class HmmFit(VersionedFields):
    """The fitted model. `log_likelihoods` are those before the first iteration, and after each."""

    model: Hmm
    log_likelihoods: Floats
    converged: bool

    @property
    def log_likelihood(self) -> float:
        """Of all the sequences together, under `model`."""
        return float(self.log_likelihoods[-1])

    @property
    def iterations(self) -> int:
        """How often the parameters were estimated anew."""
        return len(self.log_likelihoods) - 1

    def __repr__(self) -> str:
        ending = "converged in" if self.converged else "stopped after"
        return (
            f"<HmmFit: log-likelihood {figure(self.log_likelihood, 9)}, "
            f"{ending} {counted(self.iterations, 'iteration')}>"
        )


@dataclass(slots=True, eq=False)
class HmmSample(VersionedFields):
    """The state at each step, and what it emitted. That is None for a model without emissions."""

    states: NDArray[Any]
    observations: NDArray[Any] | None
