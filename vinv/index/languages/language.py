"""What the outliner needs to know about a language."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tree_sitter import Node

from vinv.messages.index import Import


@dataclass(frozen=True)
class Language:
    """`query` marks nodes with these captures:

    - `function`, `class`, `type`: a definition, with its `name`, and the `owner` and `receiver`
      of a method that is written outside its type.
    - `word`: every identifier. `call`, `base` and `decorator` mark the last one of such a name,
      `local` one that binds a variable, and `ignore` one that names nothing. `heir` is the type
      that gains a `base` outside its own definition.
    - `import`: a node for `imports`. `header`: a node above a definition that belongs to it.
    - `string`: a literal's text, without what is interpolated. `comment`: also a docstring.
    """

    name: str
    grammar: Callable[[], object]
    query: str
    imports: Callable[[Node, str], Iterable[Import]]  # given the node and its file's path
    family: str = ""  # languages that can import one another share one
    folder_files: tuple[str, ...] = ()  # stems of the files that stand for their folder
    folder_is_module: bool = False
    implicit_self: bool = False
    constructor: str = ""
    locals_marker: str = ""

    def module_path(self, file: str) -> str:
        """What an `Import` of this file would hold, without the leading slash."""
        folder, _, name = file.rpartition("/")
        stem = name.rpartition(".")[0]
        if self.folder_is_module or stem in self.folder_files:
            return folder
        return f"{folder}/{stem}" if folder else stem


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1
