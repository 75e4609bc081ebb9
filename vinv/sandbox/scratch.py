"""The owner-only temporary folder that holds everything a jail may change."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import psutil

from vinv.messages.errors import VinvError
from vinv.sandbox.inside import program
from vinv.sandbox.inside.warden import SWEEP

# A Unix socket's path holds about 100 bytes, and sockets live a few levels down.
LONGEST_PARENT = 60


class Scratch:
    """Removed by a separate process, so that it goes even when its owner is killed."""

    def __init__(self, outside: Path | None = None) -> None:
        parent = _parent(outside)
        reader, self.lifeline = os.pipe()
        psutil_home = Path(psutil.__file__).parent.parent
        self._warden = subprocess.Popen(
            program("vinv.sandbox.inside.warden", str(parent), str(psutil_home)),
            stdin=reader,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        os.close(reader)
        assert self._warden.stdout is not None
        self._report = self._warden.stdout
        made = self._report.readline().rstrip(b"\n")
        self._warden.wait()
        if not made:
            self.close()
            raise VinvError(
                f"Cannot make a temporary folder in {parent}.",
                "Free some space there, or set TMPDIR to a writable folder.",
            )
        self.path = Path(os.fsdecode(made))

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def folder_for(self, uid: int, gid: int) -> Path:
        """A folder for a server that root must run as another user, who cannot enter `path`."""
        folder = Path(tempfile.mkdtemp(prefix="vinv-", dir="/tmp")).resolve()
        os.write(self.lifeline, os.fsencode(folder) + b"\n")
        os.chown(folder, uid, gid)
        return folder

    def expect_strays(self) -> None:
        """Have the processes that a jail started hunted down at the end."""
        os.write(self.lifeline, SWEEP + b"\n")

    def close(self) -> None:
        """Returns once the folder is gone. Close its jails first."""
        if not self._report.closed:
            with contextlib.suppress(BrokenPipeError):
                os.write(self.lifeline, b"\n")  # A fork of this process may hold the pipe too.
            os.close(self.lifeline)
            self._report.read()
            self._report.close()


def _parent(outside: Path | None) -> Path:
    preferred = Path(tempfile.gettempdir()).resolve()
    too_long = len(os.fsencode(preferred)) > LONGEST_PARENT
    if too_long or (outside is not None and preferred.is_relative_to(outside)):
        return Path("/tmp").resolve()
    return preferred
