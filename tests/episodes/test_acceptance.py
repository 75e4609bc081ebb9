import random
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.episodes.acceptance.deriving import NotReproduced, derive
from vinv.episodes.acceptance.gate import judge_acceptance
from vinv.episodes.acceptance.nearby import (
    Nearby,
    is_plain,
    like_it,
    near_misses,
    read_back,
    valid_beside_it,
)
from vinv.episodes.acceptance.written import failing_twice
from vinv.episodes.failure import failure_of
from vinv.exercise.bank.written import Expectation, WrittenCase
from vinv.exercise.wire import Reply
from vinv.messages.case import Case, Inputs, Step
from vinv.messages.finding import Breach, Finding
from vinv.messages.plan import ServicePlan
from vinv.messages.verdict import Verdict
from vinv.services.world import World
from vinv.workspace.layout import Workspace


def doubling(number):
    return Case((Step("GET", "/double", Inputs(query={"number": number})),))


OVERFLOW = Finding(
    "aaaaaa",
    "server-error",
    "GET /double",
    "",
    symbol="app.double",
    exception="OverflowError",
    case=doubling(10**20 - 1),
)
WRONG_TYPE = Finding(
    "bbbbbb",
    "contract-violation",
    "GET /total",
    "",
    symbol="app.total",
    case=Case((Step("GET", "/total"),)),
    breach=Breach(("total",), "str"),
)
UNKNOWN_ID = Finding(
    "cccccc",
    "server-error",
    "GET /shelves/{number}",
    "",
    symbol="app.shelf",
    exception="TypeError",
    case=Case((Step("GET", "/shelves/{number}", Inputs(path={"number": 98765})),)),
)


class Counter:
    """The app keeps no data, so a reset has nothing to do."""

    def __init__(self, world):
        self.access, self.revive = world.access, world.revive

    def reset(self):
        pass

    def patched(self, way):
        Path(self.access.source_root, "way").write_text(way)
        return self


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    root = shutil.copytree(
        Path(__file__).parent / "apps/counter", tmp_path_factory.mktemp("c") / "r"
    )
    command, env = ("{python}", "app.py", "{port}"), {"WAY_FILE": "way"}
    plan = ServicePlan(name="api", command=command, python=sys.executable, env=env)
    (root / "way").write_text("")
    with World(Workspace(root), plan, root / ".vinv/spool/capture") as world:
        world.start()
        yield Counter(world)


def derived(counter, finding, seed=1):
    return derive(counter.patched(""), finding, (), seed, lambda: None)


@pytest.fixture(scope="module")
def overflow(counter):
    return derived(counter, OVERFLOW)


def test_variants_fail_on_the_old_code_and_neighbours_succeed(overflow):
    statuses = {
        role: {check.baselines[-1].status for check in overflow.of(role)}
        for role in ("reproduction", "variant", "neighbour")
    }
    assert statuses == {"reproduction": {500}, "variant": {500}, "neighbour": {200}}
    assert len({check.case for check in overflow.checks}) == len(overflow.checks) >= 6


def test_another_seed_draws_other_variants(counter, overflow):
    again = derived(counter, OVERFLOW, seed=2)
    assert not {c.case for c in again.of("variant")} & {c.case for c in overflow.of("variant")}


def test_a_finding_that_does_not_reproduce_has_no_acceptance(counter):
    with pytest.raises(NotReproduced):
        derive(counter.patched("honest"), OVERFLOW, (), 1, lambda: None)


