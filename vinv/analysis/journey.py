"""Joins each endpoint of a pass to what the tracer saw of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from vinv.analysis.capture import Capture, Function, line_id
from vinv.analysis.lookup import heading
from vinv.analysis.requests import Trees, latency_of, requests_by_route, telling
from vinv.messages.journey import Journey, Listing, Stop, Tried
from vinv.messages.report import UnitReport

MAX_LISTINGS = 30  # of one endpoint
MAX_LINES = 200  # of one function

LinesOf = Callable[[str], Sequence[str]]


def journey(
    units: Sequence[UnitReport],
    tried: Mapping[tuple[str, str], Tried],
    capture: Capture | None,
    lines_of: LinesOf,
) -> Journey:
    """`tried` is by service and unit. `lines_of` gives a file's text without its secrets."""
    attempts = [tried.get((unit.service, unit.id), Tried()) for unit in units]
    if capture is None:
        untraced = "There is no trace of this pass, so calls, lines and latency are not shown."
        return Journey(tuple(map(Stop, units, attempts)), notes=(untraced,) if units else ())
    requests = requests_by_route(capture)
    chosen = {unit.id: telling(requests[unit.id]) for unit in units if unit.id in requests}
    trees = Trees(capture, {r.key for by_role in chosen.values() for r in by_role.values()})
    reached = _functions_by_route(capture)
    numbers: dict[Function, int] = {}
    stops = tuple(
        Stop(
            unit,
            attempt,
            latency_of(requests[unit.id]) if unit.id in requests else None,
            tuple(trees.of(role, request) for role, request in chosen.get(unit.id, {}).items()),
            tuple(numbers.setdefault(f, len(numbers)) for f in reached[unit.id][:MAX_LISTINGS]),
        )
        for unit, attempt in zip(units, attempts, strict=True)
    )
    listings = tuple(_listing(capture, function, lines_of) for function in numbers)
    return Journey(stops, listings, _notes(capture, units, reached))


def _functions_by_route(capture: Capture) -> defaultdict[str, list[Function]]:
    """Those that few routes share come first, so a handler stands before its helpers."""
    routes = {
        function: {name for each in function.ids for name, _, _ in capture.stored.triggers(each)}
        for function in capture.edges_into
    }
    entries = {f for f, edges in capture.edges_into.items() if not all(e.caller for e in edges)}
    reached: defaultdict[str, list[Function]] = defaultdict(list)
    for function in sorted(
        routes, key=lambda f: (len(routes[f]), f not in entries, f.file, f.line)
    ):
        for route in routes[function]:
            reached[route].append(function)
    return reached


def _listing(capture: Capture, function: Function, lines_of: LinesOf) -> Listing:
    file, symbol = function.definitions[0]
    last = min(symbol.last_line, symbol.first_line + MAX_LINES - 1)
    text = (
        lines_of(file.path)[symbol.first_line - 1 : last] if capture.sources.matches(file) else ()
    )
    ran = tuple(line for line in symbol.lines if line_id(file, line) in capture.lines_run)
    missed = tuple(sorted(set(symbol.lines).difference(ran)))
    return Listing(function.symbol, file.path, symbol.first_line, tuple(text), ran, missed)


def _notes(
    capture: Capture, units: Sequence[UnitReport], reached: Mapping[str, list[Function]]
) -> tuple[str, ...]:
    notes = []
    if capture.row.trimmed:
        notes.append("The trace outgrew its store, so only the newest requests are shown.")
    if shared := [unit for unit, n in Counter(unit.id for unit in units).items() if n > 1]:
        notes.append(f"Services that share a route, such as {shared[0]}, share its traces here.")
    if any(len(reached[unit.id]) > MAX_LISTINGS for unit in units):
        notes.append(f"Source is shown for at most {MAX_LISTINGS} functions of an endpoint.")
    return heading(capture, *notes)["notes"]
