"""Records the exceptions that nothing caught, in the main thread or another."""

import atexit
import contextlib
import functools
import sys
from typing import Any

from . import frames, recorder
from .imports import when_imported
from .segments import clock

_OUTERMOST = ("__main__", "runpy")


def install() -> None:
    atexit.register(_record_fatal_error)
    when_imported("threading", _watch_threads)
    when_imported("multiprocessing.process", _watch_child_processes)


def record(error: object) -> None:
    with contextlib.suppress(Exception):
        if isinstance(error, Exception):
            scope = recorder.live_scope(recorder.position())
            recorder.emit(["Crashed", scope.number, clock(), frames.failure(error, scope)])


def _record_fatal_error() -> None:
    """Python leaves it in `sys.last_value`, whichever `excepthook` the app has set."""
    error = getattr(sys, "last_value", None)
    traceback = getattr(error, "__traceback__", None)
    # Test runners and consoles put errors there too, but catch them above the main module.
    if traceback is not None and traceback.tb_frame.f_globals.get("__name__") in _OUTERMOST:
        record(error)


def _watch_threads(threading: Any) -> None:
    plain = threading.excepthook

    def excepthook(arguments: Any) -> None:
        record(arguments.exc_value)
        plain(arguments)

    threading.excepthook = threading.__excepthook__ = excepthook


def _watch_child_processes(module: Any) -> None:
    """`multiprocessing` prints a child's error itself, and leaves without running `atexit`."""
    plain = module.BaseProcess.run

    @functools.wraps(plain)
    def run(self: object) -> None:
        try:
            plain(self)
        except Exception as error:
            record(error)
            frames.drop_own_frame(error)
            raise

    module.BaseProcess.run = run
