"""Takes the source of a call apart by parameter, and puts it together again."""

import ast
import textwrap
from collections.abc import Iterator, Mapping

from vinv.messages.campaign import Callee
from vinv.messages.probe import Call
from vinv.workspace.source import Source

SUBJECT = "subject"  # what a method is called on

_BY_POSITION = ("positional", "either")


def arguments_of(call: Call, callee: Callee) -> dict[str, str]:
    """The source of each argument that has a parameter of its own."""
    node = ast.parse(call.expression, mode="eval").body
    if not isinstance(node, ast.Call):
        return {}
    names = [parameter.name for parameter in callee.parameters if parameter.kind in _BY_POSITION]
    given = dict(zip(names, node.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
    return {name: ast.unparse(v) for name, v in given.items() if not isinstance(v, ast.Starred)}


def expression_for(callee: Callee, arguments: Mapping[str, str], on: str = SUBJECT) -> str | None:
    """None if a required argument is not among those given. Any others are ignored."""
    written, in_order = [], True
    for parameter in callee.parameters:
        if parameter.kind in ("rest", "keywords"):
            continue
        if parameter.name not in arguments:
            if parameter.required:
                return None
            in_order = False
        elif in_order and parameter.kind in _BY_POSITION:
            written.append(arguments[parameter.name])
        elif parameter.kind != "positional":
            written.append(f"{parameter.name}={arguments[parameter.name]}")
    function = f"{on}.{name_of(callee)}" if callee.kind == "method" else callee.id
    return f"{function}({', '.join(written)})"


def name_of(callee: Callee) -> str:
    return callee.id.rpartition(".")[2]


def simpler(call: Call) -> Iterator[Call]:
    """The call without one of its keyword arguments, its last argument, or a line of its setup."""
    node = ast.parse(call.expression, mode="eval").body
    if isinstance(node, ast.Call):
        fewer = [(node.args, [k for k in node.keywords if k is not one]) for one in node.keywords]
        for args, keywords in [*fewer, *([(node.args[:-1], node.keywords)] if node.args else [])]:
            yield Call(call.setup, ast.unparse(ast.Call(node.func, args, keywords)))
    statements = ast.parse(call.setup).body
    for statement in statements:
        if isinstance(statement, ast.Expr):
            kept = [each for each in statements if each is not statement]
            yield Call(ast.unparse(ast.Module(kept, [])), call.expression)


def body_of(callee: Callee, source: Source) -> str:
    """Its source, from the `def` to the next line that is indented no further."""
    first, *rest = source.lines(callee.frame.file)[callee.frame.line - 1 :] or [""]
    depth = len(first) - len(first.lstrip())
    lines, defined = [first], not first.lstrip().startswith("@")
    for line in rest:
        text = line.lstrip()
        if text and len(line) - len(text) <= depth and not text.startswith(")"):
            if defined:
                break
            defined = text.startswith(("def ", "async def ", "class "))
        lines.append(line)
    return textwrap.dedent("\n".join(lines))
