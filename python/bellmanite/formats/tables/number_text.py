"""Numbers as people type them: 0,5 and 1/3, 25% and $1,200.50."""

import re
from collections.abc import Sequence

_MARKS = {".": ",", ",": "."}
_CURRENCY = r"(?<![\d.,])[$€£¥₹]\s*|\s*[$€£¥₹](?=\)?$)"
_DATE = r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}|\d{1,2}[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3}[-. ]+\d{1,2}"


def surely_decimal(mark: str) -> str:
    """A pattern that finds `mark` where it cannot separate thousands."""
    own, other = f"[{mark}]", f"[{_MARKS[mark]}]"
    after = rf"{own}(\d{{1,2}}([^\d.,]|$)|\d{{4}}|\d+[eE])"
    before = rf"((^|[^\d.,])0?|\d{{4}}|{other}\d{{3}}){own}\d"
    return f"{after}|{before}"


def decimal_mark_in(texts: Sequence[str]) -> str | None:
    for mark in _MARKS:
        if any(map(re.compile(surely_decimal(mark)).search, texts)):
            return mark
    return None


def number_of(text: str, mark: str) -> float | None:
    text = re.sub(_CURRENCY, "", text.replace("\u2212", "-").replace("\u2013", "-"), count=1)
    text = text.replace("∞", "inf").strip()
    sign = 1
    if accounting := re.fullmatch(r"\(\s*([^-+]+?)\s*\)", text):
        sign, text = -1, accounting[1]
    if text.endswith("%"):
        # Moving the point, unlike dividing, gives the very double that 0.07 does.
        digits, _, exponent = (_plain(text[:-1].rstrip(), mark) or "").partition("e")
        is_finite = digits[-1:].isdigit() or digits.endswith(".")
        return sign * float(f"{digits}e{int(exponent or 0) - 2}") if is_finite else None
    parts = [_plain(part.strip(), mark) for part in text.split("/")]
    match parts:
        case [str(whole)]:
            return sign * float(whole)
        case [str(above), str(below)] if float(below) != 0:
            return sign * float(above) / float(below)
    return None


def why_no_number(text: str, mark: str) -> str:
    if re.fullmatch(_DATE, text):
        return "a date; a spreadsheet makes one of a fraction, unless it is typed as =1/3"
    if number_of(text, _MARKS[mark]) is not None:
        return f"but the file has decimal {'points' if mark == '.' else 'commas'}"
    return "not a number"


def _plain(text: str, mark: str) -> str | None:
    """As Python spells it."""
    grouping = f"[{_MARKS[mark]}'\u2019 \xa0\u2009\u202f]"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?", text):
        text = re.sub(grouping, "", text)
    number = rf"[+-]?((\d+([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d{{1,9}})?|inf|infinity)"
    return text.lower().replace(mark, ".") if re.fullmatch(number, text, re.I | re.A) else None
