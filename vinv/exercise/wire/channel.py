"""The exerciser's end of the probe's feedback socket."""

import contextlib
import os
import selectors
import socket

import msgspec

from vinv.messages.errors import VinvError
from vinv.messages.feedback import Feedback, RouteTable, Stack

MAX_FRAME_BYTES = 64 * 2**20

_decoder = msgspec.json.Decoder(Feedback | Stack | RouteTable)


class FeedbackChannel:
    """Holds what the app's processes have said about the one request in hand.

    It shares the client's selector, so an app is never stuck writing a frame while the client
    waits for its answer. Each registration's data is the function to call when it is readable.
    """

    def __init__(self, path: str, selector: selectors.BaseSelector) -> None:
        self._selector = selector
        self._buffers: dict[socket.socket, bytearray] = {}
        self._listener = _listen(path)
        selector.register(self._listener, selectors.EVENT_READ, self._accept)
        self.expect(0)

    def expect(self, request: int) -> None:
        self._request = request
        self.feedback: Feedback | None = None
        self.stack: Stack | None = None
        self.table: RouteTable | None = None

    def close(self) -> None:
        for connection in (*self._buffers, self._listener):
            self._drop(connection)

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            connection, _ = listener.accept()
            connection.setblocking(False)
            self._buffers[connection] = bytearray()
            self._selector.register(connection, selectors.EVENT_READ, self._read)

    def _read(self, connection: socket.socket) -> None:
        try:
            data = connection.recv(2**16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        buffer = self._buffers[connection]
        buffer += data
        while len(buffer) >= (end := 4 + int.from_bytes(buffer[:4])):
            self._take(buffer[4:end])
            del buffer[:end]
        if not data or len(buffer) > MAX_FRAME_BYTES:
            self._drop(connection)

    def _take(self, frame: bytearray) -> None:
        try:
            message = _decoder.decode(frame)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return  # the app can write to this socket too
        if message.request != self._request:
            return
        if isinstance(message, Feedback):
            self.feedback = message
        elif isinstance(message, Stack):
            self.stack = message
        else:
            self.table = message

    def _drop(self, connection: socket.socket) -> None:
        self._selector.unregister(connection)
        self._buffers.pop(connection, None)
        connection.close()


def _listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)  # left by an earlier exerciser
        listener.bind(path)
    except OSError as error:
        listener.close()
        raise VinvError(
            f"Cannot listen for the tracer at {path}: {error}.",
            "Set TMPDIR to a short path that you can write to.",
        ) from error
    listener.listen(64)
    listener.setblocking(False)
    return listener
