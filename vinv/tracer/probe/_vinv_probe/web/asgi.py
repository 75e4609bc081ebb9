"""Follow a request through an ASGI app."""

import functools
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from .. import config
from ..recorder import OUTSIDE, now
from ..runs import end_run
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
_stand_ins: list[tuple[Any, hooks.Function, hooks.Function]] = []


class _Exchange(Exchange):
    send: Send  # the server's

    async def watched_send(self, message: dict[str, Any]) -> None:
        if self.status is None:
            if message.get("status") == 200 and self.number is None:
                self.status = 200
            elif message.get("type") == "http.response.start":
                hooks.quietly(_note_answer, self, message)
        try:
            await self.send(message)
        except OSError:
            self.client_left = True
            raise
        except Exception as error:  # such as an illegal header
            self.saw(error)
            raise


def _served(app: App) -> App:
    """A stand-in for the app that a server was given.

    Every request of a traced app passes here, so the usual path makes as few calls as it can.
    """

    async def follow(scope: Scope, receive: Any, send: Send) -> Any:
        if scope["type"] != "http" or not (now.get() is OUTSIDE or starts_request(at_server=True)):
            return await app(scope, receive, send)
        number = None
        if config.feedback_socket:
            number, describe = _take_our_headers(scope)
            if describe is not None:
                return await _answer_describe(app, describe, send)
        exchange = _Exchange(scope.get("method", ""), scope.get("path", ""), app, number)
        if number is not None and exchange.inputs:
            hooks.quietly(exchange.inputs.from_scope, scope)
        exchange.send = send
        try:
            return await app(scope, receive, exchange.watched_send)
        except BaseException as error:
            if not exchange.client_left:
                exchange.saw(error)
                exchange.crashed = isinstance(error, Exception)
            raise
        finally:
            unnamed = exchange.template is None and "route" in scope
            template = _template_of(scope["route"], scope) if unnamed else None
            if template and number is None and not exchange.sightings:  # nearly every request
                run, status = exchange.run, exchange.status
                run.request = None
                end_run(run, status == 500, status, f"{run.name} {exchange.prefix}{template}", None)
            else:
                if unnamed:
                    note_route(exchange, scope["route"], scope)
                exchange.end()

    return follow


def note_route(exchange: Exchange, route: Any, scope: Scope) -> None:
    template = _template_of(route, scope)
    if template is not None:
        exchange.routed(template, route.endpoint)


def _template_of(route: Any, scope: Scope) -> str | None:
    """Of the route that Starlette chose; a mount, having no endpoint, names no request."""
    try:
        # Recent FastAPI keeps included routers nested, and puts the full path in the scope.
        included = scope["fastapi"].get("effective_route_context") if "fastapi" in scope else None
        named = route if included is None or included.original_route is not route else included
        template = named.path_format
        return template if type(template) is str and hasattr(route, "endpoint") else None
    except Exception:
        return None


def serve(app: App) -> App:
    """Take over from the hooks that only stood in for a server that we do not know."""
    while _stand_ins:
        app_class, wrapper, original = _stand_ins.pop()
        if app_class.__call__ is wrapper:  # nobody has wrapped it since
            app_class.__call__ = original
    return _served(app)


def patch_app_class(app_class: type, until_served: bool = False) -> None:
    """Cover a framework's requests under servers and test clients that we do not know."""
    original: Any = app_class.__call__

    @functools.wraps(original)
    async def call(self: Any, scope: Scope, receive: Any, send: Send) -> Any:
        if scope["type"] == "http" and starts_request(at_server=False):
            return await _served(call.__get__(self))(scope, receive, send)
        exchange = current()
        if exchange is not None and not until_served:
            exchange.has_framework = True
        return await original(self, scope, receive, send)

    app_class.__call__ = call  # type: ignore[method-assign]
    if until_served:
        _stand_ins.append((app_class, call, original))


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
