"""Follow a request through an ASGI app."""

import sys
from collections.abc import Awaitable, Callable
from typing import Any

from .. import config
from . import hooks
from .exchange import (
    DESCRIBE_HEADER,
    REQUEST_HEADER,
    Exchange,
    current,
    header_number,
    starts_request,
)
from .routes import table

Scope = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
App = Callable[[Scope, Any, Send], Awaitable[Any]]

_OUR_HEADERS = (REQUEST_HEADER.encode(), DESCRIBE_HEADER.encode())


class Served:
    """Stands in for the app that a server was given."""

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Any, send: Send) -> Any:
        if scope["type"] != "http" or not starts_request(at_server=True):
            return await self.app(scope, receive, send)
        return await _serve(self.app, self.app, scope, receive, send)


def patch_app_class(app_class: type) -> None:
    """Cover a framework's requests under servers and test clients that we do not know."""

    def make_wrapper(original: hooks.Function) -> hooks.Function:
        async def call(self: Any, scope: Scope, receive: Any, send: Send) -> Any:
            if scope["type"] == "http" and starts_request(at_server=False):
                return await _serve(call.__get__(self), self, scope, receive, send)
            exchange = current()
            if exchange is not None:
                exchange.has_framework = True
            try:
                return await original(self, scope, receive, send)
            except Exception as error:
                if exchange is not None:
                    exchange.saw(error)
                raise

        return call

    hooks.replace(app_class, "__call__", make_wrapper)


async def _serve(call: App, app: Any, scope: Scope, receive: Any, send: Send) -> Any:
    number, describe = _take_our_headers(scope) if config.feedback_socket else (None, None)
    if describe is not None:
        table.describe(app, describe)
        await send({"type": "http.response.start", "status": 204, "headers": []})
        return await send({"type": "http.response.body"})
    exchange = Exchange(scope.get("method", ""), scope.get("path", ""), app, number)
    if exchange.inputs:
        hooks.quietly(exchange.inputs.from_scope, scope)
    refused: list[OSError] = []

    async def watched_send(message: dict[str, Any]) -> None:
        if message.get("type") == "http.response.start":
            hooks.quietly(_note_answer, exchange, message)
        try:
            await send(message)
        except OSError as error:  # the client left
            refused.append(error)
            raise
        except Exception as error:
            exchange.saw(error)
            raise

    try:
        return await call(scope, receive, watched_send)
    except BaseException as error:
        exchange.saw(error)
        exchange.crashed = isinstance(error, Exception) and not refused
        raise
    finally:
        if refused:
            exchange.sightings = tuple(s for s in exchange.sightings if not s.late)
        exchange.end()


def _note_answer(exchange: Exchange, message: dict[str, Any]) -> None:
    status = int(message["status"])
    location = b""
    if status >= 400 and not exchange.sightings:
        being_handled = sys.exc_info()[1]  # error pages are usually sent from an `except` block
        if being_handled is not None:
            exchange.saw(being_handled)
    elif 300 <= status < 400 and isinstance(message.get("headers"), list):
        location = next((v for k, v in message["headers"] if k.lower() == b"location"), b"")
    exchange.answered(status, location.decode("latin-1"))


def _take_our_headers(scope: Scope) -> tuple[int | None, int | None]:
    ours = {name: value for name, value in scope.get("headers", ()) if name in _OUR_HEADERS}
    if ours:
        scope["headers"] = [pair for pair in scope["headers"] if pair[0] not in ours]
    return header_number(ours.get(_OUR_HEADERS[0])), header_number(ours.get(_OUR_HEADERS[1]))
