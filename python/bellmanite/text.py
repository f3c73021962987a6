"""Labels, numbers and tables as plain text."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

_LARGEST_WRITTEN_OUT = 1e15


def printable(label: object) -> str:
    """With control characters spelled out, so that a label cannot drive the terminal."""
    text = str(label)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def figure(number: float, digits: int = 6) -> str:
    if 10**digits <= abs(number) < _LARGEST_WRITTEN_OUT:
        return f"{number:.0f}"
    return f"{number + 0.0:.{digits}g}"  # Adding zero drops the sign of -0.


def upper_bound(number: float, digits: int = 2) -> str:
    """Rounded up, so that it still holds."""
    return figure(_rounded(number, digits, ROUND_CEILING), digits)


def lower_bound(number: float, digits: int = 2) -> str:
    return figure(_rounded(number, digits, ROUND_FLOOR), digits)


def duration(seconds: float) -> str:
    return f"{figure(1000 * seconds, 2)} ms" if seconds < 1 else f"{figure(seconds, 2)} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> str:
    """The columns listed in `numeric` line up on the decimal point, and the others on the left."""
    from rich.cells import cell_len

    columns = []
    for position, title in enumerate(header):
        cells = [row[position] for row in rows]
        cells = [title, *(_on_decimal_point(cells) if position in numeric else cells)]
        widths = [cell_len(cell) for cell in cells]
        widest = max(widths)
        padding = [" " * (widest - width) for width in widths]
        parts = (padding, cells) if position in numeric else (cells, padding)
        columns.append([left + right for left, right in zip(*parts, strict=True)])
    return "\n".join("   ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _rounded(number: float, digits: int, rounding: str) -> float:
    return float(Context(prec=digits, rounding=rounding).create_decimal(str(number)))


def _on_decimal_point(cells: list[str]) -> list[str]:
    tails = [len(cell) - len(cell.partition(".")[0].partition("e")[0]) for cell in cells]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]
