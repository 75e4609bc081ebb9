"""Values of a given type, as source. The first of each is an ordinary one."""

import ast
import collections.abc as abc
import contextlib
import datetime
import decimal
import enum
import fractions
import functools
import inspect
import io
import pathlib
import sys
import types
import typing
import uuid
from typing import Any

from . import inventory, sources

_DEEPEST = 3
_MOST = 16
TEXTS = ("hello world", "a", "", " ", "\n", "42", "Ab-c_d.e", "é", "a b\nc\n", "1.5", "a,b", "İß字")
SCALARS: dict[type, tuple[str, ...]] = {
    bool: ("True", "False"),
    int: ("3", "1", "0", "2", "-1", "10", "100", "255", "1000", "1000000", str(10**30)),
    float: ("1.5", "1.0", "0.0", "-1.0", "0.5", "0.001", "100.0", "999.99", "1e+30", "1e-30"),
    str: tuple(map(repr, TEXTS)),
    bytes: ("b'hello'", "b''", "b'a'", r"b'\x00'", r"b'\xff\xfe'", r"b'a\nb\n'"),
    type(None): ("None",),
    datetime.timedelta: (
        *("datetime.timedelta(seconds=90)", "datetime.timedelta()", "datetime.timedelta(days=-1)"),
        *("datetime.timedelta(days=400)", "datetime.timedelta.resolution"),
        *("datetime.timedelta.max", "datetime.timedelta.min"),
    ),
    datetime.datetime: (
        *("datetime.datetime(2021, 3, 4, 5, 6, 7)", "datetime.datetime(2020, 2, 29)"),
        *("datetime.datetime(1999, 12, 31, 23, 59, 59, 999999)", "datetime.datetime(2021, 1, 31)"),
    ),
    datetime.date: (
        *("datetime.date(2021, 3, 4)", "datetime.date(2020, 2, 29)", "datetime.date(2021, 1, 31)"),
        *("datetime.date(1999, 12, 31)", "datetime.date.max", "datetime.date.min"),
    ),
    datetime.time: ("datetime.time(5, 6, 7)", "datetime.time.min", "datetime.time.max"),
    decimal.Decimal: tuple(f"decimal.Decimal('{n}')" for n in ("1.5", "0", "-1", "0.001", "1000")),
    fractions.Fraction: ("fractions.Fraction(3, 2)", "fractions.Fraction(0)"),
    pathlib.Path: ("pathlib.Path('notes.txt')", "pathlib.Path('a/b')", "pathlib.Path('.')"),
    uuid.UUID: ("uuid.UUID(int=1)",),
    io.StringIO: (r"io.StringIO('a b\nc\n')", "io.StringIO('')"),
    io.BytesIO: (r"io.BytesIO(b'a b\nc\n')", "io.BytesIO(b'')"),
}
MODULES = ("collections", "datetime", "decimal", "fractions", "io", "pathlib", "uuid")
_STAND_INS: dict[Any, type] = {typing.TextIO: io.StringIO, typing.BinaryIO: io.BytesIO}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection, abc.Reversible)
_SETS = (set, frozenset, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)


