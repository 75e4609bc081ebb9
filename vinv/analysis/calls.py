"""Answers about who called what."""

from collections.abc import Mapping, Sequence

from vinv.analysis.capture import Capture, Function
from vinv.analysis.graph import Step, reach, way_back
from vinv.analysis.lookup import Subject, heading
from vinv.ledger.traces import Edge
from vinv.messages.runtime import (
    BlastRadius,
    Caller,
    Callers,
    Direction,
    EntryPoint,
    Reached,
    Related,
    Relevant,
    Trigger,
    Why,
)

MAX_LISTED = 30
MAX_REASONS = 10
MAX_PATH = 12


def callers_of(subject: Subject) -> Callers:
    by_caller: dict[Function | None, list[Edge]] = {}
    for edge in subject.capture.edges_into.get(subject.function, ()):
        by_caller.setdefault(subject.capture.function_of.get(edge.caller), []).append(edge)
    callers = [
        Caller(f.symbol, f.file, f.line, sum(e.calls for e in edges), sum(e.errors for e in edges))
        for f, edges in by_caller.items()
        if f
    ]
    callers.sort(key=lambda caller: (-caller.calls, caller.symbol))
    return Callers(
        **subject.heading(),
        callers=tuple(callers[:MAX_LISTED]),
        outside_calls=sum(edge.calls for edge in by_caller.get(None, ())),
        omitted=max(0, len(callers) - MAX_LISTED),
    )


def blast_radius(subject: Subject, direction: Direction) -> BlastRadius:
    graph = subject.capture.graph
    callers = _reached(subject, graph.callers) if direction != "down" else []
    callees = _reached(subject, graph.callees) if direction != "up" else []
    return BlastRadius(
        **subject.heading(),
        direction=direction,
        callers=tuple(callers[:MAX_LISTED]),
        callees=tuple(callees[:MAX_LISTED]),
        total_callers=len(callers),
        total_callees=len(callees),
    )


def _reached(subject: Subject, neighbours: Mapping[int, list[int]]) -> list[Reached]:
    functions = subject.capture.functions
    return [
        Reached(functions[number].symbol, functions[number].file, functions[number].line, step.hops)
        for number, step in reach([subject.function.number], neighbours).items()
        if step.hops
    ]


def why_did_this_run(subject: Subject) -> Why:
    capture, function = subject.capture, subject.function
    reached = reach([function.number], capture.graph.callers) if capture.ran(function) else {}
    entries = [number for number in reached if _is_entry(capture, capture.functions[number])]
    triggers: dict[str, Trigger] = {}
    for symbol in function.ids:
        for name, runs, failed in capture.stored.triggers(symbol):
            earlier = triggers.get(name, Trigger(name, 0, 0))
            triggers[name] = Trigger(name, earlier.runs + runs, earlier.failed + failed)
    ranked = sorted(triggers.values(), key=lambda t: (-t.failed, -t.runs, t.run))
    return Why(
        **subject.heading(),
        entry_points=tuple(_entry_point(capture, reached, e) for e in entries[:MAX_REASONS]),
        triggers=tuple(ranked[:MAX_REASONS]),
        total_entry_points=len(entries),
        total_triggers=len(ranked),
    )


def _is_entry(capture: Capture, function: Function) -> bool:
    """A function that never finished, such as a server's main, has no known caller either."""
    edges = capture.edges_into.get(function)
    return not edges or any(edge.caller not in capture.function_of for edge in edges)


def _entry_point(capture: Capture, reached: Mapping[int, Step], number: int) -> EntryPoint:
    path = [capture.functions[step].symbol for step in way_back(reached, number)]
    if len(path) > MAX_PATH:
        path[MAX_PATH // 2 : -MAX_PATH // 2] = ["..."]
    entry = capture.functions[number]
    return EntryPoint(entry.symbol, entry.file, entry.line, tuple(path))


def relevant_to(
    capture: Capture, subjects: Sequence[Subject], budget: int, max_hops: int | None
) -> Relevant:
    """What ran nearest to the subjects in `capture`, where some of them may not have run."""
    ran = {(f.file, f.symbol): f.number for f in capture.functions if capture.ran(f)}
    named = [subject.function for subject in subjects]
    seeds = [ran[f.file, f.symbol] for f in named if (f.file, f.symbol) in ran]
    notes = [
        f"{f.symbol} exists, but was not seen to run in this capture."
        for f in named
        if (f.file, f.symbol) not in ran
    ]
    reached = reach(seeds, capture.graph.callers, capture.graph.callees)
    scores = capture.graph.relevance(seeds) if seeds else {}
    related = [
        Related(f.symbol, f.file, f.line, round(scores[f.number], 5), hops)
        for f in capture.functions
        if f.number in reached
        and (hops := reached[f.number].hops)
        and (max_hops is None or hops <= max_hops)
    ]
    related.sort(key=lambda entry: (-entry.score, entry.hops, entry.symbol))
    return Relevant(
        **heading(capture, *notes),
        seeds=tuple(function.place for function in named),
        symbols=tuple(related[:budget]),
        omitted=max(0, len(related) - budget),
    )
