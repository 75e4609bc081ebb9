"""Values are kept as Python source, so that whatever is found can be pasted into a test."""

import ast
import builtins
import sys
from collections.abc import Iterator, Mapping
from typing import Any

Arguments = dict[str, str]  # each one's source, by parameter
RECEIVER, REST = "<self>", "<rest>"
SUBJECT = "subject"
Container = ast.List | ast.Tuple | ast.Set


class _Signed(ast.NodeTransformer):
    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        inner = node.operand
        if isinstance(node.op, ast.USub) and isinstance(inner, ast.Constant) and is_number(inner):
            number: Any = inner.value
            return ast.Constant(-number)
        return self.generic_visit(node)


def parse(source: str) -> ast.expr:
    """With a negative number as one constant."""
    node = ast.parse(source, mode="eval").body
    signed: ast.expr = _Signed().visit(node) if "-" in source else node
    return signed


def is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def constants(source: str) -> list[Any]:
    return [node.value for node in ast.walk(parse(source)) if isinstance(node, ast.Constant)]


def parts(node: ast.expr, depth: int = 0) -> Iterator[tuple[ast.expr, int]]:
    """What may be varied without changing a value's type. Keys and keywords say what it is."""
    if isinstance(node, ast.Starred):
        return
    yield node, depth
    inner: list[ast.expr] = []
    if isinstance(node, Container):
        inner = node.elts
    elif isinstance(node, ast.Dict):
        inner = node.values
    elif isinstance(node, ast.Call) and dotted(node.func) not in ("float", "range"):
        inner = node.args
    for child in inner:
        yield from parts(child, depth + 1)


def replaced(root: ast.expr, old: ast.expr, new: ast.expr) -> str:
    """The source of `root`, which is left as it was, with one part exchanged."""
    if old is root:
        return ast.unparse(new)
    holders = (getattr(n, f, ()) for n in ast.walk(root) for f in ("elts", "values", "args"))
    siblings = next(held for held in holders if isinstance(held, list) and old in held)
    index = siblings.index(old)
    siblings[index] = new
    try:
        return ast.unparse(root)
    finally:
        siblings[index] = old


def dotted(node: ast.AST) -> str:
    """`a.b.c`, or nothing if the node is more than a name."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def modules_in(source: str) -> set[str]:
    """The loaded modules that must be imported for the source to run."""
    named = {dotted(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.expr)}
    called_on = {n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Attribute)}
    owners = named & set(map(dotted, called_on))
    found = {name for name in owners if name in sys.modules and not hasattr(builtins, name)}
    return {name for name in found if not any(other.startswith(f"{name}.") for other in found)}


def argument_list(parameters: list[dict[str, Any]], arguments: Mapping[str, str]) -> str:
    """Required arguments go by position, and the others by name where they can."""
    in_place = [p for p in parameters if p["kind"] in ("positional", "either")]
    by_position = []
    for parameter in in_place:
        needs_place = parameter["kind"] == "positional" or REST in arguments
        if parameter["name"] not in arguments or not (parameter["required"] or needs_place):
            break
        by_position.append(parameter["name"])
    written = [arguments[name] for name in by_position]
    written += [f"*{arguments[REST]}"] if REST in arguments else []
    named = (name for name in arguments if name not in (*by_position, RECEIVER, REST))
    return ", ".join([*written, *(f"{name}={arguments[name]}" for name in sorted(named))])
