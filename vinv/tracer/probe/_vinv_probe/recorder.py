"""Chooses the recorder, and holds the process's place in its spool."""

import collections
import copyreg
import gc
import importlib
import os
import sys
from _weakref import ref
from binascii import crc32
from collections.abc import Iterable
from contextvars import Context, ContextVar
from itertools import islice
from json import JSONEncoder
from json.encoder import encode_basestring_ascii
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import binary, config, layout, redact, safe
from .segments import Segments


def _choose() -> Any:
    native = None if config.python_recorder or config.allocations else binary.load()
    return native or importlib.import_module(".pure", __package__)


if TYPE_CHECKING:
    from . import pure

    core = pure
    _Base = pure.Scope
else:
    core = _choose()
    _Base = core.Scope

NATIVE = core.__name__.endswith("._native")

# What running out of stack or memory, or Python's shutting down, does to the probe. Anything else
# on a busy path was raised by one of the app's signal handlers, and must reach the app.
OWN_FAULTS = (RuntimeError, MemoryError, TypeError, AttributeError, NameError, ImportError)

_ERRORS_PER_RUN = 16
_ERRORS_PER_LINE = 4  # outside runs
_RECENT_SECRETS = 256
_LONGEST_NAME = 300
to_json = JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Scope(_Base):
    feedback = False
    last_error = 0  # the id of the exception last seen, which is not kept alive for it
    errors_written = 0
    logs_written = 0
    secrets: "collections.deque[str] | tuple[()]" = ()

    def keep_secret(self, value: Any) -> None:
        """Redact `value` from whatever this run writes."""
        if safe.is_collection(value):
            for member in filter(safe.is_scalar, list(islice(value, 16))):
                self.keep_secret(member)
        text = redact.as_secret(value)
        if text is None or text in self.secrets:
            return
        if isinstance(self.secrets, tuple):
            self.secrets = collections.deque(maxlen=_RECENT_SECRETS)
        self.secrets.append(text)
        if type(value) is int:
            if self.secret_numbers is None or len(self.secret_numbers) > _RECENT_SECRETS:
                self.secret_numbers = set()
            self.secret_numbers.add(value)

    def known_secrets(self) -> list[str]:
        return [*self.secrets, *OUTSIDE.secrets]

    def note_exception(self, error: BaseException) -> None:
        """A run with feedback keeps it."""


class _LinesOutsideRuns(dict[int, int]):
    def __missing__(self, line: int) -> int:
        self[line] = 0
        try:
            announce(None, [line])
        except OWN_FAULTS:
            self.pop(line, None)
        return 0


OUTSIDE = Scope(0, _LinesOutsideRuns())
UNKNOWN = Scope(0, OUTSIDE.hits)  # a new thread or greenlet, until `origin` has been asked
UNKNOWN.ended = True
HIDDEN = object()  # stands in for an argument with a sensitive name

# The innermost traced call, or else the scope. Both have `id`, `symbol`, `scope` and `hits`.
_variable: ContextVar[Any] = ContextVar("vinv", default=UNKNOWN)
now = core.adopt(_variable)
origins: list[Any] = []  # functions that say where this thread or greenlet was started, or None

_segments = Segments(core)
_unannounced: list[bytes] = []
_type_ids: dict[int, int] = {}
_type_watchers: dict[int, object] = {}
_named_types: set[int] = set()
_errors_at: collections.Counter[tuple[int, int]] = collections.Counter()


def position() -> Any:
    at = now.get()
    return Hooks.inherit(at) if at is UNKNOWN else at


def position_in(context: Context) -> Any:
    """Where some other thread or greenlet is, or None."""
    return core.position_of(context.get(_variable))


def live_scope(at: Any) -> Scope:
    scope: Scope = at.scope
    return OUTSIDE if scope.ended else scope


def emit(event: list[object]) -> None:
    """Write one of `vinv.messages.tracing.Event`, given as its name and then its fields."""
    core.append(_encode(event, ()))


def announce(event: list[object] | None, lines: Iterable[int] = ()) -> None:
    """Write something that is said only once, now or else when there is room again."""
    record = _encode(event, lines)
    if not core.append(record):
        _unannounced.append(record)


def _encode(event: list[object] | None, lines: Iterable[int]) -> bytes:
    text = to_json(event).encode("utf-8", "replace") if event else b""
    return core.encode_event(text, list(lines))


