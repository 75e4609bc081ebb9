"""Sends steered requests, and holds or releases them. `vinv.messages.steering` has the frames."""

import contextlib
import itertools
import os
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec
from msgspec.structs import replace

from vinv.exercise.wire import Client, Reply, Request
from vinv.messages.errors import VinvError
from vinv.messages.feedback import REQUEST_HEADER
from vinv.messages.service import ServiceAccess
from vinv.messages.steering import SOCKET_SUFFIX, Began, Ended, Held, Order

_LONGEST_FLIGHT_S = 90.0
_LONGEST_FRAME = 2**22
_LINGER_S = 5.0  # a handler's clean-up may outlast its answer
_decoder = msgspec.json.Decoder(Began | Held | Ended)


@dataclass(slots=True)
class _Marked(Request):
    number: int = 0

    def to_bytes(self, host: str, base_path: str, own_headers: str = "") -> bytes:
        return Request.to_bytes(self, host, base_path, f"{REQUEST_HEADER}: {self.number}\r\n")


@dataclass
class Flight:
    """One steered request."""

    order: Order
    line: socket.socket | None = None  # to the probe, once the app has begun on the request
    held: bool = False
    ended: Ended | None = None
    reply: Reply | None = None

    def release(self) -> None:
        if self.line is not None:
            with contextlib.suppress(OSError):
                self.line.send(b".")


class Conductor:
    def __init__(self, access: ServiceAccess) -> None:
        if access.feedback_socket is None:
            raise VinvError(f"{access.name} is not traced, so its requests cannot be steered.")
        self._access = replace(access, feedback_socket=None)
        self._path = access.feedback_socket + SOCKET_SUFFIX
        self._flights: dict[int, Flight] = {}
        self._numbers = itertools.count(-1, -1)
        self._changed = threading.Condition()
        self._closed = False
        self._listener = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path)
        self._listener.bind(self._path)
        self._listener.listen()
        _in_background(self._accept)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        for flight in self._flights.values():
            flight.release()
        # Closing a listener does not wake a thread that is accepting on it.
        with socket.socket(socket.AF_UNIX) as waker, contextlib.suppress(OSError):
            waker.connect(self._path)
        self._listener.close()

    def launch(self, request: Request, order: Order) -> Flight:
        number = next(self._numbers)
        flight = self._flights[number] = Flight(order)
        marked = _Marked(request.method, request.target, request.headers, request.body, number)
        _in_background(lambda: self._send(marked, flight))
        return flight

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(condition, seconds))

    def land(self, flight: Flight, seconds: float) -> bool:
        """Wait for the answer, and then for the probe's account of it."""
        if not self.wait(lambda: flight.reply, seconds):
            return False
        self.wait(lambda: flight.ended or flight.line is None, _LINGER_S)
        return True

    def _send(self, request: Request, flight: Flight) -> None:
        with contextlib.closing(Client(self._access)) as client:
            reply = client.send(request, _LONGEST_FLIGHT_S)
        with self._changed:
            flight.reply = reply
            self._changed.notify_all()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while not self._closed:
                _in_background(self._follow, self._listener.accept()[0])

    def _follow(self, line: socket.socket) -> None:
        flight = None
        # The app can write to this socket too.
        garbled = contextlib.suppress(OSError, KeyError, ValueError, msgspec.DecodeError)
        with line, line.makefile("rb") as frames, garbled:
            while data := frames.readline(_LONGEST_FRAME):
                frame = _decoder.decode(data)
                with self._changed:
                    if isinstance(frame, Began):
                        flight = self._flights[frame.request]
                        flight.line = line
                        line.sendall(msgspec.json.encode(flight.order) + b"\n")
                    elif flight and isinstance(frame, Ended):
                        flight.ended = frame
                    elif flight:
                        flight.held = True
                    self._changed.notify_all()


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
