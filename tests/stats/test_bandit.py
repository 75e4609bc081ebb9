import random

from hypothesis import given
from hypothesis import strategies as st

from vinv.stats.bandit import Bandit, Tally


@given(st.integers())
def test_the_arm_that_pays_is_chosen_most(seed):
    rng = random.Random(seed)
    bandit, pulls = Bandit(rng), []
    for _ in range(300):
        pulls.append(arm := bandit.choose(("dud", "rich", "poor")))
        bandit.reward(arm, rng.random() < {"dud": 0.0, "poor": 0.1, "rich": 0.8}[arm])
    assert pulls[100:].count("rich") > 150


@given(st.lists(st.floats(0, 1), min_size=1))
def test_each_pull_adds_one_to_the_evidence_and_a_new_run_halves_it(rewards):
    bandit = Bandit(random.Random(0))
    for reward in rewards:
        bandit.reward("arm", reward)
    tally = bandit.tallies["arm"]
    assert round(tally.wins + tally.losses) == len(rewards)
    bandit.recall("arm", tally.wins, tally.losses)
    assert bandit.tallies["arm"] == Tally(tally.wins / 2, tally.losses / 2)


def test_of_two_equal_arms_the_cheaper_is_preferred():
    bandit = Bandit(random.Random(0))
    pulls = [bandit.choose(("slow", "fast"), {"slow": 20, "fast": 1}.get) for _ in range(200)]
    assert pulls.count("fast") > 180
