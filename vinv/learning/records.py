"""What learning reads from the ledger. These reads start nothing."""

from vinv.learning.outcomes import Outcome, outcome_of
from vinv.ledger.ledger_reader import read_episodes, read_journal
from vinv.messages.index import Reward
from vinv.messages.learning import Policy
from vinv.workspace.layout import Workspace

REWARDS, POLICIES = "rewards", "policies"  # the ledger's journals


def read_policies(workspace: Workspace) -> list[Policy]:
    """From the start, or from the latest reset."""
    policies = [Policy(), *read_journal(workspace, POLICIES, Policy)]
    start = max(n for n, policy in enumerate(policies) if policy.event in ("start", "reset"))
    return policies[start:]


def read_rewards(workspace: Workspace) -> dict[str, Reward]:
    """The first for each decision, by its id, oldest first."""
    rewards: dict[str, Reward] = {}
    for reward in read_journal(workspace, REWARDS, Reward):
        rewards.setdefault(reward.decision.id, reward)
    return rewards


def read_outcomes(workspace: Workspace) -> list[Outcome]:
    """Derived from the episodes each time, so that no kill can lose one or count it twice."""
    since = read_policies(workspace)[0].at
    outcomes = (outcome_of(each) for each in read_episodes(workspace) if each.started >= since)
    return [outcome for outcome in outcomes if outcome]
