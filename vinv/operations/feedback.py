"""Recording how useful a query's results were, and acting on it."""

from anyio import to_thread

from vinv.actors.names import INDEX_COMMAND, LEDGER
from vinv.learning.records import POLICIES, REWARDS, read_policies, read_rewards
from vinv.learning.serving import Sample, join
from vinv.learning.switch import why_off
from vinv.ledger.index import read_index
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.index import Reward, RewardReceipt
from vinv.messages.jobs import Append
from vinv.operations.client import any_host
from vinv.supervision.actor import Asker
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace import decisions
from vinv.workspace.layout import Workspace


async def feedback(
    workspace: Workspace, decision_id: str, reward: float, outcome: str | None = None
) -> RewardReceipt:
    """The first reward for a decision stands, so a call that was cut off is safe to repeat."""
    if not -1 <= reward <= 1:
        raise VinvError(
            f"A reward of {reward:g} is out of range, and was not stored.",
            "Give -1 (misleading) to 1 (just what was needed).",
        )
    decision_id = decision_id.strip().lower()
    if earlier := read_rewards(workspace).get(decision_id):
        return _repeated(earlier)
    decision = decisions.recall(workspace, decision_id)
    with read_index(workspace) as index:
        late = index.epoch != decision.epoch
    given = Reward(decision, reward, redact.text(outcome) if outcome else None, late)
    async with any_host(workspace, INDEX_COMMAND) as host, decisions.one_at_a_time(workspace):
        rewards = read_rewards(workspace)
        if earlier := rewards.get(decision_id):
            return _repeated(earlier)
        await host.tell(LEDGER, Append(REWARDS, to_json(given)))
        note = await _learn(workspace, host, [*rewards.values(), given])
    return RewardReceipt(decision_id, stored=True, reward=reward, note=note)


async def _learn(workspace: Workspace, host: Asker, rewards: list[Reward]) -> str:
    """Says why the latest reward does not count, or what it has changed."""
    from vinv.learning.rollout import next_policy  # loads numpy

    if off := why_off(workspace):
        return f"Stored, but learning is off. {off}"
    policy = read_policies(workspace)[-1]
    joined = [join(policy, reward) for reward in rewards]
    if isinstance(joined[-1], str):
        return f"Stored, but not learned from: {joined[-1]}."
    samples = [each for each in joined if isinstance(each, Sample)]
    if changed := await to_thread.run_sync(next_policy, policy, samples):
        await host.tell(LEDGER, Append(POLICIES, to_json(changed)))
    return changed.detail if changed else ""


def _repeated(earlier: Reward) -> RewardReceipt:
    note = f"This decision already has a reward of {earlier.reward:g}, which stands."
    return RewardReceipt(earlier.decision.id, stored=False, reward=earlier.reward, note=note)
