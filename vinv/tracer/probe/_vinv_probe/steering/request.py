"""Steers one request by an order from the campaign; `vinv.messages.steering` has the frames.

Each steered request makes a connection of its own, so parties may be in different processes.
"""

import _socket
import contextlib
import json
import sys
from collections import defaultdict
from typing import Any

from .. import config, runs
from .injecting import Injector
from .switching import Switcher

SOCKET_SUFFIX = ".steer"

_LONGEST_HOLD_S = 60.0


class Steered(defaultdict[int, int]):
    """Stands in for a run's `hits`, and so learns of each thread that works for the request."""

    def __init__(self, number: int) -> None:
        super().__init__(int)
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._socket.settimeout(_LONGEST_HOLD_S)
        self._socket.connect(f"{config.feedback_socket}{SOCKET_SUFFIX}")
        self._write({"type": "Began", "request": number})
        order = self._read()
        self._switcher: Switcher | None = None
        self._steerer: Switcher | Injector
        if order["injects"]:
            self._steerer = Injector(order["goal"], order["fault"], self._is_mine)
            self._steerer.start()
        else:
            self._steerer = self._switcher = Switcher(order["goal"], self._is_mine, self._hold)
            self._switcher.follow_tasks()

    def __getitem__(self, identifier: int) -> int:
        if self._switcher is not None:
            self._switcher.follow_thread(sys._getframe(1))
        return self.setdefault(identifier, 0)

    def send(self, feedback: dict[str, Any]) -> None:
        """Takes the place of the feedback channel, at the end of the request."""
        self._steerer.stop()
        trail = self._steerer.trail
        ended = {"points": trail.points, "reached": trail.reached, "fault": feedback["fault"]}
        with contextlib.closing(self._socket):
            self._write({"type": "Ended", **ended})

    def _is_mine(self) -> bool:
        run = runs.current()
        return run is not None and run.hits is self

    def _hold(self) -> None:
        with contextlib.suppress(OSError):  # the campaign has gone, so carry on
            self._write({"type": "Held"})
            self._socket.recv(1)

    def _write(self, frame: dict[str, Any]) -> None:
        line = json.dumps(frame, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
        self._socket.sendall(line, getattr(_socket, "MSG_NOSIGNAL", 0))

    def _read(self) -> Any:
        line = b""
        while not line.endswith(b"\n") and (more := self._socket.recv(4096)):
            line += more
        return json.loads(line)
