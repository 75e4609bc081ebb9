import pytest

from vinv.cli.common import console
from vinv.cli.render_plan import print_plans
from vinv.cli.render_regress import print_regressions
from vinv.cli.render_report import LABEL_WIDTH, print_report, row
from vinv.messages.bank import Diff
from vinv.messages.exploration import PassPlan, PlannedUnit
from vinv.messages.outcomes import Plans, Regressions
from vinv.messages.report import IGNORED, Report, UnitReport


@pytest.fixture(autouse=True)
def new_console():
    """A console reads its width from the environment once, when it is made."""
    console.cache_clear()
    yield
    console.cache_clear()


def test_ignored_routes_are_counted_apart_and_not_listed(capsys):
    units = (UnitReport("GET /jars", 1, True), UnitReport("GET /debug", reason=IGNORED))
    print_report(Report(units=units))
    planned = (PlannedUnit("GET /jars"), PlannedUnit("GET /debug", skipped=IGNORED))
    print_plans(Plans((), (PassPlan("api", units=planned),)))
    shown = capsys.readouterr().out

    assert "1 of 1 succeeded, and 1 more ignored" in shown
    assert "GET /jars" in shown and "1 route, by the settings" in shown
    assert "/debug" not in shown


def test_rows_wrap_between_words_in_a_terminal_and_never_in_a_pipe(monkeypatch):
    text = " ".join(["/api/sign-up/"] * 12)
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    assert "\n" not in row("Logged in", text).plain

    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    lines = row("Logged in", text).plain.splitlines()
    assert max(map(len, lines)) <= 60
    assert " ".join(line[LABEL_WIDTH:].strip() for line in lines) == text


def test_differences_come_before_the_one_script(capsys):
    diffs = (
        Diff("contract", "GET /a", "improved", "/lid is new", reproduce="curl a"),
        Diff("contract", "GET /b", "degraded", "/grams is gone", reproduce="curl b"),
        Diff("contract", "GET /c", "degraded", "/name is gone", reproduce="curl c"),
    )
    print_regressions(Regressions((), diffs, 0, (), (), False))
    shown = capsys.readouterr().out

    order = ["/grams is gone", "/name is gone", "/lid is new", "curl b", "1 more: vinv regress"]
    assert sorted(order, key=shown.index) == order
    assert shown.count("curl") == 1
