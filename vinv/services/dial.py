"""Connections to a service, which may live in a network of its own."""

import os
import socket
import threading

from vinv.messages.service import ServiceAccess
from vinv.sandbox.inside.keeper import SOCKETS_PER_BATCH

LENDING_SECONDS = 10.0


def borrow_sockets(dial_socket: str, *, ipv6: bool = False) -> list[socket.socket]:
    """Fresh TCP sockets that belong to a jail's network."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(LENDING_SECONDS)
        line.connect(dial_socket)
        line.sendall(b"6" if ipv6 else b"4")
        descriptors = socket.recv_fds(line, 1, SOCKETS_PER_BATCH)[1]
    if not descriptors:
        raise ConnectionError("The service's jail has ended.")
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    return [socket.socket(family, socket.SOCK_STREAM, 0, number) for number in descriptors]


class Dialer:
    """Safe to share between threads. Raises `OSError` as any connection attempt does."""

    def __init__(self, access: ServiceAccess) -> None:
        self._host, self._port, self._dial_socket = access.host, access.port, access.dial_socket
        self._spare: list[socket.socket] = []
        self._lock = threading.Lock()

    def connect(self, timeout: float | None) -> socket.socket:
        """A connected socket, with `timeout` still set."""
        if self._dial_socket is None:
            connection = socket.create_connection((self._host, self._port), timeout)
        else:
            with self._lock:
                if not self._spare:
                    self._spare = borrow_sockets(self._dial_socket, ipv6=":" in self._host)
                connection = self._spare.pop()
            try:
                connection.settimeout(timeout)
                connection.connect((self._host, self._port))
            except BaseException:
                connection.close()
                raise
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def accepts(self) -> bool:
        try:
            self.connect(timeout=1).close()
        except OSError:
            return False
        return True

    def close(self) -> None:
        with self._lock:
            while self._spare:
                self._spare.pop().close()
