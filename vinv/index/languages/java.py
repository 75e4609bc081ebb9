from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from vinv.index.languages.language import Language, line_of, text_of
from vinv.messages.index import Import

_TYPE = "[(type_identifier) @base (generic_type . (type_identifier) @base)]"
_QUERY = f"""
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(annotation_type_declaration name: (_) @name) @type
[(identifier) (type_identifier) (this) (super)] @word
(method_invocation name: (_) @call)
(object_creation_expression
  type: [(type_identifier) @call (generic_type . (type_identifier) @call)])
(superclass {_TYPE})
(super_interfaces (type_list {_TYPE}))
(extends_interfaces (type_list {_TYPE}))
(marker_annotation name: (identifier) @decorator)
(annotation name: (identifier) @decorator)
(formal_parameter name: (_) @local)
(variable_declarator name: (_) @local)
(import_declaration) @import
[(string_fragment) (multiline_string_fragment)] @string
[(line_comment) (block_comment)] @comment
"""


def _imports(node: Node, file: str) -> Iterator[Import]:
    """By convention, the package is what comes before the first capital."""
    names = [text_of(child) for child in node.children if child.type.endswith("identifier")]
    parts = "".join(names).split(".")
    split = next((n for n, part in enumerate(parts) if part[:1].isupper()), len(parts))
    alias = "*" if any(child.type == "asterisk" for child in node.children) else parts[-1]
    yield Import(alias, "/".join(parts[:split]), ".".join(parts[split:]), line_of(node))


JAVA = Language(
    "java", tree_sitter_java.language, _QUERY, _imports, folder_is_module=True, implicit_self=True
)
