"""Makes one call, and describes what came of it. See `Outcome` in `vinv.messages.campaign`."""

import contextlib
import dataclasses
import dis
import functools
import importlib
import inspect
import itertools
import os
import re
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, TracebackType
from typing import Any

from . import fence

ROOT = os.path.realpath(os.getcwd()) + os.sep  # a worker starts at the top of the copy
MOST_ITEMS = 200  # taken from an iterator, which may be endless
_LONGEST_VALUE = 4000
_LONGEST_ARGUMENT = 60
_MOST_FRAMES = 12
_DEEPEST = 6
_RAISE = dis.opmap["RAISE_VARARGS"]
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")

Namespace = dict[str, Any]


def probe(module: str) -> Any:
    """One of the tracer's modules, whose package has another name in this interpreter."""
    return importlib.import_module(f"_vinv_probe.{module}")


def may_be_secret(value: object) -> bool:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    redact = probe("redact")
    return isinstance(text, str) and len(text) >= 12 and redact.MARK in redact.text(text)


def call(setup: str, expression: str) -> dict[str, Any]:
    try:
        namespace = prepare(setup)
    except BaseException as error:
        return {"state": "unprepared", "raised": describe(error)}
    return outcome(expression, namespace)


def prepare(setup: str) -> Namespace:
    namespace: Namespace = {"__name__": "probe"}
    exec(setup, namespace)
    return namespace


def outcome(expression: str, namespace: Namespace) -> dict[str, Any]:
    try:
        value = finish(eval(expression, namespace))
    except BaseException as error:
        return {"state": "raised", "raised": describe(error)}
    return {"state": "returned", "value": show(value)}


def finish(value: Any) -> Any:
    """Runs what a call put off: a generator is consumed, and a coroutine awaited."""
    if inspect.iscoroutine(value) or inspect.isasyncgen(value):
        import asyncio

        return asyncio.run(_awaited(value))
    if isinstance(value, Iterator) and not hasattr(value, "read"):
        return list(itertools.islice(value, MOST_ITEMS))
    return value


async def _awaited(value: Any) -> Any:
    if inspect.iscoroutine(value):
        return await value
    items = []
    async for item in value:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return items


def show(value: object, most: int = _LONGEST_VALUE) -> str:
    """A repr that is the same in any process."""
    try:
        return printable(_ADDRESS.sub("", _shown(value, _DEEPEST))[:most])
    except Exception:
        return f"<{type(value).__name__}>"


def _shown(value: Any, depth: int) -> str:
    def each(values: Any) -> list[str]:
        return [_shown(item, depth - 1) for item in itertools.islice(values, MOST_ITEMS)]

    kind = type(value)
    if depth == 0:
        return "..."
    if kind in (set, frozenset) and value:
        return "{" + ", ".join(sorted(each(value))) + "}"
    if kind is list:
        return "[" + ", ".join(each(value)) + "]"
    if kind is tuple:
        return "(" + ", ".join(each(value)) + ",)"[len(value) != 1 :]
    if kind is dict:
        pairs = zip(each(value), each(value.values()), strict=True)
        return "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.repr]
        fields = (f"{name}={_shown(getattr(value, name), depth - 1)}" for name in names)
        return f"{kind.__name__}({', '.join(fields)})"
    return repr(value)


def printable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def own_file(filename: str) -> str | None:
    """Its path in the repo, if it is the project's own."""
    if not filename.startswith(ROOT) or "-packages/" in filename:
        return None
    return filename[len(ROOT) :]


def frame_record(frame: FrameType, line: int) -> dict[str, Any]:
    """A `Frame`. Its arguments are as they stand now."""
    code = frame.f_code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    present = [n for n in names if n in frame.f_locals and n not in ("self", "cls", ".0")]
    values = {name: show(frame.f_locals[name], _LONGEST_ARGUMENT) for name in present[:6]}
    for name in values.keys() & _assigned(code):
        values[name] += " (at the failure)"
    return {
        "file": own_file(code.co_filename),
        "line": line,
        "symbol": f"{frame.f_globals.get('__name__')}.{getattr(code, 'co_qualname', code.co_name)}",
        "values": values,
    }


@functools.cache
def _assigned(code: CodeType) -> set[str]:
    """An argument among these may no longer be what was passed."""
    names: set[str] = set()
    for each in dis.get_instructions(code):
        if each.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            # Since 3.13, one instruction can store a name and then store or load a second.
            both = each.argval if isinstance(each.argval, tuple) else (each.argval,)
            names.update(both[: each.opname.count("STORE")])
    return names


def own_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    walked = traceback.walk_tb(error.__traceback__)
    return [(frame, line) for frame, line in walked if own_file(frame.f_code.co_filename)]


def innermost(error: BaseException) -> TracebackType:
    entry = error.__traceback__
    assert entry is not None
    while entry.tb_next is not None:
        entry = entry.tb_next
    return entry


def by_statement(error: BaseException) -> bool:
    """Whether a `raise` or an `assert` made it, in anyone's code."""
    entry = innermost(error)
    return entry.tb_frame.f_code.co_code[entry.tb_lasti] == _RAISE


def is_deliberate(error: BaseException) -> bool:
    own = own_file(innermost(error).tb_frame.f_code.co_filename) is not None
    return isinstance(error, SystemExit) or (own and by_statement(error))


def is_blocked(error: BaseException | None) -> bool:
    for _ in range(_DEEPEST):
        if error is None or fence.is_refusal(error):
            break
        error = error.__cause__ or error.__context__
    return error is not None and fence.is_refusal(error)


def is_documented(error: BaseException, *more: str) -> bool:
    """Whether a docstring on the way, or one of `more`, names its class or a near ancestor."""
    names = [kind.__name__ for kind in type(error).__mro__ if not issubclass(Exception, kind)]
    texts = [*more, *(text for frame, _ in own_frames(error) for text in _docstrings(frame))]
    return any(name in text for text in texts for name in names)


def _docstrings(frame: FrameType) -> Iterator[str]:
    code: CodeType = frame.f_code
    # Before 3.14, the first constant of a function is its docstring or None.
    has_doc = sys.version_info < (3, 14) or code.co_flags & 0x4000000
    if has_doc and code.co_consts and isinstance(code.co_consts[0], str):
        yield code.co_consts[0]
    if code.co_name in ("__init__", "__new__") and code.co_argcount:
        yield type(frame.f_locals.get(code.co_varnames[0])).__doc__ or ""


def message_of(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        return printable(_ADDRESS.sub("", str(error)[:_LONGEST_VALUE]))
    return ""


def describe(error: BaseException) -> dict[str, Any]:
    """A `Raised`."""
    return {
        "exception": type(error).__name__,
        "message": message_of(error),
        "frames": [frame_record(*place) for place in own_frames(error)[-_MOST_FRAMES:]],
        "bases": [kind.__name__ for kind in type(error).__mro__[:-1]],
        "deliberate": is_deliberate(error),
        "documented": is_documented(error),
        "blocked": is_blocked(error),
    }