def of_type(hint: Any, depth: int = 0) -> list[str]:
    """Nothing for a type that says too little, such as `Any`, or that cannot be made."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if depth > _DEEPEST:
        return []
    if origin is typing.Literal:
        return [_member(v) if isinstance(v, enum.Enum) else repr(v) for v in inner]
    if origin in (typing.Union, types.UnionType):
        return [source for member in inner for source in of_type(member, depth)]
    if origin is typing.IO:
        return of_type(io.BytesIO if inner == (bytes,) else io.StringIO)
    if origin is typing.Annotated:  # Its constraints are in a language that only its library reads.
        return of_type(inner[0], depth)[:1]
    if origin is not None:
        return _of_generic(origin, inner, depth)
    if isinstance(hint, typing.NewType):
        return of_type(hint.__supertype__, depth)[:1]
    if hint is typing.AnyStr or hint is None:
        return of_type(type(None) if hint is None else str)
    return _of_class(hint, depth) if inspect.isclass(hint) else []


def hints_of(value: Any) -> dict[str, Any]:
    """Each annotation that can be evaluated, though its names be imported only for a checker."""
    function = inventory.definition(value)
    home = function.__globals__ if function else vars(sys.modules[value.__module__])
    usual = {**vars(typing), **{kind.__name__: kind for kind in SCALARS}}
    namespace = {**usual, **{name: sys.modules[name] for name in MODULES}, **home}
    hints: dict[str, object] = {}
    for name, parameter in inspect.signature(value).parameters.items():
        if parameter.annotation is not parameter.empty:
            with contextlib.suppress(Exception):
                holder = types.SimpleNamespace(__annotations__={name: parameter.annotation})
                hints |= typing.get_type_hints(holder, namespace, include_extras=True)
    return hints


def edges(source: str) -> list[str]:
    """The boundary values of the type that `source` has."""
    node = sources.parse(source)
    if isinstance(node, ast.Constant):
        value = node.value
        padded = [value + "\n", " " + value, value[:-1]] if isinstance(value, str) else []
        return [*SCALARS.get(type(value), ()), *map(repr, padded)]
    if isinstance(node, ast.List):
        first = [ast.unparse(element) for element in node.elts[:1]]
        return ["[]", *(f"[{e}]" for e in first), *(f"[{e}, {e}]" for e in first)]
    name = sources.dotted(node.func if isinstance(node, ast.Call) else node)
    return next((list(all_) for all_ in SCALARS.values() if all_[0].startswith(f"{name}(")), [])


def public_name(kind: type) -> str:
    path = kind.__module__.split(".")
    for length in range(1, len(path) + 1):
        name = ".".join([*path[:length], kind.__qualname__])
        with contextlib.suppress(Exception):
            if inventory.resolve(name) is kind:
                return name
    return ""


def _member(member: enum.Enum) -> str:
    return f"{public_name(type(member))}.{member.name}"


def _of_generic(origin: Any, inner: tuple[Any, ...], depth: int) -> list[str]:
    each = [of_type(hint, depth + 1) for hint in inner if hint is not ...]
    if not (each and all(each)):
        return _of_class(origin, depth) if inventory.is_own_class(origin) else []
    if origin is tuple and ... not in inner:
        rows = ([values[n % len(values)] for values in each] for n in range(4))
        return [f"({', '.join(row)},)" for row in rows]
    if origin in _DICTS and len(each) == 2:
        items = [f"{key}: {value}" for key, value in zip(*each, strict=False)]
        return [f"{{{', '.join(chosen)}}}" for chosen in _selections(items)]
    lists = [f"[{', '.join(chosen)}]" for chosen in _selections(each[0])]
    if origin in _LISTS:
        return lists
    maker = "set" if origin in _SETS and origin is not frozenset else origin.__name__
    maker = "iter" if origin is abc.Iterator else maker
    return (
        [f"{maker}({s})" for s in lists] if maker in ("set", "frozenset", "tuple", "iter") else []
    )


def _selections(items: list[str]) -> list[list[str]]:
    return [items[:2], [], items[:1], items[:5], items[:1] * 2, *([item] for item in items[1:5])]


def _of_class(kind: type, depth: int) -> list[str]:
    return list(_instances(kind, depth))


@functools.cache  # The classes of a syntax tree all refer to each other.
def _instances(kind: type, depth: int) -> list[str]:
    kind = _STAND_INS.get(kind, kind)
    if kind in SCALARS:
        return list(SCALARS[kind])
    if not (name := public_name(kind)):
        return []
    if issubclass(kind, enum.Enum):
        return list(map(_member, kind))[:_MOST]
    if not inventory.is_own_class(kind) or inspect.isabstract(kind):
        return []
    with contextlib.suppress(Exception):
        if typing.is_typeddict(kind):
            fields = {k: of_type(h, depth + 1) for k, h in typing.get_type_hints(kind).items()}
            return [f"dict({written})" for written in _fillings(fields)]
        hints, declared = hints_of(kind), inspect.signature(kind).parameters.values()
        needed = (p.name for p in declared if p.default is p.empty and "VAR" not in p.kind.name)
        fields = {key: of_type(hints.get(key, Any), depth + 1) for key in needed}
        return [f"{name}({written})" for written in _fillings(fields)]
    return []


def _fillings(fields: dict[str, list[str]]) -> list[str]:
    """The ordinary one, and then one field at a time."""
    if not all(fields.values()):
        return []
    usual = {name: values[0] for name, values in fields.items()}
    varied = [{**usual, name: v} for name, values in fields.items() for v in values[1:5]]
    return [", ".join(f"{k}={v}" for k, v in each.items()) for each in [usual, *varied]][:_MOST]
