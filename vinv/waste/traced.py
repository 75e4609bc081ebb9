"""Hotspots and blocking calls, estimated from the durations in a capture of `vinv trace`."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from vinv.analysis.application import is_application
from vinv.messages.advice import Advice
from vinv.messages.finding import Finding
from vinv.tracer.launch import recorder_in_use
from vinv.waste.code import Code, Function
from vinv.waste.effects import is_middleware, speaks_of_authentication
from vinv.waste.gauge import Line
from vinv.waste.hotspots import BLOCKED_CLIENTS, BLOCKING_MS, HOT_MS, HOT_SHARE
from vinv.waste.recording import Recording, Run

CALL_COST_NS = {"c": 670, "python": 3660}  # as `scripts/bench tracer` measures it
LEAST_RUNS = 3  # a first call also pays for imports and cold caches
ALONE_MS = 250.0  # unless it is this long
_ESTIMATE = "The tracer's cost for each call is taken out; its cost for each line is not."
_BLOCKS = re.compile(r"time\.sleep|requests\.\w+|urllib\.request\.urlopen|subprocess\.(run|c\w+)")


class _Spent(NamedTuple):
    milliseconds: float
    run: Run
    call: int


def untraced_nanoseconds(run: Run, symbol: int) -> float:
    """In the outermost calls of a function, less the tracer's cost for the calls inside them."""
    inside: set[int] = set()
    total, call_cost = 0, CALL_COST_NS[recorder_in_use()]
    for call, parent, called, duration in run.calls[
        ["id", "parent", "symbol", "duration"]
    ].tolist():
        if parent in inside or called == symbol:
            total += -call_cost if parent in inside else duration
            inside.add(call)
    return max(total, 0)


def traced_waste(code: Code, recording: Recording) -> Iterator[Finding]:
    spent: dict[tuple[str, int], list[_Spent]] = defaultdict(list)
    call_cost = CALL_COST_NS[recorder_in_use()]
    for run in recording.runs:
        for symbol, each in _own_times(run, call_cost).items():
            spent[run.group, symbol].append(each)
    for (_, symbol), times in spent.items():
        function = next(map(code.function_at, recording.lines([symbol])), None)
        typical = sorted(times, key=lambda each: each.milliseconds)[(len(times) - 1) // 2]
        if function is None or not is_application(function.file):
            continue
        if typical.milliseconds >= (HOT_MS if len(times) >= LEAST_RUNS else ALONE_MS):
            yield from _findings(code, recording, function, typical, len(times))


def _own_times(run: Run, call_cost: int) -> dict[int, _Spent]:
    calls = run.calls
    own = calls["duration"].astype(float)
    inner = np.isin(calls["parent"], calls["id"])
    parents = calls["id"].searchsorted(calls["parent"][inner])
    np.subtract.at(own, parents, calls["duration"][inner] + call_cost)
    symbols, first, index = np.unique(calls["symbol"], return_index=True, return_inverse=True)
    totals = np.bincount(index, own.clip(0), len(symbols)) / 1e6
    return {
        symbol: _Spent(total, run, call)
        for symbol, total, call in zip(
            symbols.tolist(), totals.tolist(), calls["id"][first].tolist(), strict=True
        )
    }


def _findings(
    code: Code, recording: Recording, function: Function, spent: _Spent, runs: int
) -> Iterator[Finding]:
    run, own_ms = spent.run, spent.milliseconds
    symbols = run.chain(spent.call)
    chain, kind = recording.lines(symbols), recording.symbols[symbols[-1]][1].kind
    share = round(min(1.0, own_ms * 1e6 / run.nanoseconds), 3)
    evidence = (f"That is its own time in the median of {runs} traced runs.", _ESTIMATE)
    advice = Advice(round(own_ms, 2), "ms", share, evidence, capture=recording.capture)
    blocking = _known_to_block(function)
    is_held = _runs_on_the_loop(code, chain) and (kind == "function" or blocking)
    if is_held and own_ms >= BLOCKING_MS:
        summary = f"{function.name} holds the event loop for about {own_ms:.0f} ms"
        advice = replace(advice, measure="time-under-load", clients=BLOCKED_CLIENTS)
        yield code.finding("blocking-call", run.unit, chain + blocking, summary, advice)
    # The time of a coroutine or a generator includes what went on while it was suspended.
    elif kind == "function" and share >= HOT_SHARE and not _is_excused(function):
        summary = f"{function.name} takes about {own_ms:.1f} ms, {share:.0%} of its run"
        yield code.finding("hotspot", run.unit, chain, summary, advice)


def _known_to_block(function: Function) -> list[Line]:
    lines = [call.lineno for name, call in function.calls() if _BLOCKS.fullmatch(name)]
    return [(function.file, line) for line in lines[:1]]


def _is_excused(function: Function) -> bool:
    called = [name for name, _ in function.calls()]
    is_slow_by_design = "time.sleep" in called or speaks_of_authentication(function.name, *called)
    return is_slow_by_design or is_middleware(function)


def _runs_on_the_loop(code: Code, chain: list[Line]) -> bool:
    """A trace follows work into threads, so only the source tells a call from a hand-over."""
    functions = [function for line in chain if (function := code.function_at(line))]
    callee = None
    for function in reversed(functions):
        if callee and not _calls_directly(function, callee):
            return False
        if isinstance(function.node, ast.AsyncFunctionDef):
            return True
        callee = function
    return False


def _calls_directly(caller: Function, callee: Function) -> bool:
    lambdas = [node for node in ast.walk(caller.node) if isinstance(node, ast.Lambda)]
    deferred = {inner for node in lambdas for inner in ast.walk(node)}
    return any(
        name.rpartition(".")[2] == callee.name and call not in deferred
        for name, call in caller.calls()
    )
