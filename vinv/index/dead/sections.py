"""Groups the functions that never ran into sections, and says what lies around each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from vinv.analysis.application import is_application, is_test
from vinv.analysis.capture import Capture
from vinv.analysis.graph import CallGraph, reach
from vinv.index.codebase import Codebase, is_function
from vinv.index.dead.branches import untaken
from vinv.index.dead.leads import OUTSIDE, Basis, Lead
from vinv.index.dead.liveness import Liveness
from vinv.index.dead.witness import Witness
from vinv.index.excerpts import Excerpts
from vinv.messages.dead_code import Branch, Cap, DeadCode, Definition, Neighbour, Section, WayIn
from vinv.messages.index import CodeSymbol

T = TypeVar("T")

THIN_SHARE = 0.5
MAX_SYMBOLS = 50
MAX_WAYS_IN = 3
MAX_NEIGHBOURS = 5
WALKED_HOPS = 3
MAX_WALKED = 400
NAMES_KEPT = 10
WRITTEN_WEIGHT, NESTED_WEIGHT = 3, 1  # as if it were called that often


class Caps:
    def __init__(self) -> None:
        self._dropped: defaultdict[tuple[str, int], list[str]] = defaultdict(list)

    def first(self, what: str, limit: int, items: Sequence[T], names: Iterable[str]) -> Sequence[T]:
        if len(items) > limit:
            self._dropped[what, limit] += islice(names, limit, None)
        return items[:limit]

    @property
    def met(self) -> tuple[Cap, ...]:
        return tuple(
            Cap(what, limit, len(names), tuple(names[:NAMES_KEPT]))
            for (what, limit), names in self._dropped.items()
        )


def find_dead_code(
    code: Codebase, captures: Sequence[Capture], limit: int, under: Sequence[str], reached: bool
) -> DeadCode:
    """`under` keeps the sections that touch those paths. `reached` also lists reached ones."""
    witness = Witness(code, captures)
    liveness, caps = Liveness(code, witness), Caps()
    describer = _Describer(code, witness, liveness, caps)
    islands = [
        island
        for island in _islands(code, liveness)
        if (reached or island[0].id not in liveness.reached)
        and (not under or any(f"{s.file}/".startswith(tuple(under)) for s in island))
    ]
    listed = caps.first("sections", limit, islands, (witness.name_of(i[0]) for i in islands))
    sections = tuple(map(describer.section, listed))
    ran = [code.symbols[each] for each in liveness.ran]
    run = sum(is_function(symbol) and is_application(symbol.file) for symbol in ran)
    total = run + len(liveness.dead)
    thin, changed = run < total * THIN_SHARE, [f for f in witness.changed if not is_test(f)]
    notes = list(dict.fromkeys(gap for capture in captures for gap in capture.gaps))
    if thin:
        notes.append(
            f"Coverage is thin: only {run} of {total} functions ran, so most of this may be code "
            "that was never tried. Add captures with `vinv run --once` and `vinv trace -- pytest`."
        )
    if changed:
        notes.append(f"Stale: {_some(changed)} changed after being traced. Trace again.")
    if unread := [p for p, f in code.files.items() if f.skipped and p.endswith(".py")]:
        notes.append(f"References in {_some(unread)} were not read, as the index skipped them.")
    too_new = liveness.exempt["newer-than-the-captures"]
    return DeadCode(
        sections=sections,
        captures=tuple(capture.row.id for capture in captures),
        functions_run=run,
        functions_total=total,
        thin=thin,
        stale=bool(changed or too_new),
        not_judged=dict(liveness.exempt),
        caps=caps.met,
        notes=tuple(notes),
        unchecked=(f"Functions newer than every capture: {too_new}. Trace again.",) * (too_new > 0),
    )


def _some(files: Sequence[str]) -> str:
    return ", ".join(files[:3]) + (f" and {len(files) - 3} more" if len(files) > 3 else "")


def _islands(code: Codebase, liveness: Liveness) -> list[list[CodeSymbol]]:
    """Unreferenced ones first, then the largest. A class that nothing uses joins its methods."""
    reached = liveness.reached
    unused = {s.id for s in code.definitions() if s.kind == "class" and s.id not in reached}
    land = liveness.dead | unused
    pairs = [(lead.source, lead.target) for lead in liveness.leads if lead.certain]
    pairs += [(owner.id, member) for member, owner in code.owner.items()]
    joined: defaultdict[int, list[int]] = defaultdict(list)
    for one, other in pairs:
        if one in land and other in land and (one in reached) == (other in reached):
            joined[one].append(other)
            joined[other].append(one)
    islands, placed = [], set[int]()
    for start in sorted(liveness.dead):
        if start not in placed:
            placed.update(members := reach([start], joined))
            functions = (code.symbols[each] for each in members if each in liveness.dead)
            islands.append(sorted(functions, key=lambda symbol: (symbol.file, symbol.line)))
    return sorted(islands, key=lambda i: (i[0].id in reached, -_size(i), i[0].file, i[0].line))


def _size(island: Iterable[CodeSymbol]) -> int:
    return len({(s.file, line) for s in island for line in range(s.line, s.last_line + 1)})


class _Describer:
    def __init__(self, code: Codebase, witness: Witness, liveness: Liveness, caps: Caps) -> None:
        self._code, self._witness, self._liveness, self._caps = code, witness, liveness, caps
        self._excerpts = Excerpts(code.root)
        self._into: defaultdict[int, list[Lead]] = defaultdict(list)
        self._ties: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for lead in liveness.leads:
            self._into[lead.target].append(lead)
            if lead.certain:
                self._tie(lead.source, lead.target, WRITTEN_WEIGHT)
        for member, owner in code.owner.items():
            self._tie(owner.id, member, NESTED_WEIGHT)
        ids = {(symbol.file, symbol.name): symbol.id for symbol in code.definitions()}
        for (caller, callee), calls in witness.calls.items():
            if caller in ids and callee in ids:
                self._tie(ids[caller], ids[callee], calls)

    def _tie(self, one: int, other: int, weight: int) -> None:
        weight += self._ties[one].get(other, 0)
        self._ties[one][other] = self._ties[other][one] = weight

    def section(self, island: list[CodeSymbol]) -> Section:
        name_of, is_reached = self._witness.name_of, island[0].id in self._liveness.reached
        shown = self._caps.first("symbols in a section", MAX_SYMBOLS, island, map(name_of, island))
        return Section(
            "reached-from-live-code" if is_reached else "no-references",
            symbols=tuple(dict.fromkeys(map(name_of, shown))),
            definitions=tuple(Definition(name_of(s), s.file, s.line, s.last_line) for s in shown),
            lines=_size(island),
            reached_by=self._ways_in({symbol.id for symbol in island}) if is_reached else (),
            neighbourhood=self._neighbourhood(island),
            stale=any(self._witness.is_stale(symbol.file) for symbol in island),
        )

    def _ways_in(self, island: set[int]) -> tuple[WayIn, ...]:
        """The firmest lead to each member. A test or a matching name is the last resort."""
        ran, reached = self._liveness.ran, self._liveness.reached

        def doubt(lead: Lead) -> tuple[bool, Basis, bool, str, int]:
            return is_test(lead.file), lead.basis, lead.source not in ran, lead.file, lead.line

        outer = (
            [x for x in self._into[member] if x.source in reached and x.source not in island]
            for member in island
        )
        best = sorted((min(leads, key=doubt) for leads in outer if leads), key=doubt)
        leads = [x for x in best if x.basis is not Basis.SAME_NAME and not is_test(x.file)]
        leads = leads or best[:1]
        places = (f"{lead.file}:{lead.line}" for lead in leads)
        return tuple(map(self._way_in, self._caps.first("ways in", MAX_WAYS_IN, leads, places)))

    def _way_in(self, lead: Lead) -> WayIn:
        target, how = self._witness.name_of(self._code.symbols[lead.target]), lead.how
        if lead.source != OUTSIDE:
            source = self._code.symbols[lead.source]
            idle = is_function(source) and source.id not in self._liveness.ran
            how = f"{self._witness.name_of(source)}{', which did not run,' * idle} {how}"
        return WayIn(target, how, lead.file, lead.line, self._branch(lead))

    def _branch(self, lead: Lead) -> Branch | None:
        lines_run = self._witness.lines_run.get(lead.file)
        if lead.source not in self._liveness.ran or not lines_run:
            return None
        tree = self._code.tree(lead.file)
        turn = untaken(tree.body, lead.line, lines_run) if tree else None
        if turn is None:
            return None
        text = "".join(self._excerpts.lines(lead.file)[turn.line - 1 : turn.line]).strip()
        return Branch(turn.line, f"{text}...)" if text.endswith("(") else text, turn.outcome)

    def _neighbourhood(self, island: list[CodeSymbol]) -> tuple[Neighbour, ...]:
        """The walk keeps to the nearest symbols, so that its cost does not grow with the repo."""
        near = dict.fromkeys(symbol.id for symbol in island[:MAX_SYMBOLS])
        seeds = list(near)
        for _ in range(WALKED_HOPS):
            wider = near | {other: None for one in near for other in self._ties[one]}
            near = dict.fromkeys(islice(wider, MAX_WALKED))
        graph = CallGraph(
            (one, other, weight)
            for one in near
            for other, weight in self._ties[one].items()
            if one < other and other in near
        )
        ranked = sorted(graph.relevance(seeds).items(), key=lambda entry: -entry[1])
        live = (
            Neighbour(self._witness.name_of(symbol), symbol.file, symbol.line, round(score, 4))
            for number, score in ranked
            if number in self._liveness.ran
            and is_function(symbol := self._code.symbols[number])
            and is_application(symbol.file)
        )
        return tuple(islice(live, MAX_NEIGHBOURS))
