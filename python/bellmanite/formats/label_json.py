"""Labels as JSON, which tells their types apart and runs no code when it is read."""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from ..errors import InputError
from ..labels import Label, Labels

_Kind = tuple[type, Callable[[Any], Any], Callable[[Any], Any]]
# A list is a tuple, and an object has one of these keys. A datetime is also a date, so comes first.
_KINDS: dict[str, _Kind] = {
    "frozenset": (frozenset, lambda items: sorted(items, key=_spelling), frozenset),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "complex": (complex, lambda z: [z.real, z.imag], lambda parts: complex(*parts)),
    "fraction": (Fraction, Fraction.as_integer_ratio, lambda terms: Fraction(terms[0], terms[1])),
    "decimal": (Decimal, str, Decimal),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
}


def json_of(labels: Labels, others_as_text: bool = False) -> str:
    """A list. A named tuple is kept as the plain tuple that equals it."""
    tagged = partial(_tagged, others_as_text=others_as_text)
    try:
        return json.dumps(labels.items, separators=(",", ":"), default=tagged, check_circular=False)
    except InputError as error:
        raise InputError(f"a {labels.noun} label {error}") from None


def labels_from(noun: str, listed: str | bytes) -> Labels:
    try:
        items = _decoded(json.loads(listed))
        if type(items) is not tuple:
            raise InputError("they are not a list")
        if len(set(items)) != len(items):
            raise InputError("one occurs twice")
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise InputError(f"the {noun} labels are damaged ({error})") from None
    return Labels.of_distinct(noun, items)


def _spelling(label: Label) -> str:
    """The same in every run, as the order of a set is not."""
    return json.dumps(label, default=partial(_tagged, others_as_text=True))


def _tagged(label: Label, others_as_text: bool) -> Any:
    for tag, (kind, encode, _) in _KINDS.items():
        if isinstance(label, kind):
            return {tag: encode(label)}
    if others_as_text:
        return str(label)
    raise InputError(
        f"holds {label!r}, but a {type(label).__name__} cannot be read back without running code; "
        "use numbers, text, or tuples of them"
    )


def _decoded(value: Any) -> Label:
    if type(value) is list:
        return tuple([item if type(item) in (int, str) else _decoded(item) for item in value])
    if type(value) is dict:
        ((tag, content),) = value.items()
        return _KINDS[tag][2](_decoded(content))
    return value
