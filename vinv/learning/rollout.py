"""A policy's course: promoted to a canary, and then adopted or rolled back."""

import time
from collections.abc import Sequence
from statistics import fmean

from vinv.learning import gate
from vinv.learning.serving import CANARY_SHARE, Sample
from vinv.messages.learning import DEFAULT_TOP_K, Policy, PolicyEvent

REVIEW_EVERY = 20  # joined samples
ROLLBACK_RUN = 3
CANARY_REWARDS = 20


def next_policy(policy: Policy, samples: Sequence[Sample]) -> Policy | None:
    """Asked after each joined sample, with all of this generation's. None if nothing changes.

    If a kill loses the answer, the same samples give it again at the next reward or review.
    """
    if policy.canary:
        return _judge_canary(policy, policy.canary, samples)
    if len(samples) % REVIEW_EVERY or not (best := gate.winner(samples, policy.top_k)):
        return None
    detail = (
        f"{best.top_k} results beat {policy.top_k} over {len(samples):,} rewards, "
        f"and became a canary on {CANARY_SHARE:.0%} of queries."
    )
    return _after(policy, "promoted", detail, policy.top_k, best.top_k)


def reset(policy: Policy) -> Policy:
    return _after(policy, "reset", "You reset what had been learned.", DEFAULT_TOP_K)


def _judge_canary(policy: Policy, canary: int, samples: Sequence[Sample]) -> Policy | None:
    rewards = [sample.reward for sample in samples if sample.is_canary]
    name, run = f"The canary of {canary} results", 0
    for reward in rewards:
        run = run + 1 if reward < 0 else 0
        if run == ROLLBACK_RUN:
            detail = f"{name} was rolled back after {ROLLBACK_RUN} negative rewards in a row."
            return _after(policy, "rolled-back", detail, policy.top_k)
    if len(rewards) < CANARY_REWARDS:
        return None
    new, old = ([s.reward for s in samples if s.top_k == k] for k in (canary, policy.top_k))
    if not old:
        return None
    means = f"its mean reward was {fmean(new):+.2f}, against {fmean(old):+.2f} for {policy.top_k}."
    if fmean(new) > fmean(old):
        return _after(policy, "adopted", f"{name} was adopted: {means}", canary)
    return _after(policy, "rolled-back", f"{name} was rolled back: {means}", policy.top_k)


def _after(
    policy: Policy, event: PolicyEvent, detail: str, top_k: int, canary: int | None = None
) -> Policy:
    return Policy(policy.generation + 1, top_k, canary, event, detail, time.time())
