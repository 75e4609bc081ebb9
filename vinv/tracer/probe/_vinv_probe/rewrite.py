"""Adds the probes to a module's syntax tree, keeping every original node where it was."""

import ast
from dataclasses import dataclass, field
from typing import Any

from . import layout, nodes
from .expressions import Expressions
from .layout import OBSERVER
from .nodes import call, start_of
from .redact import is_sensitive

Function = ast.FunctionDef | ast.AsyncFunctionDef

# These compile a function from its bytecode, and know nothing of the probe's objects.
_COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "cfunc", "stencil", "jitclass", "compile"}


@dataclass
class _Scope:
    prefix: str  # of the qualified names defined in it
    site: bytes | None = None
    secret_result: bool = False
    lines: list[int] = field(default_factory=list)


class Rewriter:
    """`feedback` adds branch arms and operands. `unplaced` is for life beside a line tracer.

    The `with` around a function's body is left without a line then, or coverage.py would see
    every return jump back to it.
    """

    def __init__(
        self, file_id: int, *, feedback: bool, unplaced: bool = False, native: bool = False
    ) -> None:
        self.lines: set[int] = set()
        self.symbols: list[list[Any]] = []  # the fields of `Symbol`
        self.openings: dict[int, int] = {}  # by symbol, the line that entering it notes
        self._file_id = file_id
        self._feedback = feedback
        self._unplaced = unplaced
        self._native = native
        self._expressions = Expressions(file_id, feedback, native)

    def module(self, tree: ast.Module) -> None:
        tree.body = self._block(tree.body, _Scope(""))

    def _block(self, body: list[ast.stmt], scope: _Scope) -> list[ast.stmt]:
        probed = []
        for statement in body:
            if not _is_inert(statement):
                probed += self._line_probe(statement, scope)
                self._statement(statement, scope)
            probed.append(statement)
        return probed

    def _hit(self, identifier: int, place: nodes.Place) -> ast.stmt:
        return ast.Expr(nodes.hit(identifier, place, self._native), **place)

    def _line_probe(self, statement: ast.stmt, scope: _Scope) -> list[ast.stmt]:
        place = start_of([*getattr(statement, "decorator_list", ()), statement][0])
        line = statement.lineno
        if line in self.lines:  # as in `if ready: return`
            return [self._hit(self._expressions.new_arm(), place)] if self._feedback else []
        self.lines.add(line)
        scope.lines.append(line)
        return [self._hit(layout.make_id(self._file_id, layout.LINE, line), place)]

    def _statement(self, node: Any, scope: _Scope) -> None:
        if any(nodes.label(d) in _COMPILERS for d in getattr(node, "decorator_list", ())):
            return
        if isinstance(node, Function):
            self._function(node, scope)
        elif isinstance(node, ast.ClassDef):
            inner = _Scope(f"{scope.prefix}{node.name}.", lines=scope.lines)
            node.body = self._block(node.body, inner)
        else:
            secret = isinstance(node, ast.Return) and nodes.is_secret(node.value)
            self._note_assigned_secret(node)
            if scope.site is not None:
                self._expressions.statement(node, scope.site)
            if isinstance(node, ast.Return) and node.value is not None and scope.site is not None:
                method = "secret_result" if secret or scope.secret_result else "result"
                node.value = call(scope.site, method, [node.value], nodes.span_of(node.value))
            self._inner_blocks(node, scope)

    def _inner_blocks(self, node: Any, scope: _Scope) -> None:
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for name in ("body", "orelse", "finalbody"):
                if getattr(holder, name, None):
                    setattr(holder, name, self._block(getattr(holder, name), scope))
        if not self._feedback or scope.site is None:
            return
        if isinstance(node, ast.If) and not node.orelse:
            node.orelse = [self._hit(self._expressions.new_arm(), start_of(node))]
        for handler in getattr(node, "handlers", ()):
            place = start_of(handler)
            handler.body.insert(0, ast.Expr(call(OBSERVER, "caught", [], place), **place))

    def _note_assigned_secret(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(map(nodes.is_secret, targets)):
                node.value = call(OBSERVER, "keep", [node.value], nodes.span_of(node.value))

    def _function(self, node: Function, outer: _Scope) -> None:
        index = len(self.symbols)
        symbol_id = layout.make_id(self._file_id, layout.SYMBOL, index)
        name, site, parameters = (
            outer.prefix + node.name,
            layout.site_placeholder(index),
            _names(node),
        )
        scope = _Scope(f"{name}.<locals>.", site, is_sensitive(node.name))
        symbol = [symbol_id, name, node.lineno, node.end_lineno, parameters, scope.lines]
        self.symbols.append(symbol)

        docstring = node.body[:1] if ast.get_docstring(node, clean=False) is not None else []
        body = self._block(node.body[len(docstring) :], scope)
        place = nodes.NOWHERE if self._unplaced else start_of(node)
        if self._feedback:
            body.insert(0, self._hit(symbol_id, place))
        elif scope.lines and body[0] is not node.body[len(docstring)]:  # its first line's probe
            del body[0]
            self.openings[symbol_id] = layout.make_id(self._file_id, layout.LINE, scope.lines[0])
        enter = call(site, "enter", [_argument(name, place) for name in parameters], place)
        traced = ast.With([ast.withitem(enter)], body or [ast.Pass(**place)], **place)
        node.body = [*docstring, traced]

        plain = "coroutine" if isinstance(node, ast.AsyncFunctionDef) else "function"
        symbol.append("generator" if site in self._expressions.generators else plain)


def _is_inert(statement: ast.stmt) -> bool:
    """Docstrings and declarations: nothing runs, and some must stay first."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Global | ast.Nonlocal)


def _names(function: Function) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    names = [parameter.arg for parameter in every if parameter is not None]
    if names[:1] in (["self"], ["cls"]):
        del names[0]
    return names[: layout.ARGUMENTS]


def _argument(name: str, place: nodes.Place) -> ast.expr:
    value = ast.Name(name, ast.Load(), **place)
    return call(OBSERVER, "hide", [value], place) if is_sensitive(name) else value
