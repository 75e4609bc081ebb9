"""Makes a statement fail as its driver does when the database goes away."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from .. import config
from ..imports import when_imported
from .injecting import fault_due

_MESSAGE = "the connection to the database was lost (injected by vinv)"
_EXECUTE = ("execute", "executemany")

Breaker = Callable[[Any], Exception]


def _error_of(module: str, name: str = "OperationalError") -> Breaker:
    return lambda _: getattr(sys.modules[module], name)(_MESSAGE)


def _dialect_error(dialect: Any) -> Exception:
    error: Exception = dialect.dbapi.OperationalError(_MESSAGE)
    return error


_DRIVERS: list[tuple[str, str, tuple[str, ...], Breaker]] = [
    ("django.db.backends.utils", "CursorWrapper", ("_execute",), _error_of("django.db.utils")),
    ("sqlalchemy.engine.default", "DefaultDialect", ("do_execute",), _dialect_error),
    ("psycopg", "Cursor", _EXECUTE, _error_of("psycopg")),
    ("psycopg", "AsyncCursor", _EXECUTE, _error_of("psycopg")),
    ("aiosqlite", "Connection", _EXECUTE, _error_of("sqlite3")),
    (
        "asyncpg",
        "Connection",
        (*_EXECUTE, "fetch", "fetchrow", "fetchval"),
        _error_of("asyncpg", "ConnectionDoesNotExistError"),
    ),
]


@functools.cache
def install() -> None:
    for module, name, methods, breaker in _DRIVERS:
        when_imported(module, functools.partial(_patch_driver, name, methods, breaker))
    when_imported("sqlite3", _patch_sqlite)


def _patch_driver(name: str, methods: tuple[str, ...], breaker: Breaker, module: Any) -> None:
    _patch(getattr(module, name), methods, breaker)


def _patch(owner: type, methods: tuple[str, ...], breaker: Breaker) -> None:
    for name in methods:
        setattr(owner, name, _failing(getattr(owner, name), breaker))


def _failing(plain: Any, breaker: Breaker) -> Any:
    def execute(self: Any, *args: Any, **kwargs: Any) -> Any:
        if fault_due("database", ("error",)):
            raise breaker(self)
        return plain(self, *args, **kwargs)

    async def execute_async(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await execute(self, *args, **kwargs)

    return functools.wraps(plain)(execute_async if inspect.iscoroutinefunction(plain) else execute)


def _patch_sqlite(sqlite3: Any) -> None:
    """Its classes cannot be changed, so the user's code is given subclasses, as by the tracer."""
    if not config.spool_dir:
        _hand_out_subclasses(sqlite3)
    for base in (sqlite3.Connection, sqlite3.Cursor):
        for subclass in base.__subclasses__():
            _patch(subclass, _EXECUTE, _error_of("sqlite3"))


def _hand_out_subclasses(sqlite3: Any) -> None:
    cursor_class = type("Cursor", (sqlite3.Cursor,), {})

    def cursor(self: object, factory: type = cursor_class) -> object:
        return sqlite3.Connection.cursor(self, factory)

    connection_class = type("Connection", (sqlite3.Connection,), {"cursor": cursor})
    sqlite3.connect = functools.partial(sqlite3.connect, factory=connection_class)
