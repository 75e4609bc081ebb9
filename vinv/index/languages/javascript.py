import posixpath
import re
from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Node

from vinv.index.languages.language import Language, field, line_of, text_of
from vinv.messages.index import Import

FUNCTION = "[(arrow_function) (function_expression) (generator_function)]"
SHARED_QUERY = f"""
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(variable_declarator name: (identifier) @name value: {FUNCTION}) @function
(pair key: (property_identifier) @name value: {FUNCTION}) @function
(assignment_expression left: (member_expression property: (_) @name) right: {FUNCTION}) @function
(class_declaration name: (_) @name) @class
(decorator) @header
[(identifier) (property_identifier) (private_property_identifier) (shorthand_property_identifier)
 (this) (super)] @word
(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])
(decorator [
  (identifier) @decorator
  (call_expression function: [(identifier) @decorator (member_expression property: (_) @decorator)])
])
(variable_declarator name: (identifier) @local)
(arrow_function parameter: (identifier) @local)
(pair key: (property_identifier) @ignore)
(import_statement) @import
(export_statement source: (_)) @import
(export_statement "default" [(identifier) (function_declaration) (class_declaration)] @import)
((variable_declarator value: (call_expression function: (identifier) @_require)) @import
 (#eq? @_require "require"))
[(string_fragment) (regex_pattern)] @string
(comment) @comment
"""
_QUERY = f"""{SHARED_QUERY}
(field_definition property: (_) @name value: {FUNCTION}) @function
(class_heritage [(identifier) @base (member_expression property: (_) @base)])
(formal_parameters (identifier) @local)
"""
_GROUPS = ("import_clause", "named_imports", "export_clause", "object_pattern")


def imports(node: Node, file: str) -> Iterator[Import]:
    if node.type in ("identifier", "function_declaration", "class_declaration"):
        yield Import("default", _module(f"./{posixpath.basename(file)}", file), _own_name(node))
        return
    required = node.type == "variable_declarator"
    source = field(node, "value").partition("(")[2] if required else field(node, "source")
    if not (quoted := re.match(r"""\s*["']([\w@~./-]+)["']""", source)):
        return
    module, line = _module(quoted[1], file), line_of(node)
    names = [name for child in node.children for name in _names(child)]
    for alias, member in names or [("", "")]:
        yield Import(alias, module, "" if required and member == "default" else member, line)


def _own_name(node: Node) -> str:
    return field(node, "name") or text_of(node)


def _names(node: Node) -> Iterator[tuple[str, str]]:
    """Pairs of the name that is bound and the member that it stands for."""
    if node.type in _GROUPS:
        for child in node.named_children:
            yield from _names(child)
    elif node.type in ("import_specifier", "export_specifier"):
        yield field(node, "alias") or field(node, "name"), field(node, "name")
    elif node.type in ("namespace_import", "namespace_export"):
        yield text_of(node.children[-1]), ""
    elif node.type == "pair_pattern":
        yield field(node, "value"), field(node, "key")
    elif node.type == "shorthand_property_identifier_pattern":
        yield text_of(node), text_of(node)
    elif node.type == "identifier":
        yield text_of(node), "default"
    elif node.type == "*":
        yield "*", ""


def _module(specifier: str, file: str) -> str:
    """A package's name gives nothing, and `@/x` or `~/x` is any module whose path ends so."""
    path = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", specifier, count=1)
    if specifier.startswith("."):
        return posixpath.normpath(f"/{file}/../{path}")
    if specifier.startswith(("@/", "~/")):
        return path[2:]
    return path if specifier.startswith("src/") else ""


JAVASCRIPT = Language(
    "javascript",
    tree_sitter_javascript.language,
    _QUERY,
    imports,
    family="javascript",
    folder_files=("index",),
    constructor="constructor",
)
