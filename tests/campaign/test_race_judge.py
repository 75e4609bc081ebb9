"""Which parallel outcomes a serial order explains."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.campaign.races.judge import Answer, Outcome, Serial
from vinv.campaign.races.request_scenes import plan_scenes
from vinv.messages.bank import Bank, BankedCase, Baseline
from vinv.messages.case import Case, Inputs, Step
from vinv.messages.feedback import Fault
from vinv.messages.settings import IgnoreSettings


def ok(**values):
    return Answer("accepted", "200", values)


def either_order(*runs):
    return Serial([runs, [run.mirrored() for run in runs]])


def cause(serial, parallel, strict=False):
    anomaly = serial.anomaly(parallel, strict=strict)
    return anomaly and anomaly.cause


views = st.dictionaries(st.sampled_from(["id", "n", "text"]), st.sampled_from("123"))
answers = st.builds(lambda values: ok(**values), views) | st.just(Answer("refused", "409"))
outcomes = st.builds(Outcome, st.tuples(answers, answers), views)


@given(st.lists(outcomes, min_size=1, max_size=3), st.lists(outcomes, min_size=1), st.booleans())
def test_no_serial_outcome_is_an_anomaly(one_order, other_order, strict):
    serial = Serial([one_order, other_order])
    for outcome in (*one_order, *other_order):
        assert cause(serial, outcome, strict) is None


def test_reading_back_the_newer_value_is_allowed_only_in_a_handler():
    serial = either_order(Outcome((ok(likes="1"), ok(likes="2"))))
    parallel = Outcome((ok(likes="2"), ok(likes="2")))
    assert cause(serial, parallel) is None
    assert cause(serial, parallel, strict=True) == "a duplicate"


def test_one_id_given_to_both_is_a_duplicate():
    serial = either_order(Outcome((ok(id="1"), ok(id="2"))))
    assert cause(serial, Outcome((ok(id="1"), ok(id="1")))) == "a duplicate"


def test_both_may_delete_what_is_then_missing():
    serial = either_order(Outcome((ok(), Answer("missing", "404"))))
    assert cause(serial, Outcome((ok(), ok()))) is None


def test_a_value_that_varies_by_itself_is_not_compared():
    serial = either_order(*(Outcome((ok(), ok()), {"luck": n}) for n in "12"))
    assert cause(serial, Outcome((ok(), ok()), {"luck": "3"})) is None


def test_being_given_the_others_answer_is_found():
    outcome = Outcome((ok(name="a"), ok(name="b")))
    mixed = Outcome((ok(name="b"), ok(name="b")))
    assert cause(Serial([[outcome], [outcome]]), mixed) == "an answer that no order gives"


@pytest.mark.parametrize(
    ("message", "expected"),
    [("UNIQUE constraint failed", "a crash in a race"), ("database is locked", None)],
)
def test_a_crash_counts_unless_the_hold_itself_caused_it(message, expected):
    serial = either_order(Outcome((ok(), Answer("refused", "409"))))
    crashed = Answer("crashed", "500", fault=Fault("DatabaseError", message, ()))
    assert cause(serial, Outcome((crashed, ok()))) == expected


def test_a_transfer_is_raced_against_its_reverse_and_shrinks_to_what_it_refers_to():
    one, other = {"$from": "1 body /id"}, {"$from": "2 body /id"}
    transfer = Step("POST", "/transfers", Inputs(body={"a": one, "b": other}, encoding="json"))
    steps = (Step("POST", "/noise"), *[Step("POST", "/accounts")] * 2, transfer)
    bank = Bank((BankedCase(Case(steps), (Baseline(200, True),) * 4),))
    scenes = plan_scenes(bank, IgnoreSettings())
    scene = next(s for s in scenes if s.pair[1].inputs.body == {"a": other, "b": one})
    shortest = min(scene.smaller(), key=lambda each: len(each.setup.steps))
    assert [step.path for step in shortest.setup.steps] == ["/accounts"] * 2
    assert shortest.pair[1].inputs.body["b"] == {"$from": "0 body /id"}
    assert all(
        "/noise" not in str(s) for s in plan_scenes(bank, IgnoreSettings(routes=("/noise",)))
    )
