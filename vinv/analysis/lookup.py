"""Which capture answers a question, and which function a name means."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypedDict

from msgspec.structs import replace

from vinv.analysis.application import unloaded_files
from vinv.analysis.capture import Capture, Function, functions_in, read_captures
from vinv.messages.errors import VinvError
from vinv.messages.runtime import CaptureInfo
from vinv.tracer.source import executable
from vinv.workspace.layout import Workspace

HOW_TO_CAPTURE = "Make one with `vinv run --once`, or `vinv trace -- pytest` (or any command)."
MAX_NAME = 300
CANDIDATES_SHOWN = 8
INCIDENTAL_LABELS = ("plan", "replay")  # a request or two, so they are read last


class Heading(TypedDict):
    capture: CaptureInfo
    stale: bool
    notes: tuple[str, ...]


class SymbolHeading(Heading):
    symbol: str
    file: str
    line: int
    calls: int


def heading(capture: Capture, *notes: str) -> Heading:
    """The fields that every answer opens with."""
    info, said = capture.info, [*notes, *capture.gaps]
    if info.stale:
        more = len(capture.changed_files) - len(info.changed_files)
        files = ", ".join(info.changed_files) + (f" and {more} more" if more else "")
        said.append(f"Stale: {files} changed after this capture. Trace again for today's code.")
    if not info.finished:
        said.append("This capture has not finished, so more may follow.")
    return Heading(capture=info, stale=info.stale, notes=tuple(said))


class Subject(NamedTuple):
    """A function, and the capture to ask about it."""

    capture: Capture
    function: Function
    notes: tuple[str, ...] = ()

    def heading(self, *notes: str) -> SymbolHeading:
        calls = self.capture.calls(self.function)
        if not calls and self.capture.ran(self.function):
            notes = (*notes, "It ran, but had not returned when the capture ended.")
        return SymbolHeading(
            **heading(self.capture, *self.notes, *notes),
            symbol=self.function.symbol,
            file=self.function.file,
            line=self.function.line,
            calls=calls,
        )


@contextmanager
def candidates(workspace: Workspace, wanted: str | None) -> Iterator[list[Capture]]:
    """The captures that a query may read, newest first; at least one."""
    with read_captures(workspace) as captures:
        if not captures:
            raise VinvError(f"Nothing has been traced in {workspace.root} yet.", HOW_TO_CAPTURE)
        if wanted is not None:
            captures = [_named(captures, wanted)]
        useful = [c for c in captures if c.row.calls or c.row.failed_runs or c.versions]
        if not useful:
            newest = captures[0]
            raise VinvError(
                f"Capture {newest.row.id} (`{newest.row.command}`) ran none of the repo's code.",
                " ".join(newest.gaps)
                or "Trace a command that imports it from the repo, not from an installed copy.",
            )
        yield sorted(useful, key=lambda capture: capture.row.label in INCIDENTAL_LABELS)


def _named(captures: Sequence[Capture], wanted: str) -> Capture:
    matching = [c for c in captures if wanted and c.row.id.startswith(wanted.lower())]
    if len(matching) == 1:
        return matching[0]
    for capture in captures:
        if capture.row.label == wanted:
            return capture
    raise VinvError(
        f"{'Several captures match' if matching else 'No capture matches'} {wanted[:MAX_NAME]!r}.",
        "Choose from " + ", ".join(f"{c.row.id} ({c.row.label})" for c in captures) + ".",
    )


def find(workspace: Workspace, captures: Sequence[Capture], name: str) -> Subject:
    """The function in the first capture that ran it, or else wherever it is defined."""
    if not name.strip() or len(name) > MAX_NAME:
        raise VinvError(
            f"A symbol takes 1 to {MAX_NAME} characters.", "Name a function, such as `Cart.total`."
        )
    idle = None
    for capture in captures:
        wanted = idle.symbol if idle else name
        # Only the capture that answers is read whole.
        nearby = functions_in(capture.versions_mentioning(_last_word(wanted)))
        if function := resolve(nearby, wanted):
            if any(map(capture.stored.saw, function.ids)):
                function = capture.function_of[function.ids[0]]
                return Subject(capture, function, _why_not_newest(captures, capture, function))
            idle = idle or function
    newest = captures[0]
    where = "this capture" if len(captures) == 1 else f"any of the {len(captures)} captures"
    unloaded = [] if idle else functions_in(unloaded_files(workspace, newest.files))
    if function := idle or resolve(unloaded, name):
        why = "" if idle else " Nothing imported its module."
        note = f"{function.symbol} exists, but was not seen to run in {where}.{why}"
        return Subject(newest, _detached(function), (note,))
    edited = _in_changed_files(workspace, newest)
    if function := resolve(edited, name):
        note = f"{function.symbol} was added after the newest capture, so nothing is known of it."
        return Subject(newest, _detached(function), (note,))
    raise _unknown(name, [*newest.functions, *unloaded, *edited])


def _in_changed_files(workspace: Workspace, capture: Capture) -> list[Function]:
    """Today's functions that the capture's versions of the same files lack."""
    today = [
        replace(file, module=capture.files[path].module)
        for path in capture.changed_files
        if (file := executable(workspace.root, workspace.root / path))
    ]
    known = {(function.file, function.symbol) for function in capture.functions}
    return [f for f in functions_in(today) if (f.file, f.symbol) not in known]


def _last_word(name: str) -> str:
    words = [word for word in re.findall(r"\w+", name) if not word.isdecimal()]
    return words[-1] if words else ""


def _detached(function: Function) -> Function:
    """Its number belongs to another list of functions, and must match none of this capture's."""
    return Function(-1, function.symbol, function.file, function.line, function.definitions)


