"""Decide which exception explains how a request ended, and whether it is a defect."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import frames, network, safe
from .handlers import Handler
from .objects import attributes, lineage

if TYPE_CHECKING:
    from .exchange import Exchange, Sighting

# The frameworks' own ways to answer with a status.
_REFUSALS = frozenset(
    {
        "starlette.exceptions.HTTPException",
        "fastapi.exceptions.RequestValidationError",
        "werkzeug.exceptions.HTTPException",
        "django.http.response.Http404",
        "django.http.multipartparser.MultiPartParserError",
        "django.core.exceptions.PermissionDenied",
        "django.core.exceptions.BadRequest",
        "django.core.exceptions.SuspiciousOperation",
        "rest_framework.exceptions.APIException",
        "ninja.errors.HttpError",
        "aiohttp.web_exceptions.HTTPException",
        "tornado.web.HTTPError",
        "tornado.web.Finish",
        "pyramid.httpexceptions.HTTPException",
        "webob.exc.HTTPException",
        "falcon.http_error.HTTPError",
        "falcon.http_status.HTTPStatus",
        "bottle.HTTPResponse",
        "litestar.exceptions.http_exceptions.HTTPException",
    }
)
# A 400 in production, which Flask's debug mode shows as a 500.
_REFUSAL_SHOWN_AS_ERROR = "werkzeug.exceptions.BadRequestKeyError"
_CLIENT_LEFT = frozenset(
    {
        "starlette.requests.ClientDisconnect",
        "uvicorn.protocols.utils.ClientDisconnected",
        "django.http.request.UnreadablePostError",
        "waitress.channel.ClientDisconnected",
        "aiohttp.client_exceptions.ClientConnectionResetError",
        "tornado.iostream.StreamClosedError",
        "asyncio.exceptions.CancelledError",
        "trio.Cancelled",
        "builtins.GeneratorExit",
    }
)
_CONTROL_FLOW = (StopIteration, StopAsyncIteration)
# No app means to answer with one of these, even if its catch-all handler says 200.
_SLIPS = (LookupError, TypeError, AttributeError, NameError, ArithmeticError, RecursionError)
# User code above these only passed the request on.
_DISPATCHERS = (
    "fastapi.routing",
    "starlette.routing",
    "starlette.middleware.",
    "django.core.handlers.",
    "aiohttp.web_middlewares",
    "pyramid.router",
)
_ASYNC_OR_GENERATOR = 0x2A0
_MAX_CHAIN = 20


class Cause(NamedTuple):
    error: BaseException
    traceback: TracebackType | None
    deliberate: bool = False
    escaped: bool = True
    late: bool = False

    @contextlib.contextmanager
    def as_first_seen(self) -> Iterator[BaseException]:
        latest = self.error.__traceback__
        try:
            yield BaseException.with_traceback(self.error, self.traceback)
        finally:
            BaseException.with_traceback(self.error, latest)


def explain(exchange: "Exchange") -> Cause | None:
    seen = [
        sighting
        for sighting in map(_without_group, exchange.sightings)
        if not lineage(type(sighting.error)) & _CLIENT_LEFT
        and not (exchange.client_left and isinstance(sighting.error, OSError))
    ]
    early = [sighting for sighting in seen if not sighting.late]
    late = [s for s in seen if s.late and all(s.error is not e.error for e in early)]
    cause = None
    if exchange.status in (None, 500):
        cause = _behind_server_error(early) if early else _caught_by_the_app(exchange)
    elif early:
        error, traceback, _ = early[-1]
        hidden_slip = exchange.status < 300 and _is_slip(error)
        unhandled = exchange.status < 400 and exchange.crashed
        cause = Cause(error, traceback, deliberate=not (hidden_slip or unhandled))
    if late and (cause is None or cause.deliberate):
        return Cause(late[0].error, late[0].traceback, late=True)
    return cause


def _without_group(sighting: "Sighting") -> "Sighting":
    error = sighting.error
    for _ in range(_MAX_CHAIN):
        if not any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            break
        members = error.exceptions  # type: ignore[attr-defined]
        error = next((m for m in members if not lineage(type(m)) & _CLIENT_LEFT), members[0])
    if error is sighting.error:
        return sighting
    return sighting._replace(error=error, traceback=error.__traceback__)


def _behind_server_error(seen: "list[Sighting]") -> Cause:
    # A refusal or an exception of the app's own, followed by another, broke its error handler.
    first = next((s for s in seen if not _is_answer(s.error)), seen[-1])
    return _traced_back(Cause(first.error, first.traceback))


def _traced_back(cause: Cause) -> Cause:
    error = cause.error
    for _ in range(_MAX_CHAIN):
        behind = error.__cause__ or error.__context__
        if behind is None or not _only_says_500(error):
            break
        error = behind
    if error is not cause.error:
        return Cause(error, error.__traceback__, escaped=False)
    return cause._replace(deliberate=_only_says_500(error) or is_refusal_shown_as_error(error))


def is_refusal_shown_as_error(error: BaseException) -> bool:
    return _REFUSAL_SHOWN_AS_ERROR in lineage(type(error))


def _caught_by_the_app(exchange: "Exchange") -> Cause | None:
    """The last exception that user code caught on its way to answering 500."""
    if exchange.number is None or exchange.status is None:
        return None
    handler = exchange.handler()
    code = handler.code if handler and handler.traced and exchange.entered(handler) else None
    for error in reversed(list(exchange.run.exceptions)[: exchange.caught_before_answer]):
        traceback = error.__traceback__
        if traceback is None or isinstance(error, _CONTROL_FLOW):
            continue
        if lineage(type(error)) & _CLIENT_LEFT:
            continue
        escaped = any(frame.f_code is code for frame in _frames_of(traceback.tb_next))
        if code is None or escaped or _may_be_called_by(traceback.tb_frame, code):
            return _traced_back(Cause(error, traceback, escaped=escaped))
    return None


def _may_be_called_by(frame: FrameType, code: object) -> bool:
    while frame.f_code is not code:
        if frame.f_back is None:
            return bool(frame.f_code.co_flags & _ASYNC_OR_GENERATOR)  # these forget their caller
        frame = frame.f_back
    return True


def _only_says_500(error: BaseException) -> bool:
    """Whether it is `HTTPException(500)` or an app's equivalent, rather than a fault itself."""
    if not _is_answer(error):
        return False
    members: dict[str, Any] = {}
    for kind in reversed(type(error).__mro__):
        members.update(vars(kind))
    members.update(attributes(error))
    for name in ("status_code", "status", "code", "_status_code", "http_status"):
        value = members.get(name)
        if isinstance(value, int | str) and str(value)[:3] == "500":
            return True
    return False


