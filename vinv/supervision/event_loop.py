"""An asyncio loop for processes that share the user's terminal."""

import asyncio
from typing import Any


def quiet_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(_report_unless_late_wake_up)
    return loop


def _report_unless_late_wake_up(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # anyio's Unix sockets wake a reader that was cancelled in the same turn. Nothing is lost.
    is_refused = isinstance(context.get("exception"), asyncio.InvalidStateError)
    if not (is_refused and "Future.set_result(None)" in context["message"]):
        loop.default_exception_handler(context)