class Hooks:
    """The recorders' slow paths."""

    @staticmethod
    def make_room(needed: int) -> bool:
        try:
            if not _segments.make_room(needed):
                return False
        except OWN_FAULTS:  # Python is shutting down
            return False
        while _unannounced:
            record = _unannounced.pop()
            if not core.append(record):
                _unannounced.append(record)
                break
        return True

    @staticmethod
    def inherit(at: Any) -> Any:
        if at is not UNKNOWN:
            return at
        try:
            for origin in origins:
                found = origin()
                if found is not None:
                    return found
        except OWN_FAULTS:
            pass
        return OUTSIDE

    @staticmethod
    def escape_name(name: str) -> bytes:
        """A run's name, as it goes between the quotes of a JSON string."""
        return encode_basestring_ascii(name[:_LONGEST_NAME])[1:-1].encode()

    @staticmethod
    def name_type(kind: type) -> int:
        try:
            name, key = safe.qualified_name(kind), id(kind)
            type_id = crc32(name.encode("utf-8", "replace")) or 1
            # Classes must stay collectable, and another may then get the same address.
            _type_watchers[key] = ref(kind, _Forget(key))
            _type_ids[key] = type_id
            if type_id not in _named_types:
                _named_types.add(type_id)
                announce(["TypeName", type_id, name])
        except OWN_FAULTS:
            return 0
        return type_id

    @staticmethod
    def note_error(call: Any, error: BaseException, traceback: TracebackType) -> tuple[int, int]:
        """The outcome and the result of a call that `error` has left."""
        kind, line = type(error), traceback.tb_lineno or 0
        summary = line << 32 | (_type_ids.get(id(kind)) or Hooks.name_type(kind))
        if not issubclass(kind, Exception):
            return layout.INTERRUPTED, summary
        scope = live_scope(call)
        if scope.last_error != id(error) or not _left_traced_code(traceback):
            scope.last_error = id(error)
            try:
                _write_error(call, scope, error, traceback)
            except (*OWN_FAULTS, ValueError):
                pass
        return layout.RAISED, summary

    @staticmethod
    def note_late_lines(scope: Scope) -> None:
        """A call outlived its run, whose lines were written when it ended."""
        for line in list(scope.hits)[scope.lines_written :] if scope.number else ():
            OUTSIDE.hits[line]


class _Forget:
    def __init__(self, key: int) -> None:
        self.key, self.tables = key, (_type_ids, _type_watchers)
        self.forget_types = core.forget_types

    def __call__(self, _: object) -> None:
        for table in self.tables:
            table.pop(self.key, None)
        self.forget_types()


def site_of(code: Any) -> Any:
    """The `Site` of a traced function's code, or None."""
    for constant in code.co_consts:
        if type(constant) is core.Site:
            return constant
    return None


def _left_traced_code(traceback: TracebackType) -> bool:
    inner = traceback.tb_next
    while inner is not None and site_of(inner.tb_frame.f_code) is None:
        inner = inner.tb_next
    return inner is not None


def _write_error(call: Any, scope: Scope, error: BaseException, traceback: TracebackType) -> None:
    scope.note_exception(error)
    line = traceback.tb_lineno or 0
    if scope is OUTSIDE:
        _errors_at[call.symbol, line] += 1
        if _errors_at[call.symbol, line] > _ERRORS_PER_LINE:
            return
    else:
        scope.errors_written += 1
        if scope.errors_written > _ERRORS_PER_RUN:
            return
    secrets = scope.known_secrets() + safe.secrets_among(dict(traceback.tb_frame.f_locals))
    message = redact.text(safe.plain_message(error), secrets)
    name = safe.type_name(type(error))
    emit(["Raised", scope.number, call.id, call.symbol, line, name, message])


def _leave_parents_spool() -> None:
    global _segments
    core.detach()
    _segments = Segments(core)
    now.set(OUTSIDE)


def _current_position_variable() -> ContextVar[Any]:
    return now


def _pickle_variable(variable: ContextVar[Any]) -> Any:
    if variable is not now:
        return variable.__reduce_ex__(2)
    return _current_position_variable, ()


def _rebuild_site(symbol: int, suspends: bool, opening: int = 0) -> Any:
    return core.Site(symbol, suspends, opening)


def _rebuild_line(identifier: int) -> Any:
    return core.Line(identifier)


core.configure(OUTSIDE, HIDDEN, _type_ids, config.hash_key, Hooks)
now.set(OUTSIDE)
# Until 3.12 the collector can start inside anyone's `ContextVar.set`. A finalizer that then sets
# another variable frees the mapping being copied, and the interpreter crashes.
if sys.version_info < (3, 12):
    gc.callbacks.append(core.note_collection)
os.register_at_fork(after_in_child=_leave_parents_spool)
# cloudpickle and dill send a function's constants to other processes.
copyreg.pickle(type(now), _pickle_variable)
copyreg.pickle(core.Line, lambda line: (_rebuild_line, (line.id,)))
copyreg.pickle(core.Site, lambda site: (_rebuild_site, (site.symbol, site.suspends, site.opening)))
