"""Memory that keeps growing once the app is warm."""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from vinv.messages.advice import Advice, Interval, Series
from vinv.messages.finding import Finding
from vinv.stats.trend import slope
from vinv.waste import effects
from vinv.waste.code import Code
from vinv.waste.driver import Driver, is_read
from vinv.waste.gauge import BY_LINE, TOTALS, Gauge, Held, Line
from vinv.waste.timing import Timing

LEAST_BYTES = 100  # for each request; interpreters' own tables grow by less
_STORED_BYTES, _STORED_FACTOR = 4096, 10  # what a write may keep, as an in-memory store does
# Python recycles freed dicts, so a little of any leak is booked to whoever first allocated them.
_LEAST_SHARE = 0.05  # of the line that grew most
_READINGS = 7
_STEPS = (5, 30)  # requests between readings: a first look, then one that a small cache fills in
_SCREENING, _SLOW_SCREENING = 16, 2  # requests in one window
_SLOW_CPU_MS = 5
_READING_BYTES = 600  # what taking a reading itself may leave behind


class OutOfTime(Exception):
    """The budget ended before memory could be called steady or growing."""


class _Growth(NamedTuple):
    requests: list[int]
    readings: list[Held]

    def of_line(self, line: Line) -> list[int]:
        return [held.lines[line] for held in self.readings]

    @property
    def totals(self) -> list[int]:
        return [held.total for held in self.readings]

    def slope(self, values: list[int]) -> Interval:
        return slope(self.requests, values)


def leaks(
    code: Code, driver: Driver, gauge: Gauge, timing: Timing, deadline: float
) -> list[Finding]:
    recipe, floor = timing.recipe, LEAST_BYTES
    if not is_read(recipe):
        floor = _STORED_BYTES + _STORED_FACTOR * timing.sent_bytes
    first = driver.sent[recipe.unit]

    def send(times: int) -> int:
        for _ in range(times):
            if monotonic() > deadline:
                raise OutOfTime
            driver.attempt(recipe, vary=True)
        return driver.sent[recipe.unit] - first

    window = _SLOW_SCREENING if timing.cpu_ms > _SLOW_CPU_MS else _SCREENING
    try:
        if not _is_suspect(gauge, send, floor, window):
            return []
        growth = _follow(gauge, send, floor, deadline)
    finally:
        gauge.track(0)
    return _findings(code, recipe.unit, growth, floor) if growth else []


def _is_suspect(gauge: Gauge, send: Callable[[int], int], floor: int, step: int) -> bool:
    """A leak grows in every window, so one that is flat clears it. Warming up does not last."""
    gauge.track(TOTALS)
    send(2)
    before = gauge.held().total
    for requests in (step, step, _SCREENING):
        send(requests)
        if (now := gauge.held().total) - before < floor * requests + _READING_BYTES:
            return False
        before = now
    return True


def _follow(
    gauge: Gauge, send: Callable[[int], int], floor: int, deadline: float
) -> _Growth | None:
    gauge.track(BY_LINE)
    started, sent = monotonic(), send(2)
    growth = None
    for longest in _STEPS:
        step = longest
        if growth:
            each_s = (monotonic() - started) / (growth.requests[-1] - sent)
            affordable = int((deadline - monotonic()) / 2 / each_s / _READINGS)
            step = max(_STEPS[0], min(longest, affordable))
        growth = _Growth([], [])
        for _ in range(_READINGS):
            growth.requests.append(send(step))
            growth.readings.append(gauge.held())
        if growth.slope(growth.totals).low < floor:
            return None
    return growth


def _findings(code: Code, unit: str, growth: _Growth, floor: int) -> list[Finding]:
    first, last = growth.readings[0].lines, growth.readings[-1].lines
    requests = growth.requests[-1] - growth.requests[0]
    largest = (last - first).most_common(8)
    grown = [line for line, size in largest if size >= _LEAST_SHARE * largest[0][1]]
    blamed = [line for line in grown if growth.slope(growth.of_line(line)).low >= floor / 2]
    by_library = not blamed
    if by_library:  # then all that the user's code allocates is room in its list or dict
        blamed = [line for line in grown[:1] if last[line] - first[line] >= 4 * requests]
    functions = {code.function_at(line): line for line in reversed(blamed)}
    findings = []
    for function, line in functions.items():
        if function is None or effects.is_capped(function):
            continue
        own = [growth.of_line(each) for each in grown if code.function_at(each) is function]
        values = growth.totals if by_library else [sum(sizes) for sizes in zip(*own, strict=True)]
        if (rate := growth.slope(values)).low >= floor:
            summary = f"{function.name} keeps {rate.estimate:,.0f} more bytes after every request"
            advice = _advice(growth, values, rate, by_library)
            findings.append(code.finding("leak", unit, [line], summary, advice))
    return findings


def _advice(growth: _Growth, values: list[int], rate: Interval, by_library: bool) -> Advice:
    requests = growth.requests
    evidence = (
        f"Theil-Sen slope over requests {requests[0]} to {requests[-1]}: {rate.low:,.0f} to "
        f"{rate.high:,.0f} bytes a request (95%), or {rate.estimate * 1e5 / 2**20:,.0f} MiB in "
        "100,000 requests.",
        "Garbage was collected, and bounded caches were emptied, before each reading.",
        *(["A library allocates it; this line holds on to it."] if by_library else []),
    )
    fitted = tuple(values[0] + rate.estimate * (n - requests[0]) for n in requests)
    return Advice(
        round(rate.estimate),
        "bytes",
        round(min(1.0, rate.estimate / growth.slope(growth.totals).estimate), 3),
        evidence,
        "retained-memory",
        interval=rate,
        series=Series("requests", "bytes kept", tuple(requests), tuple(values), fitted),
    )
