"""For the differential oracle."""

import ast
import operator


def median(numbers: list[int]) -> float:
    if not numbers:
        raise ValueError("no numbers")
    return sorted(numbers)[len(numbers) // 2]


def mean(numbers: list[int]) -> float:
    if len(numbers) < 2:
        raise ValueError("too few numbers")
    return sum(numbers) / len(numbers)


def sloppy(source: str):
    return _evaluate(ast.parse(source, mode="eval").body, lambda a, b: int(a / b))


def careful(source: str):
    return _evaluate(ast.parse(source, mode="eval").body, operator.floordiv)


def _evaluate(node, divide):
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv):
        return divide(_evaluate(node.left, divide), _evaluate(node.right, divide))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_evaluate(node.operand, divide)
    if isinstance(node, ast.Constant):
        return node.value
    raise ValueError("not supported")
