"""Tell the exerciser where a slow request is, from a thread that the request cannot block."""

import _thread
import gc
import linecache
import os
import re
import sys
import time
from collections.abc import Iterator
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import TYPE_CHECKING, Any

from .. import frames
from . import channel
from .hooks import quietly

if TYPE_CHECKING:
    from .exchange import Exchange

Stack = list[FrameType]  # outermost first

_TICK_S = 0.25
_FIRST_REPORT_S = 0.4
_REPORT_EVERY_S = 0.75
_SLEEP_CALL = re.compile(r"\bsleep\(")
_SLEEPERS = ("asyncio.", "anyio.", "trio.", "gevent.", "eventlet.")
_POOLS = ("concurrent.futures.", "anyio.", "asgiref.", "trio.")


class _Watch:
    def __init__(self, exchange: "Exchange") -> None:
        self.exchange = exchange
        self.due = time.monotonic() + _FIRST_REPORT_S
        self.thread = _native("_thread", "get_ident")()
        greenlets = sys.modules.get("greenlet")
        self.greenlet = greenlets.getcurrent() if greenlets else None
        self.tasks: list[Any] = []
        self.claimed: FrameType | None = None  # its frame in a pool's thread or a child task


_watched: dict[int, _Watch] = {}
_monitored_pid = 0


def watch(exchange: "Exchange") -> None:
    global _monitored_pid
    _watched[id(exchange)] = _Watch(exchange)
    add_task(exchange)
    if _monitored_pid != os.getpid():
        _monitored_pid = os.getpid()
        quietly(_native("_thread", "start_new_thread"), _monitor, ())


def add_task(exchange: "Exchange") -> None:
    """Note that the current task, if there is one, works for this request."""
    asyncio = sys.modules.get("asyncio")
    watched = _watched.get(id(exchange))
    if watched and asyncio and asyncio._get_running_loop() and asyncio.current_task():
        watched.tasks.append(asyncio.current_task())


def forget(exchange: "Exchange") -> None:
    _watched.pop(id(exchange), None)


def _native(module: str, name: str) -> Any:
    """A function as it was before gevent replaced it."""
    monkey = sys.modules.get("gevent.monkey")
    if monkey is not None:
        return monkey.get_original(module, name)
    return getattr(_thread if module == "_thread" else time, name)


def _monitor() -> None:
    sleep = _native("time", "sleep")
    while True:
        sleep(_TICK_S)
        for watched in list(_watched.values()):  # oldest first, so that it claims its frame first
            if time.monotonic() >= watched.due:
                watched.due = time.monotonic() + _REPORT_EVERY_S
                quietly(_report, watched)


def _report(watched: _Watch) -> None:
    threads = sys._current_frames()
    stack = _own_stack(watched, threads)
    handler = watched.exchange.handler()
    if watched.tasks or not _user_part(stack):
        stack += _delegated_stack(watched, threads, stack)
    found = [frames.describe_frame(frame) for frame in _user_part(stack)]
    if not found and handler is not None and handler.frame is not None:
        found = [handler.frame]
    number = watched.exchange.number
    channel.send({"type": "Stack", "request": number, "frames": found, "sleeping": _sleeps(stack)})


def _own_stack(watched: _Watch, threads: dict[int, FrameType]) -> Stack:
    if watched.tasks:
        return _task_stack(watched.tasks[-1], threads.get(watched.thread))
    parked = watched.greenlet.gr_frame if watched.greenlet else None
    return _call_stack(parked or threads.get(watched.thread))


def _delegated_stack(watched: _Watch, threads: dict[int, FrameType], own: Stack) -> Stack:
    """Work that the request handed to a pool or another task.

    Another thread's context cannot be read, so this is a stack in a function that the request
    entered, and that no older request has claimed.
    """
    if watched.tasks and getattr(watched.tasks[-1].get_coro(), "cr_running", False):
        return []
    others = [other for other in list(_watched.values()) if other is not watched]
    taken = {id(other.claimed) for other in others} | {id(frame) for frame in own}
    candidates = []
    for stack in _worker_stacks(watched, others, threads):
        users = _user_part(stack)
        if users and id(users[0]) not in taken:
            if users[0] is watched.claimed:
                return stack
            if frames.describe_frame(users[-1])["symbol"] in watched.exchange.run.entered:
                candidates.append(stack)
    if not candidates:
        return []
    watched.claimed = _user_part(candidates[0])[0]
    return candidates[0]


def _worker_stacks(
    watched: _Watch, others: list[_Watch], threads: dict[int, FrameType]
) -> Iterator[Stack]:
    for thread, frame in threads.items():
        stack = _call_stack(frame)
        if thread != watched.thread and any(_module(f).startswith(_POOLS) for f in stack[:5]):
            yield stack
    if watched.tasks:
        spoken_for = {task for other in (watched, *others) for task in other.tasks}
        for task in sys.modules["asyncio"].all_tasks(watched.tasks[0].get_loop()) - spoken_for:
            yield _task_stack(task, threads.get(watched.thread))


def _task_stack(task: Any, loop_frame: FrameType | None) -> Stack:
    awaited = task.get_coro()
    if getattr(awaited, "cr_running", False):  # it is blocking the event loop
        stack = _call_stack(loop_frame)
        return stack[stack.index(awaited.cr_frame) :] if awaited.cr_frame in stack else stack
    stack = []
    while awaited is not None:
        if isinstance(awaited, CoroutineType):
            frame, awaited = awaited.cr_frame, awaited.cr_await
        elif isinstance(awaited, AsyncGeneratorType):
            frame, awaited = awaited.ag_frame, awaited.ag_await
        elif isinstance(awaited, GeneratorType):
            frame, awaited = awaited.gi_frame, awaited.gi_yieldfrom
        elif type(awaited).__name__ in ("async_generator_asend", "coroutine_wrapper"):
            frame, awaited = None, gc.get_referents(awaited)[0]  # it has no attribute for this
        else:
            break
        if frame is not None:
            stack.append(frame)
    return stack


def _call_stack(frame: FrameType | None) -> Stack:
    stack = []
    while frame is not None:
        stack.append(frame)
        frame = frame.f_back
    return stack[::-1]


def _user_part(stack: Stack) -> Stack:
    return [f for f in stack if frames.is_user(f.f_code) and f.f_code.co_name != "<module>"]


def _sleeps(stack: Stack) -> bool:
    if any(f.f_code.co_name == "sleep" and _module(f).startswith(_SLEEPERS) for f in stack[-4:]):
        return True
    # time.sleep has no frame of its own.
    line = linecache.getline(stack[-1].f_code.co_filename, stack[-1].f_lineno) if stack else ""
    return _SLEEP_CALL.search(line) is not None


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
