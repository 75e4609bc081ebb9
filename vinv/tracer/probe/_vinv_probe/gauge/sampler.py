"""Where the user's code spends wall time: in threads, and in tasks that are waiting."""

import gc
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

Stack = list[FrameType]  # outermost first
Key = tuple[tuple[tuple[str, int], ...], tuple[str, ...], bool]

LONG_TURN_S = 0.008
_OWN_FRAMES, _LIBRARY_FRAMES = 24, 14
# At the usual 5 ms, the sampler would get the GIL mostly where the app gives it up.
_SWITCH_INTERVAL_S = 0.0002
_AWAITABLES = (("cr_frame", "cr_await"), ("ag_frame", "ag_await"), ("gi_frame", "gi_yieldfrom"))


class Sampler:
    """Make it while the app is idle: the frames that exist then belong to no request."""

    def __init__(self, own_file: Callable[[str], str | None], loops: dict[int, Any]) -> None:
        self._own_file, self._loops = own_file, loops
        self._standing = {frame for _, stack in self._stacks() for frame in stack}
        self._seconds: dict[Key, float] = defaultdict(float)
        self._held: dict[Key, float] = defaultdict(float)
        self._holds: dict[Key, int] = defaultdict(int)
        self._turns: dict[int, tuple[FrameType | None, dict[Key, float]]] = {}
        self._usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self._last = time.perf_counter()

    def sample(self) -> None:
        """A sample weighs the time since the last, as a call into C may have kept it waiting."""
        now = time.perf_counter()
        weight, self._last = now - self._last, now
        for thread, stack in self._stacks():
            key = self._key(stack, awaiting=thread is None)
            if key:
                self._seconds[key] += weight
            if thread is not None and thread in self._loops:
                turn = self._turn(thread, next(filter(_is_turn, stack), None))
                if key:
                    turn[key] += weight

    def finish(self) -> list[list[object]]:
        """Rows of `vinv.waste.gauge.Sample`."""
        sys.setswitchinterval(self._usual_interval)
        for thread in self._turns:
            self._turn(thread, None)
        return [[*key, s, self._held[key], self._holds[key]] for key, s in self._seconds.items()]

    def _turn(self, thread: int, frame: FrameType | None) -> dict[Key, float]:
        """The time in the loop's present callback, during which no other task can run."""
        before, spent = self._turns.get(thread, (None, {}))
        if frame is None or frame is not before:
            if before is not None and sum(spent.values()) >= LONG_TURN_S:
                self._holds[max(spent, key=spent.__getitem__)] += 1
                for key, seconds in spent.items():
                    self._held[key] += seconds
            spent = defaultdict(float)
            self._turns[thread] = frame, spent
        return spent

    def _stacks(self) -> Iterator[tuple[int | None, Stack]]:
        stacks = {thread: _upwards(frame) for thread, frame in sys._current_frames().items()}
        yield from stacks.items()
        for loop in list(self._loops.values()):
            for task in sys.modules["asyncio"].all_tasks(loop):
                if not getattr(task.get_coro(), "cr_running", False):
                    yield None, _downwards(task.get_coro())

    def _key(self, stack: Stack, awaiting: bool) -> Key | None:
        own, innermost = [], 0
        for depth, frame in enumerate(stack):
            file = frame not in self._standing and self._own_file(frame.f_code.co_filename)
            if file:
                own.append((file, frame.f_lineno or 0))
                innermost = depth
        if not own:
            return None
        below = stack[innermost + 1 :]
        del below[1:-_LIBRARY_FRAMES]
        library = tuple(f"{f.f_globals.get('__name__', '')}.{f.f_code.co_name}" for f in below)
        return tuple(own[-_OWN_FRAMES:]), library, awaiting


def _is_turn(frame: FrameType) -> bool:
    return frame.f_code.co_name == "_run" and frame.f_globals.get("__name__") == "asyncio.events"


def _upwards(frame: FrameType | None) -> Stack:
    stack = []
    while frame is not None:
        stack.append(frame)
        frame = frame.f_back
    return stack[::-1]


def _downwards(awaited: Any) -> Stack:
    stack: Stack = []
    while awaited is not None:
        if type(awaited).__name__ in ("async_generator_asend", "coroutine_wrapper"):
            awaited = gc.get_referents(awaited)[0]  # it has no attribute for what it drives
        names = next((pair for pair in _AWAITABLES if hasattr(type(awaited), pair[0])), None)
        if names is None or (frame := getattr(awaited, names[0])) is None:
            break
        stack.append(frame)
        if frame.f_code.co_name == "greenlet_spawn":  # async SQLAlchemy waits in a greenlet
            stack += _upwards(getattr(frame.f_locals.get("context"), "gr_frame", None))
        awaited = getattr(awaited, names[1])
    return stack
