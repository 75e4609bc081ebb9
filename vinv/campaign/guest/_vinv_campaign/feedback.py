"""Tells the search which blocks a call ran, and what its values were compared with.

Operands come from the tracer's own rewriting of expressions and its observer.
"""

import ast
import builtins
import collections
import itertools
import zlib
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import calling

VARIABLE = "VINV_CAMPAIGN_FEEDBACK"
BLOCKS, OPERANDS = "blocks", "operands"
_BUCKETS = (0, 0, 1, 2, 2, 2, 2, 2, 3)  # by how often a block ran
_HITS, _OBSERVER = "__vinv_hits__", "__vinv_observer__"

hits: dict[int, int] = collections.defaultdict(int)


class Listener:
    """Stands for a request, as the tracer's observer expects one."""

    feedback, ended = True, False

    def __init__(self) -> None:
        self.scope = self
        self.visits: dict[int, int] = collections.defaultdict(int)
        self.left_operands: dict[int, object] = {}
        self.lookups: list[object] = []
        self.comparisons: list[tuple[int, str, Any, Any]] = []
        calling.probe("recorder").now.set(self)

    def known_secrets(self) -> list[str]:
        return []


def features() -> set[int]:
    return {block << 2 | _BUCKETS[min(count, 8)] for block, count in hits.items()}


def install(mode: str) -> None:
    setattr(builtins, _HITS, hits)
    if mode == OPERANDS:
        observer = calling.probe("observer").Observer()
        observer.keep = lambda value: value
        setattr(builtins, _OBSERVER, observer)
    plain = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if file := calling.own_file(self.path):
            try:
                tree = ast.parse(self.get_data(self.path))
                _Probes(file, mode).visit(tree)
                return compile(
                    ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True
                )
            except (SyntaxError, ValueError, RecursionError):
                pass
        return plain(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


class _Probes(ast.NodeTransformer):
    def __init__(self, file: str, mode: str) -> None:
        file_id = zlib.crc32(file.encode(errors="replace")) >> 8
        self._expressions = calling.probe("expressions").Expressions(file_id, True, native=False)
        self._expressions._arm = lambda node: node
        self._blocks = itertools.count(file_id << 20)  # the same numbers in either mode
        self._operands = mode == OPERANDS
        self._observer = calling.probe("layout").OBSERVER

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        documented = ast.get_docstring(node, clean=False) is not None
        node.body[documented:] = self._block(node.body[documented:], node)
        return node  # type: ignore[no-any-return]

    visit_AsyncFunctionDef = visit_FunctionDef

    def _block(self, body: list[ast.stmt], parent: ast.AST) -> list[ast.stmt]:
        for statement in body:
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self.visit(statement)
            else:
                self._statement(statement)
        place = ast.Constant(next(self._blocks))
        counter = ast.Subscript(ast.Name(_HITS, ast.Load()), place, ast.Store())
        hit = ast.AugAssign(counter, ast.Add(), ast.Constant(1))
        return [ast.copy_location(hit, body[0] if body else parent), *body]

    def _statement(self, node: Any) -> None:
        if self._operands:
            self._expressions.statement(node, None)
            self._name_observer(node)
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for name in ("body", "orelse", "finalbody"):
                if getattr(holder, name, None) or (name == "orelse" and isinstance(holder, ast.If)):
                    setattr(holder, name, self._block(getattr(holder, name), node))

    def _name_observer(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            owner = getattr(node, "value", None) if isinstance(node, ast.Attribute) else None
            if isinstance(owner, ast.Constant) and owner.value is self._observer:
                node.value = ast.copy_location(ast.Name(_OBSERVER, ast.Load()), owner)  # type: ignore[attr-defined]
