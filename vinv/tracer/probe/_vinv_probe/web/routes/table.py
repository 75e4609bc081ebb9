"""An app's route table: sent to the exerciser, and used to name requests that no hook named."""

import json
import re
import threading
from types import MethodType
from typing import Any, NamedTuple

from .. import channel, handlers
from ..hooks import quietly
from . import fields
from .model import Endpoint, Field
from .search import Survey

_STATIC = re.compile(r"(?<![a-z])static(files)?(?![a-z])")


class Match(NamedTuple):
    path: str
    target: Any


_matchers: dict[int, list[tuple["re.Pattern[str]", Endpoint]]] = {}


def find(app: Any, method: str, path: str) -> Match | None:
    if type(app) is MethodType:  # made afresh for each request
        app = app.__self__
    if id(app) not in _matchers:
        _matchers[id(app)] = []  # a search that fails is not repeated for every request
        compiled = [(quietly(found.template.matcher), found) for found in Survey(app).endpoints]
        _matchers[id(app)] = [pair for pair in compiled if pair[0] is not None]
    for candidate in (path, path.removesuffix("/")):
        fitting = [found for matcher, found in _matchers[id(app)] if matcher.fullmatch(candidate)]
        for found in fitting:
            if found.method == method or found.method_guessed:
                return Match(found.template.path, found.target)
    return None


def describe(app: Any, number: int) -> None:
    # Off the event loop: Django's URLs may query the database as they are imported.
    threading.Thread(target=quietly, args=(_send_table, app, number), daemon=True).start()


def _send_table(app: Any, number: int) -> None:
    survey = Survey(app)
    routes: dict[tuple[str, str], dict[str, Any]] = {}
    for endpoint in survey.endpoints:
        unit = (endpoint.method, endpoint.template.path)
        if unit not in routes and (route := quietly(_route, endpoint)):
            routes[unit] = route
    channel.send(
        {
            "type": "RouteTable",
            "request": number,
            "framework": survey.framework or "unknown",
            "routes": list(routes.values()),
            "openapi_paths": list(dict.fromkeys(survey.schema_paths)),
        }
    )


def _route(endpoint: Endpoint) -> dict[str, Any] | None:
    """None for a route that only serves static files."""
    handler = handlers.resolve(endpoint.target, endpoint.method)
    parameters = endpoint.template.parameters
    is_conventional = not handler.traced or "/static" in endpoint.template.path
    if parameters and is_conventional and _STATIC.search(handler.name):
        return None
    inputs = [Field("path", name, schema, True) for name, schema in parameters.items()]
    if not endpoint.self_describing:
        inputs += quietly(fields.named_by, handler, endpoint.method) or []
    return {
        "method": endpoint.method,
        "path": endpoint.template.path,
        "handler": handler.frame,
        "handler_name": handler.name,
        "fields": [
            field._asdict() | {"schema": json.dumps(field.schema, default=str)} for field in inputs
        ],
        "method_guessed": endpoint.method_guessed,
    }
