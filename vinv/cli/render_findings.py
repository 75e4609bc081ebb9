"""Findings, for a person."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from vinv.cli.common import printable
from vinv.messages.finding import Finding
from vinv.messages.finding_text import facts

CALLS_SHOWN = 4
SCRIPT_LINES_SHOWN = 3


def notice(finding: Finding) -> Text:
    """The moment it is found, or found gone."""
    word, style = ("fixed", "bold green") if finding.state == "fixed" else ("found", "bold red")
    text = Text.assemble((f"{word} ", style), (finding.id, "bold"), " ", _gist(finding))
    if finding.state == "open" and (source := _failing_source(finding)):
        text.append(f"\n      {finding.line} | {source}", "dim")
    if finding.state == "fixed" and finding.status and not finding.case:
        text.append("\n      The route passed after an edit, perhaps with other input.", "dim")
    return text


def one_line(finding: Finding) -> Text:
    return Text.assemble("  ", (finding.id, "bold"), " ", _gist(finding))


def listing(findings: Iterable[Finding]) -> list[Text]:
    """One block per cause: its first finding in full, the others by their failing line."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        cause = (finding.kind, finding.exception, finding.cause) if finding.cause else finding.id
        groups.setdefault(cause, []).append(finding)
    return [_group(group) for group in groups.values()]


def block(finding: Finding, *, brief: bool = False) -> Text:
    """A brief one leaves out outer calls, and shell lines when there are many."""
    script = finding.reproduce.splitlines()
    if brief and len(script) > SCRIPT_LINES_SHOWN and not finding.probe:
        script = [f"# The same as curl lines, login included: vinv findings {finding.id}"]
    margin = " " * len(str(max((line.number for line in finding.excerpt), default=0)))
    state = "" if finding.state == "open" else f" ({finding.state})"
    colour = "red" if finding.is_defect else "yellow"
    text = Text.assemble(
        (f"{finding.kind}[{finding.id}]", f"bold {'green' if state else colour}"),
        (f"{state}: {printable(finding.summary)}", "bold"),
    )
    if finding.file:
        text.append(f"\n{margin}--> ", "bold blue").append(_place(finding))
        text.append(printable(f" in {finding.symbol}") if finding.symbol else "", "dim")
    text.append_text(_excerpt(finding, margin))
    for label, lines in facts(finding, CALLS_SHOWN if brief else len(finding.frames)):
        text.append(f"\n{margin} = ", "bold blue").append(f"{label}:".ljust(9), "bold")
        text.append(f"\n{margin}{' ' * 12}".join(printable(line) for line in lines))
    for line in script:
        text.append(f"\n{margin}   {printable(line)}", "dim" if line.startswith("#") else "cyan")
    return text


def _group(group: Sequence[Finding]) -> Text:
    first, *others = group
    text = block(first, brief=True)
    if others:
        text.append(f"\n\n  {len(others)} more with the same cause, ", "bold")
        text.append(printable(first.cause) + ":", "bold")
    for finding in others:
        text.append("\n").append_text(one_line(finding))
        if source := _failing_source(finding):
            text.append(f"\n         {finding.line} | {source}", "dim")
    return text


def _excerpt(finding: Finding, margin: str) -> Text:
    text = Text()
    for line in finding.excerpt:
        source = printable(line.text.expandtabs(4)).rstrip()
        text.append(f"\n{line.number:>{len(margin)}} | ", "bold blue").append(source)
        if line.number == finding.line:
            marks = ("^" * len(source.lstrip())).rjust(len(source))
            text.append(f"\n{margin} | ", "bold blue").append(marks, "bold red")
    edge = (f"\n{margin} |", "bold blue")
    return Text.assemble(edge, text, edge) if finding.excerpt else text


def _gist(finding: Finding) -> str:
    where = f" at {_place(finding)}" if finding.file else ""
    flaky = " (flaky)" if finding.repeats == "flaky" else ""
    return printable(f"{finding.exception or finding.kind}{where}, on {finding.unit}{flaky}")


def _place(finding: Finding) -> str:
    return printable(f"{finding.file}:{finding.line}")


def _failing_source(finding: Finding) -> str:
    return "".join(printable(s.text.strip()) for s in finding.excerpt if s.number == finding.line)
