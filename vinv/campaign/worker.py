"""The host's end of one worker. `guest/_vinv_campaign/server.py` describes the protocol."""

import contextlib
import json
import signal
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.services.world import World
from vinv.tracer.launch import PROBE_DIR

GUEST_DIR = Path(__file__).resolve().parent / "guest"
IMPORT_S = 60.0
LARGEST_REPLY = 32 << 20
_START = (
    f"import sys; sys.path[:1] = [{str(GUEST_DIR)!a}, {str(PROBE_DIR)!a}];"
    " import _vinv_probe, _vinv_campaign.server as server; del sys.path[:2]; server.main()"
)


class Ended(Record):
    """A task's process ended, or was ended, before it answered."""

    how: Literal["timeout", "exit", "signal", "error"]  # the last is a fault in the task itself
    code: int = 0  # the exit code, or the signal's number
    note: str = ""  # what the task last passed to `server.note`
    detail: str = ""

    def __str__(self) -> str:
        if self.how == "signal":
            return f"the interpreter was ended by a signal: {signal.strsignal(self.code)}"
        if self.how == "exit":
            return f"the interpreter exited with code {self.code}"
        return "it did not finish in time" if self.how == "timeout" else self.detail


class Worker:
    """One task at a time."""

    def __init__(self, world: World, env: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        self.usable = True
        try:
            with theirs:
                self._process = world.spawn(["{python}", "-c", _START], env=env, stdin=theirs)
        except VinvError:
            self._hang_up()
            raise

    def run(self, task: str, arguments: object, seconds: float, imports: Sequence[str]) -> object:
        """The task's answer as plain data, or `Ended`."""
        order = {"task": task, "arguments": arguments, "seconds": seconds, "imports": imports}
        self._socket.settimeout(seconds + IMPORT_S)
        try:
            self._socket.sendall(json.dumps(msgspec.to_builtins(order)).encode() + b"\n")
            reply = json.loads(self._replies.readline(LARGEST_REPLY))
            return reply["answer"] if "answer" in reply else msgspec.convert(reply, Ended)
        except (OSError, ValueError):
            self.close()
            return Ended("error", detail="the worker ended while it imported the project")

    def close(self) -> None:
        self._hang_up()
        with contextlib.suppress(VinvError):  # the jail has gone, and the worker with it
            self._process.send_signal(signal.SIGKILL)

    def _hang_up(self) -> None:
        self.usable = False
        self._replies.close()
        self._socket.close()
