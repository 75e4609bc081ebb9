"""Sends one request at a time and says how it ended. Never follows a redirect."""

import contextlib
import functools
import secrets
import selectors
import socket
import ssl
from collections.abc import Callable
from time import monotonic

from vinv.exercise.wire.channel import FeedbackChannel
from vinv.exercise.wire.reply import Reply
from vinv.exercise.wire.request import SAFE_METHODS, Request
from vinv.exercise.wire.response import MAX_RESPONSE_BYTES, ResponseReader
from vinv.messages.errors import VinvError
from vinv.messages.feedback import DESCRIBE_HEADER, REQUEST_HEADER, RouteTable
from vinv.messages.service import ServiceAccess
from vinv.services.dial import Dialer

# Servers close idle connections after two seconds or more; an older one is not worth the race.
_MAX_IDLE_S = 1.0
_QUICK_ACK: int | None = getattr(socket, "TCP_QUICKACK", None)  # only Linux has it
_EVENT_STREAM_S = 0.25
_FEEDBACK_WAIT_S = 2.0
_AFTER_A_FAULT_S = 1.0  # some servers then neither answer nor close
_BRIEF_WAIT_S = 0.05
_TABLE_FOLLOWS = 204
_SILENT_REQUESTS = 3  # with no feedback at all by then, the probe does not know this framework
_REFUSED_BY_THE_SERVER = frozenset({400, 413, 414, 431, 501, 505})
_tls_context = functools.cache(ssl.create_default_context)


