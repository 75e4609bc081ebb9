"""A slice of benchmarks/learning.py."""

from statistics import fmean

import pytest

from benchmarks import learning as sim
from vinv.learning.attribution import pack_standing
from vinv.messages.learning import Policy


@pytest.mark.parametrize("policy", [Policy(), Policy(top_k=3, canary=10)])
def test_a_query_logs_the_chance_that_its_choice_had(policy):
    gap, p = sim.query_fit(policy, 20_000)
    assert gap < 0.01 and p > 0.01


def test_a_pack_logs_the_chance_that_its_choice_had():
    gap, p = sim.pack_fit(episodes=20, draws=2000)
    assert gap < 0.03 and p > 0.01


def test_the_intervals_hold_a_known_gain_and_not_a_false_one():
    assert min(sim.coverage(sim.thumbs(0.6, 0.8), 0.4, trials=15).values()) >= 0.8
    assert max(sim.coverage(sim.graded(0.2, 0.5), -0.3, trials=2).values()) == 0


@pytest.mark.parametrize("name", sim.NO_GAIN)
def test_no_gain_is_seldom_promoted(name):
    assert len(sim.promotions(sim.NO_GAIN[name], trials=20)) <= 1


@pytest.mark.parametrize("name", sim.CLEAR_GAIN)
def test_a_clear_gain_is_promoted(name):
    canaries = [canary for canary, _ in sim.promotions(sim.CLEAR_GAIN[name], trials=10)]
    assert len(canaries) >= 8 and set(canaries) == {10}


def test_only_the_epochs_block_a_simpsons_paradox():
    searcher = sim.Searcher(sim.paradox, seed=0)
    assert searcher.next_change() is None
    assert sim.blockers(searcher.samples) == {"epochs"}


def test_a_harmful_canary_is_rolled_back_and_a_helpful_one_adopted():
    assert {event for event, _ in sim.canaries(sim.thumbs(0.7, 0.3), 20)} == {"rolled-back"}
    assert {event for event, _ in sim.canaries(sim.graded(0.2, 0.5), 5)} == {"adopted"}


@pytest.mark.parametrize("name", sim.AGENTS)
def test_packs_lose_less_than_uniform_choice(name):
    agent = sim.AGENTS[name]
    lost, uniform = zip(*(sim.regret(agent, sim.fixes(agent, n)) for n in range(2)), strict=True)
    assert fmean(lost) < uniform[0] / 2


def test_the_effects_of_the_factors_are_recovered():
    agent = sim.AGENTS["both hurt, against the prior"]
    effects = pack_standing(sim.fixes(agent, seed=0)).effects
    for effect, truth in zip(effects, sim.true_effects(agent), strict=True):
        assert effect.change.low <= truth <= effect.change.high
    assert effects[0].verdict == "hurts"
