"""What was learned of a base, kept outside the repo so that a change cannot rewrite it."""

import contextlib
import hashlib
import os
import threading
from pathlib import Path
from typing import TypeVar

import msgspec
from typing_extensions import TypeForm

from vinv import __version__
from vinv.messages.codec import from_json, to_json
from vinv.verify.change import files_in
from vinv.verify.person import replace_file
from vinv.verify.sides import Side

T = TypeVar("T")
VERSION = 1
_LARGEST_READ = 1 << 20  # a larger file is known by its size and time


class Memo:
    """An entry is named after the base's files and environment, so it never has to be expired."""

    def __init__(self, folder: Path | None, base: Side) -> None:
        self._folder, self._base = folder, base
        self._digest = ""
        self._lock = threading.Lock()

    def recall(self, topic: object, kind: TypeForm[T]) -> T | None:
        if self._folder is None:
            return None
        try:
            return from_json((self._folder / self._name(topic)).read_bytes(), kind)
        except (OSError, msgspec.DecodeError):
            return None

    def keep(self, topic: object, value: object) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError):  # It only saves time.
            replace_file(self._folder / self._name(topic), to_json(value))

    def _name(self, topic: object) -> str:
        with self._lock:
            self._digest = self._digest or _digest(self._base)
        key = ascii((VERSION, __version__, self._digest, topic))
        return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def _digest(base: Side) -> str:
    parts: list[object] = []
    for path in sorted(files_in(base.folder)):
        file = base.folder / path
        status = file.lstat()
        if file.is_symlink():
            parts.append((path, os.readlink(file)))
        elif status.st_size > _LARGEST_READ:
            parts.append((path, status.st_size, status.st_mtime_ns))
        else:
            parts.append((path, hashlib.sha256(file.read_bytes()).hexdigest()))
    for interpreter in base.interpreters:
        sites = (site for site in interpreter.sites if site.is_dir())
        parts += (sorted(each.name for each in site.glob("*.dist-info")) for site in sites)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
