"""A running jail, as its owner sees it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec
import psutil

from vinv.messages.base import Message, Record
from vinv.messages.errors import VinvError
from vinv.sandbox.inside.warden import MARKER
from vinv.sandbox.scratch import Scratch
from vinv.sandbox.tiers import Tier
from vinv.sandbox.view import View

ANSWER_SECONDS = 30.0
Stream = IO[bytes] | socket.socket


class Spawn(Message):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    user: tuple[int, int] | None
    farewell: int  # the signal that ends it when the jail closes


class Poll(Message):
    pid: int


class Answer(Record):
    pid: int = 0
    code: int | None = None
    error: str | None = None


class Jail:
    """Safe to use from several threads. Ends with its owner, however that ends."""

    def __init__(self, tier: Tier, view: View, scratch: Scratch) -> None:
        self.tier = tier
        self._marker = {MARKER: str(scratch.path)}
        self._lock = threading.Lock()
        self.dial_socket = str(scratch.folder("run") / "dial") if tier.namespaces else None
        if not tier.namespaces:
            scratch.expect_strays()
        self._control, theirs = socket.socketpair()
        self._control.settimeout(ANSWER_SECONDS)
        self._answers = self._control.makefile("rb")
        self._errors = scratch.path / "jail.log"
        try:
            with theirs, self._errors.open("wb") as errors:
                self._launcher = subprocess.Popen(
                    tier.command(view, self.dial_socket or ""),
                    stdin=theirs.fileno(),
                    stdout=errors,
                    stderr=errors,
                    env={**loader_settings(), **self._marker},
                    cwd="/",
                    pass_fds=[scratch.lifeline],
                    start_new_session=True,
                )
        except OSError as error:
            self._answers.close()
            self._control.close()
            raise VinvError(f"Cannot run {error.filename}: {error.strerror}.") from error
        try:
            self._answer()
        except BaseException:
            self.close()
            raise
        launcher = psutil.Process(self._launcher.pid)
        self._keeper = launcher.children()[0] if tier.namespaces else launcher

    def spawn(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdout: Stream,
        stdin: Stream | None = None,
        stderr: Stream | None = None,
        user: tuple[int, int] | None = None,
        farewell: int = signal.SIGKILL,
    ) -> "Inmate":
        order = Spawn(list(argv), str(cwd), {**env, **self._marker}, user, int(farewell))
        with open(os.devnull, "rb") as nothing:
            streams = (stdin or nothing, stdout, stderr or stdout)
            answer = self.ask(order, [stream.fileno() for stream in streams])
        if answer.error is not None:
            raise VinvError(
                f"Cannot run `{argv[0]}`: {answer.error}.",
                "Install it in the project's environment, or set `command` in vinv.toml.",
            )
        return Inmate(self, answer.pid)

    def ask(self, order: Spawn | Poll, streams: Sequence[int] = ()) -> Answer:
        # Not msgspec's JSON: a path or a variable may hold bytes that are not UTF-8.
        line = json.dumps(msgspec.to_builtins(order)).encode() + b"\n"
        with self._lock:
            with contextlib.suppress(OSError):  # The missing answer reports it.
                socket.send_fds(self._control, [b"."], streams)
                self._control.sendall(line)
            return self._answer()

    def _answer(self) -> Answer:
        with contextlib.suppress(OSError, ValueError):
            return msgspec.convert(json.loads(self._answers.readline()), Answer)
        said = [""]
        with contextlib.suppress(OSError):
            said += self._errors.read_text(errors="replace").strip().splitlines()
        raise VinvError(f"The {self.tier.name} jail has ended. {said[-1]}".strip())

    def running(self) -> bool:
        return self._launcher.poll() is None

    def processes(self, besides: Collection["Inmate"] = ()) -> list[psutil.Process]:
        """Every live process in the jail but the keeper, those named and their descendants."""
        spared = {inmate.pid for inmate in besides}
        parents = {}
        for process in _children(self._keeper, recursive=True):
            with contextlib.suppress(psutil.Error):
                parents[process] = process.ppid()
        left_out = {p.pid for p in parents if self._inner_pid(p) in spared}
        for process, parent in parents.items():  # Parents come before their children.
            if parent in left_out:
                left_out.add(process.pid)
        return [p for p in parents if p.pid not in left_out and _is_live(p)]

    def find(self, pid: int) -> psutil.Process | None:
        """The process that the keeper knows as `pid`."""
        return next((p for p in _children(self._keeper) if self._inner_pid(p) == pid), None)

    def sweep(self, besides: Collection["Inmate"] = ()) -> None:
        """Kill every other process, daemons included, and wait until they have let go of files."""
        deadline = time.monotonic() + ANSWER_SECONDS
        while (doomed := self.processes(besides)) and time.monotonic() < deadline:
            for process in doomed:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            while any(map(_is_live, doomed)) and time.monotonic() < deadline:
                time.sleep(0.001)

    def _inner_pid(self, process: psutil.Process) -> int | None:
        if not self.tier.namespaces:
            return process.pid
        with contextlib.suppress(OSError):
            for line in Path(f"/proc/{process.pid}/status").read_bytes().splitlines():
                if line.startswith(b"NSpid:"):
                    return int(line.split()[-1])
        return None

    def close(self) -> None:
        """Wakes any thread that waits on the jail, with an error."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        try:
            self._launcher.wait(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(self._launcher.pid, signal.SIGKILL)
            self._launcher.wait()
        with self._lock:
            self._answers.close()
            self._control.close()


class Inmate:
    """A child of the keeper."""

    def __init__(self, jail: Jail, pid: int) -> None:
        self.pid = pid  # as the jail numbers it
        self._jail = jail
        self._code: int | None = None
        self._lock = threading.Lock()

    def poll(self) -> int | None:
        with self._lock:
            if self._code is None:
                self._code = self._jail.ask(Poll(self.pid)).code
            return self._code

    def wait(self, timeout: float) -> int | None:
        started = time.monotonic()
        while self.poll() is None and (waited := time.monotonic() - started) < timeout:
            time.sleep(min(0.002 + waited / 20, 0.02))
        return self._code

    def on_host(self) -> psutil.Process | None:
        return self._jail.find(self.pid)

    def send_signal(self, number: int) -> None:
        if self.poll() is None and (process := self.on_host()) is not None:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


def loader_settings() -> dict[str, str]:
    """What some interpreters need to find their own shared libraries."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _children(process: psutil.Process, *, recursive: bool = False) -> list[psutil.Process]:
    try:
        return process.children(recursive)
    except psutil.Error:
        return []


def _is_live(process: psutil.Process) -> bool:
    """A main thread shows as a zombie while the other threads still hold the files."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False
