from dataclasses import replace

import tree_sitter_typescript

from vinv.index.languages.javascript import FUNCTION, JAVASCRIPT, SHARED_QUERY

_QUERY = f"""{SHARED_QUERY}
(public_field_definition name: (_) @name value: {FUNCTION}) @function
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(type_identifier) @word
(extends_clause value: [(identifier) @base (member_expression property: (_) @base)])
(implements_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])
(extends_type_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])
(required_parameter pattern: (identifier) @local)
(optional_parameter pattern: (identifier) @local)
"""

TYPESCRIPT = replace(
    JAVASCRIPT, name="typescript", grammar=tree_sitter_typescript.language_typescript, query=_QUERY
)
TSX = replace(TYPESCRIPT, grammar=tree_sitter_typescript.language_tsx)
