"""Runs a command in the foreground as if vinv were not between it and the shell."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import FrameType

from vinv.messages.errors import VinvError

_FORWARDED = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2),
)
_GROUP_DELIVERY_S = 0.1
_IDLE_S = 1.0
_ADVICE = (
    "Activate the project's environment, and give the command as you would to the shell: "
    "vinv trace -- python app.py"
)


def environment_advice(root: Path, program: str) -> str | None:
    """What to do if an environment in the repo has `program`, but PATH leads to none of them."""
    if os.sep in program:
        return None
    folders = [marker.with_name("bin") for marker in sorted(root.glob("*/pyvenv.cfg"))]
    own = [folder / program for folder in folders if os.path.isfile(folder / program)]
    found = shutil.which(program)
    if not own or (found and any(map(Path(found).parent.samefile, (path.parent for path in own)))):
        return None
    path = shlex.quote(os.path.relpath(own[0]))
    return f"The project's environment is not active. Activate it, or give {path} as the command."


def run_in_place(
    command: Sequence[str],
    env: Mapping[str, str],
    meanwhile: Callable[[], bool],
    stdout: int | None = None,
    advice: str | None = None,
) -> int:
    """The exit code, or minus the signal that ended it. Call it from the main thread.

    `meanwhile` is called every second or so, and again at once if it returns True.
    `advice` is for when the command cannot be started.
    """
    with _signals_forwarded() as forward_to:
        try:
            process = subprocess.Popen(command, env=env, stdout=stdout, close_fds=False)
        except (OSError, ValueError) as error:
            raise VinvError(
                f"Cannot run {command[0]}: {getattr(error, 'strerror', error)}.",
                advice or _ADVICE,
            ) from error
        forward_to(process)
        busy = False
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(0 if busy else _IDLE_S)
            busy = meanwhile()


@contextlib.contextmanager
def _signals_forwarded() -> Iterator[Callable[[subprocess.Popen[bytes]], None]]:
    """Pass on signals meant for vinv alone.

    One sent to the whole process group, as Ctrl-C is, has reached the command already, and a
    second would cut its clean-up short. An idle process in the group tells the two apart by dying.
    """
    recipients: list[subprocess.Popen[bytes]] = []
    too_early: list[int] = []
    witnesses = [_witness()]

    def forward(number: int, _: FrameType | None) -> None:
        witness = witnesses[-1]
        with contextlib.suppress(subprocess.TimeoutExpired):
            witness.wait(_GROUP_DELIVERY_S)
            witnesses.append(_witness())
        if witness.returncode == -number:
            return
        if recipients:
            recipients[0].send_signal(number)
        else:
            too_early.append(number)

    def forward_to(process: subprocess.Popen[bytes]) -> None:
        recipients.append(process)
        for number in too_early:
            process.send_signal(number)

    # What was ignored, as under nohup, stays ignored for the command too.
    watched = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, forward) for number in watched}
    try:
        yield forward_to
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for witness in witnesses:
            witness.communicate()


def _witness() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", "ulimit -c 0; read _"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
