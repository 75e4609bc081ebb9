"""From what a framework calls to the function that a person wrote."""

import contextlib
import functools
import inspect
import os
import sys
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from .. import config, frames
from .hooks import quietly
from .objects import attributes, closure, is_a

HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

# What decorators usually call the function that they wrap.
_WRAPPED_NAMES = ("view_func", "view", "func", "f", "fn", "function", "handler", "method")
_TAKES_ANYTHING = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_MAX_LAYERS = 25
_MAX_CACHED = 20_000


class Method(NamedTuple):
    """A class-based view's method, which the class may only inherit."""

    owner: type
    name: str


class Handler(NamedTuple):
    name: str
    frame: frames.Frame | None  # its `def` line, or its class's if the method is a library's
    traced: bool  # the function is the user's, so entering it is observed
    function: Any  # the innermost plain function, if there is one
    owner: type | None
    layers: tuple[Any, ...]  # every wrapper on the way in, outermost first

    @property
    def code(self) -> CodeType | None:
        return None if self.function is None else self.function.__code__


_resolved: dict[tuple[Any, str], tuple[Any, Handler]] = {}


def resolve(target: Any, method: str) -> Handler:
    identity = (id(target.owner), target.name) if type(target) is Method else id(target)
    known = _resolved.get((identity, method))
    if known is None:
        if len(_resolved) > _MAX_CACHED:
            _resolved.clear()
        known = _resolved[identity, method] = (target, _resolve(target, method))  # keeps the id
    return known[1]


def _resolve(target: Any, method: str) -> Handler:
    layers: list[Any] = []
    owner = None
    while len(layers) < _MAX_LAYERS and all(target is not layer for layer in layers):
        layers.append(target)
        if type(target) is Method and owner is None:
            owner = target.owner
        inner = _inside(target, method.lower())
        if inner is None:
            break
        target = inner
    functions = [layer for layer in layers if type(layer) is FunctionType]
    own = [function for function in functions if frames.is_user(function.__code__)]
    function = own[-1] if own else functions[-1] if functions else None
    frame = frames.describe(function) if own and function else None
    if frame is not None:
        traced = own[-1].__code__.co_name != "<lambda>"  # entering one is not recorded
        return Handler(frame["symbol"], frame, traced, function, owner, tuple(layers))
    if owner is not None:
        action = next(layer.name for layer in layers if type(layer) is Method)
        name = f"{owner.__module__}.{owner.__qualname__}.{action}"
        return Handler(name, quietly(_class_frame, owner), False, function, owner, tuple(layers))
    named = function or type(layers[-1])
    name = f"{named.__module__}.{named.__qualname__}"
    return Handler(name, None, False, function, None, tuple(layers))


def _inside(target: Any, method: str) -> Any:
    """The next layer in, or None."""
    if type(target) is Method:
        return inspect.getattr_static(target.owner, target.name, None)
    if is_a(target, (MethodType, staticmethod, classmethod)):
        return target.__func__
    if is_a(target, (functools.partial, functools.partialmethod)):
        return target.func
    if is_a(target, type):
        return _method_for(target, method, None)
    members = attributes(target)
    view_class = members.get("cls") or members.get("view_class")
    if is_a(view_class, type):
        return _method_for(view_class, method, members.get("actions"))  # type: ignore[arg-type]
    if "__wrapped__" in members:
        return members["__wrapped__"]
    if type(target) is FunctionType:
        return _decorated(target)
    return _method_for(type(target), method, None)


def _method_for(owner: type, method: str, actions: dict[str, str] | None) -> Method | None:
    names: tuple[str, ...] = (method, "get") if method == "head" else (method,)
    if actions:
        names = tuple(actions[name] for name in names if name in actions)
    for name in (*names, "dispatch_request", "dispatch", "__call__"):
        if any(name in vars(base) for base in owner.__mro__):
            return Method(owner, name)
    return None


def _decorated(wrapper: FunctionType) -> Any:
    """The function inside a decorator that did not use `functools.wraps`."""
    held = {
        name: value
        for name, value in closure(wrapper).items()
        if is_a(value, (FunctionType, MethodType)) and value is not wrapper
    }
    for name in _WRAPPED_NAMES:
        if name in held:
            return held[name]
    if len(held) == 1 and wrapper.__code__.co_flags & _TAKES_ANYTHING:
        (only,) = held.values()
        is_its_helper = only.__qualname__.startswith(wrapper.__qualname__.rpartition(".")[0])
        return None if is_its_helper else only
    return None


def _class_frame(owner: type) -> frames.Frame | None:
    file = vars(sys.modules[owner.__module__]).get("__file__")
    if not file or not frames.is_user_file(file):
        return None
    lines, first = inspect.getsourcelines(owner)
    decorators = next(n for n, line in enumerate(lines) if line.lstrip().startswith("class "))
    return {
        "file": os.path.relpath(os.path.realpath(file), config.root),
        "line": first + decorators,
        "symbol": f"{owner.__module__}.{owner.__qualname__}",
        "values": {},
    }


def defined_methods(owner: type) -> list[str]:
    """The HTTP methods for which a class-based view has a method of the same name."""
    found = []
    for method in HTTP_METHODS:
        with contextlib.suppress(AttributeError):
            if inspect.getattr_static(owner, method.lower()) is not None:
                found.append(method)
    return found
