"""A copy of a user's function with all that it reads, for when it is called long afterwards."""

from __future__ import annotations

import abc
import contextlib
import functools
import io
import pickle
import sys
import sysconfig
import types
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .errors import InputError

Value = TypeVar("Value")

# The libraries whose objects are data. Those of others may stand for a file, a device or a lock.
_OF_DATA = {
    *("array", "builtins", "collections", "functools", "types"),
    *("numpy", "pandas", "polars", "scipy", "xarray"),
}
_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
_CACHED = type(functools.cache(print))
_PLAIN = {bool, bytes, complex, dict, float, frozenset, int, list, set, str, tuple, type(None)}


def snapshot(value: Value) -> Value:
    """A deep copy that also goes through the user's own functions, classes and modules.

    Libraries' functions, and their objects other than data, are shared with the original.
    """
    stream = io.BytesIO()
    copier = _Copier(stream, _package_of(value))
    try:
        copier.dump(value)
    except RecursionError:
        raise InputError("the function reads objects that are nested too deeply to copy") from None
    stream.seek(0)
    copy: Value = _Loader(stream, copier.kept).load()
    return copy


class _Kept:
    """Comes out of the copy as `value` itself."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _Loader(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, kept: list[Any]) -> None:
        super().__init__(stream)
        self._kept = kept

    def persistent_load(self, position: int) -> Any:
        return self._kept[position]


class _Copier(pickle.Pickler):
    """Pickle's walk knows cycles and every class's state. Only its treatment of code is changed."""

    def __init__(self, stream: io.BytesIO, package: str) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.kept: list[Any] = []
        self._package = package
        self._modules: dict[int, types.ModuleType] = {}

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is _Kept:
            value = value.value
        elif type(value) in _PLAIN or self._is_copied(value):
            return None
        self.kept.append(value)
        return len(self.kept) - 1

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return _class(value)
        if isinstance(value, types.ModuleType):
            return _same, (_Kept(self._module(vars(value))),)
        if isinstance(value, types.CellType):
            with contextlib.suppress(ValueError):  # It is not bound yet.
                return _new_cell, (), {"cell_contents": value.cell_contents}, None, None, _set_all
            return _same, (_Kept(value),)
        if isinstance(value, types.MethodType):
            return types.MethodType, (value.__func__, value.__self__)
        if isinstance(value, property):
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if isinstance(value, types.MappingProxyType):
            return types.MappingProxyType, (dict(value),)
        if isinstance(value, _CACHED):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is np.ndarray and value.dtype != object:
            return _same, (_Kept(_array_copy(value)),)
        try:
            reduced = value.__reduce_ex__(4)
        except (TypeError, pickle.PicklingError):  # Such as a generator.
            reduced = ""
        if isinstance(reduced, str):
            return _same, (_Kept(value),)
        if hasattr(type(value), "__setstate__"):
            return reduced
        # Pickle would ask the empty object for __setstate__, which trips many a __getattr__.
        return *(*reduced, None, None, None)[:5], _set_state

    def _is_copied(self, value: Any) -> bool:
        if isinstance(value, types.FunctionType | _CACHED):
            return self._is_own(_package_of(value))
        if isinstance(value, types.ModuleType):
            return self._is_own(value.__name__.partition(".")[0])
        if isinstance(value, type):
            return self._is_plain_class(value)
        kind = type(value)
        if kind is object or issubclass(kind, np.memmap | io.IOBase) or hasattr(kind, "__del__"):
            return False
        if isinstance(value, types.BuiltinFunctionType):  # Such as the method `prices.get`.
            return type(value.__self__) in (dict, list, set, np.ndarray)
        package = _package_of(kind)
        return package in _OF_DATA or self._is_own(package)

    def _is_own(self, package: str) -> bool:
        if package in (__package__, *_OF_DATA):
            return False
        if package in ("__main__", self._package):
            return True
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = file.startswith(_INSTALLED) or "-packages" in file
        return not is_installed and package not in sys.stdlib_module_names

    def _is_plain_class(self, kind: type) -> bool:
        """Whether a second class of the same contents can be made without side effects."""
        return (
            type(kind) in (type, abc.ABCMeta)
            and (bases := [base for base in kind.__mro__ if base not in (object, abc.ABC)]) != []
            and all(
                self._is_own(_package_of(base))
                and vars(base).keys().isdisjoint(("__slots__", "__init_subclass__", "__del__"))
                for base in bases
            )
        )

    def _module(self, names: dict[str, Any]) -> types.ModuleType:
        if id(names) not in self._modules:
            self._modules[id(names)] = types.ModuleType("")
            vars(self._modules[id(names)]).update(names)
        return self._modules[id(names)]

    def _function(self, function: types.FunctionType) -> Any:
        """Of a module's names, only those that the function's code mentions are copied."""
        mentioned = _names_in(function.__code__)
        cells = function.__closure__ or ()
        reached = [function.__globals__]
        bound: list[tuple[_Kept, dict[str, Any]]] = []
        values: list[Any] = []
        for cell in cells:
            with contextlib.suppress(ValueError):
                values.append(cell.cell_contents)
        while reached:
            names = reached.pop()
            own = {name: names[name] for name in mentioned & names.keys()}
            bound.append((_Kept(self._module(names)), own))
            values += own.values()
            modules = (v for v in values if isinstance(v, types.ModuleType) and self._is_copied(v))
            for module in modules:
                if all(self._module(vars(module)) is not seen.value for seen, _ in bound):
                    reached.append(vars(module))
            values.clear()
        attributes = {
            name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__", "__dict__")
        }
        made_from = function.__code__, bound[0][0], cells
        return _new_function, made_from, (attributes, bound), None, None, _fill_function


def _package_of(value: Any) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


def _array_copy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An axis that is only broadcast stays so."""
    if 0 not in array.strides:
        return array.copy()
    held = tuple(slice(None if stride else 1) for stride in array.strides)
    return np.broadcast_to(array[held].copy(), array.shape)


def _class(kind: type) -> Any:
    made_anew = ("__dict__", "__weakref__", "_abc_impl")
    contents = {name: value for name, value in vars(kind).items() if name not in made_anew}
    early = {name: contents[name] for name in contents.keys() & {"__module__", "__doc__"}}
    return type(kind), (kind.__name__, kind.__bases__, early), contents, None, None, _set_all


def _same(value: Value) -> Value:
    return value


def _new_cell() -> types.CellType:
    return types.CellType()


def _cached(function: Callable[..., Any], parameters: Any) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)  # type: ignore[no-any-return]


def _new_function(code: types.CodeType, module: types.ModuleType, cells: Any) -> Any:
    return types.FunctionType(code, vars(module), closure=cells)


def _fill_function(function: types.FunctionType, state: Any) -> None:
    attributes, bound = state
    _set_all(function, attributes)
    for module, names in bound:
        vars(module).update(names)


def _set_state(target: object, state: Any) -> None:
    own, slots = state if isinstance(state, tuple) else (state, {})
    if own:
        vars(target).update(own)
    for name, value in slots.items():
        object.__setattr__(target, name, value)


def _set_all(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
