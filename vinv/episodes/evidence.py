"""What the stores and the source say about a finding, as labelled texts for a pack."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vinv.analysis import calls, suspects, values
from vinv.analysis.lookup import candidates, find
from vinv.index.callgraph import MergedGraph
from vinv.index.excerpts import Excerpts
from vinv.ledger.index import read_index
from vinv.messages.episode import PackArm
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.runtime import Reached, ValueProfile
from vinv.workspace.layout import Workspace

Section = tuple[str, str]
_HOPS = {"shallow": 1, "deep": 3}
_FUNCTION_LINES = 60
_SUSPECTS = 5
_NEIGHBOURS = 20


def evidence(
    workspace: Workspace, source: Path, finding: Finding, arm: PackArm
) -> Iterator[Section]:
    """The most telling first. `source` holds the code as the agent will see it."""
    excerpts = Excerpts(source)
    if finding.file and finding.line and (text := _function(excerpts, source, finding)):
        yield f"The failing frame, in {finding.file}", text
    if finding.frames:
        yield "The caller chain, outermost first", _chain(finding, arm.runtime)
    if finding.reproduce:
        yield "The reproduction", finding.reproduce
    if not finding.symbol:
        return
    with suppress(VinvError):  # the trace may be gone, and the pack can do without
        if arm.runtime:
            yield from _observed(workspace, finding.symbol)
        reached = _slice(workspace, finding.symbol, _HOPS[arm.depth])
        if reached:
            yield "The call graph around it", "\n".join(line for line, _ in reached)
        for _, place in reached if arm.depth == "deep" else ():
            if text := _function(excerpts, source, place):
                yield f"The source of {place.symbol}, in {place.file}", text


def _chain(finding: Finding, with_values: bool) -> str:
    lines = []
    for frame in finding.frames:
        given = ", ".join(f"{name}={value}" for name, value in frame.values.items())
        lines.append(f"{frame.file}:{frame.line} {frame.symbol}({given if with_values else '...'})")
    return "\n".join(lines)


def _observed(workspace: Workspace, symbol: str) -> list[Section]:
    with candidates(workspace, None) as captures:
        subject = find(workspace, captures, symbol)
        seen = values.values_of(subject)
        ranked = suspects.rank_suspects([subject.capture], 200, chosen=True).suspects
    profiles = [*seen.arguments, *([seen.returns] if seen.returns else [])]
    near = {symbol, *(place.symbol for _, place in _slice(workspace, symbol, _HOPS["deep"]))}
    lines = [
        f"{each.file}:{each.line} {each.symbol}: in {each.failed} failed and {each.passed} passed"
        for each in ranked
        if each.symbol in near
    ]
    sections = [
        (f"Values over {seen.calls} calls of {symbol}", "\n".join(map(_profile, profiles))),
        ("Suspects, by the requests that ran them", "\n".join(lines[:_SUSPECTS])),
    ]
    return [section for section in sections if section[1]]


def _profile(profile: ValueProfile) -> str:
    types = (f"{each.type} {each.range}".strip() + f" ({each.count})" for each in profile.types)
    return f"{profile.name}: {', '.join(types)}"


def _slice(workspace: Workspace, symbol: str, hops: int) -> list[tuple[str, Reached]]:
    with candidates(workspace, None) as captures, read_index(workspace) as index:
        subject = find(workspace, captures, symbol)
        radius = MergedGraph.around(subject, index).add_to_radius(
            calls.blast_radius(subject, "both")
        )
    around = [("caller", each) for each in radius.callers]
    around += [("callee", each) for each in radius.callees]
    return [
        (f"{role}, {each.hops} away ({each.edge}): {each.symbol} {each.file}:{each.line}", each)
        for role, each in sorted(around, key=lambda pair: pair[1].hops)[:_NEIGHBOURS]
        if each.hops <= hops
    ]


def _function(excerpts: Excerpts, source: Path, place: Finding | Reached) -> str:
    """The innermost function at a place, or of a long one, the part around it."""
    file, line = place.file or "", place.line or 0
    try:
        tree = ast.parse((source / file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""
    spans = [
        (min([node.lineno, *(each.lineno for each in node.decorator_list)]), node.end_lineno or 0)
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    first, last = max((s for s in spans if s[0] <= line <= s[1]), default=(line, line))
    return excerpts.numbered(file, max(first, line - _FUNCTION_LINES // 2), last, _FUNCTION_LINES)
