"""Finds what the project offers its callers. See `Inventory` in `vinv.messages.campaign`."""

import contextlib
import enum
import importlib
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import calling, server

_LONGEST_DOC = 4000
_KINDS = ("positional", "either", "rest", "keyword", "keywords")  # in the order of `inspect`'s
_PROTOCOL_METHODS = ("__call__",)
# What these decorate is called by a framework, with a context that only it can give.
_FRAMEWORKS = ("flask", "fastapi", "starlette", "django", "click", "typer", "celery", "aiohttp")


def take(modules: list[str]) -> dict[str, Any]:
    loaded, unimportable = {}, {}
    for name in modules:
        server.note(name)
        try:
            loaded[name] = importlib.import_module(name)
        except BaseException as error:
            unimportable[name] = f"{type(error).__name__}: {calling.message_of(error)[:200]}"
    server.note("")
    callees: dict[int, dict[str, Any]] = {}
    for home, module in loaded.items():  # A module can overwrite its own `__name__`.
        for name, value in _exports(home, module):
            with contextlib.suppress(Exception):  # Looking at a lazy proxy can run anything.
                for function, record in _callees(home, name, value):
                    callees.setdefault(id(function), record)
    return {"callees": list(callees.values()), "unimportable": unimportable}


def resolve(dotted: str) -> Any:
    """What the name means as an expression, once its module is imported."""
    first, *rest = dotted.split(".")
    value = importlib.import_module(first)
    for name in rest:
        if not hasattr(value, name) and inspect.ismodule(value):
            importlib.import_module(f"{value.__name__}.{name}")
        value = getattr(value, name)
    return value


def definition(value: Any) -> Any:
    """The project's plain function behind a callable, or None."""
    if inspect.isclass(value):
        made = (definition(getattr(value, name)) for name in ("__init__", "__new__"))
        return next(filter(None, made), None)
    value = inspect.unwrap(getattr(value, "__func__", value))
    if inspect.isfunction(value) and calling.own_file(value.__code__.co_filename):
        return value
    return None


def is_own_class(value: Any) -> bool:
    module = sys.modules.get(value.__module__) if inspect.isclass(value) else None
    return calling.own_file(getattr(module, "__file__", None) or "") is not None


def _exports(name: str, module: ModuleType) -> Iterator[tuple[str, Any]]:
    """What it lists; else what it defines and, for a package, what it imports."""
    if any(part.startswith("_") for part in name.split(".")):
        return
    with contextlib.suppress(Exception):
        if resolve(name) is not module:  # Its package has a function of the same name.
            return
        listed = getattr(module, "__all__", None)
        is_package = hasattr(module, "__path__")
        for key in dict.fromkeys([*(listed or ()), *vars(module)]):
            value = getattr(module, key, None)
            own = getattr(value, "__module__", None) == name
            offered = own or is_package if listed is None else key in listed or (own and is_package)
            # A program's entry point is a command, whose arguments vinv never invents.
            if offered and key[0] != "_" and key != "main":
                yield key, value


def _callees(module: str, name: str, value: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    dotted = f"{module}.{name}"
    if not inspect.isclass(value):
        if function := definition(value):
            yield function, _record(dotted, module, "function", value)
        return
    if not is_own_class(value) or issubclass(value, BaseException | enum.Enum):
        return
    if any(base.__module__.partition(".")[0] in _FRAMEWORKS for base in value.__mro__):
        return
    concrete = not inspect.isabstract(value)
    if concrete and definition(value):
        yield definition(value), _record(dotted, module, "class", value)
    for key in dir(value):
        if key[0] == "_" and key not in _PROTOCOL_METHODS:
            continue
        member = inspect.getattr_static(value, key, None)
        plain = inspect.isfunction(member)
        if (concrete if plain else isinstance(member, staticmethod | classmethod)) and (
            function := definition(member)
        ):
            kind = "method" if plain else "function"
            record = _record(f"{dotted}.{key}", module, kind, getattr(value, key))
            owner = {"owner": dotted, "owner_doc": _doc(value)}
            yield function, {**record, **owner}


def _record(dotted: str, module: str, kind: str, value: Any) -> dict[str, Any]:
    function = definition(value)
    code = function.__code__
    parameters = list(inspect.signature(value).parameters.values())[kind == "method" :]
    qualified = getattr(code, "co_qualname", code.co_name)
    return {
        "id": dotted,
        "module": module,
        "kind": kind,
        "frame": {
            "file": calling.own_file(code.co_filename),
            "line": code.co_firstlineno,
            "symbol": f"{function.__module__}.{qualified}",
        },
        "parameters": [_parameter(parameter) for parameter in parameters],
        "doc": _doc(value),
        "shape": _shape(function),
    }


def _parameter(parameter: inspect.Parameter) -> dict[str, Any]:
    kind, given = _KINDS[parameter.kind], parameter.annotation
    written = given if isinstance(given, str) else inspect.formatannotation(given)
    return {
        "name": parameter.name,
        "kind": kind,
        "required": parameter.default is parameter.empty and kind not in ("rest", "keywords"),
        "annotation": "" if given is parameter.empty else written,
    }


def _doc(value: Any) -> str:
    return calling.printable((inspect.getdoc(value) or "")[:_LONGEST_DOC])


def _shape(function: Any) -> str:
    if inspect.isasyncgenfunction(function):
        return "async-generator"
    if inspect.iscoroutinefunction(function):
        return "coroutine"
    return "generator" if inspect.isgeneratorfunction(function) else "plain"
