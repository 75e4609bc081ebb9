"""Which changed statements ran."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vinv.messages.tracing import RunEnded, SourceFile
from vinv.messages.verdict import Line
from vinv.tracer import spool
from vinv.verify.change import Change
from vinv.verify.statements import Edits, Statement, statements_of


class Execution:
    def __init__(self, change: Change, edits: Edits) -> None:
        self._edits = edits
        self._files = {file.path: file for file in change}
        self.has_edits = bool(edits.added or edits.removed)
        self.changed_lines = {(each.file, line) for each in edits.added for line in each.lines}
        self._lines: set[tuple[str, int]] = set()
        self._numbers = [each.line for each in self._statements((*edits.added, *edits.removed))]

    def read(self, spool_dir: Path, *, passing_only: bool = False) -> None:
        """With `passing_only`, what a failing test ran does not count."""
        paths: dict[int, str] = {}
        hits: set[tuple[int, int]] = set()
        for writer in spool.writers(spool_dir):
            offset = 0
            lines: set[tuple[int, int, int]] = set()
            failed: set[int] = set()
            while (batch := spool.read(spool_dir, writer, offset)).end != offset:
                offset = batch.end
                paths |= {e.id: e.path for e in batch.events if isinstance(e, SourceFile)}
                failed |= {e.run for e in batch.events if isinstance(e, RunEnded) and e.failed}
                lines.update(batch.lines[np.isin(batch.lines["line"], self._numbers)].tolist())
            hits |= {(f, line) for run, f, line in lines if not (passing_only and run in failed)}
        self._lines |= {(paths[file], line) for file, line in hits if file in paths}

    @property
    def unexecuted(self) -> tuple[Line, ...]:
        missed = (
            Line(s.file, s.line) for s in self._edits.added if s.is_traced and not self._ran(s)
        )
        return tuple(dict.fromkeys(missed))

    def has_run(self) -> bool:
        """Whether any of the changed code did. Defining a function is not running it."""
        added = self._edits.added
        if effective := [each for each in added if each.is_traced and not each.is_declaration]:
            return any(map(self._ran, effective)) or self._entered(self._edits.removed, added)
        touched = (*added, *self._edits.removed)
        places = {(each.file, each.function) for each in touched}
        left = [
            s for s in self._statements(touched) if s.function and (s.file, s.function) in places
        ]
        # With no function left that it bears on, a removal is checked by all the rest working.
        return (not left and not self.unexecuted) or self._entered(touched, ())

    def _entered(self, touched: Iterable[Statement], besides: Iterable[Statement]) -> bool:
        """Whether a function ran that holds one of `touched`, and none of `besides`."""
        touched = list(touched)
        places = {(each.file, each.function) for each in touched if each.function}
        places -= {(each.file, each.function) for each in besides}
        return any(
            (each.file, each.function) in places and not each.is_declaration and self._ran(each)
            for each in self._statements(touched)
        )

    def _statements(self, touched: Iterable[Statement]) -> list[Statement]:
        paths = {each.file for each in touched}
        return [s for path in paths for s in statements_of(path, self._files[path].after.tree)]

    def _ran(self, statement: Statement) -> bool:
        return (statement.file, statement.line) in self._lines
