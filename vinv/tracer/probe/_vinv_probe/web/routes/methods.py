"""Work out which methods a handler takes when its framework sends it all of them."""

import re
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from .. import handlers
from ..handlers import HTTP_METHODS
from ..objects import closure

_SHORT = 4  # lines
_NOT_ALLOWED = re.compile("not_?allowed|NotImplemented", re.IGNORECASE)
_READS_A_BODY = {"POST", "FILES", "body", "wsgi.input", "post_vars", "form", "post", "receive"}


def infer(target: Any) -> tuple[list[str], bool]:
    """The methods, and whether they are a guess."""
    handler = handlers.resolve(target, "GET")
    for layer in handler.layers:
        if type(layer) is FunctionType:
            required = closure(layer).get("request_method_list")  # Django's require_http_methods
            if required:
                return list(required), False
    if handler.owner is not None and (defined := handlers.defined_methods(handler.owner)):
        return [method for method in defined if not _only_refuses(target, method)], False
    words = set(words_of(handler.function)) if handler.function else set()
    named = [method for method in HTTP_METHODS if method in words]
    # A library's view tends to hand the request on, so its own code tells little.
    takes_body = not handler.traced or bool(words & _READS_A_BODY)
    return ["GET", *named, *(["POST"] if takes_body else [])], True


def _only_refuses(target: Any, method: str) -> bool:
    """A base class may define every method, each answering 405 until it is overridden."""
    code = handlers.resolve(target, method).code
    if code is None or len({line for *_, line in code.co_lines() if line}) > _SHORT:
        return False
    has_405 = any(405 in (c if type(c) is tuple else (c,)) for c in code.co_consts)
    return has_405 or any(_NOT_ALLOWED.search(name) for name in code.co_names)


def words_of(function: FunctionType) -> Iterator[str]:
    """The names and strings in a function, and in the functions of its module that it calls."""
    yield from _words_in(function.__code__)
    for name in function.__code__.co_names:
        called = function.__globals__.get(name)
        if type(called) is FunctionType and called.__globals__ is function.__globals__:
            yield from _words_in(called.__code__)


def _words_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words_in(constant)
        else:
            members = constant if isinstance(constant, tuple | frozenset) else (constant,)
            yield from (member for member in members if isinstance(member, str))
