import posixpath
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Node

from vinv.index.languages.language import Language, field, line_of, text_of
from vinv.messages.index import Import

_QUERY = """
(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(decorator) @header
(identifier) @word
(call function: [(identifier) @call (attribute attribute: (identifier) @call)])
(class_definition superclasses: (argument_list [
  (identifier) @base
  (attribute attribute: (identifier) @base)
  (subscript value: [(identifier) @base (attribute attribute: (identifier) @base)])]))
(decorator [
  (identifier) @decorator
  (attribute attribute: (identifier) @decorator)
  (call function: [(identifier) @decorator (attribute attribute: (identifier) @decorator)])])
(parameters (identifier) @local)
(typed_parameter . (identifier) @local)
(default_parameter name: (identifier) @local)
(typed_default_parameter name: (identifier) @local)
(assignment left: (identifier) @local)
(for_statement left: (identifier) @local)
(pattern_list (identifier) @local)
(as_pattern_target (identifier) @local)
(keyword_argument name: (identifier) @ignore)
[(import_statement) (import_from_statement)] @import
(string_content) @string
(comment) @comment
(expression_statement . (string (string_content) @comment))
"""


def _imports(node: Node, file: str) -> Iterator[Import]:
    line, source = line_of(node), field(node, "module_name")
    if any(child.type == "wildcard_import" for child in node.children):
        yield Import("*", _module(source, file), line=line)
    for imported in node.children_by_field_name("name"):
        name, alias = field(imported, "name") or text_of(imported), field(imported, "alias")
        if source:
            yield Import(alias or name, _module(source, file), name, line)
        else:
            yield Import(alias, _module(name, file), line=line)
            if not alias:
                package = name.partition(".")[0]
                yield Import(package, package)


def _module(dotted: str, file: str) -> str:
    name = dotted.lstrip(".")
    path, dots = name.replace(".", "/"), len(dotted) - len(name)
    return posixpath.normpath(f"/{file}/{'../' * dots}{path}") if dots else path


PYTHON = Language(
    "python",
    tree_sitter_python.language,
    _QUERY,
    _imports,
    folder_files=("__init__",),
    constructor="__init__",
    locals_marker="<locals>.",
)
