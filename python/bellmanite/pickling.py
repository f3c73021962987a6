"""The version of the state that models and results pickle."""

from dataclasses import fields
from typing import Any

from .errors import InputError

FORMAT = 3
# Format 2 has no default discount or direction, nor the probabilities of an evaluated policy.
_OLDEST = 2


def check_format(version: object) -> None:
    if version not in range(_OLDEST, FORMAT + 1):
        raise InputError(
            f"this pickle has format {version}, and this version of bellmanite reads "
            f"{_OLDEST} to {FORMAT}"
        )


class Versioned:
    """A result that pickles as its attributes, with the version."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        check_format(vars(self).pop("format", FORMAT))


class VersionedFields:
    """A dataclass with slots that pickles as its fields, with the version."""

    __slots__ = ()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return by_call(type(self), *(getattr(self, field.name) for field in fields(self)))


def by_call(make: Any, /, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns for an object that pickles as the call that makes it."""
    return _called, (FORMAT, make, arguments, keywords)


def _called(version: object, make: Any, arguments: Any, keywords: Any) -> Any:
    check_format(version)
    return make(*arguments, **keywords)
