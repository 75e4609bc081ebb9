"""Which statements a change touched. Comments, docstrings and layout are not statements."""

import ast
import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vinv.verify.change import Change

Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class Statement:
    file: str
    line: int
    node: ast.stmt
    function: str  # the qualified name of the one that it is in, or defines; else empty
    owner: str  # the name that the module binds it under, if any
    form: str  # equal for the same statement in the same place of the same scope

    @property
    def lines(self) -> range:
        """Its own, without those of its blocks."""
        first = next((block[0].lineno for _, block in _blocks(self.node)), None)
        return range(self.line, max(first or (self.node.end_lineno or 0) + 1, self.line + 1))

    @property
    def is_traced(self) -> bool:
        is_future = isinstance(self.node, ast.ImportFrom) and self.node.module == "__future__"
        return not (is_future or isinstance(self.node, ast.Global | ast.Nonlocal))

    @property
    def is_declaration(self) -> bool:
        """It runs on import whether or not anything uses it, so that is no evidence."""
        is_import = isinstance(self.node, ast.Import | ast.ImportFrom)
        return isinstance(self.node, Function | ast.ClassDef) or (is_import and not self.function)


@dataclass(frozen=True)
class Edits:
    added: tuple[Statement, ...]  # in the candidate
    removed: tuple[Statement, ...]  # in the base


def edits_of(change: Change) -> Edits:
    added: list[Statement] = []
    removed: list[Statement] = []
    for file in (file for file in change if file.is_code):
        old, new = (statements_of(file.path, each.tree) for each in (file.before, file.after))
        before, after = ([statement.form for statement in side] for side in (old, new))
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if tag != "equal":
                removed += old[old_start:old_end]
                added += new[new_start:new_end]
    return Edits(tuple(added), tuple(removed))


def statements_of(file: str, tree: ast.Module) -> list[Statement]:
    def walk(
        body: Sequence[ast.stmt], scope: str, function: str, owner: str, place: str
    ) -> Iterator[Statement]:
        for node in body:
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                continue
            inner_scope, inner_function = scope, function
            if isinstance(node, Function | ast.ClassDef):
                inner_scope = f"{scope}.{node.name}".lstrip(".")
                inner_function = inner_scope if isinstance(node, Function) else function
            bound = owner or _bound_name(node)
            form = f"{scope}{place} {type(node).__name__} {[ast.dump(p) for p in header(node)]}"
            yield Statement(file, node.lineno, node, inner_function, bound, form + _names(node))
            for name, block in _blocks(node):
                yield from walk(block, inner_scope, inner_function, bound, f"{place}/{name}")

    return list(walk(tree.body, "", "", "", ""))


def header(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that are not in its blocks."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.ExceptHandler | ast.match_case):
            yield from header(part)
        elif not isinstance(part, ast.stmt):
            yield part


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c` and for `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def scoped(tree: ast.AST, scope: str = "") -> Iterator[tuple[str, ast.AST]]:
    """Every node, with the qualified name of the definition that it is in, or is."""
    for node in ast.iter_child_nodes(tree):
        is_definition = isinstance(node, Function | ast.ClassDef)
        inner = f"{scope}.{getattr(node, 'name', '')}".lstrip(".") if is_definition else scope
        yield inner, node
        yield from scoped(node, inner)


def _blocks(node: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for name in _BLOCKS:
        block = getattr(node, name, [])
        if name in ("handlers", "cases"):
            yield from ((name, clause.body) for clause in block)
        elif block:
            yield name, block


def _names(node: ast.stmt) -> str:
    """What a statement holds as plain text, and not as nodes."""
    return ascii([getattr(node, field, None) for field in ("name", "module", "level")]) + (
        ascii(node.names) if isinstance(node, ast.Global | ast.Nonlocal) else ""
    )


def _bound_name(node: ast.stmt) -> str:
    if isinstance(node, Function | ast.ClassDef):
        return node.name
    if isinstance(node, ast.Assign):
        return last_name(node.targets[0])
    return last_name(node.target) if isinstance(node, ast.AnnAssign | ast.AugAssign) else ""
