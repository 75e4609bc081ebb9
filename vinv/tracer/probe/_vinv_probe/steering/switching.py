"""Holds one call or request at a point where Python could have switched to another.

A thread can be held before any of the user's lines, and between working out a value and storing
it in a shared place. A task can be held only at an `await` where it really was suspended.
"""

import _thread
import dis
import functools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .points import Point, Trail, is_user

_SHARED_STORES = ("STORE_ATTR", "STORE_SUBSCR", "STORE_GLOBAL", "STORE_DEREF")
_ARITHMETIC = ("BINARY_OP", "BINARY_ADD", "BINARY_SUBTRACT", "INPLACE_")
_IS_FUNCTION, _RESUMABLE = 0x01, 0x20 | 0x80 | 0x200  # code flags


class Switcher:
    """`hold` blocks for as long as the other party is to run. It is called at most once."""

    def __init__(
        self, goal: Point | None, is_mine: Callable[[], bool], hold: Callable[[], None]
    ) -> None:
        self.trail = Trail(goal, is_mine)
        self._hold = hold
        self._over = False

    def follow_thread(self, frame: FrameType) -> None:
        """Watch this thread from `frame` on, unless it runs an event loop."""
        if self._over or sys.gettrace() == self._on_call or _runs_a_loop():
            return
        frame.f_trace = self._on_step if is_user(frame) else None
        frame.f_trace_opcodes = True  # Python 3.12 wants this on some frame before `settrace`
        sys.settrace(self._on_call)
        frame.f_trace_opcodes = is_user(frame) and bool(_updates(frame.f_code))

    def follow_tasks(self) -> None:
        if "asyncio.events" in sys.modules:
            _intercept_callbacks()
            _following.append(self)

    def stop(self) -> None:
        self._over = True
        if self in _following:
            _following.remove(self)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        # This stays installed: early Python 3.12 crashes on `f_trace_opcodes` with no tracer.
        is_function = frame.f_code.co_flags & _IS_FUNCTION
        if is_function and not self._over and is_user(frame) and self.trail.is_mine():
            frame.f_trace = self._on_step
            frame.f_trace_opcodes = bool(_updates(frame.f_code))
            return self._on_step
        return None

    def _on_step(self, frame: FrameType, event: str, _: object) -> Any:
        is_update = event == "opcode" and frame.f_lasti in _updates(frame.f_code)
        is_point = not self._over and (is_update or event == "line")
        if is_point and self.trail.passes(frame, "store" if is_update else "line"):
            self.stop()
            self._hold()
        return self._on_step

    def takes(self, handle: Any, run: Callable[[Any], None]) -> bool:
        """Whether a callback of the event loop is this party's, and is put off until released."""
        frame = _awaiting_frame(getattr(handle._callback, "__self__", None))
        if frame is None or not handle._context.run(self.trail.is_mine):
            return False
        if not self.trail.passes(frame, "await"):
            return False
        self.stop()

        def resume_later() -> None:
            self._hold()
            handle._loop.call_soon_threadsafe(_unless_cancelled, run, handle)

        _thread.start_new_thread(resume_later, ())
        return True


_following: list[Switcher] = []


def _unless_cancelled(run: Callable[[Any], None], handle: Any) -> None:
    if not handle.cancelled():
        run(handle)


@functools.cache
def _intercept_callbacks() -> None:
    handle_class = sys.modules["asyncio.events"].Handle
    plain = handle_class._run

    def run(handle: Any) -> None:
        if not any(switcher.takes(handle, plain) for switcher in tuple(_following)):
            plain(handle)

    handle_class._run = run


def _awaiting_frame(task: Any) -> FrameType | None:
    """The innermost of the user's coroutines that a task is suspended in."""
    found = None
    awaited: Any = task.get_coro() if isinstance(task, sys.modules["asyncio"].Task) else None
    while (frame := getattr(awaited, "cr_frame", None)) is not None:
        awaited = awaited.cr_await
        if awaited is not None and is_user(frame):
            found = frame
    return found


def _runs_a_loop() -> bool:
    events = sys.modules.get("asyncio.events")
    return events is not None and events._get_running_loop() is not None


@functools.cache
def _updates(code: CodeType) -> frozenset[int]:
    """Offsets of the stores in statements such as `self.total += amount`."""
    if code.co_flags & _RESUMABLE:  # it may go on in a thread that has no tracer
        return frozenset()
    offsets, computed = set(), False
    for instruction in dis.get_instructions(code):
        name = instruction.opname
        if name.startswith(_ARITHMETIC) and instruction.argrepr != "[]":
            computed = True
        elif name.startswith(("STORE_", "POP_TOP", "POP_JUMP", "RETURN_")):
            if computed and name in _SHARED_STORES:
                offsets.add(instruction.offset)
            computed = False
    return frozenset(offsets)
