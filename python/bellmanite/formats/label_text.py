"""How labels are spelled in a table, in both directions. The arrays here are Arrow's."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import Label, Labels

# Only what prints the same again is a number, so that 007 stays as typed.
_INTEGER = r"(0|-?[1-9][0-9]{0,17})"
_INTEGER_OR_WHOLE_FLOAT = rf"{_INTEGER}(\.0)?"
_TUPLE = rf"\({_INTEGER}(,|(, {_INTEGER})+)\)"
# What a spreadsheet would run as a formula is written after an apostrophe, as is a label that
# looks like the result of that.
_FORMULA = r"'*[=+\-@]"


def cleaned(cells: Any) -> Any:
    """Without padding or the apostrophe that guards a formula, and with accents in one form."""
    texts = pc.utf8_normalize(pc.utf8_trim_whitespace(cells), "NFC")
    if pc.any(pc.starts_with(texts, "'")).as_py():
        texts = pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")
    return texts


def parsed(texts: Any) -> Sequence[Label] | NDArray[np.int64]:
    """Integers if all of the texts are, or else tuples of integers if all are, or else text."""
    if _all_match(texts, _INTEGER_OR_WHOLE_FLOAT):
        numbers = pc.cast(pc.replace_substring(texts, ".0", ""), pa.int64())
        return np.asarray(np.from_dlpack(numbers), np.int64)
    listed: list[str] = texts.to_pylist()
    if listed[0].startswith("(") and _all_match(texts, _TUPLE):
        return [tuple(map(int, text.strip("(,)").split(","))) for text in listed]
    return listed


def text_of(label: Label) -> str:
    """What `cleaned` makes of the label's cell."""
    return unicodedata.normalize("NFC", str(label).strip())


def spelled(labels: Labels) -> Any:
    """The cell of each label. Labels that would not be read back as distinct are refused."""
    if labels.core.is_range:
        return pa.array(np.arange(len(labels)))
    is_formula = re.compile(_FORMULA).match
    cells: dict[str, Label] = {}
    for label in labels.items:
        text = text_of(label)
        if not text or text in cells:
            clash = f"the same as {cells[text]!r}" if text else "as an empty cell"
            raise InputError(f"{labels.noun} {label!r} would be written {clash}")
        cells[text] = label
    numbers = re.compile(_INTEGER).fullmatch
    guarded = ["'" + text if is_formula(text) and not numbers(text) else text for text in cells]
    return pa.array(guarded, pa.string())


def _all_match(texts: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, f"^(?:{pattern})$")).as_py())
