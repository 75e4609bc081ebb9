"""Restarts an app by forking a process that has done the slow part of starting.

Standard input is a socket to vinv. A byte on it asks for a fork, which answers with its pid and
goes on with the app's command from where the fork server stopped.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import os
import sys
from typing import Any

from .paths import LIBRARIES

OFFER = b"+"


class _ImportLog:
    def __init__(self, path: str) -> None:
        self._path = path

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        with contextlib.suppress(OSError, ValueError), open(self._path, "a") as log:
            log.write(name + "\n")


def offer_when_loaded(import_log: str, shared: list[str]) -> None:
    """In the first process: become the fork server once the app is loaded, if that is safe.

    Django's and Flask's servers are built on `socketserver`, and made after the app is loaded.
    """
    import socketserver

    line, observer = _take_line(), _ImportLog(import_log)
    sys.meta_path.insert(0, observer)
    server: Any = socketserver.TCPServer
    make_server, inherited, first = server.__init__, _descriptors(), os.getpid()

    def stop_before_serving(*args: Any, **kwargs: Any) -> None:
        server.__init__ = make_server
        if os.getpid() == first and _is_alone() and _holds_nothing(inherited, tuple(shared)):
            with contextlib.suppress(ValueError):
                sys.meta_path.remove(observer)
            os.write(line, OFFER)
            _serve(line)
        make_server(*args, **kwargs)

    server.__init__ = stop_before_serving


def serve_with_libraries(modules: list[str], copy: str) -> None:
    """In a later process: become the fork server before any of the app's own code has run."""
    line = _take_line()
    for name in modules:
        try:
            __import__(name)
        except ImportError:  # The app's own attempt was optional too.
            continue
        except Exception:
            os._exit(1)
    if not _is_alone() or _ran_code_in(copy):
        os._exit(1)
    _serve(line)


def _take_line() -> int:
    line = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return line


def _serve(line: int) -> None:
    """Returns in each fork, and never in the server."""
    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()
    while os.read(line, 1):
        # Forking twice gives the app to the keeper, which reports how its children end.
        if middle := os.fork():
            with contextlib.suppress(ChildProcessError):  # The app may ignore SIGCHLD.
                os.waitpid(middle, 0)
        elif os.fork():
            os._exit(0)
        else:
            os.setsid()
            os.write(line, b"%d\n" % os.getpid())
            os.close(line)
            return
    os._exit(0)


def _is_alone() -> bool:
    """A fork takes no thread and no child process with it."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return False
    return len(os.listdir("/proc/self/task")) == 1


def _descriptors() -> dict[int, str]:
    targets = {}
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            targets[int(number)] = os.readlink(f"/proc/self/fd/{number}")
    return targets


def _holds_nothing(inherited: dict[int, str], shared: tuple[str, ...]) -> bool:
    """An open database or connection would go stale at the first reset. A log does no harm."""
    return all(
        inherited.get(number) == target
        or target.startswith(shared)
        or fcntl.fcntl(number, fcntl.F_GETFL) & os.O_APPEND
        for number, target in _descriptors().items()
    )


def _ran_code_in(copy: str) -> bool:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return any(
        isinstance(file, str) and file.startswith(copy + os.sep) and not file.startswith(LIBRARIES)
        for file in files
    )
