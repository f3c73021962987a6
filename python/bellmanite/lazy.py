"""Importing on first use, which keeps the start quick."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def function_at(place: str, package: str) -> Any:
    """`place` is "module:function", with the module named from `package` on."""
    module, _, name = place.partition(":")
    return getattr(import_module(f".{module}", package), name)


def on_demand(
    owner: str, names_by_module: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of the module `owner`.

    Modules are named from this package on, and blanks separate their names. Its own name among
    them offers the module itself.
    """
    homes = {name: at for at, names in names_by_module.items() for name in names.split()}
    namespace = vars(sys.modules[owner])

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {owner!r} has no attribute {name!r}")
        module = import_module(f".{homes[name]}", __package__)
        is_nested = homes[name].endswith(f".{name}") and not hasattr(module, name)
        is_module = homes[name] == name or is_nested
        return namespace.setdefault(name, module if is_module else getattr(module, name))

    return get, lambda: sorted({*namespace, *homes})
