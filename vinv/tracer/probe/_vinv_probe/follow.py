"""Carries the current run into threads, pools and greenlets. Tasks inherit it by themselves."""

import functools
from collections.abc import Callable
from typing import Any

from . import recorder
from .imports import when_imported
from .recorder import now

_ORIGIN = "_vinv_origin"


def install() -> None:
    when_imported("threading", _follow_threads)
    when_imported("concurrent.futures.thread", _follow_executors)
    when_imported("multiprocessing.pool", _follow_thread_pools)
    when_imported("greenlet", _follow_greenlets)
    when_imported("gevent.greenlet", lambda gevent: gevent.Greenlet.add_spawn_callback(_mark))


def _mark(worker: object) -> None:
    vars(worker)[_ORIGIN] = recorder.position()


def _follow_threads(threading: Any) -> None:
    plain_start = threading.Thread.start

    @functools.wraps(plain_start)
    def start(self: Any) -> Any:
        _mark(self)
        return plain_start(self)

    def origin() -> object:
        # Not `current_thread()`, which would register a thread that Python did not start.
        thread = threading._active.get(threading.get_ident())
        return None if thread is None else vars(thread).get(_ORIGIN)

    threading.Thread.start = start
    recorder.origins.append(origin)


def _follow_greenlets(greenlet: Any) -> None:
    def origin() -> object:
        current = greenlet.getcurrent()
        found = vars(current).get(_ORIGIN)
        while found is None and (current := current.parent) is not None:
            found = recorder.position_in(current.gr_context) if current.gr_context else None
        return None if found is recorder.UNKNOWN or found is recorder.OUTSIDE else found

    recorder.origins.insert(0, origin)


def _run_at(position: object, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    now.set(position)
    try:
        return function(*args, **kwargs)
    finally:
        now.set(recorder.OUTSIDE)


def _follow_executors(module: Any) -> None:
    """Wraps the work item, not the user's function, to stay out of that function's traceback."""
    item = module._WorkItem
    plain_init, plain_run = item.__init__, item.run

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        plain_init(self, *args, **kwargs)
        _mark(self)

    def run(self: Any, *args: Any) -> Any:
        return _run_at(vars(self).get(_ORIGIN, recorder.OUTSIDE), plain_run, self, *args)

    item.__init__, item.run = init, run


def _follow_thread_pools(module: Any) -> None:
    def following(plain: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(plain)
        def submit(self: Any, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            return plain(
                self, functools.partial(_run_at, recorder.position(), func), *args, **kwargs
            )

        return submit

    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        setattr(module.ThreadPool, name, following(getattr(module.ThreadPool, name)))
