"""Ties log records to their run: the app's own, and any library's warnings and errors."""

import contextlib
import functools
from typing import Any

from . import frames, recorder, redact, safe
from .imports import when_imported
from .segments import clock

_WARNING = 30
_RECORDS_PER_RUN = 100


def install() -> None:
    when_imported("logging", _watch)


def _watch(logging: Any) -> None:
    plain = logging.Logger.callHandlers

    @functools.wraps(plain)
    def call_handlers(self: object, record: Any) -> None:
        with contextlib.suppress(Exception):
            if record.levelno >= _WARNING or frames.is_user_file(record.pathname):
                _write(record)
        plain(self, record)

    logging.Logger.callHandlers = call_handlers


def _write(record: Any) -> None:
    at = recorder.position()
    scope = recorder.live_scope(at)
    scope.logs_written += 1
    if scope.number and scope.logs_written > _RECORDS_PER_RUN:
        return
    error = record.exc_info[1] if type(record.exc_info) is tuple else None
    failure = None if error is None else frames.failure(error, scope)
    message = redact.text(_message(record.msg, record.args), scope.known_secrets())
    origin = [scope.number, at.id, at.symbol, clock()]
    recorder.emit(["Logged", *origin, record.levelno, str(record.name), message, failure])


def _message(template: object, arguments: Any) -> str:
    """Like `LogRecord.getMessage`, with summaries in place of the app's objects."""
    text = str(_printable(template))
    if type(arguments) is dict and "%(" in text:
        arguments = {key: _printable(value, key) for key, value in arguments.items()}
    elif arguments is not None:
        arguments = tuple(map(_printable, arguments if type(arguments) is tuple else [arguments]))
    try:
        return text % arguments if arguments else text
    except (TypeError, ValueError, KeyError):
        return text


def _printable(value: Any, name: object = None) -> object:
    if type(name) is str and redact.is_sensitive(name):
        return redact.MARK
    if issubclass(type(value), BaseException):
        return safe.plain_message(value)
    return value if safe.is_plain(value) else safe.summary(value)
