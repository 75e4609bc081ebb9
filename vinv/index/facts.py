"""Joining symbols to what the tracer saw of them, by file and qualified name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from vinv.analysis.application import is_test
from vinv.analysis.capture import Capture, read_captures
from vinv.analysis.lookup import INCIDENTAL_LABELS
from vinv.messages.index import CodeSymbol, RuntimeFacts
from vinv.messages.tracing import SourceFile
from vinv.workspace.layout import Workspace


class _Loaded(NamedTuple):
    capture: Capture
    versions: list[SourceFile]


class Observed:
    def __init__(self, captures: list[Capture]) -> None:
        useful = [capture for capture in captures if capture.row.calls]
        self._captures = sorted(useful, key=lambda capture: capture.row.label in INCIDENTAL_LABELS)
        self._versions: dict[tuple[str, str], list[SourceFile]] = {}
        advice = "Nothing has been traced, so there are no runtime facts. Try `vinv run --once`."
        self.notes = () if useful else (advice,)

    def name_of(self, symbol: CodeSymbol) -> str:
        """The index infers a module's name from its path. The tracer knows it."""
        for _, versions in self._loaded(symbol):
            return symbol.symbol.replace(symbol.module, versions[0].module, 1)
        return symbol.symbol

    def facts(self, symbol: CodeSymbol) -> RuntimeFacts | None:
        is_traceable = symbol.language == "python" and symbol.kind in ("function", "method")
        if not self._captures or not is_traceable:
            return None
        unseen = None
        for loaded in self._loaded(symbol):
            if (facts := _facts(loaded, symbol)).ran:
                return facts
            unseen = unseen or facts
        if unseen is None and is_test(symbol.file):  # pytest's modules run untraced
            return None
        return unseen or RuntimeFacts(self._captures[0].row.id, ran=False)

    def _loaded(self, symbol: CodeSymbol) -> Iterator[_Loaded]:
        for capture in self._captures if symbol.language == "python" else ():
            key = (capture.row.id, symbol.file)
            if key not in self._versions:
                mentioning = capture.versions_mentioning(symbol.file)
                self._versions[key] = [file for file in mentioning if file.path == symbol.file]
            if self._versions[key]:
                yield _Loaded(capture, self._versions[key])


def _facts(loaded: _Loaded, symbol: CodeSymbol) -> RuntimeFacts:
    capture, versions = loaded
    ids = [s.id for file in versions for s in file.symbols if s.name == symbol.name]
    edges = [edge for each in ids for edge in capture.stored.edges_into(each)]
    calls = sum(edge.calls for edge in edges)
    return RuntimeFacts(
        capture.row.id,
        # A function that never returned, such as a server's main, shows only as a caller.
        ran=bool(calls) or any(map(capture.stored.saw, ids)),
        calls=calls,
        errors=sum(edge.errors for edge in edges),
        mean_ms=round(sum(edge.total_ns for edge in edges) / calls / 1e6, 4) if calls else None,
        stale=not capture.sources.matches(versions[0]),
    )


@contextmanager
def observed(workspace: Workspace) -> Iterator[Observed]:
    with read_captures(workspace) as captures:
        yield Observed(captures)
