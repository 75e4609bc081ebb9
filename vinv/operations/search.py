"""Searching the code, and recording how useful the results were."""

from anyio import to_thread
from msgspec.structs import replace

from vinv.index.report import NO_SOURCE
from vinv.index.search import check_query, search
from vinv.index.survey import survey
from vinv.ledger.index import read_index
from vinv.messages.errors import VinvError
from vinv.messages.index import Decision, Reward, RewardReceipt, SearchResults
from vinv.operations.index import OnProgress, freshen
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace import decisions
from vinv.workspace.layout import Workspace

REWARDS = "rewards"  # the ledger's journal


async def query(
    workspace: Workspace, text: str, top_k: int, on_progress: OnProgress | None = None
) -> SearchResults:
    """Builds or updates the index first if it has to."""
    check_query(text, top_k)
    await freshen(workspace, on_progress=on_progress)
    return await to_thread.run_sync(_answer, workspace, text, top_k)


async def feedback(
    workspace: Workspace, decision_id: str, reward: float, outcome: str | None = None
) -> RewardReceipt:
    """The first reward for a decision stands."""
    from vinv.actors.names import INDEX_COMMAND
    from vinv.ledger.ledger_reader import read_journal
    from vinv.operations import journal

    if not -1 <= reward <= 1:
        raise VinvError(
            f"A reward of {reward:g} is out of range, and was not stored.",
            "Give -1 (misleading) to 1 (just what was needed).",
        )
    decision_id = decision_id.strip().lower()
    for earlier in read_journal(workspace, REWARDS, Reward):
        if earlier.decision.id == decision_id:
            note = f"This decision already has a reward of {earlier.reward:g}, which stands."
            return RewardReceipt(decision_id, stored=False, reward=earlier.reward, note=note)
    decision = decisions.recall(workspace, decision_id)
    with read_index(workspace) as index:
        late = index.epoch != decision.epoch
    said = redact.text(outcome) if outcome else None
    await journal.append(workspace, REWARDS, Reward(decision, reward, said, late), INDEX_COMMAND)
    note = "Stored as late: the code has changed since that query." if late else ""
    return RewardReceipt(decision_id, stored=True, reward=reward, note=note)


def _answer(workspace: Workspace, text: str, top_k: int) -> SearchResults:
    found = search(workspace, text, top_k)
    if not found.results and not survey(workspace.root).files:
        return replace(found, notes=(NO_SOURCE,))
    symbols = tuple(hit.symbol for hit in found.results)
    decision = Decision(decisions.new_id(), found.mode, found.epoch, len(text.split()), symbols)
    try:
        decisions.remember(workspace, decision)
    except OSError as error:
        note = f"This query takes no feedback, as .vinv/ cannot be written: {error.strerror}."
        return replace(found, notes=(*found.notes, note))
    return replace(found, vinv_decision_id=decision.id)
