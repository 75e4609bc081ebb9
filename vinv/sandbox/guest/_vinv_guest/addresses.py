"""Leads clients to the throwaway servers when those cannot be at the expected address."""

from __future__ import annotations

import contextlib
import functools
import socket
import sys
from collections.abc import Callable
from typing import Any

from .imports import after_import

LOOPBACK = "127.0.0.1"
LOOPBACK_NAMES = ("localhost", LOOPBACK, "::1", "0.0.0.0", "")
BLOCKED = "vinv blocked this connection"  # The probe knows a refusal by these words.
REFUSAL = "vinv's containment cannot stop {} from reaching a real server on this machine"
# These connect from native code, where no audit hook sees it.
NATIVE_CLIENTS = frozenset(
    {"MySQLdb", "_mysql_connector", "mariadb", "pyodbc", "pymssql", "cx_Oracle", "ibm_db"}
    | {"pylibmc", "confluent_kafka", "psycopg2cffi", "psqlpy", "pgdb", "pycurl", "uvloop"}
)


def install(settings: dict[str, Any]) -> None:
    if moves := {(_canonical(host), str(port)): to for host, port, to in settings["moves"]}:
        _move_sockets(moves)
    given_up = {(_canonical(host), str(port)): to for host, port, to in settings["disposable"]}
    repoint = _PostgresDrivers(settings["postgres"], given_up).repoint
    after_import({"psycopg": repoint, "psycopg2": repoint})
    if settings["guard_drivers"]:
        sys.meta_path.insert(0, _NoNativeClients())


def _canonical(host: object) -> str:
    name = host.decode("ascii", "replace") if isinstance(host, bytes) else str(host)
    return LOOPBACK if name.lower() in LOOPBACK_NAMES else name.lower()


def _move_sockets(moves: dict[tuple[str, str], int]) -> None:
    def moved(address: Any) -> Any:
        if isinstance(address, tuple) and len(address) >= 2:
            port = moves.get((_canonical(address[0]), str(address[1])))
            return (LOOPBACK, port) if port else address
        return address

    def moving(connect: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, address: connect(self, moved(address))

    look_up = socket.getaddrinfo

    @functools.wraps(look_up)
    def getaddrinfo(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        return look_up(*moved((host, port)), *args, **kwargs)

    socket.getaddrinfo = getaddrinfo
    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, moving(getattr(socket.socket, name)))


class _NoNativeClients:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in NATIVE_CLIENTS:
            raise ImportError(REFUSAL.format(name), name=name)


class _PostgresDrivers:
    def __init__(self, postgres: int | None, disposable: dict[tuple[str, str], int]) -> None:
        self._postgres, self._disposable = postgres, disposable

    def repoint(self, driver: Any) -> None:
        if driver.__name__ == "psycopg2":
            driver.connect = self._repointed(driver, driver.connect, driver.extensions.parse_dsn)
            return
        parse = driver.conninfo.conninfo_to_dict
        for kind in (driver.Connection, driver.AsyncConnection):
            kind.connect = classmethod(self._repointed(driver, kind.connect.__func__, parse))
        driver.connect = driver.Connection.connect

    def _repointed(self, driver: Any, connect: Any, parse: Callable[[str], Any]) -> Any:
        @functools.wraps(connect)
        def repointed(*args: Any, **kwargs: Any) -> Any:
            texts = (*args, kwargs.get("dsn"), kwargs.get("conninfo"))
            asked = {**parse(next((t for t in texts if isinstance(t, str)), "")), **kwargs}
            address = (_canonical(asked.get("host") or ""), str(asked.get("port") or 5432))
            if (port := self._disposable.get(address, self._postgres)) is None:
                raise driver.OperationalError(_refuse(*address))
            # In both drivers, keywords win over the connection string.
            there = {"host": LOOPBACK, "hostaddr": LOOPBACK, "port": port, "sslmode": "prefer"}
            return connect(*args, **{**kwargs, **there})

        return repointed


def _refuse(host: str, port: str) -> str:
    """Announces the attempt as Python's sockets do, so that the tracer's probe can list it."""
    with contextlib.suppress(OSError), socket.socket() as stand_in:
        sys.audit("socket.connect", stand_in, (host, port))
    return f"{BLOCKED} to {host}:{port}"
