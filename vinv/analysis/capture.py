"""One capture, with its ids joined to names and its source compared with today's."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vinv.analysis.graph import CallGraph
from vinv.ledger.traces import Edge
from vinv.ledger.traces_reader import StoredCapture, open_captures
from vinv.messages.feedback import Frame
from vinv.messages.runtime import CaptureInfo, Place
from vinv.messages.tracing import SourceFile, Symbol
from vinv.tracer.probe._vinv_probe.layout import FILE_SHIFT
from vinv.tracer.source import source_hash
from vinv.workspace.layout import Workspace
from vinv.workspace.source import Source

CHANGED_FILES_SHOWN = 5


@dataclass(eq=False)
class Function:
    """Every definition of one name in one file: a reloader or a property makes several."""

    number: int
    symbol: str
    file: str
    line: int
    definitions: list[tuple[SourceFile, Symbol]] = field(default_factory=list)  # current first

    @property
    def ids(self) -> list[int]:
        return [symbol.id for _, symbol in self.definitions]

    @property
    def place(self) -> Place:
        return Place(self.symbol, self.file, self.line)


def functions_in(files: list[SourceFile]) -> list[Function]:
    """Where a file has several versions, the first gives a function its line."""
    found: dict[tuple[str, str], Function] = {}
    for file in files:
        for symbol in file.symbols:
            key = (file.path, symbol.name)
            if key not in found:
                name = f"{file.module}.{symbol.name}"
                found[key] = Function(len(found), name, file.path, symbol.first_line)
            found[key].definitions.append((file, symbol))
    return list(found.values())


def line_id(file: SourceFile, line: int) -> int:
    return file.id << FILE_SHIFT | line


class Sources:
    """The repo's files as they are now, each read once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._text = Source(str(root))
        self._hashes: dict[str, str | None] = {}

    def matches(self, file: SourceFile) -> bool:
        if file.path not in self._hashes:
            try:
                self._hashes[file.path] = source_hash((self._root / file.path).read_bytes())
            except OSError:
                self._hashes[file.path] = None
        return self._hashes[file.path] == file.source_hash

    def lines(self, file: SourceFile) -> list[str]:
        """Nothing, if today's text is not what ran."""
        if not self.matches(file):
            return []
        return self._text.lines(file.path)


class Capture:
    def __init__(self, stored: StoredCapture, sources: Sources) -> None:
        self.stored = stored
        self.row = stored.row
        self.sources = sources

    @cached_property
    def versions(self) -> list[SourceFile]:
        """Every version of every file that was loaded: today's first, then the newest."""
        return self.versions_mentioning("")

    def versions_mentioning(self, word: str) -> list[SourceFile]:
        return sorted(self.stored.files(word), key=self.sources.matches)[::-1]

    @cached_property
    def files(self) -> dict[str, SourceFile]:
        return {file.path: file for file in reversed(self.versions)}

    @cached_property
    def changed_files(self) -> list[str]:
        return sorted(path for path, file in self.files.items() if not self.sources.matches(file))

    @cached_property
    def functions(self) -> list[Function]:
        return functions_in(self.versions)

    @cached_property
    def function_of(self) -> dict[int, Function]:
        return {s.id: function for function in self.functions for _, s in function.definitions}

    @cached_property
    def _named(self) -> dict[tuple[str, str], Function]:
        return {(function.file, function.symbol): function for function in self.functions}

    def function_at(self, frame: Frame) -> Function | None:
        """A lambda or a comprehension belongs to the function around it."""
        symbol = frame.symbol
        while symbol and (frame.file, symbol) not in self._named:
            symbol = symbol.rpartition(".")[0]
        return self._named.get((frame.file, symbol))

    @cached_property
    def type_names(self) -> dict[int, str]:
        return self.stored.type_names()

    @cached_property
    def edges_into(self) -> dict[Function, list[Edge]]:
        """Holds only the functions with a finished call."""
        edges: dict[Function, list[Edge]] = {}
        for edge in self.stored.edges():
            if function := self.function_of.get(edge.symbol):
                edges.setdefault(function, []).append(edge)
        return edges

    @cached_property
    def graph(self) -> CallGraph:
        calls: Counter[tuple[int, int]] = Counter()
        for callee, edges in self.edges_into.items():
            for edge in edges:
                if caller := self.function_of.get(edge.caller):
                    calls[caller.number, callee.number] += edge.calls
        return CallGraph((*pair, count) for pair, count in calls.items())

    @cached_property
    def line_counts(self) -> NDArray[np.int64]:
        """Rows, in order, of a line's id, failed runs, passed runs and whether it ran outside."""
        return np.array(self.stored.lines(), np.int64).reshape(-1, 4)

    @cached_property
    def lines_run(self) -> set[int]:
        return set(self.line_counts[:, 0].tolist())

    def calls(self, function: Function) -> int:
        return sum(edge.calls for edge in self.edges_into.get(function, ()))

    def ran(self, function: Function) -> bool:
        """Also true of a function that was still running when the capture ended."""
        return function in self.edges_into or function.number in self.graph.callees

    @property
    def info(self) -> CaptureInfo:
        row = self.row
        return CaptureInfo(
            id=row.id,
            label=row.label,
            command=row.command,
            started=datetime.fromtimestamp(row.started, UTC).isoformat(timespec="seconds"),
            finished=bool(row.finished),
            calls=row.calls,
            runs=row.runs,
            failed_runs=row.failed_runs,
            dropped=row.dropped,
            stale=bool(self.changed_files),
            changed_files=tuple(self.changed_files[:CHANGED_FILES_SHOWN]),
        )

    @property
    def gaps(self) -> list[str]:
        """Why the capture may hold less than what happened."""
        gaps = []
        if self.row.dropped:
            gaps.append(
                f"The tracer dropped {self.row.dropped:,} records, to a full disk or its size cap. "
                "Counts are lower bounds."
            )
        if self.row.unreadable:
            gaps.append(
                f"What {self.row.unreadable} of the traced processes wrote was damaged, or from "
                "another release of vinv, and is missing. Trace again for a whole capture."
            )
        return gaps


@contextmanager
def read_captures(workspace: Workspace) -> Iterator[list[Capture]]:
    """Every capture, newest first."""
    sources = Sources(workspace.root)
    with open_captures(workspace.traces_db) as stored:
        yield [Capture(capture, sources) for capture in stored]
