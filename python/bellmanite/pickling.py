"""The version of the state that models and solutions pickle."""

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
