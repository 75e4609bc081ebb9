"""What the names in a test stand for, as source that needs nothing of the test."""

import ast
import builtins
import contextlib
import importlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import calling, sources

_LONGEST_SOURCE = 1200
_MOST_ROWS = 30
_NOT_VALUES = frozenset({"unittest", "pytest", "mock", "tempfile", "sys", "time", "random"})


class _Unknown(Exception):
    pass


class Bindings:
    def __init__(self, known: dict[str, str] | None = None, stars: Sequence[str] = ()) -> None:
        self._known: dict[str, str | None] = dict(known or {})
        self._stars = list(stars)  # modules whose every name is in scope

    def copy(self) -> "Bindings":
        twin = Bindings(stars=self._stars)
        twin._known = dict(self._known)
        return twin

    def learn(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                top = alias.name.partition(".")[0]
                self._import(alias.asname or top, alias.name if alias.asname else top)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            for alias in statement.names:
                if alias.name == "*":
                    self._stars.append(statement.module)
                self._import(alias.asname or alias.name, f"{statement.module}.{alias.name}")
        elif isinstance(statement, ast.Assign):
            source = self.source(statement.value)
            for target in statement.targets:
                self.bind(target, source)

    def bind(self, target: ast.expr, source: str | None) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            values = _elements(source)
            for index, each in enumerate(target.elts):
                self.bind(each, values[index] if len(values) == len(target.elts) else None)
        elif name := sources.dotted(target):
            self._known[name.removeprefix("self.")] = source

    def source(self, node: ast.expr) -> str | None:
        """None if it depends on something unknown, is too long, or may hold a credential."""
        if isinstance(node, ast.Starred):
            return None
        try:
            source = ast.unparse(self._expanded(node, frozenset()))
        except (_Unknown, RecursionError, ValueError):
            return None
        return source if len(source) <= _LONGEST_SOURCE else None

    def elements(self, node: ast.expr) -> list[str | None]:
        written = node.elts if isinstance(node, ast.List | ast.Tuple) else None
        return [*map(self._row, written)] if written else [*_elements(self.source(node))]

    def entries(self, node: ast.expr) -> dict[str, str | None]:
        known = sources.parse(self.source(node) or "None")
        pairs = zip(known.keys, known.values, strict=True) if isinstance(known, ast.Dict) else ()
        return {str(k.value): ast.unparse(v) for k, v in pairs if isinstance(k, ast.Constant)}

    def iterating(self, target: ast.expr, iterable: ast.expr) -> Iterator["Bindings"]:
        rows = self.elements(iterable) or [None]
        for source in rows[:: len(rows) // _MOST_ROWS + 1]:
            row = self.copy()
            row.bind(target, source)
            yield row

    def _row(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Call) and sources.dotted(node.func).endswith("param"):
            node = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args, ast.Load())
        return self.source(node)

    def _import(self, name: str, meaning: str) -> None:
        top = meaning.partition(".")[0]
        usable = (top in sys.modules or top in sys.stdlib_module_names) and top not in _NOT_VALUES
        self._known[name] = meaning if usable else None

    def _expanded(self, node: Any, local: frozenset[str]) -> Any:
        name = sources.dotted(node).removeprefix("self.")
        if isinstance(node, ast.Name) or (name and name in self._known):
            return node if name in local else ast.parse(self._meaning(name), mode="eval").body
        if isinstance(node, ast.Constant):
            if calling.may_be_secret(node.value):
                raise _Unknown
            return ast.Constant(node.value)
        if isinstance(node, ast.Await | ast.Yield | ast.NamedExpr):
            raise _Unknown
        if isinstance(node, ast.Lambda) or hasattr(node, "generators"):
            local |= _bound_in(node)
        if isinstance(node, list):
            return [self._expanded(each, local) for each in node]
        if not isinstance(node, ast.AST):
            return node
        return type(node)(**{key: self._expanded(v, local) for key, v in ast.iter_fields(node)})

    def _meaning(self, name: str) -> str:
        if name in self._known:
            if (source := self._known[name]) is None:
                raise _Unknown
            return source
        for star in self._stars:
            with contextlib.suppress(Exception):
                value = getattr(importlib.import_module(star), name)
                return value.__name__ if inspect.ismodule(value) else f"{star}.{name}"
        if hasattr(builtins, name) and name not in ("open", "input", "exit", "quit"):
            return name
        raise _Unknown


def rows_of(function: ast.FunctionDef | ast.AsyncFunctionDef, outer: Bindings) -> list[Bindings]:
    """The function's scope, once for each row that `parametrize` gives it."""
    scope = outer.copy()
    for argument in function.args.args:
        scope.bind(ast.Name(argument.arg), None)
    rows = [scope]
    for mark in function.decorator_list:
        if isinstance(mark, ast.Call) and sources.dotted(mark.func).endswith("parametrize"):
            with contextlib.suppress(ValueError, SyntaxError, IndexError, TypeError):
                named = ast.literal_eval(mark.args[0])
                target = sources.parse(named.strip() if isinstance(named, str) else ",".join(named))
                rows = [row for each in rows for row in each.iterating(target, mark.args[1])]
                rows = rows[:: len(rows) // _MOST_ROWS + 1]
    return rows


def _elements(source: str | None) -> list[str]:
    node = sources.parse(source or "None")
    written = node.elts if isinstance(node, ast.List | ast.Tuple) else []
    return [] if any(isinstance(n, ast.Starred) for n in written) else [*map(ast.unparse, written)]


def _bound_in(node: ast.AST) -> frozenset[str]:
    inside = list(ast.walk(node))
    stored = (n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return frozenset((*stored, *(n.arg for n in inside if isinstance(n, ast.arg))))
