"""Falcon, over WSGI and ASGI."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import hooks
from ..exchange import saw_argument
from ..routes import patterns
from ..routes.model import Found, endpoints
from ..routes.patterns import Parts


def patch(module: ModuleType) -> None:
    hooks.before(module.App, "_handle_exception", saw_argument)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    nodes = list(app._router._roots)
    for node in nodes:
        nodes += node.children
        for method, responder in (node.method_map or {}).items():
            if not responder.__module__.startswith("falcon."):  # its own 405 and OPTIONS
                parts = prefix + patterns.from_braces(
                    node.uri_template, patterns.schema_of_converter
                )
                yield from endpoints([method], [[parts]], responder)
