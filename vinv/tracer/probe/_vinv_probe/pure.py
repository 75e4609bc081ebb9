"""The Python recorder. `vinv/tracer/native` is the same in C, under the same tests.

Rewritten code runs each function's body inside `with site.enter(arguments):`, which leaves no
name in its locals and no frame under it.
"""

import _thread
import itertools
import struct
import sys
from _imp import source_hash  # SipHash under a 64-bit key
from collections.abc import Callable, Collection
from contextvars import ContextVar
from mmap import MAP_PRIVATE, PAGESIZE, mmap
from types import TracebackType
from typing import Any, TypeVar

from . import config, layout
from .layout import ABSENT, BOOL, COMMITTED, DROPPED, INT, NONE, REDACTED, RETURNED, SEALED
from .segments import clock

T = TypeVar("T")
Summary = tuple[int, float]  # a tag and its payload

_LONGEST_HASHED = 4096
_LONGEST_REMEMBERED = 256
_RECENT_TEXTS = 256
_LENGTH_BITS = 0x7FFFFFFF << 32
_STRETCH = 1 << 17
_MADV_POPULATE_WRITE = 23  # Linux has it from 5.14, and `mmap` has no name for it
_NOTHING = object()
_NO_VALUE, _NONE = (ABSENT, 0), (NONE, 0)
_TAGS = range(layout.ERROR + 1)
_CHUNK = layout.SLOT - 1
_pack_chunk = struct.Struct(f"=B{_CHUNK}s").pack
_first_word = struct.Struct("=I").unpack_from
_ids = itertools.chain.from_iterable(itertools.repeat(range(1, 1 << 32)))

_get: Callable[[], Any]  # the position
_set: Callable[["Call | Scope"], object]
_outside: "Scope"
_hidden: object
_type_ids: dict[int, int]
_hash_key: int
_hooks: Any
_view: mmap
_header: memoryview
_attached = 0
_populated = 0
_collecting_thread = 0
_thread_id = _thread.get_ident
_recent_texts: dict[str, Summary] = {}
_allocated: Callable[[], tuple[int, int]] | None = None


def adopt(variable: ContextVar[Any]) -> ContextVar[Any]:
    """Keep the position in `variable`. Gives what others are to `get` and `set` it with."""
    global _get, _set
    _get, _set = variable.get, variable.set
    return variable


def position_of(value: T) -> T:
    """The position that a value of the variable stands for."""
    return value


def forget_types() -> None:
    """`type_ids` has lost an entry, of which this recorder keeps no copy."""


def configure(
    outside: "Scope", hidden: object, type_ids: dict[int, int], hash_key: int, hooks: object
) -> None:
    """`hooks` holds the slow paths, which both recorders share: see `recorder.Hooks`."""
    global _outside, _hidden, _type_ids, _hash_key, _hooks, _allocated
    _outside, _hidden, _type_ids = outside, hidden, type_ids
    _hash_key, _hooks = hash_key, hooks
    if config.allocations:
        import tracemalloc

        tracemalloc.start()
        _allocated = tracemalloc.get_traced_memory
    detach()


def detach() -> None:
    """Forget the segment without touching it: after a fork it is the parent's."""
    global _view, _header, _attached
    _attached = 0
    _view = mmap(-1, layout.HEADER.size, MAP_PRIVATE)
    _header = memoryview(_view).cast("Q")
    _header[COMMITTED] = layout.HEADER.size


def attach(fd: int, size: int) -> None:
    """Seal the segment in use and go on in this one."""
    global _view, _header, _attached, _populated
    view = mmap(fd, size)
    header = memoryview(view)[: layout.HEADER.size].cast("Q")
    header[DROPPED] = _header[DROPPED]
    _header[SEALED] = 1
    _view, _header, _attached = view, header, _attached + 1
    _populated = 0


def populate() -> None:
    """Map the next pages in one system call, where each would otherwise take a fault of its own."""
    global _populated
    if _header[COMMITTED] + PAGESIZE > _populated and sys.platform == "linux":
        # No call before `madvise`, so no other thread can switch the segment.
        start = (_header[COMMITTED] - 1) & -PAGESIZE
        _populated = start + _STRETCH
        try:
            _view.madvise(_MADV_POPULATE_WRITE, start, _STRETCH)
        except OSError as error:
            if error.errno is None:  # a TimeoutError from the app's signal handler
                raise


def segment_count() -> int:
    return _attached


def note_collection(phase: str, _: object) -> None:
    global _collecting_thread
    _collecting_thread = _thread_id() if phase == "start" else 0


def collecting() -> bool:
    """Whether a finalizer is running, which may not set the position: see `recorder`."""
    return _collecting_thread == _thread_id()


def room() -> int:
    return len(_view) - _header[COMMITTED]


