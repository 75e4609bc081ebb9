import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from vinv.episodes.arm import choose_pack
from vinv.learning import outcomes, packs
from vinv.learning.attribution import pack_standing
from vinv.learning.outcomes import Outcome, outcome_of
from vinv.messages.episode import ARMS, Attempt, Dispute, Episode, PackArm, PackChoice
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate, Objection, Verdict
from vinv.workspace.layout import Workspace

DRAWN = PackChoice(PackArm("deep", runtime=False), 0.25, budget=4)
FINDING = Finding("abcdef", "server-error", "GET /", "It broke.", symbol="app.index")
ACCEPTED = Gate("replay", "passed", accepted=(Objection("route:GET /", "It is gone."),))
VERDICTS = {
    "v": Verdict("verified"),
    "r": Verdict("rejected"),
    "?": Verdict("inconclusive"),
    "a": Verdict("verified", gates=(ACCEPTED,)),
}
histories = st.lists(st.builds(Outcome, st.sampled_from(ARMS), st.none() | st.floats(0, 1)))


def episode(rulings="", state="preparing", pack=DRAWN, **fields):
    attempts = tuple(Attempt(n, VERDICTS[each], pack=pack) for n, each in enumerate(rulings, 1))
    return Episode("ep-000000", FINDING, state, attempts=attempts, **fields)


@pytest.mark.parametrize(
    ("rulings", "state", "expected"),
    [
        ("v", "verified", 1),
        ("rrv", "verified", 0.5),
        ("?rv", "verified", 0.75),  # the first was interrupted
        ("v", "reverted", 1),
        ("rrrr", "rejected", 0),
        ("rrrr", "waiting", 0),  # an editor's episode never ends by itself
        ("rrrrv", "verified", 0),  # carried on past its budget
        ("rr", "stalled", 0),
        ("rr", "rejected", 0),
        ("?", "declined", 0),
        ("r?", "inconclusive", 0),
        ("??", "inconclusive", outcomes.UNCHECKED),
        ("r?", "working", outcomes.UNFINISHED),
        ("r?", "interrupted", outcomes.UNFINISHED),
        ("r", "reverted", outcomes.UNFINISHED),
        ("a", "verified", outcomes.APPROVED),
    ],
)
def test_only_objective_outcomes_are_rewarded(rulings, state, expected):
    wanted = (None, expected) if isinstance(expected, str) else (expected, "")
    assert outcome_of(episode(rulings, state)) == (DRAWN.arm, *wanted)


def test_only_an_upheld_dispute_takes_the_reward_back():
    assert outcome_of(episode("v", "reopened", disputes=(Dispute("I dislike it"),))).reward == 1
    assert outcome_of(episode("vv", "verified", disputes=(Dispute("", ("big",)),))).reward == 0


def test_a_pack_that_was_not_drawn_teaches_nothing():
    assert outcome_of(episode()) is None
    assert outcome_of(episode("v", "verified", PackChoice())) is None
    first, second = episode("rv").attempts
    mixed = replace(episode(state="verified"), attempts=(first, replace(second, pack=PackChoice())))
    assert outcome_of(mixed).left_out == outcomes.MIXED


@given(histories)
def test_the_propensities_add_up_and_stay_above_the_floor(history):
    chances = packs.propensities(history)
    assert sum(chances.values()) == pytest.approx(1)
    assert min(chances.values()) >= packs.floor(len(history)) / len(ARMS) > 0
    choice = packs.choose(history, 3, random.Random(0))
    assert choice.is_drawn and choice.propensity == chances[choice.arm]


def test_the_floor_halves_with_four_times_the_episodes():
    assert packs.floor(399) == pytest.approx(packs.floor(99) / 2)


def test_the_prior_favours_runtime_evidence_and_is_not_reported_as_evidence():
    assert sum(chance for arm, chance in packs.propensities([]).items() if arm.runtime) > 0.9
    assert {each.verdict for each in pack_standing([]).effects} == {"not-enough-data"}
    alike = pack_standing([Outcome(arm, 0.5) for arm in ARMS * 3])
    assert [(each.verdict, each.change.estimate) for each in alike.effects] == [("unclear", 0)] * 2


def test_each_factor_is_credited_with_its_own_effect():
    seen = [Outcome(arm, 0.9 if arm.depth == "deep" else 0.2) for arm in ARMS * 18]
    runtime, depth = pack_standing(seen).effects
    assert (runtime.verdict, depth.verdict) == ("unclear", "helps")
    assert depth.change.estimate == pytest.approx(0.7 * 18 / 20)


def test_one_seeded_draw_serves_the_whole_episode(tmp_path, monkeypatch):
    monkeypatch.delenv("VINV_LEARN")
    workspace = Workspace(tmp_path)
    draws = [choose_pack(workspace, episode(allowed=7), seed) for seed in [*range(10)] * 2]
    assert draws[:10] == draws[10:] and len(set(draws)) > 1
    assert all(each.is_drawn and each.budget == 7 for each in draws)
    assert choose_pack(workspace, episode("r"), 0) == DRAWN


@pytest.mark.parametrize(
    ("variable", "settings"),
    [("Off", "learn = true"), ("perhaps", ""), ("", "\ufeffLearn = false\r\n"), ("", "learn = ")],
)
def test_switched_off_the_packs_are_fixed(tmp_path, monkeypatch, variable, settings):
    monkeypatch.setenv("VINV_LEARN", variable)
    (tmp_path / "vinv.toml").write_text(settings, "utf-8")
    chosen = [choose_pack(Workspace(tmp_path), episode(rulings), 0) for rulings in ("", "r")]
    assert chosen == [PackChoice(PackArm("shallow")), PackChoice(PackArm("deep"))]
