"""An asyncio loop for processes that share the user's terminal."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


def run_quietly(work: Callable[[], Awaitable[T]]) -> T:
    return anyio.run(work, backend_options={"loop_factory": _quiet_loop})


def _quiet_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(_report_unless_late_wake_up)
    return loop


def _report_unless_late_wake_up(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # anyio's Unix sockets wake a reader that was cancelled in the same turn. Nothing is lost.
    is_refused = isinstance(context.get("exception"), asyncio.InvalidStateError)
    if not (is_refused and "Future.set_result(None)" in context["message"]):
        loop.default_exception_handler(context)
