"""Games of one move for two players, where one's gain is the other's loss."""

from dataclasses import dataclass
from typing import Any, Unpack

from .. import _core
from ..convert import Floats, floats, is_sparse, read_only
from ..errors import InputError
from ..pickling import Versioned
from ..text import figure, upper_bound
from .options import Options, core_options, delivered


@dataclass(frozen=True, eq=False, repr=False)
class MatrixSolution(Versioned):
    """The value of a matrix game to the row player, and how both should play."""

    value: float
    strategies: tuple[Floats, Floats]
    """The probability of each row, and of each column."""
    lower: float
    """The row player's strategy earns at least this against every column, rounding included."""
    upper: float
    """The column player's strategy concedes at most this to every row."""
    error_bound: float
    converged: bool
    iterations: int
    """The simplex method's pivots; 0 for a saddle point."""
    seconds: float

    def __repr__(self) -> str:
        return (
            f"<MatrixSolution: {' by '.join(str(len(own)) for own in self.strategies)}, "
            f"value {figure(self.value)}, {'' if self.converged else 'not converged, '}"
            f"error at most {upper_bound(self.error_bound)}>"
        )


def matrix_game(payoffs: Any, **options: Unpack[Options]) -> MatrixSolution:
    """max over x of min over y of x' A y: the row player maximises `payoffs`, the matrix A.

    The error is usually a few roundings. It is at most atol + rtol * |value|; with neither, the
    value has six digits unless it cancels to about zero. A miss raises AccuracyError.

    It runs the simplex method, in longer floats where doubles fall short. A pivot costs a pass over
    the matrix, and a random game takes about one for each row and column.
    """
    matrix = floats(payoffs.toarray() if is_sparse(payoffs) else payoffs, "payoffs")
    if matrix.ndim != 2:
        hint = "; with a matrix for each player, see Game.from_payoffs" * (matrix.ndim > 2)
        raise InputError(f"payoffs must have shape (rows, columns), not {matrix.shape}{hint}")
    rows, columns = matrix.shape
    core, complaint = _core.matrix_game(matrix, rows, columns, *core_options(options))
    x, y = map(read_only, core.strategies())
    solution = MatrixSolution(
        *(core.value, (x, y), core.lower, core.upper, core.error_bound),
        *(core.converged, core.iterations, core.seconds),
    )
    return delivered(solution, complaint)
