"""The inside of an actor that is an OS process."""

import ctypes
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

import anyio
import structlog
from anyio.abc import UNIXSocketStream

from vinv.supervision.actor import Actor, Context, Dialect
from vinv.supervision.errors import ActorDown, first_leaf
from vinv.supervision.link import Link, Pulse, pack
from vinv.supervision.mailbox import Mailbox

PULSE_S = 1.0
_PR_SET_PDEATHSIG = 1


def work(actor: Actor, dialect: Dialect) -> NoReturn:
    """Run `actor` until it ends or the root closes the link, then leave without joining threads."""
    if sys.platform == "linux":  # a frozen worker cannot notice that the link has closed
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    connection = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    code = 0
    try:
        anyio.run(_work, actor, dialect, connection.dup())
    except Exception as error:
        cause = first_leaf(error)
        structlog.get_logger().error("crashed", exc_info=cause)
        # A refusal is written for people. Any other text may hold anything, and stays in the log.
        words = str(cause) if isinstance(cause, dialect.refusal) else type(cause).__name__
        with suppress(OSError):
            connection.sendall(pack(Pulse(ready=False, stalled_s=0, last_words=words)))
        code = 1
    sys.stdout.flush()
    os._exit(code)


async def _work(actor: Actor, dialect: Dialect, connection: socket.socket) -> None:
    mailbox = Mailbox(1)
    ready = anyio.Event()

    async def receive(to: str, body: bytes, within_s: float) -> bytes:
        return await mailbox.ask(body)

    link = Link(await UNIXSocketStream.from_socket(connection), receive)
    context = Context(link.deliver, dialect, mailbox, ready.set)

    async def pulse() -> None:
        with suppress(ActorDown):
            while True:
                await link.send(Pulse(ready.is_set(), context.stalled_s()))
                with anyio.move_on_after(PULSE_S):
                    await (anyio.sleep_forever() if ready.is_set() else ready.wait())

    async def follow_root() -> None:
        await link.run()
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(follow_root)
        tasks.start_soon(pulse)
        await actor(context)
        tasks.cancel_scope.cancel()
