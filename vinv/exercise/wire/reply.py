import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from vinv.messages.case import Json
from vinv.messages.feedback import Feedback, Stack

Outcome = Literal["answered", "dropped", "timeout", "unreachable", "not-sent"]


@dataclass(repr=False)
class Reply:
    """How one request ended. It may hold tokens: never store or log one."""

    outcome: Outcome
    detail: str = ""
    status: int = 0  # 0 if no status line came
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    cookies: list[str] = field(default_factory=list)  # each Set-Cookie header
    body: bytes = b""
    truncated: bool = False  # still flowing when the cap on size or time was reached
    seconds: float = 0.0
    feedback: Feedback | None = None
    stack: Stack | None = None  # where the app last was, on a time-out
    denied: bool = False  # 401, 403 or a redirect to a login page; the runner decides

    def __repr__(self) -> str:
        return f"<Reply {self.outcome} {self.status or self.detail}>"

    @property
    def normal(self) -> bool:
        if self.outcome != "answered" or self.status >= 400 or self.denied:
            return False
        fault = self.feedback and self.feedback.fault
        return not (fault and fault.escaped and not fault.deliberate)

    @property
    def is_cut_off(self) -> bool:
        """The connection failed or closed early, so the app may have died."""
        return self.outcome in ("dropped", "unreachable")

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def location(self) -> str:
        return self.headers.get("location", "")

    @cached_property
    def text(self) -> str:
        return self.body.decode("utf-8", "replace")

    @property
    def is_json(self) -> bool:
        return self._parsed[0]

    @property
    def json(self) -> Json:
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[bool, Json]:
        # Some apps serve JSON as text or HTML; a bare number there is more likely just text.
        if "json" not in self.media_type and not self.body.startswith((b"{", b"[")):
            return False, None
        try:
            return True, json.loads(self.body)
        except (ValueError, RecursionError):
            return False, None
