"""Pyramid, with cornice."""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import handlers, hooks
from ..exchange import saw_argument
from ..objects import is_a
from ..routes import methods, patterns
from ..routes.model import Found, SchemaPath, endpoints
from ..routes.patterns import Parts

_SCHEMA_VIEW = re.compile(r"openapi|swagger", re.IGNORECASE)


def patch_exceptions(module: ModuleType) -> None:
    hooks.before(module, "_error_handler", saw_argument)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    introspector = app.registry.introspector
    services = getattr(app.registry, "cornice_services", {}).values()
    by_route = {service.pyramid_route or service.name: service for service in services}
    for route in app.routes_mapper.get_routes():
        if route.name.startswith("__"):  # static files
            continue
        pieces = [[prefix + _parts(route.pattern)]]
        if route.name in by_route:
            views = _service_views(by_route[route.name])
        else:
            views = _plain_views(introspector, introspector.get("routes", route.name))
        for allowed, guessed, target in views:
            if _SCHEMA_VIEW.search(f"{route.name} {route.pattern}") and "GET" in allowed:
                yield SchemaPath(patterns.templates(*pieces)[0].path)
            if allowed not in (["HEAD"], ["OPTIONS"]):
                yield from endpoints(allowed, pieces, target, method_guessed=guessed)


def _parts(pattern: str) -> Parts:
    pattern = re.sub(r"\*(\w+)$", r"{\1:.*}", pattern)
    return patterns.from_braces("/" + pattern.removeprefix("/"), patterns.schema_of_regex)


def _service_views(service: Any) -> Iterator[tuple[list[str], bool, Any]]:
    for method, view, options in service.definitions:
        named = isinstance(view, str)
        yield [method.upper()], False, handlers.Method(options["klass"], view) if named else view


def _plain_views(introspector: Any, route: Any) -> Iterator[tuple[list[str], bool, Any]]:
    for view in introspector.related(route):
        if view.category_name != "views":
            continue
        target = view["callable"]
        if is_a(target, type):
            target = handlers.Method(target, view["attr"] or "__call__")
        stated = view["request_methods"] or route["request_methods"]
        if stated:
            yield [stated] if isinstance(stated, str) else list(stated), False, target
        else:
            yield *methods.infer(target), target
