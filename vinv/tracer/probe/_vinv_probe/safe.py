"""Looks at the app's objects without running any of the app's code.

That rules out `repr`, `len`, `isinstance`, `getattr`, and hashing or comparing classes: the app
can override each, and a lazy object may answer with a database query.
"""

import enum
from itertools import islice
from types import GetSetDescriptorType, MemberDescriptorType, WrapperDescriptorType
from typing import Any

from . import redact

_LONGEST_SUMMARY = 256
_ITEMS_SHOWN = 8

_name = type.__dict__["__name__"].__get__
_qualname = type.__dict__["__qualname__"].__get__
_module = type.__dict__["__module__"].__get__
_mro = type.__dict__["__mro__"].__get__
_namespace = type.__dict__["__dict__"].__get__
_arguments = BaseException.__dict__["args"].__get__


def type_name(kind: type) -> str:
    return str(_name(kind))


def qualified_name(kind: type) -> str:
    module = _module(kind)
    named = type(module) is str and module != "builtins"
    return f"{module}.{_qualname(kind)}" if named else str(_qualname(kind))


def class_attribute(kind: type, name: str) -> Any:
    for base in _mro(kind):
        if name in _namespace(base):
            return _namespace(base)[name]
    return None


def fields(value: object) -> dict[Any, Any]:
    """A dict's items or an object's own attributes."""
    if type(value) is dict:
        return value
    descriptor = class_attribute(type(value), "__dict__")
    if type(descriptor) is GetSetDescriptorType or type(descriptor) is MemberDescriptorType:
        found = descriptor.__get__(value)
        if type(found) is dict:
            return found
    return {}


def is_scalar(value: Any) -> bool:
    kind = type(value)
    if kind is int:
        return bool(value.bit_length() <= 1024)
    return kind is str or value is None or kind is bool or kind is float


def is_collection(value: object) -> bool:
    kind = type(value)
    return kind is list or kind is tuple or kind is set or kind is frozenset


def is_plain(value: Any, depth: int = 3) -> bool:
    """Whether `repr(value)` is short work for Python's own code."""
    if is_scalar(value) or type(value) is bytes:
        return True
    if not depth or not (type(value) is dict or is_collection(value)) or len(value) > 50:
        return False
    items = [*value, *value.values()] if type(value) is dict else list(value)
    return all(is_plain(item, depth - 1) for item in items)


def enum_value(value: object) -> object:
    return fields(value).get("_value_", value) if issubclass(type(value), enum.Enum) else value


def plain_message(error: BaseException) -> str:
    """What `str(error)` says, as far as its arguments tell. Not yet redacted."""
    arguments, method = _arguments(error), class_attribute(type(error), "__str__")
    built_in = (
        type(method) is WrapperDescriptorType and method.__objclass__.__module__ == "builtins"
    )
    if built_in and len(arguments) == 1 and issubclass(type(arguments[0]), BaseException):
        arguments = _arguments(arguments[0])  # as in `raise ValueError(error)`
    elif built_in and all(map(is_plain, arguments)):
        return str(error)
    return ", ".join(str(a) if is_plain(a) else summary(a) for a in arguments[:_ITEMS_SHOWN])


def summary(value: object) -> str:
    """Numbers as they are, text as its length, and the fields of dicts and objects."""
    text = _summary(value, depth=2)
    return text if len(text) <= _LONGEST_SUMMARY else text[: _LONGEST_SUMMARY - 3] + "..."


def named_summary(name: str, value: object, depth: int | None = None) -> str:
    if redact.is_sensitive(name) and value is not None and type(value) is not bool:
        return redact.MARK
    return summary(value) if depth is None else _summary(value, depth)


def _summary(value: Any, depth: int) -> str:
    kind = type(value)
    if kind is str:
        return f"<str, {len(value)} chars>" if value else "''"
    if kind is bytes:
        return f"<bytes, {len(value)} long>"
    if is_scalar(value):
        return repr(value)
    if is_collection(value):
        return f"<{_name(kind)}, {len(value)} items>"
    if issubclass(kind, enum.Enum) and type(member := fields(value).get("_name_")) is str:
        return f"{_name(kind)}.{member}"
    shown = [(k, v) for k, v in list(islice(fields(value).items(), 50)) if _is_field_name(k)]
    # An object with many fields is machinery, such as a session, and they would be noise.
    if not depth or not shown or (kind is not dict and len(shown) > _ITEMS_SHOWN):
        return f"<dict, {len(value)} items>" if kind is dict else f"<{_name(kind)}>"
    inner = depth - 1 if kind is dict else 0
    parts = [(key, named_summary(key, item, inner)) for key, item in shown[:_ITEMS_SHOWN]]
    if kind is dict:
        more = ", ..." * (len(value) > len(parts))
        return "{" + ", ".join(f"{key!r}: {text}" for key, text in parts) + more + "}"
    return f"{_name(kind)}({', '.join(f'{key}={text}' for key, text in parts)})"


def _is_field_name(key: object) -> bool:
    """Keys can be data too, such as session ids; names are short words."""
    if type(key) is not str or len(key) > 24 or key.startswith("_"):
        return False
    return key.isascii() and key.rstrip("0123456789").replace("_", "").replace("-", "").isalpha()


def secrets_among(named: dict[Any, Any], depth: int = 2) -> list[str]:
    """The values that sit under a sensitive name, here or in the fields of what is here."""
    items = list(islice(named.items(), 50))
    return [secret for name, value in items for secret in _secrets_in(name, value, depth)]


def _secrets_in(name: object, value: object, depth: int) -> list[str]:
    if type(name) is str and redact.is_sensitive(name):
        secret = redact.as_secret(value)
        if secret is not None:
            return [secret]
    return secrets_among(fields(value), depth - 1) if depth and not is_scalar(value) else []
