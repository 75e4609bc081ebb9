"""The one way in which vinv writes to the user's tree."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from vinv.episodes import swap
from vinv.episodes.patch import Conflict, Content, Patch, Unfit, plain_path
from vinv.episodes.vault import Applied, Vault
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.sandbox.inside import program
from vinv.workspace.layout import Workspace


def land(workspace: Workspace, edits: Patch, vault: Vault, attempt: int, patch: Patch) -> None:
    """Make `edits` to the tree, and record that it then holds `patch`. Raises `Conflict`."""
    root, earlier = workspace.root, vault.applied()
    with _turn(workspace) as (staging, lock):
        folders = _missing_folders(root, edits)
        record = Applied(attempt, patch, (*earlier.folders, *folders) if patch else ())
        try:
            _stage(staging, root, edits, folders, vault, record)
        except OSError as error:
            raise _not_written(str(error)) from error
        done = subprocess.run(
            program("vinv.episodes.swap", str(staging)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            pass_fds=[lock],  # so that the turn lasts as long as it does
        )
    if done.returncode == swap.CONFLICT:
        raise Conflict([done.stdout.strip()])
    if vault.applied() != record:
        raise _not_written(done.stdout.strip() or "the program that applies it was killed")
    for folder in reversed(earlier.folders):
        with contextlib.suppress(OSError):  # only if it is empty
            (root / folder).rmdir()


def recover(workspace: Workspace) -> None:
    """Wait for a landing that is under way, and undo one that was itself killed."""
    if _staging(workspace).exists():
        with _turn(workspace):
            pass


@contextlib.contextmanager
def _turn(workspace: Workspace) -> Iterator[tuple[Path, int]]:
    staging = _staging(workspace)
    with (workspace.state / "landing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _clear(staging)
        staging.mkdir()
        try:
            yield staging, lock.fileno()
        finally:
            _clear(staging)


def _staging(workspace: Workspace) -> Path:
    """In the repo, since a rename cannot leave its file system."""
    return workspace.state / "landing"


def _clear(staging: Path) -> None:
    swap.roll_back(staging)
    shutil.rmtree(staging, ignore_errors=True)


def _missing_folders(root: Path, edits: Patch) -> list[str]:
    for change in edits:
        try:
            plain_path(root, change.path)
        except Unfit:
            raise Conflict([change.path]) from None
    parents = {parent for change in edits if change.after for parent in Path(change.path).parents}
    return [str(parent) for parent in sorted(parents) if not (root / parent).exists()]


def _stage(
    staging: Path, root: Path, edits: Patch, folders: list[str], vault: Vault, record: Applied
) -> None:
    for number, change in enumerate(edits):
        if change.after:
            slot = staging / str(number)
            _write_durably(slot, change.after.data)
            with contextlib.suppress(OSError):  # root, in a container, must not take a file over
                owner = (root / change.path if change.before else root).stat()
                os.chown(slot, owner.st_uid, owner.st_gid)
            slot.chmod(change.after.mode)
    pending = vault.applied_file.with_suffix(".pending")
    _write_durably(pending, to_json(record))
    steps = [(change.path, _mark(change.before), _mark(change.after)) for change in edits]
    plan = swap.Plan(str(root), steps, folders, str(pending), str(vault.applied_file))
    _write_durably(staging / "draft", json.dumps(plan).encode())
    (staging / "draft").rename(staging / swap.PLAN)


def _write_durably(file: Path, data: bytes) -> None:
    with file.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def _mark(content: Content | None) -> str | None:
    return swap.mark(content.data, content.mode) if content else None


def _not_written(reason: str) -> VinvError:
    return VinvError(
        f"The patch could not be written, and your files are as they were: {reason}.",
        "Check that the repo is writable and its disk has room, then run the command again.",
    )
