"""A profile, for a person."""

from collections import defaultdict
from collections.abc import Iterator

from rich.text import Text

from vinv.cli.common import Exit, console, count
from vinv.cli.render_findings import block
from vinv.cli.render_report import identity_rows, row, service_rows
from vinv.exercise.scorecard import some
from vinv.messages.report import Report


def exit_code(report: Report) -> Exit:
    """Advice is no failure. Finding none after skipping work is no pass."""
    is_advised = any(finding.state == "open" for finding in report.findings)
    was_started = not report.services or any(each.state == "served" for each in report.services)
    return (
        Exit.FINE if was_started and (is_advised or not report.unchecked) else Exit.COULD_NOT_CHECK
    )


def print_profile(report: Report) -> None:
    out = console()
    advice = [finding for finding in report.findings if finding.state == "open"]
    for finding in advice:
        out.print(Text("\n") + block(finding, brief=True))
    out.print()
    for each in _scorecard(report):
        out.print(each)
    if advice:
        verdict = Text(f"Found {count(len(advice), 'place')} to win time or memory back.", "bold")
    elif exit_code(report) is Exit.FINE:
        verdict = Text("No waste found.", "bold green")
    else:
        verdict = Text("Could not check: see above.", "bold yellow")
    out.print(Text("\n") + verdict)


def _scorecard(report: Report) -> Iterator[Text]:
    yield from service_rows(report.services)
    yield from identity_rows(report.identities)
    if report.units:
        timed = [(unit.median_ms, unit.id) for unit in report.units if unit.median_ms is not None]
        lines = [f"{len(timed)} of {len(report.units)} measured"]
        left_out = defaultdict(list)
        for unit in report.units:
            if unit.median_ms is None:
                left_out[unit.reason].append(unit.id)
        lines += [f"{some(units)}: {reason}" for reason, units in left_out.items()]
        yield row("Endpoints", "\n".join(lines))
        yield row("Requests", f"{report.requests:,} in {report.seconds:.1f} s, seed {report.seed}")
        if timed:
            slowest = (f"{unit} {ms:.1f} ms" for ms, unit in sorted(timed, reverse=True)[:3])
            yield row("Slowest", ", ".join(slowest))
    for skipped in report.unchecked:
        yield row("Not checked", skipped, "yellow")
