"""Builds the syntax that the rewriter adds.

The probe's objects are reached as constants, not by name: names would show in `globals()`, and
vanish at shutdown while the app's finalizers still run. Each is compiled as a placeholder, which
`loader.bind` replaces.
"""

import ast
from typing import Any

from .layout import HIT, NOW
from .redact import is_sensitive

Place = dict[str, Any]
NOWHERE: Place = {"lineno": -1, "end_lineno": -1, "col_offset": -1, "end_col_offset": -1}

_LOAD = ast.Load()


def start_of(node: ast.stmt | ast.expr) -> Place:
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}


def span_of(node: ast.expr) -> Place:
    """Tracebacks underline an operation by the extent of its operands."""
    return {name: getattr(node, name) for name in NOWHERE}


def call(target: bytes, method: str, arguments: list[Any], place: Place) -> ast.Call:
    """`target.method(*arguments)`, where an argument is a node or a constant's value."""
    nodes = [a if isinstance(a, ast.expr) else ast.Constant(a, **place) for a in arguments]
    start = {**place, "end_lineno": place["lineno"], "end_col_offset": place["col_offset"]}
    function = ast.Attribute(ast.Constant(target, **start), method, _LOAD, **start)
    return ast.Call(function, nodes, [], **place)


def hit(identifier: int, place: Place, native: bool) -> ast.expr:
    """`-line` or `now.get().hits[identifier]`. Each notes the id and is 0, with no Python frame."""
    if native:
        return ast.UnaryOp(ast.USub(), ast.Constant(HIT + b"%d" % identifier, **place), **place)
    hits = ast.Attribute(call(NOW, "get", [], place), "hits", _LOAD, **place)
    return ast.Subscript(hits, ast.Constant(identifier, **place), _LOAD, **place)


def label(node: ast.AST | None) -> str:
    """The name that an expression goes by: `a.token`, `a["token"]`, `a.get("token")`."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Await):
        return label(node.value)
    if isinstance(node, ast.Subscript):
        return _text(node.slice) or label(node.value)
    if isinstance(node, ast.Call):
        name = label(node.func)
        if name in ("get", "pop", "getenv") and node.args and _text(node.args[0]):
            return _text(node.args[0])
        if name in ("int", "str", "bytes") and node.args:
            return label(node.args[0])
        if isinstance(node.func, ast.Attribute) and hasattr(str, name):
            return label(node.func.value)
        return name
    return ""


def is_secret(node: ast.AST | None) -> bool:
    name = label(node)
    return bool(name) and is_sensitive(name)


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
