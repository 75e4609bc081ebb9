"""The files that differ between the two sides."""

import ast
import filecmp
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from vinv.analysis.application import is_application, is_test
from vinv.sandbox.copy import LARGEST_REPO, survey
from vinv.services.discovery.repo import parse_leniently
from vinv.verify.git import BYSTANDERS

_TEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini")
_VINV_FILES = ("vinv.toml", "vinv-cases.toml")


@dataclass(frozen=True)
class Version:
    """One side's form of a file. A file that is not there reads as empty."""

    file: Path

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.file)

    @cached_property
    def source(self) -> bytes:
        return self.file.read_bytes() if self.file.is_file() else b""

    @cached_property
    def text(self) -> str:
        return self.source.decode("utf-8-sig", "replace")

    @cached_property
    def tree(self) -> ast.Module:
        """Empty if it is in a syntax that vinv's Python cannot be made to read."""
        return parse_leniently(self.text)


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: Version
    after: Version

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    @property
    def is_test(self) -> bool:
        """Or something that only tests use."""
        return is_test(self.path) or PurePosixPath(self.path).name in _TEST_SETTINGS

    @property
    def is_code(self) -> bool:
        """Python that a traced service could run."""
        return self.is_python and is_application(self.path)

    @property
    def is_data(self) -> bool:
        """A template, setting or migration: it may change what the app does, unseen by a tracer."""
        is_inert = self.path in _VINV_FILES or BYSTANDERS.search(self.path)
        return not (self.is_code or self.is_test or is_inert)


Change = tuple[ChangedFile, ...]


def files_in(folder: Path) -> set[str]:
    """What a world would copy, by relative path."""
    found = survey(folder, LARGEST_REPO)
    return {path.removeprefix(f"{folder}/") for path in (*found.files, *found.links)}


def change_between(base: Path, candidate: Path) -> Change:
    return tuple(
        ChangedFile(path, Version(base / path), Version(candidate / path))
        for path in sorted(files_in(base) | files_in(candidate))
        if _differs(base / path, candidate / path)
    )


def _differs(old: Path, new: Path) -> bool:
    if old.is_symlink() or new.is_symlink():
        return not (old.is_symlink() and new.is_symlink() and old.readlink() == new.readlink())
    if not (old.is_file() and new.is_file()):
        return True
    if old.samefile(new):
        return False
    filecmp.clear_cache()  # It would trust sizes and times, which an edit can keep.
    is_as_executable = not (old.stat().st_mode ^ new.stat().st_mode) & 0o100
    return not (is_as_executable and filecmp.cmp(old, new, shallow=False))
