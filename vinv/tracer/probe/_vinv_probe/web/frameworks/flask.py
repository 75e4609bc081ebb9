"""Flask, the API extensions that handle its errors, and Quart, which shares its design."""

import functools
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import asgi, handlers, hooks, wsgi
from ..exchange import Exchange, observer, saw_argument, saw_crash
from ..objects import lineage
from ..routes import patterns
from ..routes.model import Found, Mounted, SchemaPath, endpoints
from ..routes.patterns import Parts, Schema

_SCHEMA_FILE = re.compile(r"(openapi|swagger|spec)\w*\.(json|ya?ml)$")


def patch_flask(module: ModuleType) -> None:
    wsgi.patch_app_class(module.Flask)
    _patch_app(module.Flask, "flask")


def patch_quart(module: ModuleType) -> None:
    asgi.patch_app_class(module.Quart)
    _patch_app(module.Quart, "quart")


def patch_api(module: ModuleType) -> None:
    hooks.before(module.Api, "handle_error", saw_argument)


def _patch_app(app_class: type, package: str) -> None:
    @observer
    def note_route(exchange: Exchange, app: Any, *_: Any) -> None:
        request = sys.modules[package].request._get_current_object()
        if request.url_rule is not None and exchange.template is None:
            exchange.prefix = exchange.prefix or request.root_path
            view = app.view_functions[request.url_rule.endpoint]
            exchange.routed(_template(request.url_rule.rule), view)

    hooks.before(app_class, "full_dispatch_request", note_route)
    hooks.before(app_class, "handle_user_exception", saw_argument)
    hooks.before(app_class, "handle_exception", saw_crash)


@functools.lru_cache(maxsize=4096)
def _template(rule: str) -> str:
    return patterns.template(patterns.from_angles(rule, lambda _: patterns.TEXT)).path


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    for rule in app.url_map.iter_rules():
        view = app.view_functions.get(rule.endpoint)
        if view is None or rule.endpoint.rpartition(".")[2] == "static":
            continue
        schemas = {name: _schema_of(converter) for name, converter in rule._converters.items()}
        parts = prefix + patterns.from_angles(rule.rule, schemas.__getitem__)
        if _SCHEMA_FILE.search(rule.rule):
            yield SchemaPath(patterns.template(parts).path)
        yield from endpoints(rule.methods or handlers.HTTP_METHODS, [[parts]], view)
    for attribute in ("wsgi_app", "asgi_app"):  # where middleware and other apps are attached
        if attribute in vars(app):
            yield Mounted(prefix, vars(app)[attribute])


def _schema_of(converter: Any) -> Schema:
    kinds = {name.rpartition(".")[2] for name in lineage(type(converter))}
    if "NumberConverter" in kinds:
        schema = dict(patterns.INTEGER if "IntegerConverter" in kinds else patterns.NUMBER)
        if converter.signed:
            del schema["minimum"]
        bounds = {"minimum": converter.min, "maximum": converter.max}
        return schema | {name: bound for name, bound in bounds.items() if bound is not None}
    if "UUIDConverter" in kinds:
        return patterns.UUID
    if "PathConverter" in kinds:
        return patterns.PATH
    if "AnyConverter" in kinds and hasattr(converter, "items"):
        return {"type": "string", "enum": sorted(converter.items)}
    return patterns.schema_of_regex(converter.regex.replace("{1,}", "+"))
