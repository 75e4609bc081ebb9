"""Findings: the list, and one with its source."""

from collections.abc import Container

from rich.console import Group, RenderableType
from rich.syntax import Syntax
from rich.text import Text

from vinv.messages.finding import Finding
from vinv.messages.finding_text import facts
from vinv.messages.monitor import Snapshot
from vinv.tui.panel import Column, Row
from vinv.tui.text import BAD, BLANK, BUSY, DOUBT, FAINT, GOOD, heading, labelled, line, plain

COLUMNS = (
    Column("id"),
    Column("state"),
    Column("what", widest=0.26),
    Column("where", widest=0.26),
    Column("on"),
)
_PYTHON = Syntax("", "python", theme="ansi_dark")


def rows(snapshot: Snapshot, new: Container[str]) -> list[Row]:
    ordered = sorted(snapshot.report.findings, key=lambda f: (f.state != "open", not f.is_defect))
    return [_row(finding, finding.id in new) for finding in ordered]


def find(snapshot: Snapshot, name: str | None) -> Finding | None:
    return next((each for each in snapshot.report.findings if each.id == name), None)


def detail(finding: Finding) -> RenderableType:
    parts: list[RenderableType] = [plain(finding.summary, f"bold {_state(finding).style}")]
    if finding.file:
        place = line(f"{finding.file}:{finding.line}", BUSY)
        parts.append(place.append_text(line(f" in {finding.symbol or 'its module'}", FAINT)))
    if finding.excerpt:
        parts += [BLANK, _source(finding)]
    known = facts(finding, len(finding.frames))
    parts += [BLANK, labelled((label, plain("\n".join(lines))) for label, lines in known)]
    if finding.reproduce:
        parts += [heading("To repeat it by hand"), plain(_by_hand(finding), FAINT)]
    return Group(*parts)


def _by_hand(finding: Finding) -> str:
    """A script that is wrapped inside a border can be neither read nor selected."""
    if finding.case and len(finding.reproduce.splitlines()) > 1:
        return f"c copies the steps as shell lines.\n`vinv findings {finding.id}` prints them."
    return finding.reproduce


def _row(finding: Finding, is_new: bool) -> Row:
    is_open = finding.state == "open"
    state = _state(finding)
    if is_new and is_open:
        state.append(" new", f"bold {BUSY}")
    style = "" if is_open else FAINT
    where = f"{finding.file}:{finding.line}" if finding.file else "no line of yours"
    texts = (finding.exception or finding.kind, where, finding.unit)
    cells = (line(finding.id, style or "bold"), state, *(line(text, style) for text in texts))
    return Row(finding.id, cells)


def _state(finding: Finding) -> Text:
    if finding.state != "open":
        return Text("✓ fixed", GOOD) if finding.state == "fixed" else Text("○ ignored", FAINT)
    if not finding.is_defect:
        return Text("◆ advice", DOUBT)
    return Text("? flaky", DOUBT) if finding.repeats == "flaky" else Text("✗ open", BAD)


def _source(finding: Finding) -> RenderableType:
    digits, numbered = len(str(finding.excerpt[-1].number)), []
    filled = [each.number for each in finding.excerpt if each.text.strip()] or [0]
    for source in (each for each in finding.excerpt if filled[0] <= each.number <= filled[-1]):
        # Line by line: an excerpt may begin inside a string.
        code = _PYTHON.highlight(line(source.text).plain)
        code.rstrip()
        code.no_wrap = False
        if source.number == finding.line:
            code.stylize("bold")
            numbered.append((Text(f"▶ {source.number:>{digits}} │", f"bold {BAD}"), code))
        else:
            numbered.append((Text(f"  {source.number:>{digits}} │", FAINT), code))
    return labelled(numbered, gap=1)
