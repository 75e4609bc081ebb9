"""How many results one query gets, and whether its reward can be learned from."""

import random
from typing import NamedTuple

from vinv.messages.index import Draw, Reward
from vinv.messages.learning import DEFAULT_TOP_K, Policy

ACTIONS = (3, DEFAULT_TOP_K, 10)
EPSILON = 0.3
CANARY_SHARE = 0.05

NOT_DRAWN = "top_k was given, or learning was off"
LATE = "late, as the code had changed since the query"
SUPERSEDED = "the query came before the latest change or reset"


class Sample(NamedTuple):
    """A decision joined to its reward."""

    top_k: int
    propensity: float
    reward: float
    epoch: int
    is_canary: bool = False


def draw(policy: Policy, rng: random.Random) -> Draw:
    """Epsilon-greedy. The greedy action is the policy's, which only proof changes."""
    if policy.canary and rng.random() < CANARY_SHARE:
        top_k, is_canary = policy.canary, True
    else:
        top_k, is_canary = rng.choice(ACTIONS) if rng.random() < EPSILON else policy.top_k, False
    return Draw(top_k, propensity(policy, top_k), policy.generation, is_canary)


def propensity(policy: Policy, top_k: int) -> float:
    usual = EPSILON / len(ACTIONS) + (1 - EPSILON) * (top_k == policy.top_k)
    share = CANARY_SHARE if policy.canary else 0.0
    return share * (top_k == policy.canary) + (1 - share) * usual


def join(policy: Policy, reward: Reward) -> Sample | str:
    """The sample, or why the reward is left out."""
    drawn, epoch = reward.decision.draw, reward.decision.epoch
    if drawn is None:
        return NOT_DRAWN
    if reward.late:
        return LATE
    if drawn.generation != policy.generation:
        return SUPERSEDED
    return Sample(drawn.top_k, drawn.propensity, reward.reward, epoch, drawn.is_canary)