def _is_answer(error: BaseException) -> bool:
    if lineage(type(error)) & _REFUSALS:
        return True
    module = sys.modules.get(type(error).__module__)
    file = vars(module).get("__file__") if module else None
    return isinstance(file, str) and frames.is_user_file(file)


def _is_slip(error: BaseException) -> bool:
    return isinstance(error, _SLIPS) and type(error).__module__ == "builtins"


def _frames_of(traceback: TracebackType | None) -> Iterator[FrameType]:
    while traceback is not None:
        yield traceback.tb_frame
        traceback = traceback.tb_next


def describe(
    cause: Cause, handler: Handler | None, handler_ran: bool, status: int | None
) -> dict[str, Any]:
    """The cause in the shape of `vinv.messages.feedback.Fault`."""
    if cause.deliberate and status is not None and status < 500:
        # Refusals are common, and redacting a message and a stack is slow.
        name = safe.type_name(type(cause.error))
        return {"exception": name, "message": "", "frames": [], "deliberate": True}
    with cause.as_first_seen() as error:
        fault: dict[str, Any] = dict(frames.failure(error))
    path = [frame for frame in _frames_of(cause.traceback) if not _is_ours(frame)]
    in_handler = handler is not None and any(frame.f_code is handler.code for frame in path)
    if handler and handler.frame and not in_handler and not _has_own_frame(path):
        fault["frames"] = [*fault["frames"], handler.frame]
    returned = handler_ran and cause.escaped and not in_handler
    return fault | {
        "escaped": cause.escaped,
        "deliberate": cause.deliberate,
        "after_handler": cause.late or returned,
        "raised_by": path[-1].f_code.co_name if path else "",
        "blocked": network.is_blocked(cause.error),
    }


def _has_own_frame(path: list[FrameType]) -> bool:
    for frame in reversed(path):
        if frames.is_user(frame.f_code):
            return True
        if _module_of(frame).startswith(_DISPATCHERS):
            break
    return False


def _module_of(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if isinstance(name, str) else ""


def _is_ours(frame: FrameType) -> bool:
    return _module_of(frame).startswith(__name__.partition(".web.")[0])
