"""Searching the code. Each answer is remembered, so that feedback can name it."""

import random

from anyio import to_thread
from msgspec.structs import replace

from vinv.index.report import NO_SOURCE
from vinv.index.search import check_query, search
from vinv.index.survey import survey
from vinv.learning import serving
from vinv.learning.records import read_policies
from vinv.learning.switch import why_off
from vinv.messages.index import Decision, Draw, SearchResults
from vinv.messages.learning import DEFAULT_TOP_K
from vinv.operations.index import OnProgress, freshen
from vinv.workspace import decisions
from vinv.workspace.layout import Workspace


async def query(
    workspace: Workspace, text: str, top_k: int | None, on_progress: OnProgress | None = None
) -> SearchResults:
    """Builds or updates the index first if it has to. With no `top_k`, the policy chooses."""
    draw = _draw(workspace) if top_k is None else None
    if top_k is None:
        top_k = draw.top_k if draw else DEFAULT_TOP_K
    check_query(text, top_k)
    await freshen(workspace, on_progress=on_progress)
    return await to_thread.run_sync(_answer, workspace, text, top_k, draw)


def _draw(workspace: Workspace) -> Draw | None:
    if why_off(workspace):
        return None
    return serving.draw(read_policies(workspace)[-1], random.Random())


def _answer(workspace: Workspace, text: str, top_k: int, draw: Draw | None) -> SearchResults:
    found = search(workspace, text, top_k)
    if not found.results and not survey(workspace.root).files:
        return replace(found, notes=(NO_SOURCE,))
    symbols = tuple(hit.symbol for hit in found.results)
    words = len(text.split())
    decision = Decision(decisions.new_id(), found.mode, found.epoch, words, symbols, draw)
    try:
        decisions.remember(workspace, decision)
    except OSError as error:
        note = f"This query takes no feedback, as .vinv/ cannot be written: {error.strerror}."
        return replace(found, notes=(*found.notes, note))
    return replace(found, vinv_decision_id=decision.id)
