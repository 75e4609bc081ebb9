"""Answers about how often code ran, how long it took and which lines it missed."""

from vinv.analysis.application import is_test
from vinv.analysis.capture import Capture, Function, line_id
from vinv.analysis.coverage import measure
from vinv.analysis.lookup import Subject, heading
from vinv.messages.runtime import FunctionUse, Usage
from vinv.workspace.layout import Workspace

MAX_LISTED = 20
MAX_MISSED_LINES = 100


def coverage_of(subject: Subject) -> Usage:
    capture, function = subject.capture, subject.function
    current = function.definitions[0][0]
    lines = sorted({n for file, s in function.definitions if file is current for n in s.lines})
    ran = capture.ran(function)
    missed = [n for n in lines if line_id(current, n) not in capture.lines_run]
    edges = capture.edges_into.get(function, [])
    use = _use(capture, function)
    return Usage(
        **subject.heading(),
        errors=use.errors,
        total_ms=use.total_ms,
        mean_ms=_ms(sum(edge.total_ns for edge in edges) / use.calls) if edges else None,
        max_ms=_ms(max(edge.max_ns for edge in edges)) if edges else None,
        lines_run=len(lines) - len(missed),
        lines_total=len(lines),
        missed_lines=tuple(missed[:MAX_MISSED_LINES]),
        symbols_run=int(ran),
        symbols_total=1,
    )


def overview(workspace: Workspace, capture: Capture) -> Usage:
    totals, never_ran = measure(workspace, [capture])
    functions = [function for function in capture.edges_into if not is_test(function.file)]
    uses = [_use(capture, function) for function in functions]
    counted = {symbol for function in functions for symbol in function.ids}
    edges = [edge for function in functions for edge in capture.edges_into[function]]
    outermost_ns = sum(edge.total_ns for edge in edges if edge.caller not in counted)
    return Usage(
        **heading(capture),
        calls=sum(use.calls for use in uses),
        errors=sum(use.errors for use in uses),
        total_ms=_ms(outermost_ns),
        lines_run=totals.lines_run,
        lines_total=totals.lines_total,
        symbols_run=totals.symbols_run,
        symbols_total=totals.symbols_total,
        functions=tuple(sorted(uses, key=lambda use: -use.total_ms)[:MAX_LISTED]),
        never_ran=tuple(function.place for function in never_ran[:MAX_LISTED]),
    )


def _use(capture: Capture, function: Function) -> FunctionUse:
    edges = capture.edges_into.get(function, [])
    return FunctionUse(
        function.symbol,
        function.file,
        function.line,
        calls=sum(edge.calls for edge in edges),
        errors=sum(edge.errors for edge in edges),
        # A call from itself is already inside the time of the call that made it.
        total_ms=_ms(sum(edge.total_ns for edge in edges if edge.caller != edge.symbol)),
    )


def _ms(nanoseconds: float) -> float:
    return round(nanoseconds / 1e6, 4)
