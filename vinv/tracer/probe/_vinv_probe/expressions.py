"""Probes inside a function's expressions: yields, secrets, and for feedback, arms and operands.

An operand passes through the observer, which hands it back. The operation itself still happens
in the user's frame, once, and in the same order.
"""

import ast
import itertools
from typing import Any

from . import layout, nodes
from .layout import NOW, OBSERVER
from .nodes import call, span_of

_OPERATORS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "in",
}
_METHODS = {
    **dict.fromkeys(["get", "pop", "getlist", "getall", "getone"], "key"),
    **dict.fromkeys(["match", "fullmatch", "search"], "match"),
    "startswith": "startswith",
    "endswith": "endswith",
}
_NOT_EVALUATED_HERE = {"annotation", "pattern", "type_params", "ctx", "op", "ops"}


class Expressions:
    def __init__(self, file_id: int, feedback: bool, native: bool) -> None:
        self.generators: set[bytes] = set()  # the sites of functions that yield
        self._file_id = file_id
        self._feedback = feedback
        self._native = native
        self._indexes = itertools.count()
        self._site: bytes | None = None
        self._callee: ast.expr | None = None

    def new_arm(self) -> int:
        return layout.make_id(self._file_id, layout.ARM, next(self._indexes))

    def statement(self, node: ast.stmt, site: bytes) -> None:
        """Probe the statement's own expressions, not those of the statements inside it."""
        if type(node).__name__ == "TypeAlias":
            return
        self._site = site
        secret_subject = isinstance(node, ast.Match) and nodes.is_secret(node.subject)
        self._children(node)
        if self._feedback and isinstance(node, ast.Match) and not secret_subject:
            self._match(node)

    def _children(self, node: Any) -> None:
        for name in node._fields:
            if name not in _NOT_EVALUATED_HERE:
                child = getattr(node, name, None)
                if type(child) is list:
                    child[:] = map(self._visit, child)
                elif isinstance(child, ast.AST):
                    setattr(node, name, self._visit(child))

    def _visit(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.stmt):
            return node
        if isinstance(node, ast.Lambda):
            site, self._site = self._site, None
            node.body = self._visit(node.body)
            self._site = site
            return node
        # Judged before the children are wrapped, which hides their names.
        secret = self._feedback and any(map(nodes.is_secret, _operands(node)))
        kept = _reads_secret(node) and node is not self._callee
        if isinstance(node, ast.Call):
            self._callee = node.func
        self._children(node)
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return self._yield(node)
        if self._feedback:
            self._observe(node, secret)
        if kept and isinstance(node, ast.expr):
            return call(OBSERVER, "keep", [node], span_of(node))
        return node

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> ast.expr:
        if self._site is None:
            return node
        self.generators.add(self._site)
        place = span_of(node)
        node.value = call(self._site, "pause", [node.value], place)
        return call(self._site, "resume", [call(NOW, "get", [], place), node], place)

    def _observe(self, node: ast.AST, secret: bool) -> None:
        if isinstance(node, ast.BoolOp):
            node.values[1:] = map(self._arm, node.values[1:])
        elif isinstance(node, ast.IfExp):
            node.body, node.orelse = self._arm(node.body), self._arm(node.orelse)
        elif isinstance(node, ast.Compare):
            self._compare(node, secret)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            if _may_be_key(node.slice):
                node.value, node.slice = self._pair(node.value, "key", node.slice, secret)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            self._method(node, node.func, secret)

    def _arm(self, node: ast.expr) -> ast.expr:
        hit = nodes.hit(self.new_arm(), nodes.start_of(node), self._native)
        return ast.BoolOp(ast.Or(), [hit, node], **span_of(node))

    def _compare(self, node: ast.Compare, secret: bool) -> None:
        operands = [node.left, *node.comparators]
        for at, operator in enumerate(node.ops):
            if type(operator) in _OPERATORS:
                left, right = operands[at : at + 2]
                operands[at : at + 2] = self._pair(left, _OPERATORS[type(operator)], right, secret)
        node.left, *node.comparators = operands

    def _method(self, node: ast.Call, method: ast.Attribute, secret: bool) -> None:
        operation, given = _METHODS.get(method.attr), node.args
        if operation is None or not given or any(isinstance(a, ast.Starred) for a in given):
            return
        if operation == "match" and nodes.label(method.value) == "re" and len(given) > 1:
            given[:2] = self._pair(given[0], "re", given[1], secret)
        elif operation != "key" or _may_be_key(given[0]):
            method.value, given[0] = self._pair(method.value, operation, given[0], secret)

    def _pair(
        self, left: ast.expr, operation: str, right: ast.expr, secret: bool
    ) -> tuple[ast.expr, ast.expr]:
        if secret and operation not in ("key", "in"):
            return left, right
        # Which key was asked for is no secret, and a constant one is compared with nothing.
        key = left if operation == "in" else right
        compare = not secret and not (operation == "key" and isinstance(key, ast.Constant))
        if secret and nodes.is_secret(key):
            return left, right
        site = self._new_site()
        if isinstance(right, ast.Constant):
            arguments = [site, operation, compare, right.value, left]
            return call(OBSERVER, "against", arguments, span_of(left)), right
        return (
            call(OBSERVER, "left", [site, left], span_of(left)),
            call(OBSERVER, "right", [site, operation, compare, right], span_of(right)),
        )

    def _match(self, node: ast.Match) -> None:
        literals = tuple(
            pattern.value.value
            for case in node.cases
            for pattern in ast.walk(case.pattern)
            if isinstance(pattern, ast.MatchValue) and isinstance(pattern.value, ast.Constant)
        )
        if literals:
            arguments = [self._new_site(), literals, node.subject]
            node.subject = call(OBSERVER, "subject", arguments, span_of(node.subject))

    def _new_site(self) -> int:
        return layout.make_id(self._file_id, layout.COMPARISON, next(self._indexes))


def _operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Subscript):
        return [node.value, node.slice]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return [node.func.value, *node.args[:2]] if node.func.attr in _METHODS else []
    return []


def _reads_secret(node: ast.AST) -> bool:
    """As in `user.password`, `body["token"]` or `body.get("token")`; it may end up in a log."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return isinstance(node.ctx, ast.Load) and nodes.is_secret(node)
    return isinstance(node, ast.Call) and nodes.label(node.func) == "get" and nodes.is_secret(node)


def _may_be_key(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str)
    return not isinstance(node, ast.Slice | ast.Tuple | ast.Starred | ast.UnaryOp)
