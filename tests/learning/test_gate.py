"""Each condition, on logs made to fail it."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.learning import blockers
from vinv.learning import gate, rollout
from vinv.learning.estimators import Log, gains, odds_against_luck
from vinv.learning.serving import Sample
from vinv.messages.learning import Policy

CANARY = Policy(1, canary=10, event="promoted")


def log(new, old, epoch=0, propensity=0.5):
    """The rewards of ten results and of five, shuffled together."""
    samples = [Sample(10, propensity, reward, epoch) for reward in new]
    samples += [Sample(5, 0.5, reward, epoch) for reward in old]
    random.Random(0).shuffle(samples)
    return samples


def canary(*rewards):
    return [Sample(10, 0.145, reward, 0, is_canary=True) for reward in rewards]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (log([1] * 25, [0] * 25), set()),
        (log([1] * 24, [0] * 25), {"ess"}),
        (log([1] * 25, [0] * 24), {"ess"}),
        (log([1] * 20, [-1] * 20), {"ess"}),
        (log([1] * 20, [-1] * 19), {"ess", "samples"}),
        (log([1] * 7, [0] * 50), {"pulls", "ess", "gain", "epochs", "luck"}),
        (log([1] * 80, [0] * 800, propensity=0.049), {"clipping"}),
        (log([1, -1] * 20, [1, -1] * 20), {"gain", "luck"}),
        (log([1] * 50, [1] * 50), {"luck"}),  # a lower bound of exactly zero
        (log([1] * 25, [1] * 190 + [-1] * 10, propensity=0.1), {"luck"}),
        (log([1] * 90, [0] * 90) + log([0] * 4, [0.5] * 4, epoch=1), {"epochs"}),
        (log([1] * 90, [0] * 90) + log([0, 1, -1], [1, 0, 0], epoch=1), set()),  # noise
        ([s._replace(epoch=s.top_k) for s in log([1] * 30, [0] * 30)], {"epochs"}),
    ],
)
def test_a_candidate_wins_only_if_nothing_blocks_it(samples, expected):
    assert blockers(samples) == expected
    assert bool(gate.winner(samples, 5)) == (not expected)


def test_a_paradox_spread_over_epochs_too_small_to_object_is_blocked():
    easy, hard = ([0.8] * 5, [0.9]), ([-0.9], [-0.8] * 5)
    samples = [each for n in range(20) for each in log(*(easy, hard)[n % 2], epoch=n)]
    assert blockers(samples) == {"epochs"}


def test_the_estimators_agree_with_a_sum_by_hand():
    rows = [(10, 0.25, 1), (10, 0.5, 0), (5, 0.5, 0.5), (3, 0.25, -1)]
    found = gains(Log([Sample(*row, 0) for row in rows]), 10, 5)
    assert found.ips.estimate == pytest.approx((4 - 1) / 4)
    assert found.snips.estimate == pytest.approx(4 / 6 - 0.5)
    assert found.doubly_robust.estimate == pytest.approx(0.5 + (4 * 0.5 - 2 * 0.5) / 4 - 0.5)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=5))
def test_the_bet_cannot_profit_on_average_when_the_action_changes_nothing(rewards):
    chances, average = {10: 0.2, 5: 0.8}, 0.0
    # The rewards begin with one of each action, so that both weights are known to the bet.
    known = [Sample(action, chance, 0, 0) for action, chance in chances.items()]
    for actions in itertools.product(chances, repeat=len(rewards)):
        samples = [Sample(a, chances[a], r, 0) for a, r in zip(actions, rewards, strict=True)]
        likelihood = 0.2 ** actions.count(10) * 0.8 ** actions.count(5)
        average += likelihood * odds_against_luck(Log(known + samples), 10, 5)
    assert average == pytest.approx(1)


def test_a_winner_becomes_a_canary_at_a_review():
    samples = log([1] * 30, [0] * 30)
    assert rollout.next_policy(Policy(), samples[:-1]) is None
    policy = rollout.next_policy(Policy(), samples)
    assert (policy.generation, policy.top_k, policy.canary) == (1, 5, 10)


def test_three_negative_rewards_in_a_row_roll_a_canary_back():
    others = log([-1] * 3, [-1] * 3)
    assert rollout.next_policy(CANARY, canary(-1, -1, 0, -1, -1) + others) is None
    # The last stands for a kill between the third reward and its rollback.
    for samples in (canary(-1, -1) + others + canary(-0.1), canary(-1, -1, -1, 1)):
        policy = rollout.next_policy(CANARY, samples)
        assert (policy.event, policy.top_k, policy.canary) == ("rolled-back", 5, None)


@pytest.mark.parametrize(("reward", "top_k"), [(0.6, 10), (0.5, 5)])
def test_a_canary_that_lasts_is_adopted_only_if_it_is_still_ahead(reward, top_k):
    samples = log([], [0.5] * 9) + canary(*[reward] * rollout.CANARY_REWARDS)
    assert rollout.next_policy(CANARY, samples[:-1]) is None
    policy = rollout.next_policy(CANARY, samples)
    assert (policy.top_k, policy.canary) == (top_k, None)
