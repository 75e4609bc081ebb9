"""Litestar."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import hooks
from ..exchange import saw_argument
from ..objects import lineage
from ..routes import patterns
from ..routes.model import Found, SchemaPath, endpoints
from ..routes.patterns import Parts


def patch(module: ModuleType) -> None:
    hooks.before(module.ExceptionHandlerMiddleware, "handle_request_exception", saw_argument)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    for route in app.routes:
        if "litestar.routes.http.HTTPRoute" not in lineage(type(route)):
            continue
        parts = prefix + patterns.from_braces(route.path, patterns.schema_of_converter)
        if route.path.endswith("/openapi.json"):
            yield SchemaPath(patterns.template(parts).path)
        for handler in route.route_handlers:
            function = getattr(handler.fn, "func", handler.fn)  # unwraps its thread-pool adapter
            if not function.__module__.startswith("litestar."):
                yield from endpoints(
                    handler.http_methods, [[parts]], function, self_describing=True
                )
