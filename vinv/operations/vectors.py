"""Fetching the embedding model, and waiting until every symbol has its vector."""

from collections.abc import Callable
from contextlib import suppress

import anyio
from anyio import from_thread, lowlevel, to_thread
from msgspec.structs import replace

from vinv.actors.names import EMBEDDER, INDEX_COMMAND
from vinv.index.vectors.models import fetch_model, find_model, search_settings, why_disabled
from vinv.ledger.index import read_index
from vinv.ledger.vectors import read_vectors, register_extension
from vinv.messages.errors import VinvError
from vinv.messages.index import IndexProgress, IndexReport
from vinv.messages.settings import DEFAULT_MODEL
from vinv.messages.vectors import Embed, Filling, HowFar
from vinv.operations.client import any_host, inspect
from vinv.supervision.actor import Asker
from vinv.supervision.errors import ActorDown
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import is_claimed, last_holder

POLL_S = 0.2
ASIDE_POLL_S = 1.0
FRUITLESS_RESTARTS = 3
MEGABYTE = 1_000_000
EDITED_NOTE = "Some code was edited meanwhile and has no vectors yet. Run `vinv index` again."


async def with_vectors(
    workspace: Workspace, report: IndexReport, show: Callable[[IndexProgress], None]
) -> IndexReport:
    """Doing without the default model takes a note. Without a chosen one, it is an error."""
    settings = search_settings(workspace)
    if reason := why_disabled(settings):
        return _keywords_only(report, reason)
    try:
        register_extension()
        await _fetch(workspace, show)
    except VinvError as error:
        if settings.model != DEFAULT_MODEL:
            raise
        return _keywords_only(report, error)
    filling = await to_thread.run_sync(_stored, workspace)
    while not filling.finished:
        async with any_host(workspace, INDEX_COMMAND) as host:
            filling = await _wait_for_embedder(workspace, host, show)
        # Not as the run's guest, which it would have to wait for. A live run embeds unasked.
        while not filling.finished and is_claimed(workspace):
            show(IndexProgress("vectors, behind `vinv run`", filling.done, filling.total))
            await anyio.sleep(ASIDE_POLL_S)
            filling = await to_thread.run_sync(_stored, workspace)
    notes = (EDITED_NOTE,) if filling.done < filling.total else ()
    return replace(report, vectors=filling.done, notes=report.notes + notes)


def _keywords_only(report: IndexReport, reason: VinvError) -> IndexReport:
    note = f"Search will use keywords alone. {reason.problem} {reason.next_step}"
    return replace(report, notes=(*report.notes, note))


async def _fetch(workspace: Workspace, show: Callable[[IndexProgress], None]) -> None:
    loop = lowlevel.current_token()

    def downloaded(file: str, done: int, size: int) -> None:
        progress = IndexProgress(f"MB of the model's {file}", done // MEGABYTE, size // MEGABYTE)
        if progress.total:
            from_thread.run_sync(show, progress, token=loop)

    await to_thread.run_sync(fetch_model, workspace, downloaded, abandon_on_cancel=True)


def _stored(workspace: Workspace) -> Filling:
    with read_index(workspace) as index, read_vectors(workspace) as vectors:
        wanted = {symbol.content_hash for symbol in index.symbols()}
        is_current = vectors.is_of(find_model(workspace).fingerprint)
        stored = vectors.hashes() if is_current else set()
    return Filling(len(stored & wanted), len(wanted), finished=stored == wanted)


def _is_in_the_way(workspace: Workspace) -> bool:
    holder = last_holder(workspace)
    return holder is not None and holder.command == INDEX_COMMAND and is_claimed(workspace)


async def _wait_for_embedder(
    workspace: Workspace, host: Asker, show: Callable[[IndexProgress], None]
) -> Filling:
    """Returns unfinished if a run needs the repo.

    The supervisor restarts an embedder that dies. This gives up on one that gets no further.
    """
    most_done, restarts_then = 0, await _restarts(host)
    message: Embed | HowFar = Embed()
    while await _restarts(host) - restarts_then < FRUITLESS_RESTARTS:
        with suppress(ActorDown):
            filling, message = await host.ask(EMBEDDER, message, Filling), HowFar()
            if filling.finished:
                if filling.failure:
                    raise VinvError(filling.failure.problem, filling.failure.next_step)
                return filling
            if _is_in_the_way(workspace):
                return filling
            if filling.done > most_done:
                most_done, restarts_then = filling.done, await _restarts(host)
            if filling.total:
                show(IndexProgress("vectors", filling.done, filling.total))
        await anyio.sleep(POLL_S)
    raise ActorDown(f"{EMBEDDER} kept ending")


async def _restarts(host: Asker) -> int:
    (status,) = (status for status in await inspect(host) if status.name == EMBEDDER)
    if status.state == "degraded":
        raise ActorDown(f"{EMBEDDER} kept ending ({status.last_exit})")
    return status.restarts
