"""The whole index in memory, for questions about every symbol at once."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from vinv.index.outline import as_text
from vinv.ledger.index import read_index
from vinv.messages.index import CodeSymbol
from vinv.workspace.layout import Workspace


def is_function(symbol: CodeSymbol) -> bool:
    return symbol.kind in ("function", "method")


def text_of(file: Path) -> str:
    try:
        return as_text(file.read_bytes())
    except OSError:
        return ""


class Codebase:
    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.root
        with read_index(workspace) as index:
            self.symbols = {symbol.id: symbol for symbol in index.symbols()}
            self.links, self.files = index.links(), index.files()
            self.edges = [
                edge
                for edge in index.edges()
                if edge.source in self.symbols and edge.target in self.symbols
            ]
        self.python: dict[str, list[CodeSymbol]] = {}  # by file, the module first
        self.named: defaultdict[str, list[CodeSymbol]] = defaultdict(list)  # Python's, by bare name
        self.owner: dict[int, CodeSymbol] = {}  # the definition or module right around each
        self.members: defaultdict[int, list[CodeSymbol]] = defaultdict(list)
        self._trees: dict[str, ast.Module | None] = {}
        scopes: dict[tuple[str, str], CodeSymbol] = {}
        for symbol in self.symbols.values():
            if symbol.language == "python":
                self.python.setdefault(symbol.file, []).append(symbol)
                self.named[symbol.bare_name].append(symbol)
                scopes[symbol.file, symbol.name] = symbol
                if symbol.name:
                    around = symbol.name.rpartition(".")[0].removesuffix(".<locals>")
                    self.owner[symbol.id] = scopes.get((symbol.file, around), self.module(symbol))
                    self.members[self.owner[symbol.id].id].append(symbol)

    def module(self, symbol: CodeSymbol) -> CodeSymbol:
        return self.python[symbol.file][0]

    def definitions(self) -> Iterator[CodeSymbol]:
        return (symbol for symbols in self.python.values() for symbol in symbols[1:])

    def at(self, file: str, line: int) -> CodeSymbol:
        """The innermost symbol around a line of Python."""
        symbols = self.python[file]
        return next(
            (s for s in reversed(symbols) if s.first_line <= line <= s.last_line), symbols[0]
        )

    def ending_in(self, dotted: str) -> list[CodeSymbol]:
        named = self.named.get(dotted.rpartition(".")[2], ())
        return [symbol for symbol in named if f".{symbol.symbol}".endswith(f".{dotted}")]

    def tree(self, file: str) -> ast.Module | None:
        """None if this Python cannot parse it."""
        if file not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._trees[file] = ast.parse(text_of(self.root / file))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self._trees[file] = None
        return self._trees[file]
