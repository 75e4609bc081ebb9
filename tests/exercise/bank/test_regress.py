import time

import pytest
from msgspec.structs import replace

from tests.exercise.bank.apps import pantry
from tests.exercise.login.support import Served, step
from vinv.exercise.bank.build import Collector, build_bank
from vinv.exercise.bank.regress import regress
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.messages.bank import Bank
from vinv.messages.case import USER, Case
from vinv.messages.codec import from_json, to_json

READ_JAR = "GET /jars/{number}"
ADD_JAR = step("POST /jars", json={"name": "oats"})
CASES = [
    Case((ADD_JAR, step(READ_JAR, path={"number": {"$from": "0 body /id"}}))),
    Case((ADD_JAR,)),
    Case((step("GET /me", USER),)),
    Case((ADD_JAR, step("GET /count"))),
    *(Case((step(f"GET /{name}"),)) for name in ("status", "page", "missing", *["weights"] * 6)),
]


class Pantry(Served):
    def __init__(self, root, **variant):
        self.root = root
        (root / "app.py").write_text("# as first written")
        access = {"source_root": str(root), "secrets": (pantry.SETTING,)}
        super().__init__(lambda: pantry.create_app(**variant), **access)

    def become(self, change="", edited=True, **variant):
        (self.root / "app.py").write_text(f"# {change}" if edited else "# as first written")
        self.make_app = lambda: pantry.create_app(change, **variant)
        self.reset()

    def bank(self, previous=None, seconds=600):
        with Runner(self) as runner:
            log_in(runner, self.catalog(runner))
            collector = Collector()
            for case in CASES:
                collector.offer(case, runner.run(case, timeout=60))
            built = build_bank(runner, collector, previous or Bank(), time.monotonic() + seconds)
        return from_json(to_json(built), Bank)


@pytest.fixture
def app(tmp_path):
    with Pantry(tmp_path) as served:
        yield served


def told(result, *, timing=False):
    """Latency is left out unless asked for: these tests share their process with the app."""
    diffs = (diff for diff in result.diffs if timing or diff.kind != "perf")
    return [(diff.kind, diff.direction, diff.unit, diff.detail) for diff in diffs]


def test_it_banks_a_small_cover_of_normal_answers_and_no_secret(app):
    bank = app.bank()
    units = {each.unit for banked in bank.cases for each in banked.case.steps}
    stored = to_json(bank).decode()

    assert len(bank.cases) == 6
    assert "GET /missing" not in units
    assert "cook" in stored
    assert not [secret for secret in (pantry.SETTING, "73915", "plain-secret") if secret in stored]


def test_what_there_was_no_time_to_bank_is_skipped_until_a_later_pass(app, monkeypatch):
    monkeypatch.setattr("vinv.exercise.bank.build.OVERRUN_S", 0)
    hurried = app.bank(seconds=0)
    assert len(regress(app, hurried).skipped) == 7

    later = regress(app, app.bank(hurried))
    assert (later.skipped, later.unchanged) == ((), 6)


def test_ten_runs_on_unchanged_code_report_nothing(app):
    bank = app.bank()
    for start in range(10):
        app.become(edited=False, start=start)
        result = regress(app, bank)
        assert (result.diffs, result.skipped, result.unchanged) == ((), (), 6)


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("days", [1, 40])
def test_nor_does_another_day_on_another_port(tmp_path, days, edited):
    with Pantry(tmp_path, days_ago=days) as earlier:
        bank = earlier.bank()
    cases = tuple(replace(each, taken_at=each.taken_at - days * 86400) for each in bank.cases)
    with Pantry(tmp_path) as today:
        today.become("a comment", edited, start=2)
        assert told(regress(today, replace(bank, cases=cases))) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("value", ("behavior", "degraded", READ_JAR, "/grams was 250, now 251")),
        ("type", ("contract", "degraded", READ_JAR, "/grams was a number, now text")),
        ("lost", ("contract", "degraded", READ_JAR, "/grams is gone")),
        ("new", ("contract", "improved", READ_JAR, "/lid is new")),
        ("page", ("behavior", "degraded", "GET /page", "the page's text changed")),
    ],
)
def test_a_change_is_told_once_until_it_is_accepted(app, change, expected):
    bank = app.bank()
    app.become(change)
    result = regress(app, bank)

    assert told(result) == [expected]
    assert app.bank(bank) == bank  # a later pass leaves the baselines alone
    after = regress(app, result.accepted)
    assert (after.diffs, after.unchanged) == ((), 6)


