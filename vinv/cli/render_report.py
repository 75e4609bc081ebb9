"""A report's findings and scorecard, for a person."""

import statistics
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from rich.text import Text

from vinv.cli.common import Exit, console, count, printable
from vinv.cli.render_campaign import campaign_rows
from vinv.cli.render_findings import listing, one_line
from vinv.messages.remote import Write
from vinv.messages.report import EXIT_CODES, IGNORED, IdentityReport, Report
from vinv.messages.service import ServiceReport

UNITS_SHOWN = 5  # for each reason
LABEL_WIDTH = 13


def exit_code(report: Report) -> Exit:
    return Exit(EXIT_CODES[report.verdict])


def print_report(report: Report, already_shown: Collection[str] = ()) -> None:
    """Findings in `already_shown` get one line each."""
    out = console()
    open_findings = [f for f in report.findings if f.state == "open" and not f.advice]
    for block in listing(f for f in open_findings if f.id not in already_shown):
        out.print(Text("\n") + block)
    if earlier := [finding for finding in open_findings if finding.id in already_shown]:
        out.print(Text("\n").join([Text("\nStill open:", "bold"), *map(one_line, earlier)]))
    if advice := [f for f in report.findings if f.state == "open" and f.advice]:
        out.print(Text("\n").join([Text("\nAdvice:", "bold"), *map(one_line, advice)]))
    out.print()
    for row in _scorecard(report):
        out.print(row)
    out.print(Text("\n") + _verdict(report))


def row(label: str, text: str, style: str = "") -> Text:
    lines = printable(text).split("\n")
    if (out := console()).is_terminal:  # a pipe gets whole lines, for grep
        lines = [part for line in lines for part in _wrapped(line, out.width - LABEL_WIDTH)]
    indented = ("\n" + " " * LABEL_WIDTH).join(lines)
    return Text.assemble((label.ljust(LABEL_WIDTH), f"bold {style}"), indented)


def _wrapped(line: str, width: int) -> list[str]:
    whole_words = textwrap.TextWrapper(
        max(width, LABEL_WIDTH),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return whole_words.wrap(line) or [""]


def service_rows(services: Iterable[ServiceReport]) -> Iterator[Text]:
    for service in services:
        served = service.state == "served"
        headline = f"{service.name}: {service.state}"
        headline += f", isolation {service.isolation}" if served else ""
        lines = [headline, service.reason] if service.reason else [headline]
        yield row("Service", "\n".join(lines), "" if served else "red")
        for limit in service.limits:
            yield row("Limit", limit, "yellow")


def identity_rows(identities: Iterable[IdentityReport]) -> Iterator[Text]:
    for identity in identities:
        if identity.logged_in:
            yield row("Logged in", f"{identity.name}: {identity.detail}")
        else:
            yield row("No login", f"{identity.name}: {identity.detail}", "yellow")


def leftover_rows(writes: Iterable[Write]) -> Iterator[Text]:
    for write in writes:
        what = write.record or f"whatever {write.method} {write.path} made"
        yield row("Left behind", f"{what}: {write.detail or 'it was not removed'}", "red")


def _scorecard(report: Report) -> Iterator[Text]:
    yield from service_rows(report.services)
    yield from identity_rows(report.identities)
    if report.units:
        yield from _endpoints(report)
    if report.campaign:
        yield from (row(*each) for each in campaign_rows(report.campaign, report.seed))
    if (coverage := report.coverage).lines_total:
        lines = f"{coverage.lines_run:,} of {count(coverage.lines_total, 'line')}"
        symbols = f"{coverage.symbols_run:,} of {count(coverage.symbols_total, 'symbol')}"
        share = coverage.lines_run * 100 // coverage.lines_total
        yield row("Coverage", f"{lines} ({share}%), {symbols}")
    for skipped in report.unchecked:
        yield row("Not checked", skipped, "yellow")
    yield from leftover_rows(report.leftovers)


def _endpoints(report: Report) -> Iterator[Text]:
    succeeded = sum(unit.succeeded for unit in report.units)
    wanted = [unit for unit in report.units if unit.reason != IGNORED]
    ignored = len(report.units) - len(wanted)
    aside = f", and {ignored} more ignored in the settings" if ignored else ""
    lines = [f"{succeeded} of {len(wanted)} succeeded{aside}"]
    by_reason = defaultdict(list)
    for unit in wanted:
        if not unit.succeeded:
            by_reason[unit.reason or "no reason is known"].append(unit.id)
    for reason, units in by_reason.items():
        more = f" and {len(units) - UNITS_SHOWN} more" if len(units) > UNITS_SHOWN else ""
        lines.append(f"{', '.join(units[:UNITS_SHOWN])}{more}: {reason}")
    yield row("Endpoints", "\n".join(lines))

    pace = f"{report.requests:,} in {report.seconds:.1f} s, seed {report.seed}"
    timed = [(unit.median_ms, unit.id) for unit in report.units if unit.median_ms is not None]
    yield row("Requests", pace)
    if timed:
        typical = statistics.median(ms for ms, _ in timed)
        slowest_ms, slowest = max(timed)
        yield row("Latency", f"typically {typical:.1f} ms; slowest {slowest}, {slowest_ms:.1f} ms")


def _verdict(report: Report) -> Text:
    states = [finding.state for finding in report.findings if finding.is_defect]
    others = [f"{states.count(state)} {state}" for state in ("fixed", "ignored") if state in states]
    aside = f" ({', '.join(others)})" if others else ""
    match exit_code(report):
        case Exit.PROBLEM:
            return Text(f"Found {count(states.count('open'), 'defect')}{aside}.", "bold red")
        case Exit.FINE:
            return Text(f"No defects found{aside}.", "bold green")
        case _:
            return Text(f"Could not check: see above{aside}.", "bold yellow")
