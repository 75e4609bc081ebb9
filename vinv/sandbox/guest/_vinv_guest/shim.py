"""The weakest tier: an audit hook that refuses what Python code does outside the jail."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from .addresses import BLOCKED, LOOPBACK_NAMES

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
DEVICES = ("/dev/null", "/dev/zero", "/dev/tty", "/dev/stdout", "/dev/stderr")
# For each event: which arguments are paths that it changes, each with the argument that holds
# the folder it is relative to, and whether a link at its end is followed.
CHANGES: dict[str, tuple[tuple[int, int | None, bool], ...]] = {
    "os.remove": ((0, 1, False),),
    "os.rmdir": ((0, 1, False),),
    "os.mkdir": ((0, 2, False),),
    "os.rename": ((0, 2, False), (1, 3, False)),
    "os.link": ((0, 2, True), (1, 3, False)),
    "os.symlink": ((1, 2, False),),
    "os.chmod": ((0, 2, True),),
    "os.chown": ((0, 3, True),),
    "os.utime": ((0, 3, True),),
    "os.truncate": ((0, None, True),),
    "os.setxattr": ((0, None, True),),
    "os.removexattr": ((0, None, True),),
}


def install(writable: Sequence[str], ports: Sequence[int]) -> None:
    folders = tuple(os.path.realpath(folder) + os.sep for folder in writable)

    def check_path(path: Any, folder: int | None = None, follow: bool = True) -> None:
        if isinstance(path, int) or (name := os.fsdecode(path)) in DEVICES:
            return
        if not (_resolve(name, folder, follow) + os.sep).startswith(folders):
            raise OSError(errno.EROFS, "Read-only file system, under vinv", name)

    def check_address(address: Any) -> None:
        if isinstance(address, tuple):
            allowed = address[0] in LOOPBACK_NAMES and address[1] in ports
        else:
            name = os.fsdecode(bytes(address) if isinstance(address, bytearray) else address)
            allowed = "\0" not in name and os.path.realpath(name).startswith(folders)
        if not allowed:
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"{BLOCKED} to {address}")

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if args[2] & WRITE_FLAGS:
                check_path(args[0])
        elif event == "os.mkdir" and os.path.isdir(args[0]) and args[2] in (None, -1):
            return  # It fails by itself, in the way that `exist_ok` expects.
        elif event in CHANGES:
            for path, folder, follow in CHANGES[event]:
                check_path(args[path], None if folder is None else args[folder], follow)
        elif event == "sqlite3.connect":
            check_path(_database_file(os.fsdecode(args[0])))
        elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and args[1]:
            check_address(args[1])

    sys.addaudithook(audit)


def _resolve(name: str, folder: int | None, follow: bool) -> str:
    if folder is not None and folder >= 0 and not os.path.isabs(name):
        name = os.path.join(_path_of(folder), name)
    if follow:
        return os.path.realpath(name)
    parent, leaf = os.path.split(name.rstrip(os.sep))
    return os.path.normpath(os.path.join(os.path.realpath(parent), leaf))


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    else:  # noqa: RET505 (type checkers skip a platform's branch only in this form)
        return os.readlink(f"/proc/self/fd/{descriptor}")


def _database_file(name: str) -> str:
    if name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(urlsplit(name).path)
    return os.devnull if name in ("", ":memory:") else name
