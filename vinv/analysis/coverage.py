"""How much of the application ran."""

from collections.abc import Sequence
from typing import NamedTuple

from vinv.analysis.application import is_application, unloaded_files
from vinv.analysis.capture import Capture, Function, functions_in, line_id, read_captures
from vinv.messages.report import Coverage
from vinv.workspace.layout import Workspace


class Measured(NamedTuple):
    totals: Coverage
    never_ran: list[Function]


def coverage(workspace: Workspace, *capture_ids: str) -> Coverage:
    """What any of the captures ran, out of all the repo's code but its tests and migrations."""
    with read_captures(workspace) as captures:
        return measure(workspace, [c for c in captures if c.row.id in capture_ids]).totals


def gaps(workspace: Workspace, capture_id: str) -> list[str]:
    """Sentences that say what a capture lost; none if it is whole."""
    with read_captures(workspace) as captures:
        return [gap for c in captures if c.row.id == capture_id for gap in c.gaps]


def measure(workspace: Workspace, captures: Sequence[Capture]) -> Measured:
    loaded = {path: file for c in reversed(captures) for path, file in c.files.items()}
    files = [file for path, file in sorted(loaded.items()) if is_application(path)]
    files += unloaded_files(workspace, loaded)
    lines = set[int]().union(*(capture.lines_run for capture in captures))
    ran = {(f.file, f.symbol) for c in captures for f in c.functions if c.ran(f)}
    functions = functions_in(files)
    never_ran = [
        function
        for function in functions
        if (function.file, function.symbol) not in ran
        and lines.isdisjoint(
            line_id(file, line) for file, symbol in function.definitions for line in symbol.lines
        )
    ]
    totals = Coverage(
        lines_run=sum(line_id(file, line) in lines for file in files for line in file.lines),
        lines_total=sum(len(file.lines) for file in files),
        symbols_run=len(functions) - len(never_ran),
        symbols_total=len(functions),
    )
    return Measured(totals, never_ran)
