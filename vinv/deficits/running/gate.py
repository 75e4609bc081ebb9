"""The only way out of a task's sandbox: an HTTP proxy that lets through the hosts of a policy."""

import contextlib
import fnmatch
import ipaddress
import selectors
import socket
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

LONGEST_HEAD = 65536
CONNECT_SECONDS = 30.0


@dataclass(frozen=True)
class Policy:
    hosts: Sequence[str] = ()  # as Harbor writes them, or `host:port`
    public: bool = False

    def allows(self, host: str, port: int) -> bool:
        return self.public or any(_matches(entry.lower(), host, port) for entry in self.hosts)


def _matches(entry: str, host: str, port: int) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry)
    is_wildcard = entry.startswith("*.") and fnmatch.fnmatchcase(host, entry)
    return is_wildcard or entry in (host, f"{host}:{port}")


class Gate:
    """Serves from threads of this process, on sockets that may belong to a jail's network."""

    def __init__(self) -> None:
        self.policy = Policy()
        self.refused: set[str] = set()
        self._closed, self._closing = socket.socketpair()
        self._threads: list[threading.Thread] = []

    def proxy(self, listener: socket.socket) -> None:
        self._start(listener, self._proxy)

    def forward(self, listener: socket.socket, host: str) -> None:
        """To the same port outside. Clients pass over a proxy for loopback addresses."""
        port = listener.getsockname()[1]
        self._start(listener, lambda caller: self._join(caller, host, port, b"", b""))

    def close(self) -> None:
        self._closing.close()
        for thread in self._threads:
            thread.join()
        self._closed.close()

    def _start(self, listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        def serve(caller: socket.socket) -> None:
            with caller, contextlib.suppress(OSError, ValueError):
                handle(caller)

        def accept() -> None:
            with listener, selectors.DefaultSelector() as waiting:
                waiting.register(listener, selectors.EVENT_READ)
                waiting.register(self._closed, selectors.EVENT_READ)
                while all(key.fileobj is listener for key, _ in waiting.select()):
                    threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()

        listener.listen()
        self._threads.append(threading.Thread(target=accept, daemon=True))
        self._threads[-1].start()

    def _proxy(self, caller: socket.socket) -> None:
        received = b""
        while b"\r\n\r\n" not in received:
            if len(received) > LONGEST_HEAD or not (more := caller.recv(4096)):
                return
            received += more
        line, _, rest = received.partition(b"\r\n")
        method, target, version = line.decode("ascii").split()
        if method == "CONNECT":
            url, early = urlsplit(f"//{target}"), received.partition(b"\r\n\r\n")[2]
            self._join(
                caller, url.hostname or "", url.port or 443, early, b"HTTP/1.1 200 OK\r\n\r\n"
            )
        else:
            url = urlsplit(target)
            path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
            request = f"{method} {path} {version}\r\n".encode() + rest
            self._join(caller, url.hostname or "", url.port or 80, request, b"")

    def _join(
        self, caller: socket.socket, host: str, port: int, opening: bytes, reply: bytes
    ) -> None:
        if not self.policy.allows(host, port):
            self.refused.add(host)
            caller.sendall(b"HTTP/1.1 403 Not allowed by the task\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection((host, port), CONNECT_SECONDS) as server:
            server.settimeout(None)
            caller.sendall(reply)
            server.sendall(opening)
            threading.Thread(target=_pump, args=(caller, server), daemon=True).start()
            _pump(server, caller)


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
