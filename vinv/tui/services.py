"""Services: how fast they are being exercised, and how much of them was reached."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from vinv.messages.exploration import Progress
from vinv.messages.monitor import Snapshot
from vinv.messages.report import UnitReport
from vinv.messages.service import ServiceReport
from vinv.tui.panel import Column, Row
from vinv.tui.text import (
    BAD,
    BLANK,
    BUSY,
    DOUBT,
    FAINT,
    GOOD,
    heading,
    labelled,
    line,
    plain,
    share,
    sparkline,
)

COLUMNS = (
    Column("service"),
    Column("state"),
    Column("endpoints reached"),
    Column("requests", True),
    Column("req/s", True),
    Column(""),
)
RATES_SHOWN = 16
UNITS_SHOWN = 500
_STATES = {"served": ("●", GOOD), "failed": ("✗", BAD), "skipped": ("○", DOUBT)}


def rows(snapshot: Snapshot) -> list[Row]:
    named = dict.fromkeys([*(each.name for each in snapshot.report.services), *_live(snapshot)])
    return [_row(snapshot, name) for name in named]


def coverage_line(snapshot: Snapshot) -> Text:
    """The tracer measures the repo as a whole, since services share their code."""
    coverage = snapshot.live_coverage or snapshot.report.coverage
    if not coverage.lines_total:
        return BLANK
    lines = f"{100 * coverage.lines_run // coverage.lines_total}% of {coverage.lines_total:,} lines"
    functions = f"{coverage.symbols_run:,} of {coverage.symbols_total:,} functions"
    when = "so far" if snapshot.live_coverage else "in the last pass"
    return Text(f"{lines} and {functions} ran {when}")


def detail(snapshot: Snapshot, name: str) -> RenderableType:
    service = _reported(snapshot, name)
    if service is None:
        return Text("Its endpoints are listed once the first pass has ended.", FAINT)
    units = [unit for unit in snapshot.report.units if unit.service == name]
    parts: list[RenderableType] = [labelled(_facts(snapshot, service))]
    if units:
        parts += [heading("Endpoints in the last pass"), _units(snapshot, units)]
    if len(units) > UNITS_SHOWN:
        parts.append(Text(f"and {len(units) - UNITS_SHOWN:,} more; see `vinv report`", FAINT))
    return Group(*parts)


def _live(snapshot: Snapshot) -> dict[str, Progress]:
    reports = (job.progress for job in snapshot.jobs if job.progress)
    return {progress.service: progress for progress in reports if progress.units_total}


def _reported(snapshot: Snapshot, name: str) -> ServiceReport | None:
    return next((each for each in snapshot.report.services if each.name == name), None)


def _row(snapshot: Snapshot, name: str) -> Row:
    if progress := _live(snapshot).get(name):
        state, requests = Text("▶ exercising", BUSY), progress.requests
        reached = share(progress.units_succeeded, progress.units_total)
    else:
        service = _reported(snapshot, name)
        assert service
        mark, style = _STATES[service.state]
        units = [unit for unit in snapshot.report.units if unit.service == name]
        state, requests = Text(f"{mark} {service.state}", style), sum(u.calls for u in units)
        reached = share(sum(unit.succeeded for unit in units), len(units)) if units else BLANK
    rates = snapshot.rates.get(name, ())[-RATES_SHOWN:]
    rate = Text(f"{rates[-1]:,.0f}") if rates else Text("-", FAINT)
    history = sparkline(rates) if any(rates) else BLANK
    return Row(name, (line(name, "bold"), state, reached, Text(f"{requests:,}"), rate, history))


def _facts(snapshot: Snapshot, service: ServiceReport) -> Iterator[tuple[str, Text]]:
    if service.reason:
        yield service.state, plain(service.reason, BAD if service.state == "failed" else "")
    if coverage := coverage_line(snapshot):
        yield "coverage", coverage
    if service.state == "served":
        yield "sandbox", line(service.isolation)
    for each in snapshot.report.identities:
        if each.service == service.name:
            yield "login", plain(f"{each.name}: {each.detail}", "" if each.logged_in else DOUBT)
    for work in snapshot.report.unchecked:
        yield "unchecked", plain(work, DOUBT)
    for limit in service.limits:
        yield "limit", plain(limit)


def _units(snapshot: Snapshot, units: list[UnitReport]) -> Table:
    """The broken first, then those that never gave their normal answer."""
    broken = {f.unit for f in snapshot.report.findings if f.state == "open" and f.is_defect}
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column()
    table.add_column(ratio=1, overflow="fold")
    table.add_column(justify="right", no_wrap=True)
    table.add_column(justify="right", no_wrap=True)
    table.add_row("", "✗ has a defect  ? not reached", "calls", "median", style=FAINT)
    for unit in sorted(units, key=lambda u: (u.id not in broken, u.succeeded))[:UNITS_SHOWN]:
        mark = ("✗", BAD) if unit.id in broken else ("✓", GOOD) if unit.succeeded else ("?", DOUBT)
        name = line(unit.id)
        if unit.reason:
            name.append("\n").append_text(line(unit.reason, FAINT))
        median = "" if unit.median_ms is None else f"{unit.median_ms:,.1f} ms"
        table.add_row(Text(*mark), name, f"{unit.calls:,}", median)
    return table
