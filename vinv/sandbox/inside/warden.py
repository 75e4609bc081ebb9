"""Makes a scratch folder, and removes it once everything that used it has ended.

Standard input is a lifeline: the owner and its jails hold the other end, so it closes however
they die. Lines that arrive on it name further folders to remove.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
import time

MARKER = "VINV_SCRATCH"  # in the environment of every process that a jail starts


def main() -> None:
    parent, psutil_home = sys.argv[1:]
    if os.fork():  # Leave the owner's process tree, which may be killed as a whole.
        os._exit(0)
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    scratch = tempfile.mkdtemp(prefix="vinv-", dir=parent)
    folders = [scratch]
    try:
        os.write(1, os.fsencode(scratch) + b"\n")
        folders += map(os.fsdecode, sys.stdin.buffer.read().splitlines())
        sys.path.append(psutil_home)
        end_marked_processes(scratch)
    finally:
        for folder in folders:
            remove_tree(folder)


def end_marked_processes(scratch: str) -> None:
    """Without a process namespace, a daemon can outlive the jail that started it."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == scratch:
                process.kill()


def remove_tree(folder: str) -> None:
    """Remove a folder, despite read-only parts and the last writes of dying processes."""
    for attempt in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        _make_removable(folder)
        time.sleep(0.01 * attempt)


def _make_removable(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _make_removable(entry.path)
