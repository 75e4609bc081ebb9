"""Answers to runtime queries, for a person."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import singledispatch

from rich.text import Text

from vinv.cli.common import count, printable
from vinv.messages import runtime as answers

NAME, PLACE, FAINT, BAD = "bold", "cyan", "dim", "red"
Cell = str | tuple[str, str]


def render(answer: answers.Answer | answers.Captures) -> Text:
    lines = list(_body(answer))
    if isinstance(answer, answers.Answer):
        lines.append(Text())
        lines += [line_of(("note: ", "bold yellow"), note) for note in answer.notes]
        if answer.capture:
            lines.append(line_of((f"From capture {_capture(answer.capture)}", FAINT)))
    return Text("\n").join(lines)


def line_of(*cells: Cell) -> Text:
    """Every piece of text passes through here, so none can drive the terminal or forge a line."""
    styled = (cell if isinstance(cell, tuple) else (cell, "") for cell in cells)
    return Text.assemble(*((printable(text).replace("\n", " "), style) for text, style in styled))


def _section(title: str, rows: Iterable[Sequence[Cell]], total: int = 0) -> Iterator[Text]:
    """Rows in columns that are never cut, whatever the terminal's width."""
    table = [[line_of(cell) for cell in row] for row in rows]
    if not table:
        return
    widths = [max(cell.cell_len for cell in column) for column in zip(*table, strict=True)]
    yield from (Text(), line_of((title, NAME)))
    for row in table:
        line = Text()
        for cell, width in zip(row, widths, strict=True):
            padding = " " * (width - cell.cell_len)
            is_number = cell.plain[:1].isdigit()
            line += Text.assemble("  ", padding * is_number, cell, padding * (not is_number))
        line.rstrip()
        yield line
    if total > len(table):
        yield line_of((f"  and {total - len(table):,} more", FAINT))


def _counted(number: int, noun: str) -> str:
    """For a column, where the digits should line up."""
    return count(number, noun) + " " * (number == 1)


def _at(file: str | None, line: int | None) -> Cell:
    return (f"{file}:{line}" if file else "", PLACE)


def duration(ms: float) -> str:
    if ms >= 1000:
        return f"{ms / 1000:,.2f} s"
    return f"{ms:.1f} ms" if ms >= 1 else f"{ms * 1000:.0f} µs"


def _capture(capture: answers.CaptureInfo) -> str:
    return f"{capture.id}: {capture.command} ({_started(capture)})"


def _started(capture: answers.CaptureInfo) -> str:
    return f"{datetime.fromisoformat(capture.started).astimezone():%b %d %H:%M}"


def _title(answer: answers.SymbolAnswer) -> Text:
    calls = count(answer.calls, "call") if answer.capture else ""
    return line_of((answer.symbol, NAME), "  ", _at(answer.file, answer.line), "  ", calls)


def _unobserved(edge: answers.Evidence) -> Cell:
    return ("" if edge == "observed" else edge, FAINT)


def _raised(errors: int) -> Cell:
    return (f"{errors:,} raised" if errors else "", BAD)


@singledispatch
def _body(answer: object) -> Iterator[Text]:
    raise NotImplementedError(type(answer))


@_body.register
def _captures(answer: answers.Captures) -> Iterator[Text]:
    yield line_of(f"{count(len(answer.captures), 'capture')}.")
    if not answer.captures:
        yield line_of("Make one with `vinv run --once` or `vinv trace -- pytest`.")
    yield from _section(
        "Newest first",
        (
            [
                (c.id, NAME),
                _started(c),
                _counted(c.calls, "call"),
                _counted(c.runs, "run"),
                (f"{c.failed_runs:,} failed" if c.failed_runs else "", BAD),
                ("stale" if c.stale else "" if c.finished else "open", "yellow"),
                c.command,
            ]
            for c in answer.captures
        ),
    )


@_body.register
def _suspects(answer: answers.Suspects) -> Iterator[Text]:
    failed = (f"{answer.failed_runs:,} failed", BAD if answer.failed_runs else "")
    yield line_of(failed, f", {answer.passed_runs:,} passed")
    for failure in answer.failures:
        others = f" and {failure.runs - 1:,} more" if failure.runs > 1 else ""
        yield line_of("  ", (failure.message, BAD), (f"  {failure.run}{others}", FAINT))
    for rank, suspect in enumerate(answer.suspects, start=1):
        stack = f", on the stack of {suspect.on_stack:,}" if suspect.on_stack else ""
        yield Text()
        yield line_of(f"{rank:>2}. ", (suspect.symbol, NAME), "  ", _at(suspect.file, suspect.line))
        runs = f"ran in {suspect.failed:,} failed and {suspect.passed:,} passed{stack}"
        yield line_of((f"    score {suspect.score:.2f}: {runs}", FAINT))
        for line in suspect.lines[: 3 if rank == 1 else 1]:
            if line.text:
                yield line_of((f"    {line.line:>4} | ", PLACE), line.text)
    if answer.omitted:
        yield from (Text(), line_of((f"and {answer.omitted:,} more; see --limit", FAINT)))


