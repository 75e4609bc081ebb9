"""Simpler values of the same type. The host uses this too, for calls that end the interpreter."""

import ast
from collections.abc import Iterator
from typing import Any, TypeVar

from . import sources

_Sliceable = TypeVar("_Sliceable", str, bytes, list[Any])
SMALL_NUMBER = 20


def simpler_values(source: str) -> Iterator[str]:
    """The boldest first. Each is shorter than `source`, so shrinking ends."""
    root = sources.parse(source)
    for part, depth in list(sources.parts(root)):
        for simpler in _simpler(part, depth):
            if len(candidate := sources.replaced(root, part, simpler)) < len(source):
                yield candidate


def simpler_calls(expression: str) -> Iterator[str]:
    call = sources.parse(expression)
    if not isinstance(call, ast.Call):
        return
    for dropped in call.keywords:
        kept = [keyword for keyword in call.keywords if keyword is not dropped]
        yield ast.unparse(ast.Call(call.func, call.args, kept))
    for argument in call.args:
        if not isinstance(argument, ast.Starred):
            for simpler in simpler_values(ast.unparse(argument)):
                yield sources.replaced(call, argument, sources.parse(simpler))


def tamed(source: str) -> str:
    """With no negative or large number, which would excuse a call for never ending."""
    root = sources.parse(source)
    for node in ast.walk(root):
        if isinstance(node, ast.Constant) and sources.is_number(node):
            value: Any = node.value
            node.value = type(value)(0 if value < 0 else 3 if value > SMALL_NUMBER else value)
    return ast.unparse(root)


def is_table(node: ast.expr) -> bool:
    """Rows of one length, which must lose a column together."""
    rows = node.elts if isinstance(node, ast.List) else []
    lengths = {len(row.elts) if isinstance(row, ast.List) else 0 for row in rows}
    return len(lengths) == 1 and min(lengths) > 1


def without_column(table: Any, column: int) -> ast.expr:
    rows = (row.elts[:column] + row.elts[column + 1 :] for row in table.elts)
    return ast.List([ast.List(cells, ast.Load()) for cells in rows], ast.Load())


def _simpler(node: Any, depth: int) -> Iterator[ast.expr]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        text: Any = node.value
        yield from map(ast.Constant, _cuts(text))
    elif sources.is_number(node):
        kind, digits = type(node.value), len(str(node.value))
        magnitudes = (1, 0, 2, -1, *(10**n for n in range(1, digits - 1)))
        yield from (ast.Constant(kind(magnitude)) for magnitude in magnitudes)
    elif isinstance(node, ast.List) and depth == 0:
        yield from (ast.List(kept, ast.Load()) for kept in _cuts(node.elts))
        columns = len(node.elts[0].elts) if is_table(node) else 0  # type: ignore[attr-defined]
        yield from (without_column(node, column) for column in range(columns))


def _cuts(whole: _Sliceable) -> Iterator[_Sliceable]:
    size = len(whole)
    while size:
        for start in range(0, len(whole), size):
            yield whole[:start] + whole[start + size :]
        size = 2 if size == 3 else size // 2
