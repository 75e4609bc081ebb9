"""How throughput grows with the number of clients, and what they wait for when it stops."""

import re
from collections import defaultdict
from collections.abc import Iterable

from vinv.messages.advice import Advice, Series
from vinv.messages.finding import Finding
from vinv.stats.scaling import fit_scaling, throughput
from vinv.waste.code import Code
from vinv.waste.driver import Burst, Driver, is_read
from vinv.waste.gauge import Gauge, Sample
from vinv.waste.timing import Timing

CLIENTS = (1, 2, 4, 8, 16)
WAIT_SHARE = 0.3
_LEAST_MS = 2.0
_MOST_CPU = 0.6  # of a lone request; one that computes throughout is bound by the GIL anyway
_LEVEL_MS = 100
DATABASE = "a database connection"
# By the library frames of a stack that waits. The first match names the wait.
_WAITS = {
    r"sqlalchemy\.pool\.\S*_do_get .*queue\.get|asyncpg\.pool\._acquire\S* .*queues\.get"
    r"|psycopg_pool\.\S*\.wait\b": DATABASE,
    r"urllib3\.connectionpool\._get_conn|httpcore\.\S*wait_for_connection"
    r"|aiohttp\.connector\._wait_for_available": "an HTTP connection",
    r"redis\.\S*get_connection .*(queue\.get|locks\.wait)": "a Redis connection",
    r"anyio\.\S*acquire_on_behalf_of": "a worker thread",
    r"^(\S*(__a?enter__) )?(asyncio\.locks|threading|anyio\.\S*)\.acquire": "a lock or semaphore",
    r"^(queue|asyncio\.queues)\.get": "an item of a queue or pool",
}
_TAKES_A_LOCK = re.compile(r"\.acquire\(|^with\b[^(]*(lock|mutex)", re.I)


def could_scale(timing: Timing) -> bool:
    slow = timing.milliseconds
    return is_read(timing.recipe) and slow >= _LEAST_MS and timing.cpu_ms <= _MOST_CPU * slow


def ceilings(code: Code, driver: Driver, gauge: Gauge, timing: Timing) -> list[Finding]:
    recipe, most = timing.recipe, CLIENTS[-1]
    gauge.start_sampling()
    try:
        crowded = driver.burst(recipe, most, 2)
    finally:
        samples = gauge.stop_sampling()
    wait, waiting = _longest_wait(code, samples)
    share = min(1.0, sum(s.seconds for s in waiting) / (crowded.latency_s * crowded.requests))
    if share < WAIT_SHARE:
        return []
    each = max(3, int(_LEVEL_MS / timing.milliseconds))
    sweep = [driver.burst(recipe, n, max(3, each // n)) for n in CLIENTS]
    latency_ms = sweep[-1].latency_s * 1000
    # With nothing to wait for, the clients would still take turns at one interpreter.
    best_ms = max(timing.milliseconds, most * timing.cpu_ms)
    saving = min(share * latency_ms, latency_ms - best_ms)
    if saving < WAIT_SHARE * latency_ms:
        return []
    advice = _advice(sweep, saving, f"{share:.0%} of that is spent waiting for {wait}.")
    assert advice.scaling is not None
    summary = f"requests wait for {wait}, and level off at {advice.scaling.ceiling:,.0f} a second"
    chain = max(waiting, key=lambda sample: sample.seconds).own
    return [code.finding("throughput-ceiling", recipe.unit, chain, summary, advice, wait)]


def _longest_wait(code: Code, samples: Iterable[Sample]) -> tuple[str, list[Sample]]:
    waits = defaultdict(list)
    for sample in samples:
        if name := _wait_in(code, sample):
            waits[name].append(sample)
    return max(waits.items(), key=lambda w: sum(s.seconds for s in w[1]), default=("", []))


def _wait_in(code: Code, sample: Sample) -> str | None:
    if not sample.library:  # a thread's lock is written in C, and has no frame
        return "a lock" if _TAKES_A_LOCK.search(code.text(sample.own[-1])) else None
    frames = " ".join(sample.library)
    return next((name for pattern, name in _WAITS.items() if re.search(pattern, frames)), None)


def _advice(sweep: list[Burst], saving: float, waiting: str) -> Advice:
    rates = [burst.requests / burst.seconds for burst in sweep]
    scaling = fit_scaling(CLIENTS, rates)
    alone_ms, crowded_ms = sweep[0].latency_s * 1000, sweep[-1].latency_s * 1000
    evidence = (
        f"A request takes {alone_ms:.0f} ms alone and {crowded_ms:.0f} ms among {CLIENTS[-1]} "
        f"clients. {waiting}",
        f"Universal Scalability Law: contention {scaling.contention:.2f}, coherency "
        f"{scaling.coherency:.4f}, from {', '.join(f'{rate:,.0f}' for rate in rates)} requests a "
        f"second with {', '.join(map(str, CLIENTS))} clients.",
    )
    fitted = tuple(throughput(scaling, n) for n in CLIENTS)
    return Advice(
        round(saving, 2),
        "ms",
        round(saving / crowded_ms, 3),
        evidence,
        "time-under-load",
        series=Series("clients", "requests a second", CLIENTS, tuple(rates), fitted),
        scaling=scaling,
        clients=CLIENTS[-1],
    )
