"""What has been learned, and forgetting it."""

from vinv.actors.names import INDEX_COMMAND, LEDGER
from vinv.learning import rollout
from vinv.learning.attribution import pack_standing
from vinv.learning.records import POLICIES, REWARDS, read_outcomes, read_policies, read_rewards
from vinv.learning.retrieval import retrieval_standing
from vinv.learning.switch import why_off
from vinv.ledger.ledger_reader import read_journal_end
from vinv.messages.codec import to_json
from vinv.messages.jobs import Append
from vinv.messages.learning import DEFAULT_TOP_K, Learning
from vinv.operations.client import any_host
from vinv.workspace import decisions
from vinv.workspace.layout import Workspace


def learning(workspace: Workspace) -> Learning:
    """Starts nothing, and changes nothing."""
    off = why_off(workspace)
    note = f"Learning is off, so packs are fixed and queries get {DEFAULT_TOP_K} results. {off}"
    rewards = read_rewards(workspace).values()
    return Learning(
        enabled=not off,
        packs=pack_standing(read_outcomes(workspace)),
        retrieval=retrieval_standing(read_policies(workspace), rewards, enabled=not off),
        notes=(note,) if off else (),
    )


def learning_revision(workspace: Workspace) -> list[int]:
    """Quick to take. It changes with each reward and each policy."""
    return [read_journal_end(workspace, journal) for journal in (REWARDS, POLICIES)]


async def reset(workspace: Workspace) -> None:
    """Episodes and rewards stay in the ledger, and no longer count."""
    async with any_host(workspace, INDEX_COMMAND) as host, decisions.one_at_a_time(workspace):
        afresh = rollout.reset(read_policies(workspace)[-1])
        await host.tell(LEDGER, Append(POLICIES, to_json(afresh)))
