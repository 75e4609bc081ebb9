"""Look at the app's objects without running their code: no properties, no `__getattr__`."""

import sys
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any


def lineage(kind: type) -> set[str]:
    """The dotted names of a class and of its bases."""
    return {f"{_home(base.__module__)}.{base.__name__}" for base in kind.__mro__}


def _home(module: object) -> object:
    """Bottle is one file, which projects copy into their own packages."""
    if isinstance(module, str) and module.endswith(".bottle"):
        return (
            "bottle"
            if "default_app" in getattr(sys.modules.get(module), "__dict__", ())
            else module
        )
    return module


def attributes(value: object) -> dict[str, Any]:
    """An object's own attributes, from its `__dict__` and its slots."""
    found: dict[str, Any] = {}
    for base in type(value).__mro__[:-1]:
        members = vars(base)
        names = ("__dict__", *members) if "__slots__" in members else ("__dict__",)
        for name in names:
            member = members.get(name)
            if name == "__weakref__" or type(member) not in _NATIVE_DESCRIPTORS:
                continue
            try:
                held = member.__get__(value)  # type: ignore[union-attr]
            except (AttributeError, TypeError):
                continue
            found.update(held if name == "__dict__" else {name: held})
    return found


_NATIVE_DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType)


def closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return found


def is_a(value: object, kinds: type | tuple[type, ...]) -> bool:
    """`isinstance` would ask a lazy proxy for its `__class__`, and so wake it."""
    return issubclass(type(value), kinds)
