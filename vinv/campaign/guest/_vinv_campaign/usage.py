"""Who calls what: the names that the project uses itself, and those that it offers to others."""

import ast
import contextlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator

from . import inventory, sources

_SHOWN = re.compile(r"(\w+)\(|(?:auto)?(?:function|method|class):: *(?:\w+\.)*(\w+)")
_BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)}


def used(trees: Iterable[ast.Module], callees: Iterable[str]) -> set[str]:
    """With a dot before a name that an object looks up on itself."""
    owners = {callee.rpartition(".")[0] for callee in callees}
    hooks = {f".{name}" for owner in owners for name in _hooks(owner)}
    return hooks | {name for tree in trees for name in _names_used(tree)}


def offered(callees: Iterable[str], texts: Iterable[str]) -> set[str]:
    """Of the callees' own names, those in an `__all__` or that one of the texts shows in use."""
    names = {call or entry for text in texts for call, entry in _SHOWN.findall(text)}
    for top in {callee.partition(".")[0] for callee in callees}:
        names.update(map(str, getattr(sys.modules.get(top), "__all__", ())))
    return names & {callee.rpartition(".")[2] for callee in callees}


def _names_used(tree: ast.Module) -> Iterator[str]:
    """An import alone is no use: that is how a package offers a name."""
    nodes = list(ast.walk(tree))
    variables = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    variables |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    standard = sys.stdlib_module_names - variables
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in variables:
            yield node.id
        elif isinstance(node, ast.alias) and node.asname not in (None, node.name):
            yield node.name
        elif isinstance(node, ast.Attribute):
            owner = sources.dotted(node.value)
            if owner in ("self", "cls"):
                yield f".{node.attr}"
            elif node.attr not in _BUILT_IN and owner not in standard:
                yield node.attr


def _hooks(owner: str) -> Iterator[str]:
    """What a base class from elsewhere calls, as `HTMLParser` does its `handle_` methods."""
    with contextlib.suppress(Exception):
        for base in inventory.resolve(owner).__mro__:
            if not inventory.is_own_class(base):
                methods = filter(inspect.isfunction, vars(base).values())
                yield from {n for each in methods for n in each.__code__.co_names} & {*vars(base)}
