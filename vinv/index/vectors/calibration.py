"""Times thread counts and devices once on each machine, and remembers the winner."""

import os
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
import psutil

from vinv.index.vectors.encoder import Compute, Encoder, has_gpu
from vinv.messages.base import Record
from vinv.workspace.layout import user_state

SAMPLE = "def total(order): return sum(line.price * line.quantity for line in order.lines) " * 3
TRIALS = 4
MOST_THREADS = 16
WORTHWHILE_GAIN = 1.15


class _Winners(Record):
    version: int = 1
    by_machine: dict[str, Compute] = {}  # a home folder may be shared between machines


def known_compute() -> Compute | None:
    return _read().by_machine.get(_machine())


def best_compute(model_file: Path, advanced: Callable[[], None]) -> Compute:
    if known := known_compute():
        return known
    seconds = {}
    for compute in _candidates():
        seconds[compute] = _time(model_file, compute)
        advanced()
    best = winner(seconds)
    winners = _Winners(by_machine={**_read().by_machine, _machine(): best})
    with suppress(OSError):  # with a read-only home, it is measured again next time
        user_state().mkdir(exist_ok=True)
        _file().write_bytes(msgspec.json.encode(winners))
    return best


def winner(seconds: Mapping[Compute, float]) -> Compute:
    """The first, and so the most frugal, that comes near the fastest."""
    fastest = min(seconds.values())
    return next(each for each, taken in seconds.items() if taken <= fastest * WORTHWHILE_GAIN)


def _candidates() -> Iterator[Compute]:
    cores = min(psutil.cpu_count(logical=False) or MOST_THREADS, _usable_cpus(), MOST_THREADS)
    for threads in sorted({min(count, cores) for count in (1, 2, 4, 8, MOST_THREADS)}):
        yield Compute(threads)
    if has_gpu():
        yield Compute(gpu=True)


def _time(model_file: Path, compute: Compute) -> float:
    """The best of a few trials, which leaves out warming up and other programs' bursts."""
    taken = []
    with Encoder(model_file, compute) as encoder:
        for _ in range(TRIALS):
            started = time.perf_counter()
            encoder.encode([SAMPLE])
            taken.append(time.perf_counter() - started)
    return min(taken)


def _usable_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _machine() -> str:
    parts = (platform.node(), platform.machine(), _usable_cpus(), version("llama-cpp-python"))
    return " ".join(map(str, parts))


def _file() -> Path:
    return user_state() / "compute.json"


def _read() -> _Winners:
    with suppress(OSError, msgspec.DecodeError):
        winners = msgspec.json.decode(_file().read_bytes(), type=_Winners)
        if winners.version == _Winners().version:
            return winners
    return _Winners()
