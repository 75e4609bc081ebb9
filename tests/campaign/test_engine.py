"""The dispatcher and its loop, on an oracle whose yield is known and a clock that counts pulls."""

import itertools
import random
import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.campaign.dispatcher import EVEN_SHARE, PROGRESS, Dispatcher
from vinv.campaign.engine import Campaign, Listener, Orders
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle
from vinv.messages.campaign import Arm, Posteriors
from vinv.messages.codec import from_json
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding


class Mine(Oracle):
    """Target `rich` has a new defect for each pull, `stale` the same one, and the others none."""

    name = "mine"

    def arm(self):
        self.ground.notes.setdefault("pulls", "")
        return Armed([Arm(self.name, "dig", target) for target in ("stale", "rich", *"abcdef")])

    def pull(self, arm, turn):
        self.ground.notes["pulls"] += f" {arm.target}"
        name = {"rich": f"rich {turn.number}", "stale": "stale"}.get(arm.target)
        return Haul(1, findings=[Finding(name, "crash", arm.target, "")] if name else [])

    def check(self, probe):
        return ReplayResult("gone", "")


def run(budget, oracle=Mine, workers=1, **orders):
    ground, saved = Ground(None, None, None), []

    def clock():
        return len(ground.notes.get("pulls", "").split()) * 0.2

    orders = Orders(budget * 0.2 - 0.1, 0, workers=workers, clock=clock, **orders)
    result = Campaign(ground, [oracle], orders, Listener(checkpoint=saved.append)).run()
    return result, saved, Counter(ground.notes["pulls"].split())


def test_the_budget_goes_where_new_defects_are():
    result, _, pulls = run(200)
    assert pulls.total() == 200
    assert pulls["rich"] > 0.85 * 200 * (1 - EVEN_SHARE)
    assert result.report.techniques[0].defects == pulls["rich"] + bool(pulls["stale"])


def test_a_defect_of_an_earlier_run_earns_nothing():
    known = [
        Finding(name, "crash", "", "") for name in ("stale", *(f"rich {n}" for n in range(50)))
    ]
    result, saved, _ = run(50, known=known)
    assert result.report.techniques[0].defects == 0
    assert not any(record.wins for record in saved[-1].arms)


def test_a_killed_run_carries_on_from_its_checkpoint():
    _, saved, _ = run(100)
    killed = saved[len(saved) // 2]
    result, _, _ = run(100, posteriors=killed, resuming=True)
    assert 0 < killed.techniques[0].pulls < 100
    assert result.report.techniques[0].pulls == 100


def test_untried_targets_are_not_passed_off_as_checked():
    assert "never tried" in run(2)[0].unchecked[0]


def test_every_worker_is_used():
    together = threading.Barrier(4, timeout=60)

    class Meeting(Mine):
        def pull(self, arm, turn):
            together.wait()
            return Haul(1, exhausted=True)

    assert run(100, Meeting, workers=4)[0].report.techniques[0].pulls == 8


def test_of_two_equally_rich_arms_the_cheaper_is_pulled_more():
    dispatcher, pulls = Dispatcher(random.Random(0)), Counter()
    cheap, spawning = Arm("o", "t", "cheap"), Arm("o", "u", "spawning")
    for reward in itertools.islice(itertools.cycle((0.0, 1.0)), 200):
        pulls[arm := dispatcher.choose([cheap, spawning])] += 1
        dispatcher.record(arm, reward, 0.2, subprocesses=50 * (arm is spawning))
    assert pulls[cheap] > 5 * pulls[spawning]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_evidence_is_halved_between_runs_and_kept_whole_on_a_resume(rewards):
    first = Dispatcher(random.Random(0))
    for reward in rewards:
        first.record(Arm("o", "t", "a"), reward, 0.1)
    for halve, share in ((True, 0.5), (False, 1.0)):
        (record,) = Dispatcher(random.Random(0), first.records(), halve=halve).records()
        assert record.wins == pytest.approx(sum(rewards) * share)
        assert record.wins + record.losses == pytest.approx(len(rewards) * share)


def spend(dispatcher, arms, reward, turns):
    pulls = Counter()
    for _ in range(turns):
        pulls[arm := dispatcher.choose(arms)] += 1
        dispatcher.record(arm, reward(arm, pulls[arm]), 0.2)
    return pulls


@pytest.mark.parametrize("seed", range(5))
def test_a_target_that_reaches_new_code_beats_hundreds_of_untried_ones(seed):
    dispatcher = Dispatcher(random.Random(seed))
    deep = [Arm("o", technique, "deep") for technique in "tuv"]
    shallow = [Arm("o", technique, str(n)) for n in range(200) for technique in "tuv"]
    dispatcher.record(deep[0], PROGRESS, 0.2)
    pulls = spend(dispatcher, [*shallow, *deep], lambda arm, _: PROGRESS * (arm in deep), 40)
    assert sum(pulls[arm] for arm in deep) > 20


def test_a_target_that_has_stopped_paying_is_left_for_one_that_pays_less():
    spent, steady = Arm("o", "t", "spent"), Arm("o", "t", "steady")
    dispatcher = Dispatcher(random.Random(0))
    spend(dispatcher, [spent], lambda arm, _: 1.0, 50)
    pulls = spend(dispatcher, [spent, steady], lambda arm, _: 0.2 * (arm is steady), 100)
    assert pulls[steady] > pulls[spent]


def test_arms_that_never_pay_still_get_their_share():
    rich = Arm("o", "t", "rich")
    poor = [Arm(oracle, "t", str(n)) for oracle in "op" for n in range(15)]
    pulls = spend(Dispatcher(random.Random(0)), [rich, *poor], lambda arm, _: arm is rich, 200)
    assert all(pulls[arm] for arm in poor)


def test_stored_evidence_steers_the_next_run():
    stored = b"""{"arms": [
        {"arm": {"oracle": "o", "technique": "t", "target": "paid"},
         "wins": 6.4, "losses": 3.6, "pulls": 10, "cost_s": 2.5},
        {"arm": {"oracle": "o", "technique": "t", "target": "dry"},
         "wins": 0.0, "losses": 10.0, "pulls": 10, "cost_s": 2.5}], "version": 1}"""
    records = from_json(stored, Posteriors).arms
    arms = [record.arm for record in records]
    firsts = [Dispatcher(random.Random(seed), records).choose(arms).target for seed in range(20)]
    assert firsts.count("paid") > 15
