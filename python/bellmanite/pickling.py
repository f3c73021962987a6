"""The version of the state that models and solutions pickle."""

from .errors import InputError

FORMAT = 3


def check_format(version: object) -> None:
    if version != FORMAT:
        raise InputError(
            f"this pickle has format {version}, and this version of bellmanite reads {FORMAT}"
        )