def test_a_broken_write_is_one_diff_and_no_pass_for_what_follows(app):
    bank = app.bank()
    app.become("crash")
    result = regress(app, bank)

    assert told(result) == [("contract", "degraded", "POST /jars", "answered 201, now 500")]
    assert result.degraded
    assert result.unchanged <= 4
    assert any("/jars" in diff.reproduce for diff in result.diffs)


def test_the_same_change_with_the_same_code_is_the_environment(app):
    bank = app.bank()
    app.become("value", edited=False)
    assert told(regress(app, bank))[0][:3] == ("environment", "degraded", READ_JAR)


def test_a_slowdown_counts_only_with_changed_code_and_in_five_replays(app, monkeypatch):
    monkeypatch.setattr("vinv.exercise.bank.batch.machine_slowdown", lambda: 1.0)
    bank = app.bank()
    jars = next(each for each in bank.cases if each.case.steps[-1].unit == READ_JAR)
    baselines = tuple(
        replace(each, milliseconds=ms) for each, ms in zip(jars.baselines, (0, 5), strict=True)
    )
    bank = replace(bank, cases=(replace(jars, baselines=baselines),))
    app.become("slow", edited=False)
    assert regress(app, bank).diffs == ()

    app.become("slow")
    resets = app.resets
    assert [diff[:3] for diff in told(regress(app, bank), timing=True)] == [
        ("perf", "degraded", READ_JAR)
    ]
    assert app.resets - resets == 5


def test_an_invariant_sees_through_volatile_values_but_only_in_changed_code(app):
    bank = app.bank()
    [order] = [each for each in bank.invariants if each.rule == "ascending"]
    assert (order.pointer, order.support, order.confidence) == ("/*/batch", 8, 0.9)
    assert {each.unit for each in bank.invariants} <= {"GET /weights", "POST /jars"}

    app.become("order", edited=False)
    unedited = regress(app, bank)
    assert unedited.diffs == () and "ascending" not in {
        i.rule for i in unedited.accepted.invariants
    }
    app.become("order")
    [(kind, _, unit, detail)] = told(regress(app, bank))
    assert (kind, unit) == ("behavior", "GET /weights")
    assert "/*/batch was always in ascending order" in detail


def test_a_case_that_cannot_log_in_is_skipped_and_keeps_its_baseline(app):
    bank = app.bank()
    app.become("login")
    result = regress(app, bank)

    assert [skipped.unit for skipped in result.skipped] == ["GET /me"]
    assert result.unchanged <= 5
    assert len(result.accepted.cases) == 6


WRITTEN = """
[[case]]
name = "a jar holds 250 g"
[[case.step]]
request = "POST /jars"
json = { name = "rye" }
status = 201
[[case.step]]
request = "GET /jars/{number}"
path = { number = { "$from" = "0 body /id" } }
expect = { "/grams" = 250, "/name" = "rye" }
"""


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", []),
        ("value", [("behavior", "degraded", READ_JAR, "/grams: expected 250, got 251")]),
        ("lost", [("contract", "degraded", READ_JAR, "/grams is missing")]),
        ("crash", [("contract", "degraded", "POST /jars", "expected 201, got 500")]),
    ],
)
def test_written_cases_need_no_bank(app, change, expected):
    (app.root / "vinv-cases.toml").write_text(WRITTEN)
    app.become(change)
    result = regress(app, Bank())

    assert (told(result), result.unchanged) == (expected, 0 if expected else 1)
    assert all(diff.case_name == "a jar holds 250 g" for diff in result.diffs)
