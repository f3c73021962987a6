"""The pair hidden Markov model."""

from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from ..convert import Listener, assign, check_listener, floats
from ..pickling import by_call
from .alignment import Alignment
from .fasta import Letters, text_of
from .matrices import by_pair_of_letters


class PairHmm:
    """The pair HMM of Durbin, Eddy, Krogh and Mitchison (1998).

    The state M emits a letter of both sequences, X one of the query, and Y one of the target. It
    starts as if from M, and X never meets Y:

        M(i, j) = p(query[i], target[j]) * ((1 - 2 gap_open - end) M(i-1, j-1)
                  + (1 - gap_extend - end) (X + Y)(i-1, j-1))
        X(i, j) = q(query[i]) * (gap_open M(i-1, j) + gap_extend X(i-1, j)), and Y likewise
        P = end * (M + X + Y)(m, n)

    Time is O(m n), and nothing underflows at any length.

    letters: At most 31. Their case makes no difference. With the 4 nucleotides, N stands for any
        of them, as X does with the 20 amino acids.
    emissions: p, with a row for each letter of the query. All of it sums to 1.
    identity: In place of `emissions`, the chance that M's letters are equal, with all letters
        alike. By default 0.9.
    background: q. By default each sequence's marginal of p.
    gap_open, gap_extend, end: Probabilities. By default 0.02, 0.4 and 0.001.
    """

    def __init__(
        self,
        letters: str = "ACGT",
        *,
        emissions: ArrayLike | None = None,
        identity: float | None = None,
        background: ArrayLike | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        end: float | None = None,
    ) -> None:
        options = _core.PairHmmOptions()
        assign(options, "letters", letters)
        if emissions is not None:
            emissions = by_pair_of_letters(emissions, options.letters, "emissions").copy()
            options.emissions = emissions.ravel().tolist()
        if background is not None:
            background = floats(background, "background").flatten()
            options.background = background.tolist()
        numbers = {"identity": identity, "gap_open": gap_open, "gap_extend": gap_extend, "end": end}
        for name, value in numbers.items():
            assign(options, name, value)
        self._given: dict[str, Any] = {"emissions": emissions, "background": background, **numbers}
        self._core = _core.PairHmm(options)
        self.letters = options.letters

    def log_likelihood(
        self, query: Letters, target: Letters, *, progress: Listener | None = None
    ) -> float:
        """The natural logarithm of P, summed over all alignments; -inf if none is possible."""
        return self._core.log_likelihood(
            text_of(query, "the query"), text_of(target, "the target"), check_listener(progress)
        )

    def align(
        self, query: Letters, target: Letters, *, progress: Listener | None = None
    ) -> Alignment:
        """The most likely alignment, whose `score` is the logarithm of its probability.

        It is an `InputError` if none is possible. Memory is O(m + n log m).
        """
        return Alignment(
            *self._core.align(
                text_of(query, "the query"), text_of(target, "the target"), check_listener(progress)
            )
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(PairHmm, self.letters, **self._given)

    def __repr__(self) -> str:
        return f"<PairHmm of {self.letters}>"
