"""Real calls of a function, each with the calls and values that led to it."""

import logging
from collections.abc import Iterator

import msgspec
import numpy as np

from vinv.analysis.capture import Capture, Function
from vinv.analysis.chunks import CallEvent
from vinv.analysis.failures import error_of, headline, message_of, shortened
from vinv.analysis.lookup import Subject
from vinv.analysis.spans import Call, Spans
from vinv.ledger.traces import FailureRow
from vinv.messages.feedback import Frame
from vinv.messages.runtime import Chain, Slice
from vinv.messages.tracing import Logged, Raised, Span
from vinv.tracer.spool import RESULT, Outcome, Tag, describe_value

MAX_FAILURES = 2
FAILURES_SEARCHED = 50
MAX_FRAMES = 12
MAX_EVENTS = 5


def slice_of(subject: Subject) -> Slice:
    """Up to two calls from failed runs, then one that raised and one that returned."""
    chains = _Chains(subject.capture, subject.function)
    found = list(chains.in_failed_runs())
    if not any(chain.raised for chain in found):
        found += chains.newest(Outcome.RAISED)
    found += [chain for chain in chains.newest(Outcome.RETURNED) if chain not in found]
    found = found or chains.newest(Outcome.INTERRUPTED)
    notes = []
    if subject.capture.row.trimmed:
        notes.append("This capture outgrew the store, so only its newest calls are still kept.")
    return Slice(**subject.heading(*notes), chains=tuple(found))


class _Chains:
    def __init__(self, capture: Capture, function: Function) -> None:
        self._capture = capture
        self._function = function
        self._spans = Spans(capture.stored)

    def in_failed_runs(self) -> Iterator[Chain]:
        failures = {
            failure.origin: (symbol, failure)
            for symbol in self._function.ids
            for failure in self._capture.stored.failures_calling(symbol, FAILURES_SEARCHED)
        }
        ranked = sorted(failures.values(), key=lambda entry: not self._traceback(entry[1]))
        for symbol, failure in ranked[:MAX_FAILURES]:
            call = self._spans.last_call_in(symbol, failure.writer, failure.run)
            if frames := self._traceback(failure):
                yield Chain(
                    failure.name,
                    run_failed=bool(failure.runs),
                    frames=frames[-MAX_FRAMES:],
                    raised=message_of(failure),
                    truncated=len(frames) > MAX_FRAMES,
                    events=_described(self._spans.events(call)) if call else (),
                )
            elif call:
                chain = self._chain(call)
                yield chain if failure.run else msgspec.structs.replace(chain, run_failed=True)

    def newest(self, outcome: Outcome) -> list[Chain]:
        for symbol in self._function.ids:
            if call := self._spans.last_call(symbol, outcome):
                return [self._chain(call)]
        return []

    def _traceback(self, failure: FailureRow) -> tuple[Frame, ...]:
        """The failure's frames down to the function's innermost, if it is among them."""
        error = error_of(failure)
        frames = error.frames if error else ()
        while frames and self._capture.function_at(frames[-1]) is not self._function:
            frames = frames[:-1]
        return frames

    def _chain(self, call: Call) -> Chain:
        lineage = [call]
        while len(lineage) < MAX_FRAMES and (parent := self._spans.parent(lineage[-1])):
            lineage.append(parent)
        frames = [frame for link in reversed(lineage) if (frame := self._frame(link.record))]
        unfinished = self._capture.function_of.get(int(lineage[-1].record["caller"]))
        truncated = len(lineage) == MAX_FRAMES and unfinished is not None
        if unfinished and not truncated:
            frames.insert(0, Frame(unfinished.file, unfinished.line, unfinished.symbol))
        events = self._spans.events(call)
        number = int(call.record["run"])
        run = self._spans.run(call.writer, number) if number else None
        returned = raised = None
        if call.record["outcome"] == Outcome.RETURNED:
            returned = self._value(call.record, RESULT) or None
        else:
            said = [headline(e.exception, e.message) for e in events if isinstance(e, Raised)]
            raised = said[-1] if said else self._value(call.record, RESULT).removeprefix("raised ")
        return Chain(
            shortened(run.name) if run else self._capture.row.command,
            run_failed=bool(run and run.failed),
            frames=tuple(frames),
            returned=returned,
            raised=raised,
            truncated=truncated,
            events=_described(events),
        )

    def _frame(self, record: np.void) -> Frame | None:
        """Its line is where it raised, or else its `def`."""
        function = self._capture.function_of.get(int(record["symbol"]))
        if function is None:
            return None
        symbol = next(s for _, s in function.definitions if s.id == record["symbol"])
        raised_at = (
            int(record["values"][RESULT]) >> 32 if record["tags"][RESULT] == Tag.ERROR else 0
        )
        values = {name: self._value(record, slot) for slot, name in enumerate(symbol.parameters)}
        return Frame(function.file, raised_at or symbol.first_line, function.symbol, values)

    def _value(self, record: np.void, slot: int) -> str:
        tag, value = int(record["tags"][slot]), int(record["values"][slot])
        return describe_value(tag, value, self._capture.type_names) if tag <= max(Tag) else ""


def _described(events: list[CallEvent]) -> tuple[str, ...]:
    lines = [
        f"{event.kind}: {event.text}"
        if isinstance(event, Span)
        else f"log {logging.getLevelName(event.level)}: {event.message}"
        for event in events
        if isinstance(event, Span | Logged)
    ]
    return tuple(map(shortened, lines[-MAX_EVENTS:]))
