from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from .patterns import Parts, Schema, Template, templates


class Field(NamedTuple):
    location: str
    name: str
    schema: Schema
    required: bool = False


class Endpoint(NamedTuple):
    method: str
    template: Template
    target: Any  # what the framework calls
    method_guessed: bool = False
    self_describing: bool = False  # the framework's OpenAPI document has its inputs


class Mounted(NamedTuple):
    """Something served under a prefix, which may be an app of any framework."""

    prefix: Parts
    app: Any


class SchemaPath(NamedTuple):
    """Where an OpenAPI document is served."""

    path: str


Found = Endpoint | Mounted | SchemaPath
Reader = Callable[[Any, Parts], Iterable[Found]]


def endpoints(
    methods: Iterable[str], pieces: list[list[Parts]], target: Any, **flags: bool
) -> Iterator[Endpoint]:
    """HEAD and OPTIONS are left out unless they are all that the route has: frameworks add them."""
    offered = list(dict.fromkeys(method.upper() for method in methods))
    chosen = [method for method in offered if method not in ("HEAD", "OPTIONS")] or offered
    for template in templates(*pieces):
        for method in sorted(chosen):
            yield Endpoint(method, template, target, **flags)
