import time

import pytest
from msgspec.structs import replace

from tests.exercise.bank.apps import diary
from tests.exercise.login.support import Served, step
from vinv.exercise.bank.build import Collector, build_bank
from vinv.exercise.bank.regress import regress
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.messages.bank import Bank
from vinv.messages.case import OTHER_USER, USER, Case
from vinv.messages.codec import from_json, to_json

TEAR_OUT = "DELETE /pages/{number}"
CASES = [
    Case((step("GET /me", USER),)),
    Case(
        (
            step("POST /pages", USER, json={}),
            step(TEAR_OUT, USER, path={"number": {"$from": "0 body /id"}}),
        )
    ),
]


def bank_of(app, previous=None, identities=2):
    with Runner(app) as runner:
        log_in(runner, app.catalog(runner))
        runner.courier.plan = replace(runner.login, recipes=runner.login.recipes[:identities])
        collector = Collector()
        for case in CASES:
            collector.offer(case, runner.run(case, timeout=60))
        bank = build_bank(runner, collector, previous or Bank(), time.monotonic() + 600)
        return from_json(to_json(bank), Bank)


def told(result):
    return [(d.kind, d.direction, d.unit, d.detail) for d in result.diffs if d.kind != "perf"]


@pytest.mark.parametrize(
    ("lost", "hides", "unit", "detail"),
    [
        ("login", False, "GET /me", "refused anonymous with 401, now 200"),
        ("owner", False, TEAR_OUT, "refused other-user with 403, now 204"),
        ("owner", True, TEAR_OUT, "refused other-user with 404, now 204"),
    ],
)
def test_a_lost_check_is_told_until_it_is_accepted(tmp_path, lost, hides, unit, detail):
    (tmp_path / "app.py").write_text("# as first written")
    with Served(lambda: diary.create_app(hides=hides), source_root=str(tmp_path)) as app:
        bank = bank_of(app)
        (tmp_path / "app.py").write_text("# edited")
        harmless = regress(app, bank)
        (tmp_path / "app.py").write_text("# edited again")
        app.make_app = lambda: diary.create_app(lost, hides)
        app.reset()
        result = regress(app, harmless.accepted)

        assert (told(harmless), harmless.skipped) == ([], ())
        assert told(result) == [("contract", "degraded", unit, detail)]
        assert told(regress(app, result.accepted)) == []


def test_an_identity_that_logs_in_only_in_a_later_pass_is_tried_against_the_old_cases(tmp_path):
    with Served(diary.create_app, source_root=str(tmp_path)) as app:
        first = bank_of(app, identities=1)
        later = bank_of(app, first)
    assert OTHER_USER not in {each.identity for each in first.refusals}
    assert later.cases == first.cases
    assert [each.status for each in later.refusals if each.identity == OTHER_USER] == [403]
