"""What vinv must know of one agent's headless command line."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

Access = Literal["read", "edit"]  # of the files in its working folder; never of commands
Event = dict[str, Any]


@dataclass(frozen=True)
class Ending:
    succeeded: bool
    text: str  # its answer, or else what went wrong


NO_FINAL_EVENT = Ending(False, "")


@dataclass(frozen=True)
class Adapter:
    name: str
    program: str
    package: str  # how to install it
    arguments: dict[Access, tuple[str, ...]]
    ending: Callable[[list[Event]], Ending]
    logged_out: tuple[str, ...]  # phrases in its output that mean so


def events_in(lines: Iterable[str]) -> list[Event]:
    events = []
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                events.append(event)
    return events


def of_type(events: Iterable[Event], *types: str) -> list[Event]:
    return [event for event in events if event.get("type") in types]


def text_at(event: object, *keys: str) -> str:
    for key in keys:
        event = event.get(key) if isinstance(event, dict) else None
    return "" if event is None else str(event)


def result_event(events: list[Event]) -> Ending:
    """The final event that Claude Code and Cursor share."""
    for result in of_type(events, "result")[-1:]:
        succeeded = result.get("subtype") == "success" and not result.get("is_error")
        return Ending(succeeded, text_at(result, "result") or text_at(result, "errors"))
    return NO_FINAL_EVENT
