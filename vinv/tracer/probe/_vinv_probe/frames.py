"""Stacks and exceptions in the shapes of `Frame` and `Failure`, redacted."""

import functools
import sys
from types import CodeType, FrameType, FunctionType, MethodType, TracebackType
from typing import Any, TypedDict

from . import paths, recorder, redact, safe

_DEEPEST = 40
_MOST_ARGUMENTS = 12
_IS_FUNCTION, _VARARGS, _VARKEYWORDS = 0x01, 0x04, 0x08  # code flags
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")  # frames only until Python 3.12

# By symbol id, filled as modules load.
symbol_names: dict[int, str] = {}
definition_lines: dict[int, int] = {}


class Frame(TypedDict):
    file: str
    line: int
    symbol: str
    values: dict[str, str]


class Failure(TypedDict):
    exception: str
    message: str
    frames: list[Frame]
    raised_in: str


def is_user(code: CodeType) -> bool:
    return is_user_file(code.co_filename)


def is_user_file(filename: str) -> bool:
    return paths.user_path(filename) is not None


def describe_frame(frame: FrameType) -> Frame:
    """One frame of the user's code, where it is now."""
    secrets = recorder.position().scope.known_secrets()
    return _frame(frame.f_code, frame.f_globals, frame.f_lineno or 0, _arguments(frame, secrets))


def describe(function: object) -> Frame | None:
    """Where the user defined `function`, seen through decorators, partials and methods."""
    found = None
    for _ in range(20):
        if type(function) is MethodType:
            function = function.__func__
        elif type(function) is functools.partial:
            function = function.func
        else:
            if type(function) is FunctionType and is_user(function.__code__):
                found = function
            function = safe.fields(function).get("__wrapped__")
    if found is None:
        return None
    code = found.__code__
    site = recorder.site_of(code)
    line = definition_lines.get(site.symbol) if site is not None else None
    return _frame(code, found.__globals__, line or code.co_firstlineno, {})


def failure(error: BaseException, scope: recorder.Scope | None = None) -> Failure:
    stack = _traceback(error.__traceback__)
    secrets = _secrets(stack, scope or recorder.position().scope)
    module = stack[-1][0].f_globals.get("__name__") if stack else ""
    return {
        "exception": safe.type_name(type(error)),
        "message": redact.text(_message(error), secrets),
        "frames": _describe_stack(stack, secrets),
        "raised_in": module if type(module) is str else "",
    }


def calling_line() -> tuple[str, int]:
    """The innermost line of the user's on this thread's stack, or ("", 0)."""
    frame: FrameType | None = sys._getframe(1)
    # Async SQLAlchemy runs its statements in a greenlet, whose stack does not reach the caller.
    greenlet = sys.modules["greenlet"].getcurrent() if "greenlet" in sys.modules else None
    while frame is not None:
        path = paths.user_path(frame.f_code.co_filename)
        if path is not None:
            return path, frame.f_lineno or 0
        frame = frame.f_back
        if frame is None and greenlet is not None and (greenlet := greenlet.parent) is not None:
            frame = greenlet.gr_frame
    return "", 0


def drop_own_frame(error: BaseException) -> None:
    """For a wrapper about to re-raise, so that it stays out of the app's traceback."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next


def _message(error: BaseException) -> str:
    """A library's `__str__` is trusted to explain its own exception. The user's is not run."""
    method = safe.class_attribute(type(error), "__str__")
    if type(method) is FunctionType:
        from_library = not is_user(method.__code__)
    else:  # written in C: only Python's own exceptions print whatever they were given
        from_library = getattr(method, "__objclass__", object).__module__ != "builtins"
    try:
        return str(error) if from_library else safe.plain_message(error)
    except Exception:
        return ""


def _traceback(entry: TracebackType | None) -> list[tuple[FrameType, int]]:
    stack = []
    while entry is not None:
        if not entry.tb_frame.f_code.co_filename.startswith(paths.PROBE_DIR):
            stack.append((entry.tb_frame, entry.tb_lineno or 0))
        entry = entry.tb_next
    return stack


def _secrets(stack: list[tuple[FrameType, int]], scope: recorder.Scope) -> list[str]:
    secrets = scope.known_secrets()
    for frame, _ in [entry for entry in stack if is_user(entry[0].f_code)][-_DEEPEST:]:
        secrets += safe.secrets_among(_variables(frame))
    return secrets


def _variables(frame: FrameType) -> dict[str, Any]:
    # A class body's namespace may be any mapping of the app's, and a module's is not arguments.
    return dict(frame.f_locals) if frame.f_code.co_flags & _IS_FUNCTION else {}


def _describe_stack(stack: list[tuple[FrameType, int]], secrets: list[str]) -> list[Frame]:
    own: list[tuple[FrameType, int]] = []
    for frame, line in stack:
        if own and frame.f_code.co_name in _COMPREHENSIONS and is_user(frame.f_code):
            own[-1] = (own[-1][0], line)
        elif is_user(frame.f_code):
            own.append((frame, line))
    if len(own) > _DEEPEST:
        own = own[: _DEEPEST // 2] + own[-_DEEPEST // 2 :]
    return [_frame(f.f_code, f.f_globals, line, _arguments(f, secrets)) for f, line in own]


def _arguments(frame: FrameType, secrets: list[str]) -> dict[str, str]:
    code, variables = frame.f_code, _variables(frame)
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    names = [n for n in code.co_varnames[:count] if n in variables and n.isidentifier()]
    return {
        name: redact.known(safe.named_summary(name, variables[name]), secrets)
        for name in names[:_MOST_ARGUMENTS]
        if name not in ("self", "cls")
    }


def _frame(code: CodeType, namespace: dict[str, Any], line: int, values: dict[str, str]) -> Frame:
    path = paths.user_path(code.co_filename) or ""
    site = recorder.site_of(code)
    symbol = symbol_names.get(site.symbol) if site is not None else None
    if symbol is None:
        module = paths.module_name(path, namespace.get("__name__"))
        symbol = f"{module}.{getattr(code, 'co_qualname', code.co_name)}"
    return {"file": path, "line": line, "symbol": symbol, "values": values}
