import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Node

from vinv.index.languages.language import Language, field, line_of
from vinv.messages.index import Import

_QUERY = """
(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration
    name: (identifier)? @receiver
    type: [
      (type_identifier) @owner
      (generic_type type: (_) @owner)
      (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name) @function
(type_spec name: (_) @name) @type
[(identifier) (field_identifier) (type_identifier) (package_identifier)] @word
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(field_declaration !name type: [(type_identifier) @base (qualified_type name: (_) @base)])
(interface_type (type_elem [(type_identifier) @base (qualified_type name: (_) @base)]))
(parameter_declaration name: (identifier) @local)
(short_var_declaration left: (expression_list (identifier) @local))
(field_declaration name: (_) @ignore)
(package_clause (_) @ignore)
(import_spec) @import
[(interpreted_string_literal_content) (raw_string_literal_content)] @string
(comment) @comment
"""


def _imports(node: Node, file: str) -> Iterator[Import]:
    path = field(node, "path").strip('"`')
    alias = field(node, "name") or re.sub(r"/v\d+$", "", path).rpartition("/")[2]
    yield Import({".": "*", "_": ""}.get(alias, alias), path, line=line_of(node))


GO = Language("go", tree_sitter_go.language, _QUERY, _imports, folder_is_module=True)
