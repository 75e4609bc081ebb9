"""What the app has allocated and kept, by the user's line that allocated it."""

import collections
import functools
import gc
import tracemalloc
from collections.abc import Callable
from typing import Any

_LRU: Any = type(functools.lru_cache(len))
_LARGEST_BOUND = 1_000_000  # entries; a higher one bounds nothing in practice


class Memory:
    def __init__(self, own_file: Callable[[str], str | None]) -> None:
        self._own_file = own_file
        self._bounded: list[tuple[Any, object]] = []
        self._before = 0

    def track(self, depth: int) -> None:
        """Start afresh, keeping `depth` frames of each allocation; 0 stops."""
        tracemalloc.stop()
        if depth > 1:
            gc.unfreeze()
            self._bounded = [(each, _mark(each)) for each in gc.get_objects() if _is_bounded(each)]
        if depth:
            gc.freeze()  # so that each reading collects only what is new
            tracemalloc.start(depth)
            self._before = 0

    def read(self) -> list[object]:
        """The fields of `vinv.waste.gauge.Held`."""
        if not tracemalloc.is_tracing():
            return [0, 0, []]
        peak = tracemalloc.get_traced_memory()[1] - self._before
        deep = tracemalloc.get_traceback_limit() > 1
        if deep:
            self._empty_bounded()
        gc.collect()
        total = tracemalloc.get_traced_memory()[0]
        lines = self._by_line() if deep else []
        tracemalloc.reset_peak()
        self._before = tracemalloc.get_traced_memory()[0]
        return [total, peak, lines]

    def _empty_bounded(self) -> None:
        """A bounded cache grows like a leak until it is full. Those in use are kept empty."""
        for container, mark in self._bounded:
            if _mark(container) != mark:
                container.cache_clear() if type(container) is _LRU else container.clear()

    def _by_line(self) -> list[tuple[str, int, int]]:
        sizes: collections.Counter[tuple[str, int]] = collections.Counter()
        for group in tracemalloc.take_snapshot().statistics("traceback"):
            for frame in reversed(group.traceback):
                if file := self._own_file(frame.filename):
                    sizes[file, frame.lineno] += group.size
                    break
        return [(*line, size) for line, size in sizes.items()]


def _is_bounded(thing: Any) -> bool:
    kind, limit = type(thing), None
    if kind is _LRU:
        limit = thing.cache_info().maxsize
    elif kind is collections.deque:
        limit = thing.maxlen
    elif kind.__dict__.get("__module__") == "cachetools" and hasattr(kind, "maxsize"):
        limit = thing.maxsize
    return limit is not None and limit <= _LARGEST_BOUND


def _mark(container: Any) -> object:
    """Changes when something is put in."""
    if type(container) is _LRU:
        return container.cache_info().misses
    newest = container[-1] if type(container) is collections.deque and container else None
    return len(container), id(newest)
