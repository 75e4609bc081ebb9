"""Makes a file that the user's code opens unreadable, empty, cut short or unwritable."""

import builtins
import errno
import functools
import io
import os
import sys
from types import FrameType
from typing import Any

from .. import config
from .injecting import fault_due
from .points import is_user

_LARGEST = 2**20
_PLAIN_OPEN = io.open


@functools.cache
def install() -> None:
    builtins.open = io.open = _open


@functools.wraps(_PLAIN_OPEN)
def _open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if isinstance(file, int) or not _is_for_the_user(sys._getframe(1)):
        return _PLAIN_OPEN(file, mode, *args, **kwargs)
    reads = "r" in mode and "+" not in mode
    damageable = reads and _holds_data(os.fsdecode(file))
    fault = fault_due("file", ("error", "empty", "truncated") if damageable else ("error",))
    if fault == "error":
        number = errno.EIO if reads else errno.ENOSPC
        raise OSError(number, os.strerror(number), os.fspath(file))
    if not fault:
        return _PLAIN_OPEN(file, mode, *args, **kwargs)
    with _PLAIN_OPEN(file, "rb") as whole:
        data = whole.read()
    kept = data[: len(data) // 2 if fault == "truncated" else 0]
    return _PLAIN_OPEN(_descriptor_holding(kept), mode, *args, **kwargs)


def _is_for_the_user(frame: FrameType | None) -> bool:
    """What a library opens for itself, such as a template, is not the user's boundary."""
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pathlib"):
        frame = frame.f_back
    return frame is not None and is_user(frame)


def _holds_data(path: str) -> bool:
    """A file that ships inside a package is as trustworthy as the code beside it."""
    if not os.path.isfile(path) or not 0 < os.path.getsize(path) <= _LARGEST:
        return False
    folder = os.path.dirname(os.path.realpath(path))
    while folder.startswith(config.root + os.sep):
        if os.path.exists(os.path.join(folder, "__init__.py")):
            return False
        folder = os.path.dirname(folder)
    return True


def _descriptor_holding(data: bytes) -> int:
    import tempfile

    with tempfile.TemporaryFile() as scratch:
        scratch.write(data)
        scratch.seek(0)
        return os.dup(scratch.fileno())
