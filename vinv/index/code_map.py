"""The application's functions and calls, as the source has them and as they ran."""

from collections import Counter
from collections.abc import Sequence

from vinv.analysis.application import is_accessory, is_application
from vinv.analysis.capture import Capture, Function, line_id
from vinv.index.codebase import Codebase, is_function
from vinv.messages.code_map import CodeMap, MappedCall, MappedFile, MappedFunction
from vinv.messages.index import CodeSymbol
from vinv.messages.runtime import Evidence

MAX_FUNCTIONS = 50_000

_Key = tuple[str, str]  # a file and a qualified name, which the tracer and the index share


def code_map(code: Codebase, captures: Sequence[Capture]) -> CodeMap:
    """Counts come only from the captures in which a function's file was as it is today."""
    seen = _Seen(captures)
    own = {
        f for f in code.python if is_application(f) and (f in seen.current or not is_accessory(f))
    }
    wanted = (symbol for symbol in code.definitions() if is_function(symbol) and symbol.file in own)
    symbols = {_key(symbol): symbol for symbol in sorted(wanted, key=lambda s: (s.file, s.line))}
    notes = []
    if len(symbols) > MAX_FUNCTIONS:
        notes.append(f"Of {len(symbols):,} functions, {MAX_FUNCTIONS:,} are shown, run ones first.")
        kept = set(sorted(symbols, key=lambda key: key not in seen.ran)[:MAX_FUNCTIONS])
        symbols = {key: symbol for key, symbol in symbols.items() if key in kept}
    if changed := sorted(seen.changed - seen.current):
        more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
        notes.append(f"{changed[0]}{more} changed after being traced, and shows no calls.")
    modules = {symbol.file: symbol.module for symbol in symbols.values()}
    files = {path: number for number, path in enumerate(modules)}
    return CodeMap(
        files=tuple(MappedFile(path, module) for path, module in modules.items()),
        functions=tuple(seen.mapped(s, files[s.file]) for s in symbols.values()),
        calls=_calls(code, seen, {key: number for number, key in enumerate(symbols)}),
        captures=len(captures),
        notes=tuple(notes),
    )


class _Seen:
    def __init__(self, captures: Sequence[Capture]) -> None:
        self.ran: set[_Key] = set()
        self.current: set[str] = set()
        self.changed: set[str] = set()
        self.between: Counter[tuple[_Key, _Key]] = Counter()
        self._calls, self._errors, self._ns = Counter[_Key](), Counter[_Key](), Counter[_Key]()
        for capture in captures:
            self._add(capture)

    def mapped(self, symbol: CodeSymbol, file: int) -> MappedFunction:
        key = _key(symbol)
        counts = (self._calls[key], self._errors[key], round(self._ns[key] / 1e6, 3))
        return MappedFunction(file, symbol.name, symbol.line, key in self.ran, *counts)

    def _add(self, capture: Capture) -> None:
        changed = set(capture.changed_files)
        self.changed |= changed
        self.current |= capture.files.keys() - changed
        for function in capture.functions:
            if function.file in changed or not _ran(capture, function):
                continue
            self.ran.add(key := _traced_key(function))
            for edge in capture.edges_into.get(function, ()):
                self._calls[key] += edge.calls
                self._errors[key] += edge.errors
                self._ns[key] += edge.total_ns
                if (caller := capture.function_of.get(edge.caller)) and caller.file not in changed:
                    self.between[_traced_key(caller), key] += edge.calls


def _ran(capture: Capture, function: Function) -> bool:
    """As coverage counts it: a `main` that never returns leaves its lines, but no call."""
    lines = (line_id(file, line) for file, symbol in function.definitions for line in symbol.lines)
    return capture.ran(function) or not capture.lines_run.isdisjoint(lines)


def _calls(code: Codebase, seen: _Seen, numbers: dict[_Key, int]) -> tuple[MappedCall, ...]:
    evidence: dict[tuple[_Key, _Key], Evidence] = {}
    for edge in sorted(code.edges, key=lambda edge: not edge.guessed):
        if edge.kind == "calls":
            source, target = code.symbols[edge.source], code.symbols[edge.target]
            name = f"{target.name}.__init__" if target.kind == "class" else target.name
            evidence[_key(source), (target.file, name)] = "guessed" if edge.guessed else "static"
    evidence.update(dict.fromkeys(seen.between, "observed"))
    return tuple(
        MappedCall(numbers[caller], numbers[callee], how, seen.between[caller, callee])
        for (caller, callee), how in evidence.items()
        if caller in numbers and callee in numbers and caller != callee
    )


def _key(symbol: CodeSymbol) -> _Key:
    return symbol.file, symbol.name


def _traced_key(function: Function) -> _Key:
    return function.file, function.definitions[0][1].name
