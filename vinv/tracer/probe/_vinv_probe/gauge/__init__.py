"""Measures an untraced app from within; `vinv.waste.gauge` is the other end.

Each process that accepts a connection starts one thread, which answers vinv's questions, a JSON
line each. Until it is asked to sample or track, it costs the app nothing.
"""

import _socket
import contextlib
import functools
import json
import os
import socket
import sys
import time
from _thread import get_ident, start_new_thread  # bound before gevent can replace them
from typing import Any

from ..imports import when_imported
from ..paths import relative_source
from .memory import Memory
from .sampler import Sampler

SOCKET_VARIABLE, ROOT_VARIABLE = "VINV_GAUGE", "VINV_GAUGE_ROOT"
_TICK_S = 0.001


def install() -> None:
    gauge = _Gauge(os.environ[SOCKET_VARIABLE], os.path.realpath(os.environ[ROOT_VARIABLE]))
    gauge.start_at_accept(socket)
    when_imported("gevent._socket3", gauge.start_at_accept)


class _Gauge:
    def __init__(self, address: str, root: str) -> None:
        self._address = address
        self._own_file = functools.cache(functools.partial(relative_source, root))
        self._pid = 0
        self._loops: dict[int, Any] = {}  # those that serve, by thread
        self._sampler: Sampler | None = None
        self._memory = Memory(self._own_file)

    def start_at_accept(self, module: Any) -> None:
        """Any earlier, and the thread would be lost to a fork."""
        plain = module.socket.accept

        @functools.wraps(plain)
        def accept(listener: Any) -> Any:
            with contextlib.suppress(Exception):
                self._notice_server()
            return plain(listener)

        module.socket.accept = accept

    def _notice_server(self) -> None:
        asyncio = sys.modules.get("asyncio")
        if asyncio and (loop := asyncio._get_running_loop()):
            self._loops[get_ident()] = loop
        if self._pid != os.getpid():
            self._pid = os.getpid()
            line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
            line.connect(self._address)
            start_new_thread(self._serve, (line,))

    def _serve(self, line: Any) -> None:
        with contextlib.suppress(Exception), contextlib.closing(line):
            while question := self._listen(line):
                answer = self._answer(*json.loads(question))
                line.sendall(json.dumps(answer).encode() + b"\n")

    def _listen(self, line: Any) -> Any:
        line.settimeout(_TICK_S if self._sampler else None)
        while True:
            try:
                question = line.recv(4096)
            except TimeoutError:
                if self._sampler:
                    self._sampler.sample()
            else:
                line.settimeout(None)
                return question

    def _answer(self, question: str, depth: int) -> object:
        if question == "sample":
            self._sampler = Sampler(self._own_file, self._loops)
        elif question == "samples":
            sampler, self._sampler = self._sampler, None
            return sampler.finish() if sampler else []
        elif question == "track":
            self._memory.track(depth)
        elif question == "memory":
            return self._memory.read()
        return time.process_time()
