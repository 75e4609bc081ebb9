"""A patch is the exact bytes and mode of each file, before and after."""

import difflib
import os
import stat
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from vinv.messages.base import Record
from vinv.messages.errors import VinvError

MAX_FILES = 200
MAX_BYTES = 8 * 2**20


class Content(Record):
    data: bytes
    mode: int = 0o644


class Change(Record):
    path: str
    before: Content | None
    after: Content | None


Patch = tuple[Change, ...]


class Unfit(VinvError):
    """An edit that vinv will not carry into the user's tree."""


class Conflict(VinvError):
    def __init__(self, paths: Iterable[str]) -> None:
        super().__init__(f"Your own edits are in the way, in {', '.join(paths)}.")


def content_at(root: Path, path: str) -> Content | None:
    file = plain_path(root, path)
    try:
        mode = file.stat().st_mode
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unfit(f"{path} cannot be read: {error.strerror}.") from None
    if not stat.S_ISREG(mode):
        raise Unfit(f"{path} is not a plain file.")
    return Content(file.read_bytes(), stat.S_IMODE(mode))


def plain_path(root: Path, path: str) -> Path:
    """Through a link, a write could land anywhere."""
    file = root.resolve() / path
    if Path(os.path.realpath(file)) != file:
        raise Unfit(f"{path} is a symbolic link, or lies behind one.")
    return file


def between(old: Path, new: Path, paths: Iterable[str]) -> Patch:
    changes, size = [], 0
    for path in sorted(paths):
        before, after = content_at(old, path), content_at(new, path)
        if before == after:
            continue
        if not path.isprintable():
            raise Unfit(f"{path!a} is not a printable name.")
        if after and after.mode & ~0o777 and after.mode != (before and before.mode):
            raise Unfit(f"{path} was given a set-id or sticky bit.")
        changes.append(Change(path, before, after))
        size += len(after.data) if after else 0
        if len(changes) > MAX_FILES or size > MAX_BYTES:
            raise Unfit(f"A patch may write {MAX_FILES} files and {MAX_BYTES >> 20} MB at most.")
    return tuple(changes)


def write(patch: Patch, copy: Path) -> None:
    """Into a disposable folder. The user's tree is written only by `landing`."""
    for change in patch:
        file = plain_path(copy, change.path)
        file.unlink(missing_ok=True)
        if change.after:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(change.after.data)
            file.chmod(change.after.mode)


def inverse(patch: Patch) -> Patch:
    return tuple(Change(change.path, change.after, change.before) for change in patch)


def composed(first: Patch, second: Patch) -> Patch:
    before = {change.path: change.before for change in (*second, *first)}
    after = {change.path: change.after for change in (*first, *second)}
    changes = (Change(path, before[path], after[path]) for path in sorted(before))
    return tuple(change for change in changes if change.before != change.after)


def rebased(patch: Patch, root: Path) -> Patch:
    """The same edits, made to the files as they are under `root`. Raises `Conflict`."""
    changes, clashes = [], []
    for change in patch:
        try:
            changes.append(_rebased(change, content_at(root, change.path)))
        except (Conflict, Unfit):
            clashes.append(change.path)
    if clashes:
        raise Conflict(clashes)
    return tuple(change for change in changes if change.before != change.after)


def _rebased(change: Change, now: Content | None) -> Change:
    before, after = change.before, change.after
    if now in (before, after):
        return Change(change.path, now, after)
    if not (now and before and after):
        raise Conflict([change.path])
    data = now.data
    if before.data != after.data:
        data = _merged(change.path, now.data, before.data, after.data)
    mode = now.mode if before.mode == after.mode else after.mode
    return Change(change.path, now, Content(data, mode))


def _merged(path: str, *versions: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        names = ("now", "before", "after")
        for name, data in zip(names, versions, strict=True):
            Path(folder, name).write_bytes(data)
        done = subprocess.run(["git", "merge-file", "-p", *names], cwd=folder, capture_output=True)
    if done.returncode:
        raise Conflict([path])
    return done.stdout


def as_diff(patch: Patch) -> str:
    lines: list[str] = []
    for change in patch:
        before, after, path = change.before, change.after, change.path
        lines += [
            f"--- a/{path}" if before else "--- /dev/null",
            f"+++ b/{path}" if after else "+++ /dev/null",
        ]
        if before and after and before.mode != after.mode:
            lines.append(f"mode {before.mode:o} to {after.mode:o}")
        if any(b"\0" in side.data for side in (before, after) if side):
            lines.append("(binary)")
        else:
            lines += list(difflib.unified_diff(_lines(before), _lines(after), lineterm=""))[2:]
    return "\n".join(lines)


def written_lines(change: Change) -> tuple[int, ...]:
    edits = difflib.SequenceMatcher(None, _lines(change.before), _lines(change.after)).get_opcodes()
    return tuple(
        line + 1
        for kind, _, _, start, end in edits
        if kind != "equal"
        for line in range(start, end)
    )


def _lines(content: Content | None) -> list[str]:
    return [line.decode(errors="replace") for line in content.data.splitlines()] if content else []
