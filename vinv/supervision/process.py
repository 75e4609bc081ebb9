"""The root's side of an actor that is an OS process. `worker` is the other side."""

import math
import os
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import psutil
from anyio.abc import Process, UNIXSocketStream

from vinv.supervision.errors import ActorDown, Crashed, Refused
from vinv.supervision.link import Link, Pulse
from vinv.supervision.router import Cell, Router

FROZEN_S = 5.0


@dataclass(frozen=True)
class InProcess:
    """Runs `command`, which must call `worker.work`. Its link to the root is its stdin."""

    command: Sequence[str]
    router: Router
    output: Path  # collects what it prints
    shutdown_s: float = 5.0
    silence_s: float = math.inf  # for the one actor that no watchdog can watch

    async def __call__(self, cell: Cell) -> None:
        ours, theirs = socket.socketpair()
        with theirs, self.output.open("ab") as output, anyio.CancelScope(shield=True):
            stream = await UNIXSocketStream.from_socket(ours)
            # Its own session keeps the terminal's Ctrl-C from it; the tree stops it in order.
            process = await anyio.open_process(
                self.command,
                stdin=theirs.fileno(),
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        reasons: list[str] = []

        def kill(reason: str) -> None:
            reasons.append(reason)
            _kill_group(process)

        cell.kill, cell.pid = kill, lambda: process.pid
        cell.pulsed_at, cell.stalled_s = None, 0.0
        try:
            await self._relay(cell, stream, reasons)
        finally:
            with anyio.CancelScope(shield=True):
                await stream.aclose()
                with anyio.move_on_after(self.shutdown_s):
                    await process.wait()
                _kill_group(process)
                await process.aclose()
        if process.returncode:
            raise Crashed(reasons[0] if reasons else _describe(process.returncode))

    async def _relay(self, cell: Cell, stream: UNIXSocketStream, reasons: list[str]) -> None:
        def on_pulse(pulse: Pulse) -> None:
            cell.pulsed_at, cell.stalled_s = anyio.current_time(), pulse.stalled_s
            if pulse.last_words:
                reasons.append(pulse.last_words)
            if pulse.ready and cell.state == "starting":
                cell.become("running")

        link = Link(stream, self.router.deliver, on_pulse)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_forward_mail, cell, link)
            tasks.start_soon(_kill_if_frozen_at_birth, cell)
            tasks.start_soon(self._kill_when_silent, cell)
            await link.run()
            tasks.cancel_scope.cancel()

    async def _kill_when_silent(self, cell: Cell) -> None:
        while True:
            heard_at = cell.pulsed_at
            await anyio.sleep(self.silence_s)
            if heard_at is not None and cell.pulsed_at == heard_at:
                cell.kill(f"silent for {self.silence_s:g} seconds")


async def _kill_if_frozen_at_birth(cell: Cell) -> None:
    """Before its first pulse, silence may be a slow start. Being stopped is not."""
    with suppress(psutil.Error):
        process = psutil.Process(cell.pid())
        while cell.pulsed_at is None:
            await anyio.sleep(FROZEN_S)
            if cell.pulsed_at is None and process.status() == psutil.STATUS_STOPPED:
                cell.kill("frozen while it was starting")


async def _forward_mail(cell: Cell, link: Link) -> None:
    """One message at a time, so that the queue stays in the bounded mailbox."""
    assert cell.mailbox
    with suppress(ActorDown):  # closing the mailbox fails the ask, with the reason for the exit
        while True:
            body, answer = await cell.mailbox.receive()
            try:
                answer.give(await link.deliver(cell.name, body, math.inf))
            except Refused as refusal:
                answer.give(refusal)


def _kill_group(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _describe(code: int) -> str:
    names = {each.value: each.name for each in signal.Signals}
    return f"ended by {names.get(-code, f'signal {-code}')}" if code < 0 else f"exit {code}"
