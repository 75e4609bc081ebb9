"""Which files in a repo are the project's own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

FOREIGN_FOLDERS = frozenset(
    {
        ".eggs",
        ".git",
        ".hg",
        ".mypy_cache",
        ".nox",
        ".pytest_cache",
        ".ruff_cache",
        ".tox",
        ".venv",
        ".vinv",
        "__pycache__",
        "__pypackages__",
        "node_modules",
        "site-packages",
    }
)

_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


class Folder(NamedTuple):
    prefix: str  # relative to the root, with a final slash; empty for the root
    files: list[os.DirEntry[str]]
    foreign: list[str]  # the names of the environments and caches in it


def is_environment(folder: Path | str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def project_files(root: Path) -> Iterator[Path]:
    """Absolute paths of every kind of file, in a fixed order. Symlinked folders are not entered.

    Leaves out environments, caches and whatever git ignores, whether or not git is in use.
    """
    return (Path(file.path) for folder in project_folders(root) for file in folder.files)


def project_folders(root: Path) -> Iterator[Folder]:
    pending: list[tuple[str, _Rules]] = [("", _rules_in(root / ".git/info/exclude", ""))]
    while pending:
        prefix, rules = pending.pop()
        entries = _entries(os.path.join(root, prefix))
        if any(entry.name == ".gitignore" for entry in entries):
            rules += _rules_in(root / prefix / ".gitignore", prefix)
        here, folders = Folder(prefix, [], []), []
        for entry in entries:
            relative = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if _is_foreign(entry):
                    here.foreign.append(entry.name)
                elif not _is_ignored(relative + "/", rules):
                    folders.append((relative + "/", rules))
            elif os.path.isfile(entry) and not _is_ignored(relative, rules):
                here.files.append(entry)
        yield here
        pending.extend(reversed(folders))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:  # a database volume that belongs to another user, for one
        return []


def _is_foreign(folder: os.DirEntry[str]) -> bool:
    return (
        folder.name in FOREIGN_FOLDERS
        or folder.name.endswith(".egg-info")
        or is_environment(folder.path)
    )


def _rules_in(file: Path, prefix: str) -> _Rules:
    try:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return ()
    return ((prefix, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(relative: str, rules: _Rules) -> bool:
    for prefix, spec in reversed(rules):
        verdict = spec.check_file(relative.removeprefix(prefix)).include
        if verdict is not None:
            return verdict
    return False
