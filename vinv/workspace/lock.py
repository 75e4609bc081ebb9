"""One host per repo. The kernel frees the lock however its holder ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace


class Holder(Record):
    pid: int
    command: str
    since: float
    socket: str
    version: int = 1


class Held(VinvError):
    def __init__(self, holder: Holder | None) -> None:
        self.holder = holder
        who = "Another vinv"
        if holder:
            since = time.strftime("%H:%M:%S", time.localtime(holder.since))
            who = f"`vinv {holder.command}` (pid {holder.pid}, since {since})"
        super().__init__(
            f"{who} is already running in this repo.",
            "Use `vinv status` and `vinv findings` to follow it, or stop it first.",
        )


def last_holder(workspace: Workspace) -> Holder | None:
    """Who took the lock last. It may have died since."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_lock_file(workspace).read_bytes(), type=Holder)
    return None


@contextmanager
def holding(workspace: Workspace, holder: Holder) -> Iterator[Holder | None]:
    """Raises `Held`. Yields the previous holder if that one died holding it."""
    descriptor = os.open(_lock_file(workspace), os.O_RDWR | os.O_CREAT, 0o600)
    with open(descriptor, "r+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Held(last_holder(workspace)) from None
        previous = last_holder(workspace)
        file.truncate()
        file.write(msgspec.json.encode(holder))
        try:
            yield previous
        finally:
            file.truncate(0)


@contextmanager
def claiming(workspace: Workspace) -> Iterator[None]:
    """Tells a host whose work can wait that a command needs the repo for itself."""
    with _claim_file(workspace).open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_claimed(workspace: Workspace) -> bool:
    try:
        with _claim_file(workspace).open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _claim_file(workspace: Workspace) -> Path:
    return workspace.state / "claim"


def _lock_file(workspace: Workspace) -> Path:
    return workspace.state / "lock"
