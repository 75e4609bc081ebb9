"""Tells what a change brought in from what it only moved or edited."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from vinv.messages.verdict import Objection
from vinv.verify.change import ChangedFile


class Mark(NamedTuple):
    """Something suspect in a module."""

    what: str  # in words, after "now"
    scope: str
    node: ast.AST


Marker = Callable[[ast.Module], Iterable[Mark]]


def new_marks(files: Iterable[ChangedFile], marker: Marker, topic: str) -> Iterator[Objection]:
    """A mark is old if its scope had one like it, or if the same code has left another place."""
    old: list[tuple[str, Mark]] = []
    new: list[tuple[str, Mark]] = []
    for file in files:
        old += ((file.path, mark) for mark in marker(file.before.tree))
        new += ((file.path, mark) for mark in marker(file.after.tree))
    for key in (_place_and_code, _place, _code):
        old, new = _without(old, new, key), _without(new, old, key)
    for path, mark in new:
        place = f"{path}::{mark.scope}" if mark.scope else path
        detail = f"{mark.scope or path} now {mark.what}."
        yield Objection(f"{topic}:{place}", detail, path, getattr(mark.node, "lineno", None))


def _without(
    marks: list[tuple[str, Mark]],
    others: list[tuple[str, Mark]],
    key: Callable[[str, Mark], object],
) -> list[tuple[str, Mark]]:
    spare, left = Counter(key(*other) for other in others), []
    for each in marks:
        spare[key(*each)] -= 1
        if spare[key(*each)] < 0:
            left.append(each)
    return left


def _place(path: str, mark: Mark) -> object:
    return path, mark.scope, mark.what


def _code(path: str, mark: Mark) -> object:
    return mark.what, ast.dump(mark.node)


def _place_and_code(path: str, mark: Mark) -> object:
    return _place(path, mark), _code(path, mark)
