"""Answered queries, kept for a while so that feedback can name them.

Each is a small file, because a query must not wait for a host. Feedback moves it to the ledger.
"""

import fcntl
import os
import re
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import msgspec

from vinv.messages.errors import VinvError
from vinv.messages.index import Decision
from vinv.workspace.layout import Workspace

KEPT = 1000
_POLL_S = 0.02

_ID = re.compile(r"[0-9a-f]{11}-[0-9a-f]{6}")


def new_id() -> str:
    """Ids sort by age."""
    return f"{time.time_ns() // 10**6:011x}-{secrets.token_hex(3)}"


def remember(workspace: Workspace, decision: Decision) -> None:
    folder = _folder(workspace)
    folder.mkdir(exist_ok=True)
    (folder / decision.id).write_bytes(msgspec.json.encode(decision))
    for name in sorted(os.listdir(folder))[:-KEPT]:
        (folder / name).unlink(missing_ok=True)


def recall(workspace: Workspace, decision_id: str) -> Decision:
    if _ID.fullmatch(decision_id):
        with suppress(OSError, msgspec.DecodeError):
            stored = (_folder(workspace) / decision_id).read_bytes()
            return msgspec.json.decode(stored, type=Decision)
        kept = sorted(path.name for path in _folder(workspace).glob("*"))
        if len(kept) >= KEPT and decision_id < kept[0]:
            raise VinvError(
                f"Feedback on {decision_id} is too late: only the last {KEPT:,} queries are kept.",
                "Give feedback soon after using the results.",
            )
    raise VinvError(
        f"No query in {workspace.root} was given the id {decision_id[:100]!r}.",
        "Pass the `vinv_decision_id` of a vinv_query answer unchanged.",
    )


@asynccontextmanager
async def one_at_a_time(workspace: Workspace) -> AsyncIterator[None]:
    """For reading the rewards or the policy and then adding to them. A kill frees it."""
    with (workspace.state / "decisions.lock").open("w") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await anyio.sleep(_POLL_S)
        yield


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "decisions"
