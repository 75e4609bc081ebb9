"""Runs an agent's process, which never outlives the call or this process."""

import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from vinv.messages.errors import VinvError

DISPATCHED = "VINV_DISPATCHED"  # set for an agent that vinv itself started
MAX_OUTPUT_CHARS = 50_000_000
TICK_S = 0.2

# Sees each line as it is printed, and None between lines. It stops the agent by raising.
Watcher = Callable[[str | None], None]


@dataclass
class Output:
    code: int = 0
    stdout: list[str] = field(default_factory=list)
    stderr: list[str] = field(default_factory=list)


Launcher = Callable[[Sequence[str], str, Path, float, Watcher], Output]  # `run`, or one like it


def run(
    command: Sequence[str], prompt: str, folder: Path, limit_s: float, watch: Watcher
) -> Output:
    output, size = Output(), 0
    lines: queue.Queue[tuple[list[str], str]] = queue.Queue(maxsize=1000)
    deadline = time.monotonic() + limit_s
    with _started(command, prompt, folder) as (process, end_group):
        readers = [
            threading.Thread(target=_read, args=(stream, kept, lines), daemon=True)
            for stream, kept in ((process.stdout, output.stdout), (process.stderr, output.stderr))
        ]
        for reader in readers:
            reader.start()
        while True:
            if process.poll() is not None:
                end_group()  # what it left running would hold the pipes open
                deadline = min(deadline, time.monotonic() + 5)
            reading = process.returncode is None or any(reader.is_alive() for reader in readers)
            try:
                kept, line = lines.get(timeout=TICK_S if process.returncode is None else 0.01)
            except queue.Empty:
                if not reading or (process.returncode is not None and time.monotonic() > deadline):
                    break
                watch(None)
            else:
                kept.append(line)
                size += len(line)
                watch(line)
            if size > MAX_OUTPUT_CHARS:
                raise VinvError(f"The agent printed over {MAX_OUTPUT_CHARS:,} characters.")
            if process.returncode is None and time.monotonic() > deadline:
                raise VinvError(f"The agent did not finish within {limit_s:g} seconds.")
    output.code = process.returncode
    return output


@contextmanager
def _started(
    command: Sequence[str], prompt: str, folder: Path
) -> Iterator[tuple["subprocess.Popen[str]", Callable[[], None]]]:
    # The group's leader kills the group when its stdin closes, which a SIGKILL of vinv does too.
    leader = subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0
    )
    assert leader.stdin
    with leader, tempfile.TemporaryFile() as stdin:
        stdin.write(prompt.encode(errors="backslashreplace"))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, DISPATCHED: "1", "PWD": str(folder)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                process_group=leader.pid,
            )
        except OSError as error:
            raise VinvError(
                f"Cannot run {command[0]}: {error.strerror}.", "Check that it is executable."
            ) from error
        try:
            yield process, leader.stdin.close
        finally:
            leader.stdin.close()
            process.kill()
            process.wait()


def _read(stream: IO[str], kept: list[str], lines: "queue.Queue[tuple[list[str], str]]") -> None:
    with stream:
        while line := stream.readline(MAX_OUTPUT_CHARS + 1):
            try:
                lines.put((kept, line), timeout=60)
            except queue.Full:  # the call has ended
                return
