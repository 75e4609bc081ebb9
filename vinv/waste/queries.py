"""Statements that run once for each row."""

import re
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping

from vinv.analysis.application import is_application
from vinv.messages.advice import Advice, Series
from vinv.messages.finding import Finding
from vinv.messages.tracing import Span
from vinv.waste.code import Code
from vinv.waste.gauge import Line
from vinv.waste.recording import Recording, Run
from vinv.waste.timing import Timing

GROWING_REPEATS = 5
STEADY_REPEATS = 10  # such as one for each row of a full page
_ON_ROWS = re.compile(r"\(*\s*(select|insert|update|delete|with)\b", re.I)
_ON_THE_SCHEMA = re.compile(r"pg_catalog|information_schema|sqlite_(master|schema)", re.I)

Repeats = list[tuple[Run, list[Span]]]


def repeated_queries(
    code: Code, recording: Recording, timings: Mapping[str, Timing]
) -> Iterator[Finding]:
    groups: dict[tuple[str, str, Line], dict[int, tuple[Run, list[Span]]]] = defaultdict(dict)
    for run in recording.runs:
        for span in run.spans:
            if _is_on_rows(span):
                runs = groups[run.unit, span.text, (span.file, span.line)]
                runs.setdefault(id(run), (run, []))[1].append(span)
    for (unit, _, place), runs in groups.items():
        repeats = list(runs.values())
        series = _growth(repeats)
        most = max(len(spans) for _, spans in repeats)
        grows = series and series.y[-1] >= max(GROWING_REPEATS, 2 * series.y[0])
        if grows or (most >= STEADY_REPEATS and place[0] in recording.modules):
            yield _finding(code, recording, repeats, series, timings.get(unit))


def _is_on_rows(span: Span) -> bool:
    is_query = span.kind == "sql" and _ON_ROWS.match(span.text)
    return bool(is_query and not _ON_THE_SCHEMA.search(span.text) and is_application(span.file))


def _growth(repeats: Repeats) -> Series | None:
    counts: dict[int, int] = defaultdict(int)
    for run, spans in repeats:
        if run.rounds is not None:
            counts[run.rounds] = max(counts[run.rounds], len(spans))
    if len(counts) < 2:
        return None
    rounds, times = zip(*sorted(counts.items()), strict=True)
    return Series("records of each kind added", "statements in one request", rounds, times)


def _finding(
    code: Code, recording: Recording, repeats: Repeats, series: Series | None, timing: Timing | None
) -> Finding:
    run, spans = max(repeats, key=lambda each: len(each[1]))
    first, count = spans[0], len(spans)
    chain = recording.lines(run.chain(first.call)) + [(first.file, first.line)] * bool(first.file)
    spent_ms = statistics.median(span.duration for span in spans) * count / 1e6
    whole_ms = run.nanoseconds / 1e6
    if timing:
        whole_ms = timing.milliseconds
        if sampled := [s for s in timing.samples if s.own[-1] == (first.file, first.line)]:
            chain = list(max(sampled, key=lambda sample: sample.seconds).own)
            spent_ms = timing.spent_ms(sampled.__contains__)  # with what an ORM adds
        spent_ms = min(spent_ms, whole_ms)
    evidence = [textwrap.shorten(first.text, 300, placeholder=" ..."), _counts(repeats, series)]
    if not first.file:
        evidence.append("A library runs it, such as a serializer that loads a relation lazily.")
        chain = chain or recording.lines(_slowest(run))
    saving = spent_ms * (count - 1) / count
    share = round(saving / max(whole_ms, spent_ms, 1e-9), 3)
    return code.finding(
        "repeated-query",
        run.unit,
        chain,
        f"one statement runs {count} times in a single {'request' if run.is_request else 'run'}",
        Advice(
            round(saving, 2), "ms", share, tuple(evidence), capture=recording.capture, series=series
        ),
        first.text,
    )


def _slowest(run: Run) -> list[int]:
    """Most likely the handler, whose result the library went on to read."""
    return [int(run.calls["symbol"][at]) for at in run.calls["duration"].argsort()[-1:]]


def _counts(repeats: Repeats, series: Series | None) -> str:
    if series is None:
        counts = [len(spans) for _, spans in repeats]
        return f"It ran {min(counts)} to {max(counts)} times in each of {len(counts)} runs."
    times, rounds = (", ".join(f"{v:g}" for v in values) for values in (series.y, series.x))
    return f"It ran {times} times, after {rounds} records of each kind were added."
