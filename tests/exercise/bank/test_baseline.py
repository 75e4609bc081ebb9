import json
import time

from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.bank.baseline import Sieve, agreed, observe
from vinv.exercise.bank.compare import changes
from vinv.exercise.bank.invariants import MIN_SUPPORT, Learner, violations
from vinv.exercise.wire import Reply
from vinv.messages.codec import to_json

SIEVE = Sieve(lambda text: text.replace("hunter2", "x"), "", time.time())
texts = st.text(max_size=4) | st.sampled_from(
    ["a hunter2", "\ud800x", "2026-02-31", "*", "a/b", "0"]
)
bodies = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-(10**400), 10**400) | st.floats(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=12,
)


def observed(body):
    headers = {"content-type": "application/json"}
    return observe(Reply("answered", "", 200, headers, body=json.dumps(body).encode()), SIEVE)


@given(bodies, bodies)
def test_neither_of_two_runs_loses_or_changes_what_they_agree_on(first, second):
    baseline = agreed(observed(first), observed(second))
    assert b"hunter2" not in to_json(baseline)
    for body in (first, second):
        found = changes(baseline, observed(body), same_code=False, period=(0, 0))
        assert [change for change in found if change.direction == "degraded"] == []


@given(st.lists(bodies, min_size=1, max_size=3), st.integers(1, 6))
def test_an_invariant_has_support_and_no_counterexample(samples, times):
    learner = Learner()
    for body in samples * times:
        learner.see("GET /", {"a": body}, SIEVE)
    learned = list(learner.invariants(""))

    assert b"hunter2" not in to_json(learned)
    assert all(MIN_SUPPORT <= each.support <= len(samples) * times for each in learned)
    assert not [each for body in samples for each in violations(learned, {"a": body}, SIEVE)]


def test_each_rule_can_be_broken():
    learner = Learner()
    for n in range(6):
        body = {"n": n, "state": "ab"[n % 2], "code": f"c{n}", "rows": [n + 1, n]}
        learner.see("GET /", body, SIEVE)
    wrong = {"n": 6, "state": "z", "code": "c10", "rows": [1, 2]}
    found = violations(list(learner.invariants("")), wrong, SIEVE)
    nulls = violations(list(learner.invariants("")), {"n": None}, SIEVE)

    assert {(each.pointer, each.rule) for each in found + nulls} == {
        *(("/n", "range"), ("/state", "one-of"), ("/code", "length")),
        *(("/rows/*", "descending"), ("/n", "never-null")),
    }


def test_no_range_is_learned_for_an_id():
    learner = Learner()
    for n in range(6):
        learner.see("GET /", {"id": n, "ownerId": n, "tag_ids": [n], "paid": n}, SIEVE)
    assert [each.pointer for each in learner.invariants("") if each.rule == "range"] == ["/paid"]


def test_a_memory_address_is_not_kept_though_both_runs_agree_on_it():
    body = {"worker": 0x7F9C2A1FE6C0, "count": 8}
    assert list(agreed(observed(body), observed(body)).values) == ["/count"]


def test_the_items_of_an_array_of_unsteady_length_are_not_compared():
    first, second = ({"jobs": jobs, "tags": ["a"]} for jobs in (["x"], ["x", "y"]))
    baseline = agreed(observed(first), observed(second))
    now = observed({"jobs": ["z", "x"], "tags": ["b"]})
    [change] = changes(baseline, now, same_code=False, period=(0, 0))
    assert change.detail == '/tags/0 was "a", now "b"'
