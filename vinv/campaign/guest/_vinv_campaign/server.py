"""Runs each task in a fresh fork, so that a hang, an exit or a segfault costs only that task.

Standard input is a socket, with one line of JSON each way for a task:

    {"task": "module.function", "arguments": {...}, "seconds": 10, "imports": ["shop"]}
    {"answer": ...}  or  {"how": "timeout|exit|signal|error", "code": 0, "note": "", "detail": ""}

A task is a function in this package. It starts in an empty folder, behind `fence`.
"""

import contextlib
import importlib
import json
import mmap
import os
import select
import shutil
import signal
import socket
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from os import _exit
from typing import Any, NoReturn

from . import feedback, fence

_NOTE_BYTES = 1 << 16
_notepad = mmap.mmap(-1, _NOTE_BYTES)  # shared with the forks
_POLL_S = 0.2


def note(text: str) -> None:
    """Say what is being tried. The host is told the last note of a task that never answers."""
    data = text.encode("utf-8", "backslashreplace")[: _NOTE_BYTES - 1] + b"\0"
    _notepad[: len(data)] = data


def main() -> None:
    host = socket.socket(fileno=os.dup(0))
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    warnings.simplefilter("ignore")
    if mode := os.environ.pop(feedback.VARIABLE, None):
        feedback.install(mode)
    for line in host.makefile("rb"):
        host.sendall(_serve(json.loads(line), host) + b"\n")


def _serve(order: dict[str, Any], host: socket.socket) -> bytes:
    module, _, name = order["task"].rpartition(".")
    try:
        task = getattr(importlib.import_module(f".{module}", __package__), name)
    except Exception:
        return _fault()
    for wanted in order["imports"]:
        with contextlib.suppress(BaseException):  # The task meets the same error, and reports it.
            importlib.import_module(wanted)
    note("")
    folder = tempfile.mkdtemp()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(host.detach())
        _work(task, order["arguments"], folder, writing)
    os.close(writing)
    try:
        return _await(child, reading, time.monotonic() + order["seconds"])
    finally:
        os.close(reading)
        shutil.rmtree(folder, ignore_errors=True)


def _work(task: Callable[..., Any], arguments: dict[str, Any], folder: str, out: int) -> NoReturn:
    try:
        try:
            os.setpgid(0, 0)
            fence.put_up(folder)
            reply = json.dumps({"answer": task(**arguments)}).encode()
        except BaseException:
            reply = _fault()
        with os.fdopen(out, "wb") as stream:
            stream.write(reply + b"\n")
    finally:
        _exit(0)


def _fault() -> bytes:
    return json.dumps({"how": "error", "detail": traceback.format_exc(-3)}).encode()


def _await(child: int, reading: int, deadline: float) -> bytes:
    reply, late = bytearray(), False
    while not reply.endswith(b"\n"):
        if late := time.monotonic() > deadline:
            break
        if select.select([reading], [], [], _POLL_S)[0]:
            if not (chunk := os.read(reading, 1 << 20)):
                break
            reply += chunk
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if reply.endswith(b"\n"):
        return bytes(reply[:-1])
    how = "timeout" if late else "signal" if code < 0 else "exit"
    last = _notepad[: _notepad.find(b"\0", 0)].decode(errors="replace")
    return json.dumps({"how": how, "code": abs(code), "note": last}).encode()
