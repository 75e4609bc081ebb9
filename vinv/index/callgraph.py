"""One call graph from two sources: what the tracer saw, and what the source says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from msgspec.structs import replace

from vinv.analysis.calls import MAX_LISTED
from vinv.analysis.capture import Capture, Function
from vinv.analysis.graph import CallGraph, reach
from vinv.analysis.lookup import CANDIDATES_SHOWN, Subject
from vinv.ledger.index import IndexReader
from vinv.messages.errors import VinvError
from vinv.messages.index import CodeSymbol
from vinv.messages.runtime import BlastRadius, Caller, Callers, Evidence, Place, Reached

_Key = tuple[str, str]  # a file and a qualified name, which the tracer and the index share
_CALLABLE = ("function", "method", "module")


class _Way(NamedTuple):
    node: int
    guessed: bool


class MergedGraph:
    """Nodes keep the capture's numbers, and those that only the index knows follow on."""

    def __init__(
        self, start: _Key, place: Place, capture: Capture | None, index: IndexReader
    ) -> None:
        functions = capture.functions if capture else []
        self._observed = capture.graph if capture else CallGraph(())
        self._places = [function.place for function in functions]
        self._numbers = {_key(function): function.number for function in functions}
        self._start = self._node(start, place)
        self._callers: defaultdict[int, list[_Way]] = defaultdict(list)
        self._callees: defaultdict[int, list[_Way]] = defaultdict(list)
        symbols = {symbol.id: symbol for symbol in index.symbols()}
        for edge in index.edges():
            if edge.kind == "calls" and symbols[edge.target].kind in _CALLABLE:
                source, target = self._of(symbols[edge.source]), self._of(symbols[edge.target])
                self._callers[target].append(_Way(source, edge.guessed))
                self._callees[source].append(_Way(target, edge.guessed))

    @classmethod
    def around(cls, subject: Subject, index: IndexReader) -> Self:
        return cls(_key(subject.function), subject.function.place, subject.capture, index)

    @classmethod
    def of_source(cls, symbol: CodeSymbol, index: IndexReader) -> Self:
        return cls((symbol.file, symbol.name), _place(symbol), None, index)

    def add_to_callers(self, observed: Callers) -> Callers:
        seen = set(self._observed.callers.get(self._start, ()))
        ways = sorted(self._callers[self._start], key=lambda way: not way.guessed)
        unseen = {way.node: way.guessed for way in ways if way.node not in seen}
        static = [
            Caller(*self._fields(node), 0, 0, "guessed" if unseen[node] else "static")
            for node in sorted(unseen, key=lambda node: (unseen[node], self._fields(node)))
        ]
        callers = (*observed.callers, *static)
        omitted = observed.omitted + max(0, len(callers) - MAX_LISTED)
        return replace(observed, callers=callers[:MAX_LISTED], omitted=omitted)

    def add_to_radius(self, observed: BlastRadius) -> BlastRadius:
        graph = self._observed
        up = self._reached(graph.callers, self._callers) if observed.direction != "down" else []
        down = self._reached(graph.callees, self._callees) if observed.direction != "up" else []
        return replace(
            observed,
            callers=tuple(up[:MAX_LISTED]),
            callees=tuple(down[:MAX_LISTED]),
            total_callers=len(up),
            total_callees=len(down),
        )

    def _reached(
        self, observed: Mapping[int, list[int]], ways: Mapping[int, Iterable[_Way]]
    ) -> list[Reached]:
        """Each node under the best evidence that holds for a whole path to it."""
        static = {
            node: [way.node for way in each if not way.guessed] for node, each in ways.items()
        }
        guessed = {node: [way.node for way in each if way.guessed] for node, each in ways.items()}
        layers: dict[Evidence, tuple[Mapping[int, list[int]], ...]] = {
            "observed": (observed,),
            "static": (observed, static),
            "guessed": (observed, static, guessed),
        }
        found: dict[int, Reached] = {}
        for evidence, neighbours in layers.items():
            for node, step in reach([self._start], *neighbours).items():
                if step.hops and node not in found:
                    found[node] = Reached(*self._fields(node), step.hops, evidence)
        return sorted(found.values(), key=lambda reached: reached.hops)

    def _of(self, symbol: CodeSymbol) -> int:
        return self._node((symbol.file, symbol.name), _place(symbol))

    def _node(self, key: _Key, place: Place) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._places)
            self._places.append(place)
        return self._numbers[key]

    def _fields(self, node: int) -> tuple[str, str, int]:
        place = self._places[node]
        return place.symbol, place.file, place.line


def function_named(index: IndexReader, name: str) -> CodeSymbol | None:
    """`name` is any unambiguous dotted end of a symbol."""
    name = re.sub("::?", ".", name.strip().removesuffix("()"))
    if not name.isprintable():
        return None
    matches = {
        (symbol.file, symbol.name): symbol
        for symbol in reversed(index.symbols_named(name.rpartition(".")[2]))
        if symbol.kind in ("function", "method")
        and f".{symbol.symbol}".replace(".<locals>", "").endswith(f".{name}")
    }
    if len(matches) > 1:
        shown = sorted(f"{s.symbol} ({s.file}:{s.line})" for s in matches.values())
        raise VinvError(
            f"{name!r} could be any of {len(matches)} functions.",
            f"Give more of its name: {', '.join(shown[:CANDIDATES_SHOWN])}.",
        )
    return next(iter(matches.values()), None)


def _key(function: Function) -> _Key:
    return function.file, function.definitions[0][1].name


def _place(symbol: CodeSymbol) -> Place:
    return Place(symbol.symbol, symbol.file, symbol.line)
