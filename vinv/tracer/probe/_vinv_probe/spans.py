"""SQL statements and outbound HTTP calls, timed and tied to the line that made them."""

import contextlib
import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import frames, recorder, redact
from .imports import when_imported
from .segments import clock
from .statements import request_line, sql_shape

Describe = Callable[..., str]

_COROUTINE = 0x80  # a code flag

# An ORM calls a driver, and both are watched: only the outer call is a span.
_inside: ContextVar[bool] = ContextVar("vinv_span", default=False)


def _first(_: object, query: object = None, *args: object, **kwargs: object) -> str:
    query = query or kwargs.get("sql")
    if type(query) is bytes:
        query = query.decode("utf-8", "replace")
    return sql_shape(query) if isinstance(query, str) else "(a composed statement)"


def _after_cursor(_: object, *args: object, **kwargs: object) -> str:
    return _first(*args)


def _queued(_: object, function: Any, *args: object, **kwargs: object) -> str:
    """aiosqlite hands every operation to its thread through one method."""
    return _first(None, *args) if "execute" in function.__name__ else ""


def _urllib(_: object, http_class: object, request: Any, **kwargs: object) -> str:
    return request_line(request.get_method(), request.full_url)


def _urllib3(pool: Any, method: str, url: str, *args: object, **kwargs: object) -> str:
    return request_line(method, url if "://" in url[:8] else f"{_origin(pool)}{url}")


def _origin(pool: Any) -> str:
    port = "" if pool.port in (None, 80, 443) else f":{pool.port}"
    return f"{pool.scheme}://{pool.host}{port}"


def _httpx(_: object, request: Any) -> str:
    return request_line(request.method, str(request.url))


def _aiohttp(_: object, method: str, url: object, **kwargs: object) -> str:
    return request_line(method, str(url))


_EXECUTE = "execute executemany"
_DO_EXECUTE = "do_execute do_executemany do_execute_no_params"
# module, class, methods, kind of span, and how to describe a call from its arguments
_WATCHED: list[tuple[str, str, str, str, Describe]] = [
    ("django.db.backends.utils", "CursorWrapper", "_execute _executemany", "sql", _first),
    ("sqlalchemy.engine.default", "DefaultDialect", _DO_EXECUTE, "sql", _after_cursor),
    ("psycopg", "Cursor", _EXECUTE, "sql", _first),
    ("psycopg", "AsyncCursor", _EXECUTE, "sql", _first),
    ("asyncpg", "Connection", f"{_EXECUTE} fetch fetchrow fetchval", "sql", _first),
    ("aiosqlite", "Connection", "_execute", "sql", _queued),
    ("urllib.request", "AbstractHTTPHandler", "do_open", "http", _urllib),
    ("urllib3.connectionpool", "HTTPConnectionPool", "urlopen", "http", _urllib3),
    ("httpx", "HTTPTransport", "handle_request", "http", _httpx),
    ("httpx", "AsyncHTTPTransport", "handle_async_request", "http", _httpx),
    ("httpx2", "HTTPTransport", "handle_request", "http", _httpx),
    ("httpx2", "AsyncHTTPTransport", "handle_async_request", "http", _httpx),
    ("aiohttp.client", "ClientSession", "_request", "http", _aiohttp),
]


def install() -> None:
    for watched in _WATCHED:
        when_imported(watched[0], functools.partial(_watch, *watched[1:]))
    when_imported("sqlite3", _watch_sqlite)


def _watch(class_name: str, methods: str, kind: str, describe: Describe, module: object) -> None:
    owner = getattr(module, class_name)
    for name in methods.split():
        setattr(owner, name, _timed(getattr(owner, name), kind, describe))


def _timed(plain: Any, kind: str, describe: Describe) -> Any:
    def timed(*args: Any, **kwargs: Any) -> Any:
        span = _Span(kind, describe, args, kwargs)
        try:
            return plain(*args, **kwargs)
        except BaseException as error:
            span.fail(error)
            raise
        finally:
            span.finish()

    async def timed_async(*args: Any, **kwargs: Any) -> Any:
        span = _Span(kind, describe, args, kwargs)
        try:
            return await plain(*args, **kwargs)
        except BaseException as error:
            span.fail(error)
            raise
        finally:
            span.finish()

    is_coroutine = hasattr(plain, "__code__") and plain.__code__.co_flags & _COROUTINE
    return functools.wraps(plain)(timed_async if is_coroutine else timed)


class _Span:
    def __init__(self, kind: str, describe: Describe, args: Any, kwargs: Any) -> None:
        self.kind, self.text, self.failed = kind, "", False
        if not _inside.get() and not recorder.core.collecting():
            with contextlib.suppress(Exception):
                self.text = describe(*args, **kwargs)
        if self.text:
            _inside.set(True)
            self.start = clock()

    def fail(self, error: BaseException) -> None:
        self.failed = True
        frames.drop_own_frame(error)

    def finish(self) -> None:
        if not self.text:
            return
        duration = clock() - self.start
        _inside.set(False)
        with contextlib.suppress(Exception):
            at, (file, line) = recorder.position(), frames.calling_line()
            scope = recorder.live_scope(at)
            # With neither, it is a tool's own work, such as coverage.py saving its data.
            if file or scope.number:
                text = self.text
                if self.kind == "http":
                    text = redact.text(text, scope.known_secrets())
                origin = [scope.number, at.id, at.symbol, file, line]
                recorder.emit(["Span", self.kind, text, *origin, self.start, duration, self.failed])


def _watch_sqlite(sqlite3: Any) -> None:
    """Its classes are written in C and cannot be changed, so the user gets subclasses.

    Libraries that connect on the user's behalf get the real thing, and are watched above it.
    """
    plain_connect, plain_cursor = sqlite3.connect, sqlite3.Connection.cursor

    def subclass(base: type, **extra: object) -> type:
        names = [*_EXECUTE.split(), "executescript"]
        methods = {name: _timed(getattr(base, name), "sql", _first) for name in names}
        looks = {"__module__": base.__module__, "__slots__": ()}
        return type(base.__name__, (base,), {**methods, **looks, **extra})

    timed_cursor = subclass(sqlite3.Cursor)

    def cursor(self: object, factory: type = timed_cursor) -> object:
        return plain_cursor(self, factory)

    timed_connection = subclass(sqlite3.Connection, cursor=cursor)

    @functools.wraps(plain_connect)
    def connect(*args: Any, **kwargs: Any) -> object:
        if len(args) < 6 and frames.is_user(sys._getframe(1).f_code):
            kwargs.setdefault("factory", timed_connection)
        try:
            return plain_connect(*args, **kwargs)
        except BaseException as error:
            frames.drop_own_frame(error)
            raise

    sqlite3.connect = connect
