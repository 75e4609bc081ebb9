"""Asks an untraced app where its time and memory go. The other end is `_vinv_probe.gauge`."""

import os
import socket
from collections import Counter
from contextlib import ExitStack, suppress
from io import BufferedRWPair
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec
from msgspec.structs import replace

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.sandbox.scratch import Scratch
from vinv.tracer.launch import PROBE_DIR
from vinv.tracer.probe._vinv_probe.gauge import ROOT_VARIABLE, SOCKET_VARIABLE

T = TypeVar("T")
Line = tuple[str, int]
ANSWER_S = 60.0
TOTALS, BY_LINE = 1, 8  # frames that are kept of each allocation; more cost more


class Sample(NamedTuple):
    """All the time that was spent in one stack."""

    own: tuple[Line, ...]  # the user's frames, outermost first
    library: tuple[str, ...]  # the function that the last of those calls, then the innermost
    awaiting: bool  # a suspended task, which holds no thread
    seconds: float
    held_s: float  # of those, in long turns of the event loop
    holds: int  # how many long turns it took most of


class Held(NamedTuple):
    total: int  # bytes that are still in use, of those allocated since tracking began
    peak: int  # the most that was in use on top of the previous reading's
    lines: Counter[Line]


class Gauge:
    """Every reading is summed over the app's processes, and taken while no request is running."""

    def __init__(self, repo: Path) -> None:
        self._stack = ExitStack()
        scratch = Scratch(outside=repo.resolve())
        self._stack.callback(scratch.close)
        self._address = scratch.folder("gauge") / "socket"
        self._listener = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(str(self._address))
        self._listener.listen(socket.SOMAXCONN)
        self._listener.setblocking(False)
        self._lines: list[BufferedRWPair] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for line in self._lines[:]:
            self._drop(line)
        self._stack.close()

    def attached(self, plan: ServicePlan) -> ServicePlan:
        paths = os.pathsep.join(filter(None, [str(PROBE_DIR), plan.env.get("PYTHONPATH")]))
        own = {"PYTHONPATH": paths, SOCKET_VARIABLE: str(self._address), ROOT_VARIABLE: "{root}"}
        readable = (*plan.readable, str(self._address.parent))
        return replace(plan, env=plan.env | own, readable=readable)

    def cpu_s(self) -> float:
        return sum(self._ask("cpu", float))

    def start_sampling(self) -> None:
        self._ask("sample", float)

    def stop_sampling(self) -> list[Sample]:
        return [sample for part in self._ask("samples", list[Sample]) for sample in part]

    def track(self, depth: int) -> None:
        """Follow allocations from now on. `BY_LINE` also keeps bounded caches empty; 0 stops."""
        self._ask("track", float, depth)

    def held(self) -> Held:
        parts = self._ask("memory", tuple[int, int, list[tuple[str, int, int]]])
        lines: Counter[Line] = Counter()
        for file, line, size in (row for part in parts for row in part[2]):
            lines[file, line] += size
        return Held(sum(part[0] for part in parts), max(part[1] for part in parts), lines)

    def _ask(self, question: str, kind: type[T], depth: int = 0) -> list[T]:
        self._admit()
        answers = []
        for line in self._lines[:]:
            try:
                line.write(msgspec.json.encode([question, depth]))
                line.flush()
                answers.append(msgspec.json.decode(line.readline(), type=kind))
            except (OSError, msgspec.DecodeError):  # a process from before a reset
                self._drop(line)
        if not answers:
            raise VinvError(
                "vinv could not measure inside the server's process.",
                "It needs a server that accepts its connections in Python, such as uvicorn on "
                "asyncio, gunicorn or the framework's own: set `command` in vinv.toml.",
            )
        return answers

    def _admit(self) -> None:
        with suppress(BlockingIOError):
            while True:
                with self._listener.accept()[0] as connection:  # the file keeps it open
                    connection.settimeout(ANSWER_S)
                    self._lines.append(connection.makefile("rwb"))

    def _drop(self, line: BufferedRWPair) -> None:
        self._lines.remove(line)
        with suppress(OSError):
            line.close()
