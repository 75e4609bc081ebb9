"""One HTTP request, from its first hook to its last byte."""

import re
from collections.abc import Callable
from types import TracebackType
from typing import Any, NamedTuple

from .. import runs
from ..runs import Run, end_run, start_run
from . import asked, channel, faults, handlers, mail, stacks
from .hooks import quietly
from .routes import table

REQUEST_HEADER = "x-vinv-request"
DESCRIBE_HEADER = "x-vinv-describe"

_PLAIN_SEGMENT = re.compile(r"[a-z_.-]{0,24}|v\d")
_TURNED_AWAY = (401, 403, 405, 429)
_LOGIN_PAGE = re.compile(r"log_?-?in|sign_?-?in|[?&]next=", re.IGNORECASE)


class Sighting(NamedTuple):
    """An exception as first seen; frameworks extend and clear its traceback afterwards."""

    error: BaseException
    traceback: TracebackType | None
    late: bool  # the response had begun


class Exchange:
    # Most requests never change these, so they are not set one by one.
    location = ""
    target: Any = None  # what the framework will call
    has_framework = False
    inside = True  # the app is running; false while a WSGI server holds the body
    client_left = False
    crashed = False  # an exception reached the server, or the framework's last resort
    caught_before_answer: int | None = None
    inputs: asked.Inputs | None = None
    steered: Any = None  # by a campaign, which marks its requests with negative numbers

    def __init__(self, method: str, path: str, app: Any, number: int | None) -> None:
        self.method = method
        self.path = path
        self.app = app
        self.number = number
        self.status: int | None = None
        self.prefix = ""  # of the mounts passed on the way
        self.template: str | None = None
        self.sightings: tuple[Sighting, ...] = ()
        self._ended = False
        if number is None:
            self.run: Run = start_run(Run, method, None)
            self.run.request = self
            return
        if number < 0:
            self.steered = quietly(_steer, number)
        self.run = runs.begin(method, True, self.steered)
        self.run.request = self
        self.inputs = asked.Inputs()
        stacks.watch(self)

    def routed(self, template: str, target: Any) -> None:
        """The first choice stands: any later one belongs to a request that the app made itself."""
        if self.template is None:
            self.template = self.prefix + template
            self.target = target
            if self.number is not None:
                stacks.add_task(self)  # middleware may have moved the request to another

    def saw(self, error: BaseException) -> None:
        if all(seen.error is not error for seen in self.sightings):
            self.sightings += (Sighting(error, error.__traceback__, self.status is not None),)

    def answered(self, status: int, location: str = "") -> None:
        self.status = status
        self.location = location
        if self.number is not None:
            self.caught_before_answer = len(self.run.exceptions)

    def handler(self) -> handlers.Handler | None:
        if self.template is None and not self.has_framework:
            match = table.find(self.app, self.method, self.path)
            if match is not None:
                self.template, self.target = match
        return None if self.target is None else handlers.resolve(self.target, self.method)

    def end(self) -> None:
        if self._ended:
            return
        self._ended = True
        if self.template and self.number is None and not self.sightings:  # nearly every request
            self.run.request = None
            end_run(
                self.run, self.status == 500, self.status, f"{self.method} {self.template}", None
            )
            return
        cause = quietly(faults.explain, self) if self.sightings or self.status == 500 else None
        if self.template is None:
            quietly(self.handler)
        if self.number is not None:
            stacks.forget(self)
            quietly(self._send_feedback, cause)
        quietly(self._end_run, cause)
        # The run may outlive the request in a task's context; the request's objects must not.
        self.run.request = self.inputs = None
        self.sightings = ()

    def _end_run(self, cause: faults.Cause | None) -> None:
        name = f"{self.method} {self.template or self._path_without_values()}"
        if cause is None or cause.deliberate:
            refused = cause is not None and faults.is_refusal_shown_as_error(cause.error)
            self.run.end(self.status == 500 and not refused, self.status, name)
            return
        with cause.as_first_seen() as error:
            self.run.end(True, self.status or 500, name, error)

    def _path_without_values(self) -> str:
        """A raw path may hold a token, and would make every record a route of its own."""
        segments = self.path.split("/")[:8]
        return "/".join(part if _PLAIN_SEGMENT.fullmatch(part) else "{}" for part in segments)

    def _send_feedback(self, cause: faults.Cause | None) -> None:
        run = self.run
        handler = quietly(self.handler)
        ran = handler is not None and self.entered(handler)
        keys = (quietly(self.inputs.keys, run.lookups) if self.inputs else None) or []
        upload = self.inputs.table if self.inputs else None
        fault = cause and quietly(faults.describe, cause, handler, ran, self.status)
        (channel if self.steered is None else self.steered).send(
            {
                "type": "Feedback",
                "request": self.number,
                "handler": handler.name if handler else None,
                "handler_ran": ran,
                "arms": list(run.arms),
                "comparisons": list(run.comparisons),
                "asked": [key for key in keys if key[0] != asked.COLUMN.location],
                "columns": upload.columns(keys, self.status) if upload else [],
                "fault": fault and fault | {"unhandled": self.crashed},
                "blocked": list(run.blocked),
                "mail": mail.take() if self.steered is None else [],
            }
        )

    def entered(self, handler: handlers.Handler) -> bool:
        if handler.traced:
            return handler.name in self.run.entered
        # A library's handler is not instrumented, so only its answer can tell.
        return self.status not in _TURNED_AWAY and not _LOGIN_PAGE.search(self.location)


def _steer(number: int) -> Any:
    from ..steering.request import Steered

    return Steered(number)


def current() -> Exchange | None:
    run = runs.current()
    return None if run is None else run.request


def starts_request(at_server: bool) -> bool:
    """Whether a hook reached now is the first of a new request.

    A server always starts one, whatever context it inherited from the connection's last request.
    """
    run = runs.current()
    if run is None:
        return True
    outer: Exchange | None = run.request
    if outer is None:
        return not run.is_test
    if not outer.inside and not at_server:
        outer.end()  # its caller never closed the body
        return True
    return at_server


def observer(function: Callable[..., None]) -> Callable[..., None]:
    """Make a hook that runs only during a request, and is given it first."""

    def observe(*args: Any, **kwargs: Any) -> None:
        exchange = current()
        if exchange is not None:
            function(exchange, *args, **kwargs)

    return observe


@observer
def saw_argument(exchange: Exchange, *args: Any, **kwargs: Any) -> None:
    """A hook for any function of a framework that is handed the exception to answer for."""
    for value in (*args, *kwargs.values()):
        if issubclass(type(value), BaseException):
            exchange.saw(value)


@observer
def saw_crash(exchange: Exchange, *args: Any, **kwargs: Any) -> None:
    """A hook for the function that answers for an exception which no handler took."""
    exchange.crashed = True
    saw_argument(*args, **kwargs)


def header_number(value: str | bytes | None) -> int | None:
    return None if value is None else quietly(int, value)
