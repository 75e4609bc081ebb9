"""Which function or parameter a position in Python source names. Half-typed code parses too."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import tree_sitter_python
from tree_sitter import Language, Node, Parser

_PYTHON = Language(tree_sitter_python.language())
_FUNCTION, _CLASS = "function_definition", "class_definition"


class Pointed(NamedTuple):
    symbol: str  # as the runtime queries take it
    parameter: str | None = None  # a local name, which may be one of that function's parameters


def pointed_at(file: str, lines: Sequence[str], index: int, column: int) -> Pointed | None:
    """Only what the source itself settles: `thing.method` could be anybody's method."""
    offset = len(_bytes("\n".join([*lines[:index], lines[index][:column]])))
    root = Parser(_PYTHON).parse(_bytes("\n".join(lines))).root_node
    node = root.named_descendant_for_byte_range(offset, offset + 1)
    if node is None or node.type != "identifier" or node.parent is None:
        return None
    name, parent, scopes = _text(node), node.parent, list(_scopes(node))
    names = [_name(scope) for scope in reversed(scopes)]
    if parent.type == _FUNCTION and parent.child_by_field_name("name") == node:
        return Pointed(f"{file}:{'.'.join(names)}")
    if parent.type == "attribute" and parent.child_by_field_name("attribute") == node:
        is_own = _text(parent.child_by_field_name("object")) in ("self", "cls")
        is_in_method = [scope.type for scope in scopes[:2]] == [_FUNCTION, _CLASS]
        return (
            Pointed(f"{file}:{'.'.join([*names[:-1], name])}") if is_own and is_in_method else None
        )
    if parent.type == "keyword_argument" and parent.child_by_field_name("name") == node:
        return None
    if scopes and name in _parameters(scopes[0]):
        return Pointed(f"{file}:{'.'.join(names)}", name)
    return Pointed(_imported(file, root, name) or f"{file}:{name}")


def _scopes(node: Node) -> Iterator[Node]:
    """Innermost first."""
    outer = node.parent
    while outer:
        if outer.type in (_FUNCTION, _CLASS):
            yield outer
        outer = outer.parent


def _parameters(scope: Node) -> Iterator[str]:
    declared = scope.child_by_field_name("parameters")
    for node in declared.named_children if declared else ():
        while node.named_children:  # past its type, default or stars
            node = node.named_children[0]
        yield _text(node)


def _imported(file: str, root: Node, name: str) -> str | None:
    for statement in root.named_children:
        if statement.type == "import_from_statement":
            module = _absolute(file, _text(statement.child_by_field_name("module_name")))
            for imported in statement.children_by_field_name("name"):
                if _text(imported.child_by_field_name("alias") or imported) == name:
                    return f"{module}.{_text(imported.child_by_field_name('name') or imported)}"
    return None


def _absolute(file: str, module: str) -> str:
    """A relative one gains its nearest package's name, which is enough to tell it by."""
    dots = len(module) - len(module.lstrip("."))
    package = PurePosixPath(file).parts[:-dots][-1:] if dots else ()
    return ".".join(filter(None, (*package, module.lstrip("."))))


def _name(scope: Node) -> str:
    return _text(scope.child_by_field_name("name"))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
