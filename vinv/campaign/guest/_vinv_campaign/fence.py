"""Keeps one task from harming the next. The jail is what protects the machine."""

import contextlib
import errno
import importlib
import os
import random
import resource
import sys
import tempfile
from typing import Any

BLOCKED = "vinv blocked this"
MEMORY_HEADROOM = 1 << 30
LARGEST_FILE = 64 << 20
_OUTREACH = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"}
    | {"os.forkpty", "os.kill", "os.killpg", "webbrowser.open", "socket.getaddrinfo"}
    | {"socket.gethostbyname", "socket.gethostbyaddr"}
)


def put_up(folder: str) -> None:
    """From here on, only `folder` can be written, and no process or connection can be made."""
    os.chdir(folder)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = folder
    sys.dont_write_bytecode = True
    random.seed(0)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, LARGEST_FILE)
    with contextlib.suppress(OSError), open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[5]) * resource.getpagesize()
        _limit(resource.RLIMIT_DATA, in_use + MEMORY_HEADROOM)
    importlib.import_module("_vinv_guest.shim").install([folder], [])
    sys.addaudithook(_refuse_outreach)


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, OSError) and (error.errno == errno.EROFS or BLOCKED in str(error))


def _limit(kind: int, most: int) -> None:
    with contextlib.suppress(ValueError, OSError):  # It is lower already.
        resource.setrlimit(kind, (most, most))


def _refuse_outreach(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _OUTREACH:
        raise PermissionError(errno.EPERM, f"{BLOCKED}: {event}")
