"""How labels are spelled in a table."""

import re
import unicodedata
from collections.abc import Sequence

from ..errors import InputError
from ..labels import Label, Labels

# Only what prints the same again is a number, so that 007 stays as typed.
INTEGER = r"(0|-?[1-9][0-9]{0,17})"
WHOLE_NUMBER = rf"{INTEGER}(\.0)?"
# What a spreadsheet would run as a formula is written after an apostrophe, as is a label that
# looks like the result of that.
FORMULA = r"'*[=+\-@]"
_SURROGATE = re.compile("[\ud800-\udfff]")


def text_of(label: Label) -> str:
    """What a reader makes of the label's cell."""
    return unicodedata.normalize("NFC", str(label).strip())


def spelled(labels: Labels) -> list[str]:
    """The text of each label. Labels that would not be read back as distinct are refused."""
    cells: dict[str, Label] = {}
    for label in labels.items:
        text = text_of(label)
        if not text or text in cells:
            clash = f"the same as {cells[text]!r}" if text else "as an empty cell"
            raise InputError(f"{labels.noun} {label!r} would be written {clash}")
        if not text.isascii() and _SURROGATE.search(text):
            raise InputError(f"{labels.noun} {label!r} cannot be written as UTF-8")
        cells[text] = label
    if all(map(re.compile(WHOLE_NUMBER).fullmatch, cells)):
        for text in cells.keys() & {f"{text}.0" for text in cells}:
            twins = f"{cells[text]!r} would be read as the same as {cells[text[:-2]]!r}"
            raise InputError(f"{labels.noun} {twins}")
    return list(cells)


def guarded(texts: Sequence[str]) -> list[str]:
    """For a CSV file, which cannot say that a cell is text."""
    is_formula, is_number = re.compile(FORMULA).match, re.compile(INTEGER).fullmatch
    return ["'" + text if is_formula(text) and not is_number(text) else text for text in texts]
