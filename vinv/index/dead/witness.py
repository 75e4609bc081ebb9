"""What all the captures together say about today's files."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from vinv.analysis.capture import Capture, line_id
from vinv.index.codebase import Codebase
from vinv.messages.index import CodeSymbol

Key = tuple[str, str]  # a file, and a qualified name in it


class Witness:
    def __init__(self, code: Codebase, captures: Sequence[Capture]) -> None:
        self._code = code
        self._newest = max(capture.row.started for capture in captures)
        self._modules: dict[str, str] = {}
        self._known: set[Key] = set()
        self._ran: set[Key] = set()
        self.lines_run: defaultdict[str, set[int]] = defaultdict(set)  # of today's versions only
        self.calls: Counter[tuple[Key, Key]] = Counter()
        for capture in captures:
            self._hear(capture)
        self.changed = sorted(file for file in self._modules if file not in self.lines_run)

    def _hear(self, capture: Capture) -> None:
        for file in capture.versions:
            self._modules.setdefault(file.path, file.module)
            run = {line for line in file.lines if line_id(file, line) in capture.lines_run}
            if capture.sources.matches(file):
                self.lines_run[file.path] |= run
            for symbol in file.symbols:
                self._known.add((file.path, symbol.name))
                if capture.ran(capture.function_of[symbol.id]) or not run.isdisjoint(symbol.lines):
                    self._ran.add((file.path, symbol.name))
        keys = [(each.file, each.definitions[0][1].name) for each in capture.functions]
        for callee, edges in capture.edges_into.items():
            for edge in edges:
                if caller := capture.function_of.get(edge.caller):
                    self.calls[keys[caller.number], keys[callee.number]] += edge.calls

    def ran(self, symbol: CodeSymbol) -> bool:
        """In any version of its file. A module ran if it was imported."""
        if symbol.kind == "module":
            return symbol.file in self._modules
        return (symbol.file, symbol.name) in self._ran

    def is_stale(self, file: str) -> bool:
        return file in self._modules and file not in self.lines_run

    def is_too_new(self, symbol: CodeSymbol) -> bool:
        """Whether it was written after the captures, which then had no chance to run it."""
        if symbol.file in self._modules:
            return self.is_stale(symbol.file) and (symbol.file, symbol.name) not in self._known
        try:
            return (self._code.root / symbol.file).stat().st_mtime > self._newest
        except OSError:
            return True

    def is_untraceable(self, symbol: CodeSymbol) -> bool:
        """The probe leaves out what a compiler such as Numba takes over."""
        if symbol.file in self.lines_run:
            return (symbol.file, symbol.name) not in self._known
        return self._code.tree(symbol.file) is None

    def name_of(self, symbol: CodeSymbol) -> str:
        module = self._modules.get(symbol.file, symbol.module)
        return f"{module}.{symbol.name}" if symbol.name else module
