"""Holds a repo: takes its lock, runs the tree, and lets other commands reach it."""

import os
import secrets
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
from anyio.abc import SocketListener, SocketStream

from vinv.actors.names import DIALECT
from vinv.actors.tree import build_tree
from vinv.ledger.ledger_schema import LEDGER
from vinv.ledger.store import check_intact, reading
from vinv.ledger.traces import SCHEMA as TRACES
from vinv.messages.errors import VinvError
from vinv.supervision.actor import Asker
from vinv.supervision.errors import GaveUp
from vinv.supervision.link import Link
from vinv.supervision.router import Cell, Router
from vinv.supervision.supervisor import Supervisor
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import Holder, holding
from vinv.workspace.logs import log_to_file

GUEST_POLL_S = 0.1


@asynccontextmanager
async def hosting(workspace: Workspace, command: str) -> AsyncIterator[Asker]:
    """Raises `Held`. Unless cancelled, it stays until the commands that reached it have left."""
    workspace.create_state()
    host = secrets.token_hex(8)
    # Not in the repo: its path may be too long for a socket, or its file system may have none.
    address = Path(f"/tmp/vinv-{host}.sock")
    with holding(workspace, Holder(os.getpid(), command, time.time(), str(address))) as dead_host:
        if dead_host and Path(dead_host.socket).is_socket():
            Path(dead_host.socket).unlink()
        _check_stores(workspace)
        log_to_file(workspace, "root")
        router = Router()
        door = _Door(router)
        with _listening(address) as listening:
            async with anyio.create_task_group() as tasks:
                # Shielded, so that a cancelled command still has a tree to clean up with.
                tree_scope = anyio.CancelScope(shield=True)
                tasks.start_soon(_run, build_tree(workspace, router, host, command), tree_scope)
                tasks.start_soon(door.serve, listening)
                try:
                    yield Asker(router.deliver, DIALECT)
                    while door.guests:
                        await anyio.sleep(GUEST_POLL_S)
                finally:
                    tree_scope.cancel()
                    tasks.cancel_scope.cancel()


def _check_stores(workspace: Workspace) -> None:
    """Refuse a newer or damaged store here, where the message can reach the user."""
    check_intact(workspace.ledger_db, LEDGER)
    with reading(workspace.traces_db, TRACES):
        pass


async def _run(tree: Supervisor, scope: anyio.CancelScope) -> None:
    try:
        with scope:
            await tree.run(Cell(tree.name))
    except GaveUp as reason:
        raise VinvError(f"vinv had to stop: {reason}.", "See .vinv/logs/root.log.") from reason


@contextmanager
def _listening(address: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(address))
        try:
            address.chmod(0o600)  # before `listen`, so that nobody else can ever connect
            listening.listen()
            yield listening
        finally:
            address.unlink(missing_ok=True)


class _Door:
    def __init__(self, router: Router) -> None:
        self._router = router
        self.guests = 0

    async def serve(self, listening: socket.socket) -> None:
        listener = await SocketListener.from_socket(listening)
        await listener.serve(self._attend)

    async def _attend(self, stream: SocketStream) -> None:
        self.guests += 1
        try:
            async with stream:
                await Link(stream, self._router.deliver).run()
        finally:
            self.guests -= 1
