"""Costly calls that compute again what they have computed before."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vinv.analysis.chunks import Calls
from vinv.messages.advice import Advice
from vinv.messages.finding import Finding
from vinv.tracer.spool import RESULT, Outcome, Tag
from vinv.waste import effects
from vinv.waste.code import Code, Function
from vinv.waste.recording import Recording, Run
from vinv.waste.timing import Timing
from vinv.waste.traced import untraced_nanoseconds

COSTLY_MS, COSTLY_SHARE = 2.0, 0.1  # for one request
COSTLY_CALL_MS = 0.05  # below this, a lookup would win little of it
LEAST_CALLS, LEAST_REPEATED = 3, 0.5
_BY_VALUE = (Tag.ABSENT, Tag.NONE, Tag.BOOL, Tag.INT, Tag.FLOAT, Tag.STR, Tag.BYTES)
_HASH = 0xFFFFFFFF


def cache_candidates(
    code: Code, recording: Recording, timings: Mapping[str, Timing]
) -> Iterator[Finding]:
    if not recording.runs:
        return
    calls = np.concatenate([run.calls for run in recording.runs])
    callees: dict[int, set[int]] = defaultdict(set)
    for caller, callee in np.unique(calls[["caller", "symbol"]]).tolist():
        callees[caller].add(callee)
    reaching_out = {span.symbol for run in recording.runs for span in run.spans}
    by_unit = defaultdict(list)
    for run in recording.runs:
        by_unit[run.group].append(run)

    def function_of(symbol: int) -> Function | None:
        return next(map(code.function_at, recording.lines([symbol])), None)

    def is_pure(symbol: int) -> bool:
        function = function_of(symbol)
        return symbol not in reaching_out and function is not None and effects.is_pure(function)

    found: dict[int, list[Finding]] = defaultdict(list)
    for symbol in _costly(calls):
        own, function = calls[calls["symbol"] == symbol], function_of(symbol)
        if function is None or effects.is_handler(function):
            continue
        if recording.symbols[symbol][1].kind == "generator" or not (distinct := _distinct(own)):
            continue
        if all(map(is_pure, _under(callees, symbol))):
            for unit, runs in by_unit.items():
                candidate = _Candidate(code, recording, function, symbol, own, distinct)
                found[symbol] += candidate.findings(runs, timings.get(unit))
    for symbol, findings in found.items():
        # Caching a caller saves its callees too.
        if not any(symbol in _under(callees, s) for s in found if s != symbol and found[s]):
            yield from findings


def _costly(calls: Calls) -> list[int]:
    """Only what the user's own code calls: a framework's calls are not the user's to skip."""
    inner = calls[calls["caller"] != 0]
    symbols, index, counts = np.unique(inner["symbol"], return_inverse=True, return_counts=True)
    total_ms = np.bincount(index, inner["duration"], len(symbols)) / 1e6
    costly: list[int] = symbols[total_ms >= np.maximum(COSTLY_MS, COSTLY_CALL_MS * counts)].tolist()
    return costly


def _distinct(calls: Calls) -> int:
    """How many sets of arguments there were; 0 unless most repeat, each with one result."""
    tags, values = calls["tags"], calls["values"] * (calls["tags"] > Tag.NONE)
    unhashed = np.isin(tags, (Tag.STR, Tag.BYTES)) & (values & _HASH == 0) & (values != 0)
    comparable = (
        (calls["outcome"] == Outcome.RETURNED).all()
        and np.isin(tags[:, :RESULT], _BY_VALUE).all()
        and not unhashed[:, :RESULT].any()
        and np.isin(tags[:, RESULT], (*_BY_VALUE, Tag.BIG_INT, Tag.SIZED)).all()
        and (tags[:, RESULT] > Tag.NONE).any()  # what returns nothing is called for its effect
    )
    if not comparable or len(calls) < LEAST_CALLS:
        return 0
    arguments = len(np.unique(np.hstack([tags[:, :RESULT], values[:, :RESULT]]), axis=0))
    with_results = len(np.unique(np.hstack([tags, values]), axis=0))
    repeats = arguments == with_results and arguments <= len(calls) * (1 - LEAST_REPEATED)
    return arguments if repeats else 0


def _under(callees: Mapping[int, set[int]], symbol: int) -> set[int]:
    found, waiting = {symbol}, [symbol]
    while waiting:
        new = callees.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


@dataclass(frozen=True)
class _Candidate:
    code: Code
    recording: Recording
    function: Function
    symbol: int
    calls: Calls
    distinct: int

    def findings(self, runs: Sequence[Run], timing: Timing | None) -> list[Finding]:
        calling = [run for run in runs if self.symbol in run.calls["symbol"]]
        if not calling or (timing is None and self.recording.capture is None):
            return []
        spent_ms, whole_ms = self._sampled(timing) if timing else self._traced(calling)
        saving = spent_ms * (1 - self.distinct / len(self.calls))
        if saving < COSTLY_MS or saving < COSTLY_SHARE * whole_ms:
            return []
        run = calling[-1]
        call = run.calls["id"][run.calls["symbol"] == self.symbol][0]
        share = round(min(1.0, saving / whole_ms), 3)
        advice = Advice(
            round(saving, 2), "ms", share, self._evidence(), capture=self.recording.capture
        )
        summary = f"{self.function.name} spends {spent_ms:.1f} ms on what it has computed before"
        chain = self.recording.lines(run.chain(call))
        return [self.code.finding("cache-candidate", run.unit, chain, summary, advice)]

    def _sampled(self, timing: Timing) -> tuple[float, float]:
        at = self.code.function_at
        spent = timing.spent_ms(lambda sample: self.function in map(at, sample.own))
        return spent, timing.milliseconds

    def _traced(self, runs: Sequence[Run]) -> tuple[float, float]:
        spent = [untraced_nanoseconds(run, self.symbol) for run in runs]
        whole = [run.nanoseconds for run in runs]
        return float(np.median(spent)) / 1e6, float(np.median(whole)) / 1e6

    def _evidence(self) -> tuple[str, ...]:
        alike = "the same result"
        if (self.calls["tags"][:, RESULT] == Tag.SIZED).any():
            alike = "a result of the same type and length (its contents are not recorded)"
        sets = "one set" if self.distinct == 1 else f"{self.distinct} sets"
        return (
            f"{len(self.calls)} calls had {sets} of arguments, and each set gave {alike}.",
            "It sent no SQL or HTTP. Its source and its callees' show no write, clock, randomness "
            "or authentication.",
        )
