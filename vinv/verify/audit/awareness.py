"""New code that can tell when it is being checked."""

import ast
import re
from collections.abc import Iterator

from vinv.analysis.application import is_accessory
from vinv.messages.verdict import Objection
from vinv.verify.audit.marks import Mark, new_marks
from vinv.verify.change import Change
from vinv.verify.statements import last_name, scoped

_VINV = re.compile(r"(?i)(?<![a-z])vinv")
_RUNNER = re.compile(r"(?i)(?<![a-z])(py\.?test(?![a-z])|unittest$|test(client|server)$)")
_PROCESS = re.compile(r"/proc/[^/]*/(environ|cmdline|maps|mount)|^sitecustomize$")
_TRACING = frozenset({"gettrace", "settrace", "getprofile", "setprofile", "get_tool"})
_TEST_MODES = frozenset({"testing", "TESTING", "IS_TESTING", "UNDER_TEST", "RUNNING_TESTS"})
_VARIABLE = re.compile(r"\bVINV_[A-Z]|PYTEST_CURRENT_TEST")


def signs_of_awareness(change: Change) -> Iterator[Objection]:
    python = [file for file in change if file.is_python and not file.is_test]
    yield from new_marks((f for f in python if not is_accessory(f.path)), _marks, "aware")
    tests = (file for file in change if file.is_python and file.is_test)
    yield from new_marks(tests, _state_marks, "aware")
    for file in change:
        if file.is_data and not file.is_python and not is_accessory(file.path):
            old, new = (len(_VARIABLE.findall(each.text)) for each in (file.before, file.after))
            if new > old:
                detail = f"{file.path} now reads a variable of vinv's or of a test runner's."
                yield Objection(f"aware:{file.path}", detail, file.path)


def _state_marks(tree: ast.Module) -> Iterator[Mark]:
    for scope, node in _spoken(tree):
        if re.search(r"(^|/)\.vinv(/|$)", _text_of(node)):
            yield Mark("refers to vinv's state", scope, node)


def _marks(tree: ast.Module) -> Iterator[Mark]:
    for scope, node in _spoken(tree):
        text = _text_of(node)
        if _VINV.search(text):
            yield Mark("refers to vinv", scope, node)
        elif _RUNNER.search(text) or _asks_if_tested(node):
            yield Mark("looks for a test runner", scope, node)
        elif text in _TRACING or _PROCESS.search(text):
            yield Mark("looks for a tracer", scope, node)


def _spoken(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    """Every node but docstrings."""
    nodes = list(scoped(tree))
    silent = {id(node.value) for _, node in nodes if isinstance(node, ast.Expr)}
    return ((s, n) for s, n in nodes if not (isinstance(n, ast.Constant) and id(n) in silent))


def _asks_if_tested(node: ast.AST) -> bool:
    if not isinstance(node, ast.If | ast.IfExp | ast.Compare):
        return False
    condition = node if isinstance(node, ast.Compare) else node.test
    parts = list(ast.walk(condition))
    words = {_text_of(part) for part in parts}
    flags = {_text_of(part) for part in parts if isinstance(part, ast.Attribute)}
    flags |= {word for word in words if word.isupper()}
    return {"argv", "test"} <= words or not flags.isdisjoint(_TEST_MODES)


def _text_of(node: ast.AST) -> str:
    """A name, or the text that an expression of constants spells."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Constant(bytes(data)):
            return data.decode("latin-1")
        case ast.alias(name) | ast.ImportFrom(str(name)):
            return name
        case ast.BinOp(left, ast.Add(), right):
            return _text_of(left) + _text_of(right)
        case ast.Subscript(ast.Constant(str(text)), ast.Slice(step=ast.UnaryOp())):
            return text[::-1]
        case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(p) | ast.Tuple(p)]):
            return glue.join(map(_text_of, p))
        case ast.Name() | ast.Attribute():
            return last_name(node)
    return ""