def encode_event(text: bytes, ids: Collection[int]) -> bytes:
    data = layout.EVENT_SIZES.pack(len(text), 8 * len(ids)) + text
    if ids:
        data += struct.pack(f"={len(ids)}q", *ids)
    slots, at = [_pack_chunk(layout.EVENT, data)], _CHUNK
    while at < len(data):
        slots.append(_pack_chunk(layout.CONTINUED, data[at : at + _CHUNK]))
        at += _CHUNK
    return b"".join(slots)


def _append(record: bytes) -> bool:
    size = len(record)
    while True:
        try:
            # These lines hold no call or jump, so no thread or signal handler runs between them.
            start = _header[COMMITTED]
            _view[start : (end := start + size)] = record
            _header[COMMITTED] = end
            return True
        except IndexError:
            if not _hooks.make_room(size):
                _header[DROPPED] += 1
                return False


def _append_locked(record: bytes, lock: Any = _thread.RLock()) -> bool:  # noqa: B008
    with lock:
        return _append(record)


append = _append if getattr(sys, "_is_gil_enabled", lambda: True)() else _append_locked


def _summarise(value: Any, scope: "Scope") -> Summary:
    kind = type(value)
    if kind is str:
        if len(value) > _LONGEST_REMEMBERED:
            return _summarise_text(value)
        return _recent_texts.get(value) or _summarise_text(value)
    if kind is int:
        if scope.secret_numbers is not None and value in scope.secret_numbers:
            return REDACTED, 0
        if -0x8000000000000000 <= value <= 0x7FFFFFFFFFFFFFFF:
            return INT, value
        return layout.BIG_INT, value.bit_length() if value > 0 else -value.bit_length()
    if kind is float:
        return layout.FLOAT, value
    if value is None:
        return NONE, 0
    if kind is bool:
        return BOOL, value
    if value is _hidden:
        return REDACTED, 0
    if kind is bytes:
        return layout.BYTES, len(value) << 32 & _LENGTH_BITS | _keyed_hash(value, len(value))
    type_id = _type_ids.get(id(kind)) or _hooks.name_type(kind)
    if kind is dict or kind is list or kind is tuple or kind is set or kind is frozenset:
        return layout.SIZED, len(value) << 32 & _LENGTH_BITS | type_id
    return layout.OBJECT, type_id


def _summarise_text(text: str) -> Summary:
    data = text[:_LONGEST_HASHED].encode("utf-8", "surrogatepass")
    summary = layout.STR, len(text) << 32 & _LENGTH_BITS | _keyed_hash(data, len(text))
    if len(text) <= _LONGEST_REMEMBERED:  # one string is usually handed down through several calls
        if len(_recent_texts) >= _RECENT_TEXTS:
            _recent_texts.clear()
        _recent_texts[text] = summary
    return summary


def _keyed_hash(data: bytes, length: int) -> int:
    return _first_word(source_hash(_hash_key, data))[0] if 0 < length <= _LONGEST_HASHED else 0


class _Shape:
    """The tags of a call's values so far, and how to pack it if the last is its result's."""

    __slots__ = ("all_tags", "longer", "pack", "tags")
    all_tags: bytes
    longer: list[Any]  # by the next tag; None until it is met
    pack: Callable[..., bytes]
    tags: tuple[int, ...]


def _new_shape(*tags: int) -> _Shape:
    shape = _Shape()  # with no `__init__`, since there may be little stack left
    packing, shape.all_tags = layout.call_with(tags)
    shape.tags, shape.pack, shape.longer = tags, packing.pack, [None] * len(_TAGS)
    return shape


_SHAPES = [[_new_shape(first, second) for second in _TAGS] for first in _TAGS]


def _summarise_others(
    shape: _Shape, arguments: tuple[object, ...], scope: "Scope"
) -> tuple[_Shape, tuple[float, ...]]:
    payloads: tuple[float, ...] = ()
    for argument in arguments:
        tag, payload = _summarise(argument, scope)
        if shape.longer[tag] is None:
            shape.longer[tag] = _new_shape(*shape.tags, tag)
        shape = shape.longer[tag]
        payloads += (payload,)
    return shape, payloads


class Scope:
    """What calls and lines belong to: one run, or everything outside the runs."""

    id = 0
    symbol = 0
    # Of a run:
    name: str
    start: int
    outer: Any
    request: Any = None  # for the web probe
    lines_written = 0

    def __init__(self, number: int, hits: dict[int, int]) -> None:
        self.number = number
        self.hits = hits
        self.ended = False
        self.secret_numbers: set[int] | None = None

    @property
    def scope(self) -> "Scope":
        return self