def _why_not_newest(
    captures: Sequence[Capture], chosen: Capture, function: Function
) -> tuple[str, ...]:
    if chosen is captures[0]:
        return ()
    return (f"{function.symbol} did not run in the newest capture, so this is an earlier one.",)


def resolve(functions: Sequence[Function], name: str) -> Function | None:
    """`name` is any unambiguous end of a symbol, or `path.py:name`, or `path.py:line`."""
    name = name.strip().removesuffix("()").replace("::", ":")
    path, _, rest = name.partition(":")
    if rest and path.endswith(".py"):
        ending = "/" + path.removeprefix("./")
        functions = [f for f in functions if f"/{f.file}".endswith(ending)]
        name = rest
    name = _plain(name.replace(":", "."))
    if rest and name.isdecimal():
        matches = _innermost_at(functions, int(name))
    else:
        last = name.rpartition(".")[2]
        matches = [
            f
            for f in functions
            if f.symbol.endswith(last) and f".{_plain(f.symbol)}".endswith(f".{name}")
        ]
        matches = [f for f in matches if _plain(f.symbol) == name] or matches
    if len(matches) > 1:
        shown = ", ".join(f"{f.symbol} ({f.file}:{f.line})" for f in matches[:CANDIDATES_SHOWN])
        raise VinvError(
            f"{name!r} could be any of {len(matches)} functions.",
            f"Give more of its name, or its file and line: {shown}.",
        )
    return matches[0] if matches else None


def _plain(symbol: str) -> str:
    return symbol.replace(".<locals>", "")


def _innermost_at(functions: Sequence[Function], line: int) -> list[Function]:
    innermost = {
        function.file: function
        for function in sorted(functions, key=lambda f: f.line)
        for file, symbol in function.definitions
        if file is function.definitions[0][0] and symbol.first_line <= line <= symbol.last_line
    }
    return list(innermost.values())


def _unknown(name: str, functions: Sequence[Function]) -> VinvError:
    by_last_part: dict[str, list[str]] = {}
    for function in functions:
        by_last_part.setdefault(function.symbol.rpartition(".")[2].lower(), []).append(
            function.symbol
        )
    word = name.strip().lower().replace(":", ".").rpartition(".")[2]
    members = [
        f.symbol
        for f in functions
        if f".{name.lower()}." in f".{f.symbol.lower()}" or f"/{f.file}".endswith(f"/{name}")
    ]
    near = difflib.get_close_matches(word, by_last_part, CANDIDATES_SHOWN, cutoff=0.7)
    near += [last for last in by_last_part if len(word) > 2 and word in last]
    suggestions = list(dict.fromkeys(members + [s for last in near for s in by_last_part[last]]))
    return VinvError(
        f"No function is named {name!r}.",
        f"Did you mean {', '.join(suggestions[:CANDIDATES_SHOWN])}?"
        if suggestions
        else "Only the application's Python is traced, not tests or other languages. "
        "`vinv runtime coverage-of` lists the functions that ran.",
    )
