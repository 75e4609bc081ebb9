"""What the rewards show about search, and what keeps each candidate from being promoted."""

from collections import Counter
from collections.abc import Collection, Sequence

from vinv.learning import gate
from vinv.learning.rollout import CANARY_REWARDS, REVIEW_EVERY
from vinv.learning.serving import CANARY_SHARE, Sample, join
from vinv.messages.index import Reward
from vinv.messages.learning import Candidate, Policy, Retrieval
from vinv.messages.text import count


def retrieval_standing(
    policies: Sequence[Policy], rewards: Collection[Reward], *, enabled: bool = True
) -> Retrieval:
    policy, history = policies[-1], tuple(each for each in policies if each.event != "start")
    joined = [join(policy, reward) for reward in rewards]
    samples = [each for each in joined if isinstance(each, Sample)]
    candidates = () if policy.canary else gate.candidates(samples, policy.top_k)
    return Retrieval(
        summary=_summary(policy, samples, candidates) if enabled else _paused(policy, samples),
        promoted=bool(policy.canary) or any(each.event == "adopted" for each in history),
        reasons=tuple(
            f"{candidate.top_k} results: {condition.detail}"
            for candidate in candidates
            for condition in candidate.blockers
        ),
        top_k=policy.top_k,
        canary=policy.canary,
        rewards=len(rewards),
        joined=len(samples),
        left_out=dict(Counter(each for each in joined if isinstance(each, str))),
        candidates=candidates,
        history=history,
    )


def _paused(policy: Policy, samples: Sequence[Sample]) -> str:
    canary = f" and a canary of {policy.canary}" if policy.canary else ""
    return (
        f"Paused with {count(len(samples), 'reward')} joined to a decision. "
        f"Switched on, it resumes with {policy.top_k} results{canary}."
    )


def _summary(policy: Policy, samples: Sequence[Sample], candidates: Sequence[Candidate]) -> str:
    usual = f"The usual number of results is {policy.top_k}."
    if policy.canary:
        heard = sum(sample.is_canary for sample in samples)
        return (
            f"A canary serves {policy.canary} results to {CANARY_SHARE:.0%} of queries, and has "
            f"{heard} of the {CANARY_REWARDS} rewards that decide it. {usual}"
        )
    if any(not candidate.blockers for candidate in candidates):
        wait = count(REVIEW_EVERY - len(samples) % REVIEW_EVERY, "more reward")
        return f"A candidate meets every condition, and is reviewed after {wait}. {usual}"
    so_far = f"{count(len(samples), 'reward')} joined to a decision"
    if all({"samples", "pulls", "ess"} & {c.name for c in each.blockers} for each in candidates):
        return f"Not enough data: {so_far}. {usual}"
    return f"No candidate is proven better, with {so_far}. {usual}"