@_body.register
def _values(answer: answers.Values) -> Iterator[Text]:
    yield _title(answer)
    for profile in (*answer.arguments, *filter(None, [answer.returns])):
        yield from _section(
            profile.name,
            ([f"{kind.count:,}", kind.type, kind.range] for kind in profile.types),
            len(profile.types) + profile.omitted_types,
        )
        if common := [f"{c.value} ({c.count:,})" for c in profile.common if c.count > 1]:
            among = "" if answer.sampled == answer.calls else f" in the last {answer.sampled:,}"
            yield line_of((f"  most often{among}: {', '.join(common)}", FAINT))
    yield from _section("raised", ([f"{c.count:,}", (c.value, BAD)] for c in answer.raises))


@_body.register
def _slice(answer: answers.Slice) -> Iterator[Text]:
    yield _title(answer)
    for chain in answer.chains:
        yield from (Text(), line_of((chain.run, NAME), ("  failed" * chain.run_failed, BAD)))
        if chain.truncated:
            yield line_of(("  ...", FAINT))
        for frame in chain.frames:
            values = ", ".join(f"{name}={value}" for name, value in frame.values.items())
            yield line_of(f"  {frame.symbol}({values})  ", _at(frame.file, frame.line))
        yield from (line_of((f"    {event}", FAINT)) for event in chain.events)
        if chain.raised:
            yield line_of((f"    raised {chain.raised}", BAD))
        elif chain.returned:
            yield line_of((f"    returned {chain.returned}", "green"))


@_body.register
def _usage(answer: answers.Usage) -> Iterator[Text]:
    if answer.symbol:
        yield line_of((answer.symbol, NAME), "  ", _at(answer.file, answer.line))
    timing = f", {duration(answer.total_ms)} in all" if answer.calls else ""
    if answer.mean_ms is not None and answer.max_ms is not None:
        timing += f" (mean {duration(answer.mean_ms)}, longest {duration(answer.max_ms)})"
    yield line_of(f"{count(answer.calls, 'call')}, {answer.errors:,} raised{timing}")
    covered = f"{answer.lines_run:,} of {count(answer.lines_total, 'line')}"
    if not answer.symbol:
        covered += f" and {answer.symbols_run:,} of {count(answer.symbols_total, 'function')}"
    missed = f"; missed {_ranges(answer.missed_lines)}" if answer.missed_lines else ""
    yield line_of(f"{covered} ran{missed}")
    yield from _section(
        "Most time, with what they call",
        (
            [
                duration(f.total_ms),
                _counted(f.calls, "call"),
                _raised(f.errors),
                f.symbol,
                _at(f.file, f.line),
            ]
            for f in answer.functions
        ),
    )
    yield from _section(
        "Never ran",
        ([place.symbol, _at(place.file, place.line)] for place in answer.never_ran),
        answer.symbols_total - answer.symbols_run,
    )


def _ranges(lines: Sequence[int]) -> str:
    groups = itertools.groupby(enumerate(lines), key=lambda entry: entry[1] - entry[0])
    stretches = [[line for _, line in group] for _, group in groups]
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in stretches)


@_body.register
def _callers(answer: answers.Callers) -> Iterator[Text]:
    yield _title(answer)
    rows: list[list[Cell]] = [
        [
            _counted(c.calls, "call") if c.edge == "observed" else _unobserved(c.edge),
            _raised(c.errors),
            c.symbol,
            _at(c.file, c.line),
        ]
        for c in answer.callers
    ]
    if answer.outside_calls:
        outside = ("a test, a library or a module's top level", FAINT)
        rows.append([_counted(answer.outside_calls, "call"), "", outside, ""])
    yield from _section("Called by", rows, len(rows) + answer.omitted)


@_body.register
def _blast_radius(answer: answers.BlastRadius) -> Iterator[Text]:
    yield _title(answer)
    for title, left_out, reached, total in (
        ("Callers", "down", answer.callers, answer.total_callers),
        ("Callees", "up", answer.callees, answer.total_callees),
    ):
        rows = [
            [_counted(r.hops, "hop"), r.symbol, _at(r.file, r.line), _unobserved(r.edge)]
            for r in reached
        ]
        if (answer.calls or rows) and answer.direction != left_out:
            yield from _section(title, rows or [["none in this repo's code"]], total)


@_body.register
def _why(answer: answers.Why) -> Iterator[Text]:
    yield _title(answer)
    yield from _section(
        "Ran in",
        (
            [_counted(t.runs, "run"), (f"{t.failed:,} failed" if t.failed else "", BAD), t.run]
            for t in answer.triggers
        ),
        answer.total_triggers,
    )
    yield from _section(
        "Entered through",
        ([_at(entry.file, entry.line), " > ".join(entry.path)] for entry in answer.entry_points),
        answer.total_entry_points,
    )


@_body.register
def _relevant(answer: answers.Relevant) -> Iterator[Text]:
    for seed in answer.seeds:
        yield line_of((seed.symbol, NAME), "  ", _at(seed.file, seed.line))
    rows = [
        [f"{r.score:.3f}", _counted(r.hops, "hop"), r.symbol, _at(r.file, r.line)]
        for r in answer.symbols
    ]
    yield from _section("Closest at run time", rows or [["nothing"]], len(rows) + answer.omitted)
