"""Why a line of a function that ran was itself never reached."""

import ast
from collections.abc import Container, Iterator
from typing import NamedTuple

Block = list[ast.stmt]


class Turn(NamedTuple):
    line: int
    outcome: str


def untaken(block: Block, line: int, lines_run: Container[int]) -> Turn | None:
    """The last decision on the way to `line` that a run came to. None if the line ran."""
    passed = None
    for statement in block:
        if statement.lineno <= line <= (statement.end_lineno or line):
            if statement.lineno not in lines_run:
                return Turn(passed.lineno, "was as far as any run got") if passed else None
            return _within(statement, line, lines_run)
        if statement.lineno in lines_run:
            passed = statement
    return None


def _within(statement: ast.stmt, line: int, lines_run: Container[int]) -> Turn | None:
    for arm, turn in _arms(statement):
        if arm and arm[0].lineno <= line <= (arm[-1].end_lineno or line):
            if turn and not any(each.lineno in lines_run for each in arm):
                return turn
            return untaken(arm, line, lines_run)
    return None


def _arms(node: ast.stmt) -> Iterator[tuple[Block, Turn | None]]:
    match node:
        case ast.If() | ast.While():
            yield node.body, Turn(node.lineno, "was never true")
            yield node.orelse, Turn(node.lineno, "was never false")
        case ast.For() | ast.AsyncFor():
            yield node.body, Turn(node.lineno, "never had an item")
            yield node.orelse, Turn(node.lineno, "never ran to its end")
        case ast.Try() | ast.TryStar():
            yield from ((each.body, Turn(each.lineno, "caught nothing")) for each in node.handlers)
            yield node.orelse, Turn(node.lineno, "never ran to its end")
            yield from ((node.body, None), (node.finalbody, None))
        case ast.Match():
            yield from ((c.body, Turn(c.pattern.lineno, "never matched")) for c in node.cases)
        case _:
            yield getattr(node, "body", []), None
