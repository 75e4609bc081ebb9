"""Follow a request through an ASGI app."""

import sys
from collections.abc import Awaitable, Callable
from typing import Any

from .. import config, runs
from . import hooks
from .exchange import (
    DESCRIBE_HEADER,
    REQUEST_HEADER,
    Exchange,
    header_number,
    starts_request,
)
from .routes import table

Scope = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
App = Callable[[Scope, Any, Send], Awaitable[Any]]

_OUR_HEADERS = (REQUEST_HEADER.encode(), DESCRIBE_HEADER.encode())


class Served:
    """Stands in for the app that a server was given.

    Every request of a traced app passes here, so the usual path makes as few calls as it can.
    """

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Any, send: Send) -> Any:
        if scope["type"] != "http" or not starts_request(at_server=True):
            return await self.app(scope, receive, send)
        number = None
        if config.feedback_socket:
            number, describe = _take_our_headers(scope)
            if describe is not None:
                return await _answer_describe(self.app, describe, send)
        exchange = Exchange(scope.get("method", ""), scope.get("path", ""), self.app, number)
        if number is not None and exchange.inputs:
            hooks.quietly(exchange.inputs.from_scope, scope)

        async def watched_send(message: dict[str, Any]) -> None:
            if exchange.status is None:
                if message.get("status") == 200 and number is None:
                    exchange.status = 200
                elif message.get("type") == "http.response.start":
                    hooks.quietly(_note_answer, exchange, message)
            try:
                await send(message)
            except OSError:
                exchange.client_left = True
                raise
            except Exception as error:  # such as an illegal header
                exchange.saw(error)
                raise

        try:
            return await self.app(scope, receive, watched_send)
        except BaseException as error:
            if not exchange.client_left:
                exchange.saw(error)
                exchange.crashed = isinstance(error, Exception)
            raise
        finally:
            exchange.end()


def patch_app_class(app_class: type) -> None:
    """Cover a framework's requests under servers and test clients that we do not know."""

    def make_wrapper(original: hooks.Function) -> hooks.Function:
        async def call(self: Any, scope: Scope, receive: Any, send: Send) -> Any:
            run = runs.current()
            if run is not None and run.request is not None and run.request.inside:
                run.request.has_framework = True
            elif scope["type"] == "http" and starts_request(at_server=False):
                return await Served(call.__get__(self))(scope, receive, send)
            return await original(self, scope, receive, send)

        return call

    hooks.replace(app_class, "__call__", make_wrapper)


async def _answer_describe(app: App, number: int, send: Send) -> None:
    table.describe(app, number)
    await send({"type": "http.response.start", "status": 204, "headers": []})
    await send({"type": "http.response.body"})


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
