"""The repo as it was at a commit. The user's files, index and objects stay as they are."""

import contextlib
import io
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.sandbox.copy import snapshot
from vinv.sandbox.scratch import Scratch
from vinv.workspace.layout import Workspace

_GIT_S = 120


def commit_of(workspace: Workspace, ref: str) -> str:
    wanted = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return _git(workspace, ref, *wanted).decode().strip()


@contextlib.contextmanager
def version_at(workspace: Workspace, commit: str) -> Iterator[Path]:
    """Laid over today's files, since code may need what git ignores, such as a generated module."""
    archive = _git(workspace, commit, "archive", "--format=tar", "--end-of-options", commit)
    with contextlib.closing(Scratch(outside=workspace.root.resolve())) as scratch:
        folder = scratch.path / "past"
        snapshot(workspace.root, folder)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in tar:
                with contextlib.suppress(tarfile.FilterError, OSError):
                    if member.isfile():
                        tarfile.data_filter(member, str(folder))
                        (folder / member.name).unlink(missing_ok=True)
                        tar.extract(member, folder, filter="data")
        yield folder


def _git(workspace: Workspace, ref: str, *arguments: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_S,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise VinvError(
            f"git knows no commit {ref!r} here.", "Name a branch, tag or commit, such as HEAD."
        ) from error
    return done.stdout
