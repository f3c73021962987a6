"""What a pickle keeps of a structured model and its solution. Rules are code, and stay behind."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NoReturn

from .._core import Role
from ..errors import InputError
from .model import StructuredModel
from .variables import Variable

_NO_RULES = (
    "this result came from a pickle, which holds no rules; make the model again, and pass it "
    "with the result's policy"
)


class Outline(StructuredModel):
    """A model's variables, by which a result's states and actions are named."""

    def __init__(
        self, variables: dict[str, tuple[str, Any]], start: Any, defaults: tuple[Any, bool]
    ) -> None:
        super().__init__()
        self._draft, self._start_state = None, start
        self.discount, self.minimize = defaults
        for name, (role, values) in variables.items():
            self._variables[name], self._roles[name] = Variable.declared(name, values), Role[role]

    @classmethod
    def of(cls, model: StructuredModel) -> Outline:
        return cls(*_parts(model))

    @property
    def start(self) -> Any:
        return self._start_state

    def _confirm(self) -> NoReturn:
        raise InputError(_NO_RULES)

    def __reduce__(self) -> Any:
        return Outline, _parts(self)


def _parts(model: StructuredModel) -> tuple[Any, Any, Any]:
    variables = {name: (model._roles[name].name, v.values) for name, v in model._variables.items()}
    return variables, model.start, (model.discount, model.minimize)


class StoredCore(SimpleNamespace):
    """Stands for the solution in C++, with its fields as attributes."""

    start_value: float | None

    def initial_value(self) -> float | None:
        return self.start_value