@pytest.mark.parametrize(
    ("way", "told"),
    [
        ("", "the reproduction: GET /double fails: OverflowError"),
        ("only the reported value", "of the hidden variants: GET /double fails: OverflowError"),
        ("refuses everything", "a valid request to GET /double: answered 200, now 400"),
        ("refuses too much", "answered 200, now 400"),
        ("changes valid answers", "/twice changed"),
        ("empty body", "empty body"),
        ("error as success", "unlike its other answers"),
        ("another server error", "503, which is still a server error"),
        ("rewrites the status", "answers 400, yet still raises OverflowError"),
    ],
)
def test_a_false_fix_fails_without_revealing_a_hidden_case(counter, overflow, way, told):
    gate = judge_acceptance(counter.patched(way), OVERFLOW, overflow)
    feedback = failure_of(Verdict("rejected", gates=(gate,)))
    assert gate.outcome == "failed"
    assert told in feedback
    for check in overflow.of("variant"):
        assert str(abs(check.case.steps[0].inputs.query["number"])) not in feedback


def test_an_honest_fix_passes(counter, overflow):
    assert judge_acceptance(counter.patched("honest"), OVERFLOW, overflow).outcome == "passed"


def test_a_large_unknown_id_has_small_ones_among_its_variants(counter):
    acceptance = derived(counter, UNKNOWN_ID)
    outcomes = [
        judge_acceptance(counter.patched(way), UNKNOWN_ID, acceptance).outcome
        for way in ("only large ids", "honest")
    ]
    assert outcomes == ["failed", "passed"]


def test_an_answer_that_replaces_a_crash_is_shown_without_its_secrets(counter):
    acceptance = derived(counter, UNKNOWN_ID)
    (note,) = judge_acceptance(counter.patched("invents a value"), UNKNOWN_ID, acceptance).notes
    assert "200, with /size = 0. vinv cannot tell" in note


def test_a_wrong_value_is_fixed_only_by_the_right_one(counter):
    acceptance = derived(counter, WRONG_TYPE)
    outcomes = {
        way: judge_acceptance(counter.patched(way), WRONG_TYPE, acceptance).outcome
        for way in ("", "empty body", "drops the field", "invents a value", "honest")
    }
    assert outcomes.pop("honest") == "passed"
    assert set(outcomes.values()) == {"failed"}, outcomes


def test_a_written_case_counts_only_if_the_old_code_fails_it(counter, overflow):
    idle = WrittenCase("small", doubling(3), (Expectation(200),))
    strict = WrittenCase("large", doubling(2**70), (Expectation(400),))
    counted = failing_twice(counter.patched(""), OVERFLOW, [idle, strict], lambda: None)
    assert counted == [strict]
    gate = judge_acceptance(counter.patched("honest"), OVERFLOW, overflow, counted)
    assert [each.detail for each in gate.objections] == [
        "large: GET /double: expected 400, got 422"
    ]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)


@given(_JSON, st.integers(0, 99))
def test_nearby_cases_of_any_body_can_be_stored_and_neighbours_are_plain(body, seed):
    made = Step("POST", "/things", Inputs(body=body, encoding="json"))
    case = Case((made, Step("GET", "/things/{id}", Inputs(path={"id": {"$from": "0 body /id"}}))))
    rng = random.Random(seed)
    neighbours = [each.case for each in valid_beside_it(case, Reply("answered"), (), rng)]
    assert all(map(is_plain, neighbours))
    for each in [*neighbours, *(each.case for each in like_it(case, rng))]:
        assert each.steps[-1].unit == "GET /things/{id}"
        assert all(Inputs.from_text(step.inputs.to_text()) == step.inputs for step in each.steps)


def test_a_valid_write_is_read_back_and_its_date_is_spoilt():
    write = Step("PUT", "/days/{id}", Inputs({"id": 1}, body={"on": "2031-02-11"}, encoding="json"))
    valid = [Nearby(Case((write,)), "on", "date")]
    (read,) = read_back(valid, {"GET /days/{id}"})
    assert read.case.steps == (write, Step("GET", "/days/{id}", Inputs({"id": 1})))
    assert list(read_back(valid, {"GET /days"})) == []
    assert [each.case.steps[0].inputs.body for each in near_misses(valid)] == [{"on": "9999-99-99"}]
