"""Follow a request through a WSGI app, until its body is closed."""

import sys
from collections.abc import Callable, Iterable, Iterator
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

Environ = dict[str, Any]
App = Callable[[Environ, hooks.Function], Iterable[bytes]]

_OUR_KEYS = ["HTTP_" + name.upper().replace("-", "_") for name in (REQUEST_HEADER, DESCRIBE_HEADER)]


class Served:
    """Stands in for the app that a server was given."""

    def __init__(self, app: App) -> None:
        self.app: App = app.app if type(app) is Served else app

    def __call__(self, environ: Environ, start_response: hooks.Function) -> Iterable[bytes]:
        if not starts_request(at_server=True):
            return self.app(environ, start_response)
        return _serve(self.app, self.app, environ, start_response, at_server=True)


def patch_app_class(app_class: type) -> None:
    """Cover a framework's requests under servers and test clients that we do not know."""

    def make_wrapper(original: hooks.Function) -> hooks.Function:
        def call(self: Any, environ: Environ, start_response: hooks.Function) -> Any:
            if starts_request(at_server=False):
                return _serve(call.__get__(self), self, environ, start_response, at_server=False)
            exchange = current()
            if exchange is not None:
                exchange.has_framework = True
            return original(self, environ, start_response)

        return call

    hooks.replace(app_class, "__call__", make_wrapper)


def _serve(
    call: App, app: Any, environ: Environ, start_response: hooks.Function, at_server: bool
) -> Iterable[bytes]:
    number = describe = None
    if config.feedback_socket:
        number, describe = (header_number(environ.pop(key, None)) for key in _OUR_KEYS)
    if describe is not None:
        table.describe(app, describe)
        start_response("204 No Content", [])
        return []
    method, path = environ.get("REQUEST_METHOD", ""), environ.get("PATH_INFO", "")
    exchange = Exchange(method, path, app, number)
    if exchange.inputs:
        hooks.quietly(exchange.inputs.from_environ, environ)

    def watched_start_response(*args: Any, **kwargs: Any) -> Any:
        hooks.quietly(_note_answer, exchange, *args, **kwargs)
        try:
            return start_response(*args, **kwargs)
        except Exception as error:  # such as an illegal header
            exchange.saw(error)
            raise

    try:
        body = call(environ, watched_start_response)
    except BaseException as error:
        exchange.saw(error)
        exchange.end()
        raise
    if type(body) is environ.get("wsgi.file_wrapper"):  # servers know it by its class
        exchange.end()
        return body
    exchange.inside = False
    body_class = _SizedBody if hasattr(type(body), "__len__") else _Body
    return body_class(body, exchange, at_server)


def _note_answer(exchange: Exchange, status: str, headers: Any, exc_info: Any = None) -> None:
    code = int(status[:3])
    location = ""
    if code == 500 and not exchange.sightings:
        being_handled = (exc_info or sys.exc_info())[1]
        if being_handled is not None:
            exchange.saw(being_handled)
    elif 300 <= code < 400 and isinstance(headers, list):
        location = next((value for name, value in headers if name.lower() == "location"), "")
    exchange.answered(code, location)
    if exchange.number is not None and isinstance(headers, list):
        try:  # every server fails on this, but some only after they have closed the body
            for _, value in headers:
                value.encode("latin-1")
        except UnicodeEncodeError as error:
            exchange.saw(error)


class _Body:
    def __init__(self, body: Any, exchange: Exchange, at_server: bool) -> None:
        self._body = body
        self._exchange = exchange
        self._at_server = at_server
        self._chunks: Iterator[bytes] | None = None
        self._already_handled = sys.exc_info()[1]

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        exchange = self._exchange
        exchange.inside = True
        try:
            if self._chunks is None:
                self._chunks = iter(self._body)
            return next(self._chunks)
        except BaseException as error:
            if not isinstance(error, StopIteration):
                exchange.saw(error)
            if not self._at_server:  # test clients often forget to close
                exchange.end()
            raise
        finally:
            exchange.inside = False

    def close(self) -> None:
        exchange = self._exchange
        # Servers close from a `finally`, so this is what stopped them from writing the answer.
        failure = sys.exc_info()[1]
        is_new = failure is not self._already_handled
        if is_new and isinstance(failure, Exception) and not isinstance(failure, OSError):
            exchange.saw(failure)
        exchange.inside = True
        try:
            if hasattr(self._body, "close"):
                self._body.close()
        except Exception as error:
            exchange.saw(error)
            raise
        finally:
            exchange.end()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)


class _SizedBody(_Body):
    """Servers work out Content-Length for a body of one chunk."""

    def __len__(self) -> int:
        return len(self._body)
