"""Starlette and FastAPI."""

import functools
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ... import config
from .. import asgi, hooks
from ..exchange import Exchange, observer, saw_argument
from ..objects import lineage
from ..routes import methods, patterns
from ..routes.model import Found, Mounted, SchemaPath, endpoints
from ..routes.patterns import Parts

_DOCUMENTATION = "FastAPI.setup.<locals>."


def patch_application(module: ModuleType) -> None:
    asgi.patch_app_class(module.Starlette, until_served=True)


def patch_routing(module: ModuleType) -> None:
    hooks.before(module.Mount, "handle", _enter_mount)
    # Without feedback, it is enough to read the route from the scope once the request is over.
    if config.feedback_socket:
        hooks.before(module.Route, "handle", _enter_route)


def patch_fastapi_routing(module: ModuleType) -> None:
    if config.feedback_socket and "handle" in vars(module.APIRoute):
        hooks.before(module.APIRoute, "handle", _enter_route)


def patch_exception_handlers(module: ModuleType) -> None:
    hooks.before(module, "_lookup_exception_handler", saw_argument)


def patch_exception_middleware(module: ModuleType) -> None:
    hooks.before(module.ExceptionMiddleware, "_lookup_exception_handler", saw_argument)


@observer
def _enter_route(exchange: Exchange, route: Any, scope: asgi.Scope, *_: Any) -> None:
    asgi.note_route(exchange, route, scope)


@observer
def _enter_mount(exchange: Exchange, mount: Any, *_: Any) -> None:
    if exchange.template is None:
        exchange.prefix += _without_convertors(mount.path)


@functools.lru_cache(maxsize=256)
def _without_convertors(path: str) -> str:
    return re.sub(r"\{(\w+):\w+\}", r"{\1}", path)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    if getattr(app, "openapi_url", None):
        yield SchemaPath(patterns.template((*prefix, app.openapi_url)).path)
    flatten = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
    for route in flatten(app.routes):
        kinds = lineage(type(getattr(route, "original_route", route)))
        if "starlette.routing.Mount" in kinds:
            yield Mounted(prefix + _parts(route.path), route.app)
        elif "starlette.routing.Host" in kinds:
            yield Mounted(prefix, route.app)
        elif "starlette.routing.Route" in kinds:
            yield from _endpoints(route, prefix, "fastapi.routing.APIRoute" in kinds)


def _endpoints(route: Any, prefix: Parts, is_fastapi: bool) -> Iterator[Found]:
    if getattr(route.endpoint, "__qualname__", "").startswith(_DOCUMENTATION):
        return
    allowed, guessed = (route.methods, False) if route.methods else methods.infer(route.endpoint)
    yield from endpoints(
        allowed,
        [[prefix + _parts(route.path)]],
        route.endpoint,
        method_guessed=guessed,
        self_describing=is_fastapi,
    )


def _parts(path: str) -> Parts:
    return patterns.from_braces(path, _schema_of_convertor)


def _schema_of_convertor(name: str) -> patterns.Schema:
    convertor = sys.modules["starlette.convertors"].CONVERTOR_TYPES[name or "str"]
    return patterns.CONVERTERS.get(name) or patterns.schema_of_regex(convertor.regex)
