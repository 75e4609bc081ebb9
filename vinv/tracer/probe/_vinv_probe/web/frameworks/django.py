"""Django, with Django REST framework and Django Ninja."""

import functools
import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import asgi, handlers, hooks, wsgi
from ..exchange import Exchange, observer, saw_argument, saw_crash
from ..objects import attributes, closure, lineage
from ..routes import methods, patterns
from ..routes.model import Found, SchemaPath, endpoints
from ..routes.patterns import Parts, Schema, Template

_SCHEMA_VIEWS = {
    "drf_spectacular.views.SpectacularAPIView",
    "rest_framework.schemas.views.SchemaView",
    "drf_yasg.views.SchemaView",
}
_NINJA_SCHEMA_VIEW = "ninja.openapi.views.openapi_json"
_MAX_INCLUDES = 20  # deep


def patch_wsgi(module: ModuleType) -> None:
    wsgi.patch_app_class(module.WSGIHandler)


def patch_asgi(module: ModuleType) -> None:
    asgi.patch_app_class(module.ASGIHandler)


def patch_dispatch(module: ModuleType) -> None:
    hooks.after(module.BaseHandler, "resolve_request", _note_route)
    hooks.before(module.BaseHandler, "process_exception_by_middleware", saw_argument)


def patch_exceptions(module: ModuleType) -> None:
    hooks.before(module, "response_for_exception", saw_argument)
    hooks.before(module, "handle_uncaught_exception", _note_crash)


def _note_crash(request: Any, resolver: Any, exc_info: Any) -> None:
    """Only here does the failure of a project's own 404 or 403 page show."""
    saw_crash(exc_info[1])


def patch_rest_framework(module: ModuleType) -> None:
    hooks.before(module.APIView, "handle_exception", saw_argument)


def patch_ninja(module: ModuleType) -> None:
    hooks.before(module.NinjaAPI, "on_exception", saw_argument)


@observer
def _note_route(exchange: Exchange, match: Any, _: object, request: Any) -> None:
    variants = _templates(tuple(entry.pattern for entry in match.tried[-1]))
    view = _ninja_operations(match.func).get(request.method, match.func)
    exchange.routed(patterns.best_match(variants, request.path_info).path, view)


@functools.lru_cache(maxsize=4096)
def _templates(chain: tuple[Any, ...]) -> list[Template]:
    return patterns.templates(*map(_variants, chain))


def _variants(pattern: Any) -> list[Parts]:
    kinds = lineage(type(pattern))
    if "django.urls.resolvers.RegexPattern" in kinds:
        return patterns.from_regex(str(pattern))
    converters = pattern.converters
    return [patterns.from_angles(str(pattern), lambda name: _schema_of(converters[name]))]


def _schema_of(converter: Any) -> Schema:
    if "django.urls.converters.UUIDConverter" in lineage(type(converter)):
        return patterns.UUID
    return patterns.schema_of_regex(converter.regex)


def routes(_: Any, prefix: Parts) -> Iterator[Found]:
    resolver = importlib.import_module("django.urls").get_resolver()
    return _walk(resolver.url_patterns, [[(*prefix, "/")]])


def _walk(entries: list[Any], outer: list[list[Parts]]) -> Iterator[Found]:
    for entry in entries:
        pieces = [*outer, _variants(entry.pattern)]
        if not hasattr(entry, "url_patterns"):
            yield from hooks.quietly(list, _endpoints(entry.callback, pieces)) or ()
        elif len(pieces) < _MAX_INCLUDES:
            yield from _walk(entry.url_patterns, pieces)


def _endpoints(view: Any, pieces: list[list[Parts]]) -> Iterator[Found]:
    handler = handlers.resolve(view, "GET")
    kinds = lineage(handler.owner) if handler.owner else set()
    first = patterns.templates(*pieces)[0]
    if "rest_framework.views.APIView" in kinds and "format" in first.parameters:
        return  # the same route again, with a suffix
    if kinds & _SCHEMA_VIEWS or handler.name == _NINJA_SCHEMA_VIEW:
        yield SchemaPath(first.path)
    elif operations := _ninja_operations(view):
        for method, function in operations.items():
            yield from endpoints([method], pieces, function, self_describing=True)
    else:
        allowed, guessed = _methods(handler, view)
        yield from endpoints(allowed, pieces, view, method_guessed=guessed)


def _methods(handler: handlers.Handler, view: Any) -> tuple[list[str], bool]:
    if handler.owner is None or not hasattr(handler.owner, "http_method_names"):
        return methods.infer(view)
    actions = next(filter(None, (attributes(layer).get("actions") for layer in handler.layers)), ())
    offered = [name.upper() for name in actions] or handlers.defined_methods(handler.owner)
    if "django.views.generic.base.RedirectView" in lineage(handler.owner):
        offered = ["GET"]
    if "django.views.generic.edit.ProcessFormView" in lineage(handler.owner):
        offered = [method for method in offered if method != "PUT"]  # an alias of POST
    allowed = [method for method in offered if method.lower() in handler.owner.http_method_names]
    return (allowed, False) if allowed else (["GET", "POST"], True)


def _ninja_operations(view: Any) -> dict[str, Any]:
    """Ninja gives Django one view for a path, and chooses among its operations itself."""
    if not str(getattr(view, "__module__", "")).startswith("ninja."):
        return {}
    while hasattr(view, "__wrapped__"):
        view = view.__wrapped__
    holder = getattr(view, "__self__", None)
    if holder is None and hasattr(view, "__closure__"):
        holder = closure(view).get("self")
    operations = getattr(holder, "operations", ())
    return {method: found.view_func for found in operations for method in found.methods}
