"""Restarts an app by forking a copy of its first process, taken as late in its start as is safe.

Standard input is a socket to vinv. The first process offers to leave a copy whenever it is about to
open what a fork could not share, and each copy replaces the one before. The copy is the fork
server: a fork of it answers with its pid, and goes on starting from where the copy was taken.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import time
from typing import Any

from .holdings import Holdings
from .imports import Adjust, after_import
from .preloading import Libraries

OFFER, FORK, PRELOAD = b"+", b".", b"?"
LEAST_GAIN_S = 0.05  # of CPU time since the last copy; each one costs a snapshot of the data
MOST_LOOKS = 200  # an app that serves makes sockets for ever
OPENERS = {
    "threading": ("Thread.__init__",),
    "socket": ("socket.__init__",),
    "selectors": ("EpollSelector.__init__",),
    "sqlite3.dbapi2": ("connect",),  # beneath the probe, which looks at who calls `sqlite3.connect`
    "psycopg2": ("connect",),
    "psycopg": ("connect", "Connection.connect"),
}


def offer_copies(import_log: str, libraries: str, shared: list[str], copy: str) -> None:
    starter = _Starter(Libraries(import_log, libraries, copy), shared)
    after_import({module: starter.offering_before(names) for module, names in OPENERS.items()})
    starter.offer()


class _Starter:
    def __init__(self, libraries: Libraries, shared: list[str]) -> None:
        self._line, self._libraries = _take_line(), libraries
        self._holdings = Holdings(shared)
        self._first, self._looks_left, self._due_at = os.getpid(), MOST_LOOKS, 0.0

    def offering_before(self, names: tuple[str, ...]) -> Adjust:
        def wrap_openers(module: Any) -> None:
            for name in names:
                owner_name, _, attribute = name.rpartition(".")
                with contextlib.suppress(AttributeError):
                    owner = getattr(module, owner_name) if owner_name else module
                    setattr(owner, attribute, self._offering(owner, attribute))

        return wrap_openers

    def _offering(self, owner: Any, attribute: str) -> Any:
        opener = getattr(owner, attribute)
        is_class_method = isinstance(vars(owner).get(attribute), classmethod)
        function = opener.__func__ if is_class_method else opener

        @functools.wraps(function)
        def offer_and_open(*args: Any, **kwargs: Any) -> Any:
            self.offer()
            return function(*args, **kwargs)

        return classmethod(offer_and_open) if is_class_method else offer_and_open

    def offer(self) -> None:
        if not self._looks_left or os.getpid() != self._first:
            return
        self._looks_left -= 1
        if self._is_a_good_moment() and self._is_accepted():
            if _fork_for_the_keeper(self._line):
                self._serve()
            self._due_at = time.process_time() + LEAST_GAIN_S

    def _is_a_good_moment(self) -> bool:
        """This runs inside the app's own calls, where an error would pass for the app's."""
        with contextlib.suppress(Exception):
            is_due = time.process_time() >= self._due_at
            return is_due and self._holdings.are_as_inherited() and self._libraries.are_settled()
        return False

    def _is_accepted(self) -> bool:
        """If vinv has hung up, the app goes on without a copy."""
        with contextlib.suppress(OSError):
            os.write(self._line, OFFER)
            return os.read(self._line, 1) == FORK
        return False

    def _serve(self) -> None:
        """Returns in each fork, and never in the server."""
        while request := os.read(self._line, 1):
            if not (self._libraries.preload() and self._holdings.are_as_inherited()):
                break
            gc.freeze()
            if request == FORK and _fork_for_the_keeper(self._line):
                os.close(self._line)
                return
        os._exit(0)


def _take_line() -> int:
    line = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return line


def _fork_for_the_keeper(line: int) -> bool:
    """True in the new process. Forking twice gives it to the keeper, which reports how it ends."""
    if middle := os.fork():
        with contextlib.suppress(ChildProcessError):  # The app may ignore SIGCHLD.
            os.waitpid(middle, 0)
        return False
    if os.fork():
        os._exit(0)
    os.setsid()
    os.write(line, b"%d\n" % os.getpid())
    return True
