"""A summary for a pull request. An app's text only ever stands in code, where nothing links."""

import re
from collections.abc import Iterable, Iterator, Sequence

from vinv.messages.finding import Finding
from vinv.messages.report import IGNORED
from vinv.messages.text import count, printable
from vinv.report.export import Export, excerpt_of, request_of

MAX_CHARACTERS = 60_000  # a comment on GitHub holds 65,536
IN_FULL = 5
MAX_ROWS = 20
MAX_INLINE = 160
MAX_BLOCK = 2_500


def markdown(export: Export) -> str:
    parts, size = [], 0
    for part in _parts(export):
        if (size := size + len(part) + 2) > MAX_CHARACTERS:
            parts.append("The rest is left out. `vinv findings` lists all of it.")
            break
        parts.append(part)
    return "\n\n".join(parts) + "\n"


def _parts(export: Export) -> Iterator[str]:
    yield f"## vinv: {export.headline[0].lower()}{export.headline[1:]}"
    if export.report.units:
        yield _scorecard(export)
    if base := export.base:
        yield f"Each defect was replayed on {_code(base.commit[:12])}, the base."
    if export.unchecked:
        yield "### Could not check"
        yield _block("\n".join(export.unchecked))
    new = export.standing("new")
    for finding in new[:IN_FULL]:
        yield _in_full(export, finding)
    yield from _table(export, "More defects", new[IN_FULL:])
    yield from _table(export, "Could not tell whether these are new", export.standing("unknown"))
    yield from _table(export, "Also on the base", export.standing("existing"))
    yield from _table(export, "Advice", export.advice)


def _scorecard(export: Export) -> str:
    report, coverage = export.report, export.report.coverage
    wanted = [unit for unit in report.units if unit.reason != IGNORED]
    figures = [
        f"{sum(unit.succeeded for unit in wanted)} of {count(len(wanted), 'endpoint')} succeeded",
        f"{count(report.requests, 'request')} in {report.seconds:.0f} s, seed {report.seed}",
    ]
    if coverage.lines_total:
        share = coverage.lines_run * 100 // coverage.lines_total
        figures.insert(1, f"{share}% of {count(coverage.lines_total, 'line')} ran")
    return " · ".join(figures)


def _in_full(export: Export, finding: Finding) -> str:
    where = f" at {_code(export.place(finding))}" if finding.file else ""
    parts = [
        f"### {_code(finding.exception or finding.kind)}{where}",
        f"{_code(finding.summary)}\\\nOn {_code(request_of(finding))}. Its id is `{finding.id}`.",
    ]
    if finding.excerpt:
        parts.append(_block(excerpt_of(finding)))
    if 0 < len(finding.reproduce) <= MAX_BLOCK:
        lines = _block(finding.reproduce, "sh")
        parts.append(f"<details><summary>Reproduce</summary>\n\n{lines}\n\n</details>")
    return "\n\n".join(parts)


def _table(export: Export, title: str, findings: Sequence[Finding]) -> Iterator[str]:
    if not findings:
        return
    rows = ["| Id | What | Where | On |", "|---|---|---|---|"]
    for finding in findings[:MAX_ROWS]:
        novelty = export.novelty(finding)
        why = novelty.detail if novelty and novelty.standing == "unknown" else ""
        what = (
            f"{finding.exception}. {why}" if why and finding.exception else why or finding.summary
        )
        rows.append(_row((finding.id, what, export.place(finding), finding.unit)))
    yield f"### {title} ({len(findings)})\n\n" + "\n".join(rows)
    if len(findings) > MAX_ROWS:
        yield f"{len(findings) - MAX_ROWS} more are not listed."


def _row(cells: Iterable[str]) -> str:
    """A pipe ends a cell even inside code, and after a backslash its escape is not portable."""
    escaped = (_code(cell.replace("\\|", "\\ |")).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _code(text: str) -> str:
    text = _cut(" ".join(printable(text).split()), MAX_INLINE)
    fence, space = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}" if text else ""


def _block(text: str, language: str = "text") -> str:
    text = _cut(printable(text).rstrip(), MAX_BLOCK)
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