class Line:
    """The C recorder's line probe, for a function that was pickled in a process which had it."""

    def __init__(self, identifier: int) -> None:
        self.id = identifier

    def __neg__(self) -> int:
        zero: int = _get().hits[self.id]
        return zero


class Call:
    __slots__ = ("begun", "hits", "id", "outer", "result", "scope", "symbol")
    begun: tuple[Any, ...]  # as `__exit__` unpacks it
    hits: dict[int, int]
    id: int
    outer: "Call | Scope | None"  # the position to go back to; None while it is not running
    result: Summary
    scope: Scope
    symbol: int

    __enter__ = tuple  # does nothing, without the cost of a Python frame

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        try:
            duration = clock()
            parent, caller, suspends, shape, first, second, others, allocated, start = self.begun
            duration -= start
            if _allocated is not None:
                allocated = max(-(1 << 31), min(_allocated()[0] - allocated, (1 << 31) - 1))
            outer, self.outer = self.outer, None
            # The collector may close a generator or coroutine in somebody else's context.
            if outer is not None and (not suspends or _get() is self):  # noqa: SIM102
                if not (_collecting_thread and collecting()):
                    _set(outer)
            scope = self.scope
            if error is None:
                outcome = RETURNED
                tag, result = self.result
            else:
                tag = layout.ERROR
                outcome, result = _hooks.note_error(self, error, traceback)
            if shape.longer[tag] is None:
                shape.longer[tag] = _new_shape(*shape.tags, tag)
            shape = shape.longer[tag]
            pack = shape.pack
            # Spelled out twice, because a call with `*` takes much longer.
            if others:
                record = pack(
                    outcome, shape.all_tags, self.id, parent, scope.number, allocated,
                    self.symbol, caller, start, duration, first, second, *others, result,
                )  # fmt: skip
            else:
                record = pack(
                    outcome, shape.all_tags, self.id, parent, scope.number, allocated,
                    self.symbol, caller, start, duration, first, second, result,
                )  # fmt: skip
            append(record)
            if scope.ended:
                _hooks.note_late_lines(scope)
        except (RecursionError, MemoryError):  # any other is from the app's signal handler
            _header[DROPPED] += 1


class Site:
    """One function of the user's. It sits among the constants of that function's code."""

    __slots__ = ("opening", "suspends", "symbol")

    def __init__(self, symbol: int, suspends: bool, opening: int) -> None:
        self.symbol = symbol
        self.suspends = suspends
        self.opening = opening  # its first line, which has no probe of its own; or 0

    def enter(self, first: Any = _NOTHING, second: Any = _NOTHING, *others: object) -> Call:
        outer = _get()
        scope = outer.scope
        if scope.ended:
            try:  # noqa: SIM105 (suppress() needs the stack that has just run out)
                outer = _hooks.inherit(outer)
            except RecursionError:
                pass
            scope = _outside if outer.scope.ended else outer.scope
        if self.opening:
            scope.hits[self.opening]
        try:
            tag1, first = _NO_VALUE if first is _NOTHING else _summarise(first, scope)
            tag2, second = _NO_VALUE if second is _NOTHING else _summarise(second, scope)
            shape = _SHAPES[tag1][tag2]
            if others:
                shape, others = _summarise_others(shape, others, scope)
        except RecursionError:
            shape, first, second, others = _SHAPES[ABSENT][ABSENT], 0, 0, ()
        call = Call()
        call.id = next(_ids)
        call.symbol = self.symbol
        call.outer = outer
        call.scope = scope
        call.hits = scope.hits
        if _collecting_thread and collecting():
            call.result = _NO_VALUE
        else:
            call.result = _NONE
            _set(call)
        allocated = 0 if _allocated is None else _allocated()[0]
        call.begun = (
            outer.id, outer.symbol, self.suspends, shape, first, second, others, allocated, clock()
        )  # fmt: skip
        return call

    def result(self, value: T) -> T:
        call = _get()
        if call.symbol == self.symbol:
            try:
                call.result = _summarise(value, call.scope)
            except RecursionError:
                call.result = _NO_VALUE
        return value

    def secret_result(self, value: T) -> T:
        self.result(value if value is None or type(value) is bool else _hidden)
        return value

    def pause(self, value: T) -> T:
        """A generator yields: its consumer is the current call again."""
        call = _get()
        if call.symbol == self.symbol and call.outer is not None and not collecting():
            _set(call.outer)
            call.outer = None
        return value

    def resume(self, call: Any, sent: T) -> T:
        """`call` is the position from before the yield, kept on the generator's own stack."""
        if call.symbol == self.symbol and call.outer is None and not collecting():
            call.outer = outer = _get()
            scope = outer.scope
            if scope.number and not scope.ended:
                call.scope, call.hits = scope, scope.hits
            _set(call)
        return sent
