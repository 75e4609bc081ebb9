"""Whom each public name is for: the project's callers, or only its own code."""

from collections.abc import Collection

from vinv.messages.campaign import Callee, Mined


def inner(callees: Collection[Callee]) -> set[str]:
    """Those in the modules behind a package that offers something at its top."""
    fronts = {callee.module for callee in callees if "." not in callee.module}
    behind = (callee for callee in callees if callee.module not in fronts)
    return {callee.id for callee in behind if callee.module.partition(".")[0] in fronts}


def is_used(callee: Callee, mined: Mined) -> bool:
    name = callee.id.rpartition(".")[2]
    return name in mined.used or (bool(callee.owner) and f".{name}" in mined.used)


def is_helper(callee: Callee, mined: Mined, *, is_inner: bool) -> bool:
    """The project uses it, and its tests and pages, which show other calls, never do.

    A helper may count on whatever its callers guarantee, so a call from outside proves nothing.
    """
    name = callee.id.rpartition(".")[2]
    if not mined.examples or mined.examples.get(callee.id) or callee.id in mined.expected:
        return False
    if callee.owner and f".{name}" in mined.used:
        return True
    if name not in mined.used:
        return False
    if is_inner and callee.kind == "function" and not callee.owner:
        return True
    # Elsewhere a name is more likely to be public, so any sign that it is will do.
    if name in mined.offered:
        return False
    return is_inner or bool(callee.owner) or (callee.kind == "function" and not callee.doc)
