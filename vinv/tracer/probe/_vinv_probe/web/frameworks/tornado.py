"""Tornado, which is its own server."""

import functools
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ... import config
from .. import handlers, hooks
from ..asked import COOKIE, FILE, FORM, HEADER, QUERY, Inputs
from ..exchange import (
    DESCRIBE_HEADER,
    REQUEST_HEADER,
    Exchange,
    header_number,
    observer,
    saw_argument,
    starts_request,
)
from ..inputs import names
from ..objects import is_a, lineage
from ..routes import patterns, table
from ..routes.model import Found, Mounted, endpoints
from ..routes.patterns import Parts, Template

# A WSGI app behind this one runs in a task of its own, and has its own hooks.
_PASSED_ON = {"tornado.web.FallbackHandler"}
_NOT_HANDLERS = {"tornado.web.StaticFileHandler", "tornado.websocket.WebSocketHandler"}


def patch(module: ModuleType) -> None:
    handler = module.RequestHandler
    hooks.replace(handler, "_execute", _watch_request)
    hooks.before(handler, "_handle_request_exception", saw_argument)
    hooks.replace(handler, "flush", _watch_flush)
    if config.feedback_socket:
        hooks.before(handler, "_get_arguments", _note_argument)
        hooks.before(handler, "get_cookie", names(COOKIE))


def _watch_request(original: hooks.Function) -> hooks.Function:
    async def execute(handler: Any, transforms: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_own = not lineage(type(handler)) & _PASSED_ON
        if not is_own or not starts_request(at_server=True):
            return await original(handler, transforms, *args, **kwargs)
        request = handler.request
        number = describe = None
        if config.feedback_socket:
            number = header_number(request.headers.pop(REQUEST_HEADER, None))
            describe = header_number(request.headers.pop(DESCRIBE_HEADER, None))
        if describe is not None:
            table.describe(handler.application, describe)
            handler._transforms = transforms
            handler.set_status(204)
            return await handler.finish()
        exchange = Exchange(request.method, request.path, handler.application, number)
        hooks.quietly(_note_request, exchange, handler)
        try:
            return await original(handler, transforms, *args, **kwargs)
        finally:
            exchange.end()

    return execute


def _note_request(exchange: Exchange, handler: Any) -> None:
    exchange.has_framework = True
    if exchange.inputs:
        _note_inputs(exchange.inputs, handler.request)
    handler_class: Any = type(handler)
    variants = _templates(handler.application, handler_class)
    if variants:
        exchange.routed(patterns.best_match(variants, exchange.path).path, handler_class)


def _note_inputs(inputs: Inputs, request: Any) -> None:
    inputs.from_headers(request.query, request.headers)
    inputs.add(request.headers, HEADER)
    inputs.add(request.files, FILE)
    inputs.add(request.arguments, QUERY)
    inputs.add(request.query_arguments, QUERY)
    inputs.add(request.body_arguments, FORM)


@functools.lru_cache(maxsize=4096)
def _templates(app: Any, handler_class: type) -> list[Template]:
    rules = _rules(app.default_router)
    own = (variants for variants, target in rules if target is handler_class)
    return [found for variants in own for found in patterns.templates(variants)]


def _watch_flush(original: hooks.Function) -> hooks.Function:
    def flush(handler: Any, *args: Any, **kwargs: Any) -> Any:
        first = not handler._headers_written
        result = original(handler, *args, **kwargs)
        if first:
            hooks.quietly(_note_answer, handler)
        return result

    return flush


@observer
def _note_answer(exchange: Exchange, handler: Any) -> None:
    exchange.answered(handler.get_status(), handler._headers.get("Location", ""))


@observer
def _note_argument(
    exchange: Exchange, handler: Any, name: str, source: Any, *_: Any, **__: Any
) -> None:
    if exchange.inputs:
        exchange.inputs.looked_up(source, name)
        if source is handler.request.arguments and exchange.method != "GET":
            exchange.inputs.named.append((FORM, name))


def _rules(router: Any) -> Iterator[tuple[list[Parts], Any]]:
    for rule in router.rules:
        if is_a(rule.target, sys.modules["tornado.routing"].RuleRouter):
            yield from _rules(rule.target)
        elif hasattr(rule.matcher, "regex"):
            fallback = rule.target_kwargs.get("fallback")
            yield patterns.from_regex(rule.matcher.regex.pattern), fallback or rule.target


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    base = sys.modules["tornado.web"].RequestHandler
    for variants, target in _rules(app.default_router):
        if not is_a(target, type):
            yield Mounted(prefix, target)
        elif not lineage(target) & _NOT_HANDLERS:
            allowed = [
                method
                for method in handlers.HTTP_METHODS
                if getattr(target, method.lower()) is not getattr(base, method.lower())
            ]
            yield from endpoints(allowed, [[prefix], variants], target)
