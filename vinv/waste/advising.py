"""Puts the kinds of advice together, so that one cause is one finding."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from vinv.analysis.capture import read_captures
from vinv.messages.finding import Finding
from vinv.waste.code import Code
from vinv.waste.queries import repeated_queries
from vinv.waste.recording import read_capture
from vinv.waste.repeats import cache_candidates
from vinv.waste.traced import traced_waste
from vinv.workspace.layout import Workspace

MAX_HOTSPOTS = 8
MAX_CAPTURES = 3


@dataclass
class Traced:
    captures: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)  # of the functions that ran in them


def advice_from_captures(workspace: Workspace, pulse: Callable[[], None]) -> Traced:
    """From the newest captures of `vinv trace` in which today's code ran."""
    traced = Traced()
    with read_captures(workspace) as captures:
        for capture in [each for each in captures if each.row.label == "trace"][:MAX_CAPTURES]:
            pulse()
            recording = read_capture(capture)
            ran = {f.symbol for f in capture.edges_into if set(f.ids) & recording.symbols.keys()}
            if not ran:
                continue
            code = Code(workspace.root, recording.modules)
            traced.findings += repeated_queries(code, recording, {})
            traced.findings += cache_candidates(code, recording, {})
            traced.findings += traced_waste(code, recording)
            traced.captures.append(capture.row.id)
            traced.symbols |= ran
    traced.findings = ranked(f for f in traced.findings if f.symbol in traced.symbols)
    return traced


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The largest saving first, and time before memory. Each id keeps its costliest unit."""
    best: dict[str, Finding] = {}
    for finding in sorted(
        findings, key=lambda finding: finding.advice.rank if finding.advice else ()
    ):
        best.setdefault(finding.id, finding)
    return list(_without_echoes(list(best.values())))


def _without_echoes(findings: list[Finding]) -> Iterator[Finding]:
    """A function is hot because of its repeated query: that says more than its heat does."""
    explained = {f.symbol for f in findings if f.kind == "repeated-query"}
    hotspots = [f for f in findings if f.kind == "hotspot" and f.symbol not in explained]
    return (f for f in findings if f.kind != "hotspot" or f in hotspots[:MAX_HOTSPOTS])
