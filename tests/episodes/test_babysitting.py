import random
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.agents.gateway import AgentFailed
from vinv.episodes.acceptance.values import word
from vinv.episodes.babysitting import Babysitter, silence_allowed, similarity, tokens
from vinv.episodes.opinions import Bargain, Stance


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_a_loop_is_warned_of_at_three_windows_and_ended_at_six():
    warnings, seen = [], 0
    watch = Babysitter(lambda note: warnings.append(seen))
    with pytest.raises(AgentFailed, match="loop"):
        for seen in range(1, 1000):
            watch(f'{{"id": "{uuid.UUID(int=seen**15)}", "text": "retry {seen} failed"}}')
    assert (warnings, seen) == ([4 * 40], 7 * 40)


def test_a_window_that_differs_ends_the_streak():
    warnings, rng = [], random.Random(1)
    watch = Babysitter(warnings.append)
    for number in range(2000):
        watch(word(rng) if number // 40 % 4 == 3 else "the same again")
    assert warnings == []


@pytest.mark.parametrize(
    ("lines_at", "limit"), [([], 300), ([200], 120), ([0, 50], 300), ([0, 100, 600], 900)]
)
def test_silence_is_allowed_by_the_largest_gap_so_far(lines_at, limit):
    clock = Clock()
    watch = Babysitter(print, clock)
    for clock.now in lines_at:
        watch("a line")
    clock.now += limit
    watch(None)
    clock.now += 1
    with pytest.raises(AgentFailed, match="silence"):
        watch(None)


@given(st.floats(0, 1e6), st.floats(0, 1e6))
def test_a_longer_gap_never_allows_less(one, other):
    assert 120 <= silence_allowed(min(one, other)) <= silence_allowed(max(one, other)) <= 900


@given(st.text(), st.text())
def test_similarity_is_symmetric_and_whole_for_itself(one, other):
    one, other = tokens(one), tokens(other)
    assert 0 <= similarity(one, other) == similarity(other, one) <= similarity(one, one) == 1


_STANCES = st.builds(Stance, *[st.integers(0, 10).map(lambda tenths: tenths / 10)] * 2)


@given(_STANCES, _STANCES)
def test_the_bargain_goes_on_only_if_both_gain(explorer, auditor):
    both = explorer.go_on > explorer.escalate and auditor.go_on > auditor.escalate
    assert (Bargain(explorer, auditor).nash_product > 0) == both
