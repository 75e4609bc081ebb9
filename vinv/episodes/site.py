"""The copies of the user's tree that an episode works with."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from vinv.episodes import patch as patches
from vinv.episodes.patch import Patch, Unfit
from vinv.messages.errors import VinvError
from vinv.sandbox.copy import copy_file, snapshot
from vinv.workspace.files import project_files

_AS_VINV = ("-c", "user.name=vinv", "-c", "user.email=vinv@localhost")
_EXCLUDES = ".git/info/exclude"


@dataclass(frozen=True)
class Site:
    base: Path  # what a patch is judged against, ignored files included
    files: frozenset[str]  # the plain files in it that are the project's own
    disputed: Patch = ()  # an earlier patch of the episode, which the user's tree has on top
    excludes: bytes = b""  # what the user has git ignore in this clone alone

    @classmethod
    def of(cls, root: Path, base: Path, applied: Patch = ()) -> Self:
        """Copies `root`, uncommitted work and all, to `base`, and takes `applied` out again."""
        shutil.rmtree(base, ignore_errors=True)
        snapshot(root, base)
        undoing = patches.rebased(patches.inverse(applied), base)
        patches.write(undoing, base)
        listed = own_files(root) | {change.path for change in undoing}
        files = frozenset(path for path in listed if _is_plain(base / path))
        excludes = (root / _EXCLUDES).read_bytes() if os.path.isfile(root / _EXCLUDES) else b""
        return cls(base, files, patches.inverse(undoing), excludes)

    def lend(self, copy: Path) -> None:
        """Fill the agent's folder. It gets nothing that git ignores, and no link that leads out."""
        shutil.rmtree(copy, ignore_errors=True)
        for path in self.files:
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            copy_file(str(self.base / path), str(copy / path))
        for file in project_files(self.base):
            inside = file.resolve().is_relative_to(self.base)
            if file.is_symlink() and inside and not file.readlink().is_absolute():
                link = copy / file.relative_to(self.base)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.readlink())
        copy.mkdir(exist_ok=True)
        patches.write(self.disputed, copy)
        # So that the agent can see its own diff. vinv never runs git there afterwards.
        for command in (
            ("init", "--template="),
            ("add", "--all"),
            (*_AS_VINV, "commit", "-m", "."),
        ):
            _git(copy, *command, alone=True)
        # Or the database that a test run leaves behind would count as an edit.
        (copy / _EXCLUDES).parent.mkdir(parents=True, exist_ok=True)
        (copy / _EXCLUDES).write_bytes(self.excludes)

    def edits_in(self, copy: Path) -> Patch:
        """How an agent's folder differs from the base. Raises `Unfit`."""
        paths = {*self.files, *(change.path for change in self.disputed)}
        for file in project_files(copy):
            path = str(file.relative_to(copy))
            if path in paths or _is_same_link(file, self.base / path):
                continue
            if os.path.lexists(self.base / path):
                raise Unfit(f"{path} would replace a file of the user's that git ignores.")
            paths.add(path)
        return patches.between(self.base, copy, paths)

    def edits_in_place(self, root: Path) -> Patch:
        present = {path for path in own_files(root) if _is_plain(root / path)}
        return patches.between(self.base, root, self.files | present)

    def build(self, patch: Patch, candidate: Path) -> None:
        """What is judged is the base and the patch, with none of the agent's litter."""
        shutil.rmtree(candidate, ignore_errors=True)
        snapshot(self.base, candidate)
        try:
            patches.write(patch, candidate)
        except OSError as error:
            raise Unfit(f"The edits cannot be applied: {error.strerror}.") from error


def own_files(root: Path) -> set[str]:
    """Tracked, or untracked and not ignored. Those of submodules count too."""
    tracked = _git(root, "ls-files", "-z")
    if tracked.returncode:
        raise VinvError(
            f"{root} is not in a git repository, so vinv cannot tell your code from the rest.",
            "Run `git init` and commit, then try again.",
        )
    found = {str(file.relative_to(root)) for file in project_files(root)}
    return found | set(os.fsdecode(tracked.stdout).split("\0")[:-1])


def _git(folder: Path, *arguments: str, alone: bool = False) -> subprocess.CompletedProcess[bytes]:
    """`alone` shuts out the user's hooks and signing, and any repo that the environment names."""
    bare = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        command = ["git", *arguments]
        return subprocess.run(command, cwd=folder, env=bare if alone else None, capture_output=True)
    except FileNotFoundError:
        raise VinvError("git is not installed.", "Install it, and try again.") from None


def _is_plain(file: Path) -> bool:
    return file.is_file() and file.resolve() == file


def _is_same_link(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.readlink() == other.readlink()
    return False
