"""Services: how fast they are being exercised, and how much of them was reached."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from vinv.messages.exploration import Progress
from vinv.messages.monitor import Snapshot
from vinv.messages.report import UnitReport
from vinv.messages.service import ServiceReport
from vinv.messages.text import count
from vinv.tui.panel import Column, Row
from vinv.tui.text import (
    BAD,
    BLANK,
    BUSY,
    DOUBT,
    FAINT,
    GOOD,
    Hanging,
    labelled,
    line,
    plain,
    share,
    sparkline,
)

COLUMNS = (
    Column("service"),
    Column("state"),
    Column("endpoints succeeded"),
    Column("req/s", True),
    Column(""),
)
RATES_SHOWN = 24
UNITS_SHOWN = 100  # of each outcome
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
        later = Text("Its endpoints are listed once the first pass has ended.", FAINT)
        return Group(coverage_line(snapshot), later)
    units = [unit for unit in snapshot.report.units if unit.service == name]
    return Group(labelled(_facts(snapshot, service)), *_units(snapshot, units))


def _live(snapshot: Snapshot) -> dict[str, Progress]:
    reports = (job.progress for job in snapshot.jobs if job.progress)
    return {progress.service: progress for progress in reports if progress.units_total}


def _reported(snapshot: Snapshot, name: str) -> ServiceReport | None:
    return next((each for each in snapshot.report.services if each.name == name), None)


def _row(snapshot: Snapshot, name: str) -> Row:
    if progress := _live(snapshot).get(name):
        state = Text("▶ exercising", BUSY)
        reached = share(progress.units_succeeded, progress.units_total)
    else:
        service = _reported(snapshot, name)
        assert service
        mark, style = _STATES[service.state]
        units = [unit for unit in snapshot.report.units if unit.service == name]
        state = Text(f"{mark} {service.state}", style)
        reached = share(sum(unit.succeeded for unit in units), len(units)) if units else BLANK
    rates = snapshot.rates.get(name, ())[-RATES_SHOWN:]
    rate = Text(f"{rates[-1]:,.0f}") if rates else Text("-", FAINT)
    history = sparkline(rates) if any(rates) else BLANK
    return Row(name, (line(name, "bold"), state, reached, rate, history))


def _facts(snapshot: Snapshot, service: ServiceReport) -> Iterator[tuple[str, Text]]:
    if service.reason:
        yield service.state, plain(service.reason, BAD if service.state == "failed" else "")
    if requests := snapshot.report.requests:
        yield "last pass", Text(f"{count(requests, 'request')} in {snapshot.report.seconds:.0f} s")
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


def _units(snapshot: Snapshot, units: list[UnitReport]) -> Iterator[RenderableType]:
    """By outcome, the broken first. As lines: a table of hundreds takes seconds to lay out."""
    broken = {f.unit for f in snapshot.report.findings if f.state == "open" and f.is_defect}
    groups = defaultdict(list)
    for unit in units:
        if unit.id in broken:
            groups[0, "✗ With a defect", BAD].append(unit)
        elif unit.succeeded:
            groups[2, "✓ Succeeded", GOOD].append(unit)
        elif unit.calls:
            groups[1, f"? Never succeeded: {unit.reason}", DOUBT].append(unit)
        else:
            groups[3, f"○ Not tried: {unit.reason}", DOUBT].append(unit)
    if units:
        yield Text(f"\n{'calls':>5} {'median':>9}  endpoint", FAINT)
    for (_, title, style), members in sorted(groups.items(), key=lambda g: (g[0][0], len(g[1]))):
        yield line(f"{title} ({len(members):,})", style)
        for unit in members[:UNITS_SHOWN]:
            median = "" if unit.median_ms is None else f"{unit.median_ms:.1f} ms"
            yield Hanging(Text(f"{unit.calls:>5} {median:>9}  ", FAINT), line(unit.id))
        if (more := len(members) - UNITS_SHOWN) > 0:
            yield Text(f"{'':17}and {more:,} more; see `vinv report`", FAINT)
