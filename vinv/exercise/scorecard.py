"""What a pass reached, and what it could not."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from vinv.exercise.explore.unit import BROKE_THE_EXPLORER, Unit, reported
from vinv.exercise.judge.rules import CHOSEN_ERROR
from vinv.messages.plan import MADE_UP
from vinv.messages.report import IGNORED as IGNORED
from vinv.messages.report import UnitReport

QUARANTINED = "vinv's exerciser crashed on it three times"
_OUT_OF_TIME = "the budget ran out before its turn"
_NAMED = 3


def unit_reports(
    units: Iterable[Unit], service: str, earlier: Iterable[UnitReport]
) -> tuple[UnitReport, ...]:
    """`earlier` are the reports of the same pass before it was interrupted."""
    reports = {report.id: report for report in earlier}
    for unit in reported(units):
        before = reports.get(unit.id, UnitReport(unit.id))
        succeeded = unit.succeeded or before.succeeded
        reason = unit.skipped or unit.refusal or before.reason or _OUT_OF_TIME
        times = unit.successes_s or unit.latencies  # a refusal is quick, however slow the route
        reports[unit.id] = UnitReport(
            unit.id,
            unit.calls + before.calls,
            succeeded,
            service,
            None if succeeded else reason,
            round(median(times) * 1000, 2) if times else before.median_ms,
        )
    return tuple(reports.values())


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def unchecked_work(units: Iterable[Unit], reports: Sequence[UnitReport]) -> list[str]:
    """Reasons why finding nothing would not mean that all is well."""
    wanted = [unit for unit in reported(units) if unit.skipped != IGNORED]
    notes = []
    if untried := [report.id for report in reports if report.reason == _OUT_OF_TIME]:
        notes.append(f"The budget ran out before {some(untried)}. Raise it with --budget.")
    elif not reports:
        notes.append(
            "The app answers, but no route was found in it. If another command sets up its routes, "
            "give that as `command` in vinv.toml; or name its OpenAPI document as `openapi`."
        )
    elif not any(unit.entered for unit in wanted) and not any(r.succeeded for r in reports):
        why = next((f": {unit.id}: {unit.refusal}" for unit in wanted if unit.refusal), "")
        advice = " If the app needs arguments or settings, give `command` or `env` in vinv.toml."
        notes.append(f"No endpoint was entered{why}.{advice * (CHOSEN_ERROR in why)}")
    notes += _set_up_notes(wanted)
    for reason in (QUARANTINED, BROKE_THE_EXPLORER):
        if skipped := [unit.id for unit in wanted if unit.skipped == reason]:
            notes.append(f"Skipped {some(skipped)}: {reason}.")
    return notes


def _set_up_notes(units: Sequence[Unit]) -> Iterator[str]:
    if lacking := [unit.id for unit in units if unit.lacks_table]:
        tables = sorted({unit.lacks_table for unit in units} - {""})
        yield (
            f"{some(lacking)} failed for want of a table: {some(tables)}. If a command creates "
            "it, put that in `prepare` in vinv.toml. If none does, this is a bug."
        )
    if lacking := [unit.id for unit in units if unit.lacks_setting]:
        yield (
            f"{some(lacking)} failed on `{MADE_UP}`, which vinv gave a variable that had no value. "
            "`vinv doctor` lists such variables; set them under `env` in vinv.toml."
        )


def limits_met(units: Iterable[Unit], blocked: Iterable[str]) -> list[str]:
    notes = [f"{unit.id} was left early: {unit.skipped}." for unit in units if unit.struck_out]
    if destinations := sorted(blocked):
        notes.append(f"The app was kept from reaching {some(destinations)}.")
    return notes
