"""The program that puts staged files into the user's tree: all of them, or none.

It runs in a session of its own, so killing vinv does not stop it half-way. Each file is exchanged
with its slot in the staging folder, and what came out is then checked, so a save that slips in at
the last moment is seen and put back. The slots also tell `roll_back` how far a killed run got.
It imports only the standard library.
"""

import contextlib
import ctypes
import hashlib
import json
import os
import signal
import stat
import sys
from pathlib import Path
from typing import NamedTuple

PLAN = "plan.json"
CONFLICT = 3  # the exit code, with the path on stdout
_HERE, _EXCHANGE = -100, 2  # AT_FDCWD; RENAME_EXCHANGE, which macOS calls RENAME_SWAP


class Plan(NamedTuple):
    root: str
    steps: list[tuple[str, str | None, str | None]]  # a path, and its marks before and after
    folders: list[str]  # to make, outermost first
    record: str  # renaming this to `committed` is the moment at which the patch counts
    committed: str
    version: int = 1


class _InTheWayError(Exception):
    pass


def mark(data: bytes, mode: int) -> str:
    return f"{mode:o} {hashlib.sha256(data).hexdigest()}"


def _mark_of(file: Path) -> str | None:
    try:
        mode = file.lstat().st_mode
    except FileNotFoundError:
        return None
    return mark(file.read_bytes(), stat.S_IMODE(mode)) if stat.S_ISREG(mode) else "not a file"


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    staging = Path(sys.argv[1])
    try:
        _carry_out(staging)
    except (_InTheWayError, OSError) as error:
        roll_back(staging)
        print(error)
        sys.exit(1 if isinstance(error, OSError) else CONFLICT)
    finally:
        _tidy(staging)


def _carry_out(staging: Path) -> None:
    plan = _plan_in(staging)
    for path, before, _ in plan.steps:
        if _mark_of(Path(plan.root, path)) != before:
            raise _InTheWayError(path)
    for folder in plan.folders:
        Path(plan.root, folder).mkdir(exist_ok=True)
    for number, (path, before, _) in enumerate(plan.steps):
        slot = staging / str(number)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            _move(slot, Path(plan.root, path), occupied=before is not None)
            if _mark_of(slot) == before:
                continue
        raise _InTheWayError(path)
    os.replace(plan.record, plan.committed)


def roll_back(staging: Path) -> None:
    """Undo a run that did not reach its commit. A file that was saved since stays as it is."""
    if not (staging / PLAN).exists() or not os.path.exists((plan := _plan_in(staging)).record):
        return
    for number, (path, before, after) in enumerate(plan.steps):
        slot, file = staging / str(number), Path(plan.root, path)
        if _spare(slot).exists() and not slot.exists():
            _spare(slot).rename(slot)
        if before is None and slot.exists() and file.exists() and slot.samefile(file):
            slot.unlink()
        if _mark_of(slot) != after and _mark_of(file) == after:
            _move(slot, file, occupied=after is not None)
    for folder in reversed(plan.folders):
        with contextlib.suppress(OSError):
            Path(plan.root, folder).rmdir()
    os.unlink(plan.record)


def _tidy(staging: Path) -> None:
    """The slots hold the user's source, which must not linger under .vinv/."""
    if not os.path.exists(_plan_in(staging).record):
        for file in staging.iterdir():
            file.unlink()


def _plan_in(staging: Path) -> Plan:
    return Plan(*json.loads((staging / PLAN).read_text()))


def _move(slot: Path, file: Path, *, occupied: bool) -> None:
    """The slot and the file trade contents. Either may be absent."""
    if not occupied:
        os.link(slot, file)  # unlike a rename, this never replaces
        slot.unlink()
    elif not os.path.lexists(slot):
        file.rename(slot)
    elif not _exchanged(slot, file):
        _spare(slot).unlink(missing_ok=True)
        os.link(file, _spare(slot))
        slot.replace(file)
        _spare(slot).rename(slot)


def _spare(slot: Path) -> Path:
    return slot.with_suffix(".displaced")


def _exchanged(one: Path, other: Path) -> bool:
    """False where the file system cannot, as on NFS."""
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_HERE, first, _HERE, second, _EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(first, second, _EXCHANGE) == 0
