"""Small changes to the lines that a patch wrote. One that no case notices shows a loose spot."""

import ast
import random
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_OPPOSITES: dict[type[ast.AST], type[ast.AST]] = {
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
    ast.And: ast.Or,
    ast.Add: ast.Sub,
    ast.Mult: ast.Div,
}
_OPPOSITES |= {other: one for one, other in _OPPOSITES.items()}


class Mutant(NamedTuple):
    file: str
    line: int
    change: str
    source: bytes

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.change}"


def mutants(root: Path, lines: Mapping[str, Collection[int]], most: int, seed: int) -> list[Mutant]:
    every = [
        mutant
        for file, written in lines.items()
        for mutant in _mutants_of(file, (root / file).read_bytes(), written)
    ]
    return sorted(random.Random(seed).sample(every, min(most, len(every))))


def _mutants_of(file: str, source: bytes, written: Collection[int]) -> Iterator[Mutant]:
    rows = source.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.expr | ast.stmt) and node.lineno in written:
            for change, target, text in _changes(node):
                head = b"".join(rows[: target.lineno - 1])
                head += rows[target.lineno - 1][: target.col_offset]
                last = target.end_lineno or target.lineno
                tail = rows[last - 1][target.end_col_offset :] + b"".join(rows[last:])
                if _parses(mutated := head + text.encode() + tail):
                    yield Mutant(file, node.lineno, change, mutated)


def _changes(node: ast.expr | ast.stmt) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
    """What is changed, in words; the node to replace; and its new text."""
    match node:
        case ast.If(test) | ast.IfExp(test):
            yield "the condition is always false", test, "False"
            yield "the condition is always true", test, "True"
        case ast.Compare(left, [op, *ops], others) if type(op) in _OPPOSITES:
            flipped = ast.Compare(left, [_OPPOSITES[type(op)](), *ops], others)  # type: ignore[list-item]
            yield "a comparison is reversed", node, f"({ast.unparse(flipped)})"
        case ast.BoolOp(op) | ast.BinOp(_, op) if type(op) in _OPPOSITES:
            swapped = type(node)(**{**dict(ast.iter_fields(node)), "op": _OPPOSITES[type(op)]()})
            yield "an operator is swapped", node, f"({ast.unparse(swapped)})"
        case ast.Raise():
            yield "a raise is removed", node, "pass"
        case ast.Return(value) if value and ast.unparse(value) != "None":
            yield "None is returned", value, "None"


def _parses(source: bytes) -> bool:
    try:
        ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    return True
