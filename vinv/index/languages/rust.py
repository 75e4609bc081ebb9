import posixpath
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Node

from vinv.index.languages.language import Language, field, line_of, text_of
from vinv.messages.index import Import

_NAME = (
    "[(identifier) @call (scoped_identifier name: (_) @call) (field_expression field: (_) @call)]"
)
_QUERY = f"""
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(impl_item
  type: [(type_identifier) @owner (generic_type type: (type_identifier) @owner)]
  body: (declaration_list (function_item name: (_) @name) @function))
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(attribute_item) @header
[(identifier) (field_identifier) (type_identifier) (self) (super) (crate)] @word
(call_expression function: {_NAME})
(generic_function function: {_NAME})
(macro_invocation macro: (identifier) @call)
(impl_item
  trait: [
    (type_identifier) @base
    (generic_type type: (type_identifier) @base)
    (scoped_type_identifier name: (_) @base)]
  type: [(type_identifier) @heir (generic_type type: (type_identifier) @heir)])
(trait_item bounds: (trait_bounds (type_identifier) @base))
(attribute_item (attribute . [(identifier) @decorator (scoped_identifier name: (_) @decorator)]))
(parameter pattern: (identifier) @local)
(let_declaration pattern: (identifier) @local)
(field_declaration name: (_) @ignore)
[(source_file) (use_declaration) (mod_item !body)] @import
(string_content) @string
[(line_comment) (block_comment)] @comment
"""


def _imports(node: Node, file: str) -> Iterator[Import]:
    here = "/" + RUST.module_path(file)
    sources, found, _ = f"/{file}".rpartition("/src/")
    roots = {
        "crate": f"{sources}/src" if found else posixpath.dirname(f"/{file}"),
        "super": posixpath.dirname(here),
        "self": here,
    }
    if node.type == "source_file":
        yield Import("crate", roots["crate"])
    elif node.type == "mod_item":
        yield Import(field(node, "name"), here, field(node, "name"), line_of(node))
    elif argument := node.child_by_field_name("argument"):
        if node.parent and node.parent.type == "declaration_list":  # in a `mod` of this file
            roots["super"] = here
        for alias, (first, *rest) in _uses(argument):
            path = rest if first in roots else [first, *rest]
            yield Import(alias, roots.get(first, here), ".".join(path), line_of(node))


def _uses(tree: Node) -> Iterator[tuple[str, list[str]]]:
    pending: list[tuple[Node, list[str]]] = [(tree, [])]
    while pending:
        node, prefix = pending.pop()
        if node.type == "use_list":
            pending += [(child, prefix) for child in node.named_children if not child.is_extra]
        elif listed := node.child_by_field_name("list"):
            pending.append((listed, prefix + field(node, "path").split("::")))
        elif node.type == "use_as_clause":
            yield field(node, "alias"), prefix + field(node, "path").split("::")
        else:
            path = prefix if node.type == "self" and prefix else prefix + text_of(node).split("::")
            yield path[-1], path[:-1] if path[-1] == "*" and path[:-1] else path


RUST = Language(
    "rust", tree_sitter_rust.language, _QUERY, _imports, folder_files=("mod", "lib", "main")
)
