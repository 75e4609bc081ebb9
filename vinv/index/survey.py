"""Which files belong in the index, what their modules are called, and whether any has changed."""

import math
import os
import posixpath
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vinv.index.languages import language_of
from vinv.workspace.files import project_folders
from vinv.workspace.layout import PROJECT_MARKERS

OUTLINE_VERSION = 1  # raise it when the same bytes would give another outline
CLOCK_TICK_NS = 10_000_000  # a file system's clock lags by up to this
_CACHES = ("__pycache__", ".git", ".hg", ".vinv", ".mypy_cache", ".pytest_cache", ".ruff_cache")


class Candidate(NamedTuple):
    module: str
    recipe: str
    stamp: str


@dataclass(frozen=True)
class Survey:
    files: dict[str, Candidate]
    folders: tuple[str, ...]  # absolute
    environments: tuple[str, ...]
    unnameable: int  # files whose paths are not valid text
    _seen: dict[str, str]  # the state of everything that could change this survey

    def is_current(self) -> bool:
        """Much cheaper than another survey, as a new file shows in its folder's time."""
        return all(_state(path) == state for path, state in self._seen.items())

    def behind(self, stamps: dict[str, str]) -> int:
        """How many files an index with these stamps has yet to look at or to drop."""
        changed = sum(stamps.get(path) != file.stamp for path, file in self.files.items())
        return changed + len(stamps.keys() - self.files.keys())


_latest: dict[Path, Survey] = {}


def survey(root: Path) -> Survey:
    if root not in _latest or not _latest[root].is_current():
        _latest[root] = _walk(root)
    return _latest[root]


def _walk(root: Path) -> Survey:
    began_at = time.time_ns() - CLOCK_TICK_NS
    files: dict[str, Candidate] = {}
    folders, environments, unnameable = [], [], 0
    seen = {f"{root}/.git/info/exclude": _state(f"{root}/.git/info/exclude")}
    import_roots = {"": _ImportRoot("", inside_package=False)}
    for prefix, entries, foreign in project_folders(root):
        folders.append(f"{root}/{prefix}")
        seen[folders[-1]] = _state(folders[-1], settled_by=began_at)
        if (state := _state(f"{folders[-1]}.gitignore")) != "":
            seen[f"{folders[-1]}.gitignore"] = state
        environments += [prefix + name for name in foreign if name not in _CACHES]
        if prefix:
            parent = prefix[: prefix.rfind("/", 0, -1) + 1]
            names = {entry.name for entry in entries}
            import_roots[prefix] = import_roots[parent].below(parent, prefix, names)
        for entry in entries:
            path = prefix + entry.name
            if not language_of(entry.name) or entry.is_symlink():
                continue
            if path.encode(errors="replace").decode() != path:
                unnameable += 1
                continue
            module = _module(path, import_roots[prefix].prefix)
            recipe = f"{OUTLINE_VERSION} {module}"
            seen[entry.path] = _state(entry.path)
            files[path] = Candidate(module, recipe, f"{recipe} {seen[entry.path]}")
    return Survey(files, tuple(folders), tuple(environments), unnameable, seen)


class _ImportRoot(NamedTuple):
    """The folder that Python would need on its path to import what is in another."""

    prefix: str
    inside_package: bool

    def below(self, parent: str, folder: str, names: set[str]) -> "_ImportRoot":
        if self.inside_package:
            return self
        is_project = folder == f"{parent}src/" or not names.isdisjoint(PROJECT_MARKERS)
        if "__init__.py" in names and "manage.py" not in names:
            return _ImportRoot(parent, inside_package=True)
        return _ImportRoot(folder, inside_package=False) if is_project else self


def _module(path: str, import_root: str) -> str:
    stem, suffix = posixpath.splitext(path)
    if suffix.lower() == ".py":
        stem = stem.removeprefix(import_root).removesuffix("/__init__")
    return stem.replace("/", ".")


def _state(path: str, settled_by: float = math.inf) -> str:
    """A folder that changed while it was being listed gets a state that nothing equals."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    if settled_by < status.st_ctime_ns <= time.time_ns():
        return "unsettled"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
