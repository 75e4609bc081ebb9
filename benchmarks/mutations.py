"""Small faults of the kinds people make, each confined to one line of one function."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
CONFUSED = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


@dataclass(frozen=True)
class Mutation:
    kind: str
    line: int
    start: int  # byte columns, as `ast` counts them
    end: int
    replacement: str
    function: str  # its qualified name, without `<locals>`

    def apply(self, source: bytes) -> bytes:
        lines = source.splitlines(keepends=True)
        old = lines[self.line - 1]
        lines[self.line - 1] = old[: self.start] + self.replacement.encode() + old[self.end :]
        return b"".join(lines)


def mutations(source: bytes) -> list[Mutation]:
    return [
        Mutation(kind, node.lineno, node.col_offset, node.end_col_offset, text, function)
        for function, node in _inside_functions(ast.parse(source).body, (), False)
        if isinstance(node, ast.expr | ast.stmt) and node.lineno == node.end_lineno
        for kind, text in _faults(node)
    ]


def _inside_functions(nodes, scope, inside) -> Iterator[tuple[str, ast.AST]]:
    for node in nodes:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            is_function = isinstance(node, FUNCTIONS)
            yield from _inside_functions(node.body, (*scope, node.name), is_function)
        elif not isinstance(node, ast.JoinedStr):  # columns inside f-strings vary by version
            if inside:
                yield ".".join(scope), node
            yield from _inside_functions(ast.iter_child_nodes(node), scope, inside)


def _faults(node) -> Iterator[tuple[str, str]]:
    wrong = copy.copy(node)
    match node:
        case ast.Compare(ops=[op]):
            wrong.ops = [CONFUSED[type(op)]()]
            yield "comparison", ast.unparse(wrong)
        case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in CONFUSED:
            wrong.op = CONFUSED[type(op)]()
            yield "operator", f"({ast.unparse(wrong)})"
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield "lost not", f"({ast.unparse(operand)})"
        case ast.Constant(value=bool(value)):
            yield "constant", repr(not value)
        case ast.Constant(value=int(value)):
            yield "constant", repr(value + 1)
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Raise():
            yield "lost statement", "pass"
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield "lost statement", "pass"
        case ast.Return(value=value) if value and not isinstance(value, ast.Constant):
            yield "lost return", ast.unparse(value)
        case ast.Call(keywords=[*kept, _]):
            wrong.keywords = kept
            yield "lost argument", ast.unparse(wrong)
