"""aiohttp, which is its own server."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ... import config
from .. import hooks
from ..asked import COOKIE, FORM, HEADER, QUERY, Place
from ..exchange import (
    DESCRIBE_HEADER,
    REQUEST_HEADER,
    Exchange,
    current,
    header_number,
    observer,
    starts_request,
)
from ..routes import methods, patterns, table
from ..routes.model import Found, endpoints
from ..routes.patterns import Parts

_OUR_HEADERS = (REQUEST_HEADER, DESCRIBE_HEADER)


def patch_server(module: ModuleType) -> None:
    hooks.replace(module.RequestHandler, "_handle_request", _watch_request)
    hooks.before(module.RequestHandler, "finish_response", _note_answer)
    hooks.before(module.RequestHandler, "handle_error", _note_error)


def patch_router(module: ModuleType) -> None:
    hooks.after(module.UrlDispatcher, "resolve", _note_route)


def _watch_request(original: hooks.Function) -> hooks.Function:
    async def handle(connection: Any, request: Any, start_time: Any, *handler: Any) -> Any:
        if not starts_request(at_server=True):
            return await original(connection, request, start_time, *handler)
        app = getattr(handler[0] if handler else connection._request_handler, "__self__", None)
        ours = hooks.quietly(_take_our_headers, request) if config.feedback_socket else None
        number, describe = ours or (None, None)
        if describe is not None:
            table.describe(app, describe)
            response = sys.modules["aiohttp.web_response"].Response(status=204)
            return await connection.finish_response(request, response, start_time)
        exchange = Exchange(request.method, request.path, app, number)
        exchange.has_framework = True
        if exchange.inputs:
            hooks.quietly(exchange.inputs.from_headers, request.query_string, request.headers)
            exchange.inputs.add_later(lambda: _sources(request))
        try:
            return await original(connection, request, start_time, *handler)
        except ConnectionError:  # how it abandons an answer that has begun
            raise
        except Exception as error:
            exchange.saw(error)
            raise
        finally:
            exchange.end()

    return handle


def _take_our_headers(request: Any) -> list[int | None] | None:
    if not any(name in request.headers for name in _OUR_HEADERS):
        return None
    headers = request.headers.copy()
    numbers = [header_number(headers.pop(name, None)) for name in _OUR_HEADERS]
    raw = tuple(p for p in request.raw_headers if p[0].decode().lower() not in _OUR_HEADERS)
    request._headers = type(request.headers)(headers)
    request._message = request._message._replace(headers=request._headers, raw_headers=raw)
    for cached in ("headers", "raw_headers", "message"):
        request._cache.pop(cached, None)
    return numbers


def _sources(request: Any) -> list[tuple[Any, Place]]:
    return [
        (request.query, QUERY),
        (request._post, FORM),
        (request.headers, HEADER),
        (request._cache.get("cookies"), COOKIE),
    ]


@observer
def _note_error(
    exchange: Exchange, connection: Any, _: object, __: int, error: BaseException | None = None
) -> None:
    client_left = connection.transport is None or connection.transport.is_closing()
    if error is not None and not (client_left and isinstance(error, ConnectionError)):
        exchange.saw(error)


@observer
def _note_answer(exchange: Exchange, _: object, request: Any, response: Any, *__: Any) -> None:
    if isinstance(response, BaseException):
        exchange.saw(response)
    if hasattr(response, "status"):
        exchange.answered(response.status, response.headers.get("location", ""))
    else:
        exchange.saw(TypeError(f"the handler returned {type(response).__name__}, not a response"))
        exchange.answered(500)


def _note_route(match: Any, *_: Any) -> None:
    exchange = current()
    if exchange is not None and match.route.resource is not None:
        exchange.routed(match.route.resource.canonical, match.route.handler)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    for route in app.router.routes():  # includes those of sub-applications, with their prefixes
        info = route.resource.get_info()
        if "directory" in info:
            continue
        regex = info.get("pattern")
        variants: list[Parts] = patterns.from_regex(regex.pattern) if regex else [(info["path"],)]
        any_method = route.method == "*"
        allowed, guessed = methods.infer(route.handler) if any_method else ([route.method], False)
        if allowed != ["HEAD"]:
            yield from endpoints(
                allowed, [[prefix], variants], route.handler, method_guessed=guessed
            )
