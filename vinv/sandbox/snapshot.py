"""Puts a folder back as it was, at a cost that follows what changed."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vinv.sandbox.copy import copy_file
from vinv.sandbox.inside.warden import remove_tree

# Sockets and pipes mean nothing without the process that made them.
KEPT_KINDS = (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)


class _Entry(NamedTuple):
    mode: int
    owner: tuple[int, int]
    version: tuple[int, int, int]  # a write moves the change time, which no program can set back

    @classmethod
    def of(cls, status: os.stat_result) -> "_Entry":
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        return cls(status.st_mode, (status.st_uid, status.st_gid), version)


class Snapshot:
    """Take and restore it only while nothing writes to the folder. Links are never followed."""

    def __init__(self, folder: Path, store: Path) -> None:
        self._folder, self._store = str(folder), str(store)
        self._entries: dict[str, _Entry] = {}
        self._links: dict[str, str] = {}
        self._files: dict[str, str] = {}
        self._numbers = itertools.count()

    def take(self) -> None:
        """Taking it again copies only what has changed."""
        earlier, self._entries = self._entries, {}
        os.makedirs(self._store, exist_ok=True)
        for name, status in self._walk(""):
            if stat.S_IFMT(status.st_mode) in KEPT_KINDS:
                entry = self._entries[name] = _Entry.of(status)
                if stat.S_ISLNK(entry.mode):
                    self._links[name] = os.readlink(self._folder + name)
                elif stat.S_ISREG(entry.mode) and earlier.get(name) != entry:
                    self._files[name] = f"{self._store}/{next(self._numbers)}"
                    copy_file(self._folder + name, self._files[name])

    def restore(self) -> None:
        """Folders that remain keep their identity, since a jail may have mounts on them."""
        intact = set()
        for name, status in self._walk(""):
            path, was = self._folder + name, self._entries.get(name)
            if not stat.S_ISDIR(status.st_mode):
                if was == _Entry.of(status):
                    intact.add(name)
                else:
                    os.unlink(path)
            elif was is not None and stat.S_ISDIR(was.mode):
                intact.add(name)
                if was.mode != status.st_mode:
                    os.chmod(path, stat.S_IMODE(was.mode))
            else:
                remove_tree(path)
        for name, was in self._entries.items():
            if name not in intact:
                self._put_back(name, was)

    def _put_back(self, name: str, was: _Entry) -> None:
        path = self._folder + name
        if stat.S_ISDIR(was.mode):
            os.mkdir(path, stat.S_IMODE(was.mode) | stat.S_IRWXU)
        elif stat.S_ISLNK(was.mode):
            os.symlink(self._links[name], path)
        else:
            copy_file(self._files[name], path)
        if os.getuid() == 0:
            os.lchown(path, *was.owner)
        self._entries[name] = _Entry.of(os.lstat(path))

    def _walk(self, below: str) -> Iterator[tuple[str, os.stat_result]]:
        """Parents first. Bytecode is left alone: it checks itself against its source."""
        entries = []
        with contextlib.suppress(FileNotFoundError):  # The caller has just removed it.
            entries = list(os.scandir(self._folder + below))
        for entry in entries:
            if entry.name != "__pycache__":
                name, status = f"{below}/{entry.name}", entry.stat(follow_symlinks=False)
                yield name, status
                if stat.S_ISDIR(status.st_mode):
                    yield from self._walk(name)
