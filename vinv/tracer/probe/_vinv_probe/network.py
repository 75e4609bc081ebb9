"""Refuses the app's connections, and names where they were going.

This sees Python's sockets only. C libraries and uvloop are held by the sandbox, if there is one.
"""

import _socket
import contextlib
import errno
import functools
import sys
import weakref
from typing import Any

from . import config, runs, safe

_REASON = "vinv blocked this connection"
_MOST_DESTINATIONS = 20
_LOOPBACK_NAMES = ("", "localhost", "::1", "::", "0.0.0.0")

_own_sockets: "weakref.WeakSet[Any]" = weakref.WeakSet()


def install() -> None:
    if config.block_network:
        sys.addaudithook(_audit)


def is_blocked(error: BaseException) -> bool:
    """Whether `error` comes of a refused connection, or a write to a read-only mount."""
    waiting: list[Any] = [error]
    for link in waiting:
        if issubclass(type(link), OSError) and link.errno == errno.EROFS:
            return True
        for argument in link.args[:4]:
            if type(argument) is str and _REASON in argument:
                return True
        grouped = link.exceptions if safe.type_name(type(link)).endswith("ExceptionGroup") else ()
        for cause in (link.__cause__, link.__context__, *link.args[:4], *grouped):
            if issubclass(type(cause), BaseException) and len(waiting) < 50:
                waiting.append(cause)
    return False


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _CHECKS:
        _CHECKS[event](*arguments)


def _check_connection(sock: Any, address: Any) -> None:
    if sock.family not in (_socket.AF_INET, _socket.AF_INET6) or type(address) is not tuple:
        return
    host, port = _as_text(address[0]), address[1]
    if not (_is_loopback(host) and (port in config.allowed_ports or port in _own_ports())):
        raise ConnectionRefusedError(errno.ECONNREFUSED, _refusal(host, port))


def _check_lookup(host: Any, port: Any = None, *_: object) -> None:
    """A query for a name leaves the machine too."""
    name = _as_text(host)
    is_address = ":" in name or name.replace(".", "").isdigit()
    if not is_address and not _is_loopback(name) and name != _socket.gethostname().lower():
        raise _socket.gaierror(_socket.EAI_NONAME, _refusal(name, port))


def _note_bind(sock: Any, _: object) -> None:
    with contextlib.suppress(TypeError):
        _own_sockets.add(sock)


_CHECKS: dict[str, Any] = {
    "socket.connect": _check_connection,
    "socket.sendto": _check_connection,
    "socket.sendmsg": _check_connection,
    "socket.getaddrinfo": _check_lookup,
    "socket.gethostbyname": _check_lookup,
    "socket.bind": _note_bind,
}


def _refusal(host: str, port: object) -> str:
    destination = f"{host}:{port}" if port else host
    run = runs.current()
    if run and destination not in run.blocked and len(run.blocked) < _MOST_DESTINATIONS:
        run.blocked += (destination,)
    return f"{_REASON} to {destination}"


def _as_text(host: Any) -> str:
    text = host.decode("ascii", "replace") if isinstance(host, bytes) else str(host or "")
    return text[:255].lower().encode("utf-8", "replace").decode()


def _is_loopback(host: str) -> bool:
    address = host.removeprefix("::ffff:")
    if address.startswith("127.") and address.replace(".", "").isdigit():
        return True
    return host in _LOOPBACK_NAMES or host in _loopback_aliases()


@functools.cache
def _loopback_aliases() -> set[str]:
    """A sandbox points the names of the app's databases at loopback here."""
    with contextlib.suppress(OSError), open("/etc/hosts", errors="replace") as hosts:
        entries = [line.partition("#")[0].lower().split() for line in hosts]
        return {name for e in entries if e and e[0].startswith(("127.", "::1")) for name in e[1:]}
    return set()


def _own_ports() -> set[int]:
    ports = set()
    for sock in list(_own_sockets):
        with contextlib.suppress(OSError):
            if sock.family in (_socket.AF_INET, _socket.AF_INET6):
                ports.add(sock.getsockname()[1])
    return ports