class Client:
    """Not thread-safe. Only one client can listen for a service's feedback at a time."""

    def __init__(self, access: ServiceAccess) -> None:
        self._access = access
        self._host = host_header(access)
        self._dialer = Dialer(access)
        self._selector = selectors.DefaultSelector()
        path = access.feedback_socket
        self._channel = FeedbackChannel(path, self._selector) if path else None
        self._connection: socket.socket | None = None
        self._used_at = 0.0
        # An app may still be working on a request from the client before this one.
        self._number = secrets.randbelow(2**20) * 2**30
        self._patience = _SILENT_REQUESTS
        self._heard = False
        self.requests = 0
        self.latest: Request | None = None

    def send(self, request: Request, timeout: float) -> Reply:
        self.latest = request
        reused = self._reusable()
        reply = self._attempt(request, timeout)
        unseen = reply.outcome == "dropped" and not reply.status and reply.feedback is None
        if reused and unseen and request.method in SAFE_METHODS:
            # The server may have closed the idle connection as we wrote. Only a read is repeated.
            again = self._attempt(request, timeout)
            return reply if again.outcome == "unreachable" else again
        return reply

    def describe(self, timeout: float = 30.0) -> RouteTable | None:
        """The live app's routes; None if it is untraced or the probe does not know its kind."""
        if (channel := self._channel) is None:
            return None
        self._reusable()
        reply = self._exchange(Request("GET", "/"), DESCRIBE_HEADER, timeout)
        if reply.outcome != "unreachable":
            # The probe answers at once, and may then have to import all of the app's views.
            wait_s = timeout if reply.status == _TABLE_FOLLOWS else _FEEDBACK_WAIT_S
            self._listen_until(lambda: channel.table is not None, wait_s)
        self._heard |= channel.table is not None
        return channel.table

    def disconnect(self) -> None:
        if self._connection is not None:
            self._selector.unregister(self._connection)
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        self.disconnect()
        if self._channel is not None:
            self._channel.close()
        self._selector.close()
        self._dialer.close()

    def _attempt(self, request: Request, timeout: float) -> Reply:
        reply = self._exchange(request, REQUEST_HEADER, timeout)
        if reply.outcome == "unreachable":
            return reply
        self.requests += 1
        if self._channel is not None:
            self._join_feedback(reply, self._channel)
        # After a fault, servers close the connection without having said that they will.
        fault = reply.feedback and reply.feedback.fault
        if reply.status >= 500 or (fault and not fault.deliberate):
            self.disconnect()
        return reply

    def _join_feedback(self, reply: Reply, channel: FeedbackChannel) -> None:
        if channel.feedback is None:
            self._listen_until(lambda: channel.feedback is not None, self._feedback_wait(reply))
        reply.feedback, reply.stack = channel.feedback, channel.stack
        self._heard |= reply.feedback is not None
        self._patience -= 1

    def _feedback_wait(self, reply: Reply) -> float:
        if not self._heard and self._patience <= 0:
            return 0.0
        if reply.outcome == "timeout" or reply.truncated:
            return 0.0
        if reply.status in _REFUSED_BY_THE_SERVER and self._connection is None:
            return _BRIEF_WAIT_S  # the app may never have seen it
        return _FEEDBACK_WAIT_S / 4 if reply.outcome == "dropped" else _FEEDBACK_WAIT_S

    def _exchange(self, request: Request, header: str, timeout: float) -> Reply:
        try:
            connection = self._connection or self._connect(timeout)
        except (OSError, VinvError) as error:
            return Reply("unreachable", f"cannot connect: {error}")
        self._number += 1
        own_headers = ""
        if self._channel is not None:
            self._channel.expect(self._number)
            own_headers = f"{header}: {self._number}\r\n"
        data = request.to_bytes(self._host, self._access.base_path, own_headers)
        started = monotonic()
        _write(connection, data, timeout)
        reader = ResponseReader(request.method)
        reply = self._read(connection, reader, started + timeout, timeout)
        self._used_at = monotonic()
        reply.seconds = self._used_at - started
        if not (reader.complete and reader.keep_alive):
            self.disconnect()
        return reply

    def _read(
        self, connection: socket.socket, reader: ResponseReader, deadline: float, timeout: float
    ) -> Reply:
        heard_at = 0.0
        while not reader.complete and reader.received < MAX_RESPONSE_BYTES:
            if (remaining := deadline - monotonic()) <= 0:
                if self._app_gave_up():
                    return reader.reply("dropped", "the app failed, and its answer never ended")
                flowing = reader.status and deadline - heard_at < timeout / 2
                if flowing or reader.is_event_stream:
                    break
                return reader.reply("timeout", f"no answer within {timeout:g} s")
            if not self._poll(remaining) or (data := _receive(connection)) is None:
                if self._app_gave_up():
                    deadline = min(deadline, monotonic() + _AFTER_A_FAULT_S)
                continue
            if not data:
                reader.end_of_stream()
                reader.keep_alive = False
                if reader.complete:
                    break
                return reader.reply("dropped", "the connection closed before the answer ended")
            reader.feed(data)
            if reader.garbled:
                return reader.reply("dropped", reader.garbled)
            heard_at = monotonic()
            if not reader.complete:
                _acknowledge(connection)
            if reader.is_event_stream:
                deadline = min(deadline, heard_at + _EVENT_STREAM_S)
        return reader.reply("answered")

    def _app_gave_up(self) -> bool:
        feedback = self._channel and self._channel.feedback
        return bool(feedback and feedback.fault and not feedback.fault.deliberate)

    def _poll(self, timeout: float) -> bool:
        """Take in what the probe has sent, and say whether the connection is readable."""
        readable = False
        for key, _ in self._selector.select(timeout):
            if key.data is None:
                readable = True
            else:
                key.data(key.fileobj)
        return readable

    def _listen_until(self, done: Callable[[], bool], timeout: float) -> None:
        deadline = monotonic() + timeout
        while not done():
            remaining = deadline - monotonic()
            if self._poll(max(remaining, 0)):
                self.disconnect()
            if remaining <= 0:
                return

    def _reusable(self) -> bool:
        """Anything to read between requests means that the server has closed, or misframed."""
        if self._connection and (monotonic() - self._used_at > _MAX_IDLE_S or self._poll(0)):
            self.disconnect()
        return self._connection is not None

    def _connect(self, timeout: float) -> socket.socket:
        connection = self._dialer.connect(timeout)
        if self._access.tls:
            connection = _tls_context().wrap_socket(connection, server_hostname=self._access.host)
        connection.setblocking(False)
        self._selector.register(connection, selectors.EVENT_READ)
        self._connection = connection
        return connection


def host_header(access: ServiceAccess) -> str:
    host = f"[{access.host}]" if ":" in access.host else access.host
    return host if access.port == (443 if access.tls else 80) else f"{host}:{access.port}"


def _write(connection: socket.socket, data: bytes, timeout: float) -> None:
    # A server may answer and close before it has read everything; reading will tell.
    with contextlib.suppress(OSError):
        try:
            sent = connection.send(data)
        except (BlockingIOError, ssl.SSLWantWriteError):
            sent = 0
        if sent < len(data):
            connection.settimeout(timeout)
            try:
                connection.sendall(data[sent:])
            finally:
                connection.setblocking(False)


def _acknowledge(connection: socket.socket) -> None:
    """A server that writes its headers first holds the body back until they are acknowledged.

    Left to the kernel, that takes 40 ms on every kept-alive request to Django's own server.
    """
    if _QUICK_ACK is not None:
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)


def _receive(connection: socket.socket) -> bytes | None:
    """None if there is nothing yet; empty once the connection is over."""
    try:
        return connection.recv(2**16)
    except (BlockingIOError, ssl.SSLWantReadError):
        return None
    except OSError:
        return b""
