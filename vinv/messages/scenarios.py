"""Cases that an agent wrote, for endpoints that the exerciser could not get into."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.case import Case


class Scenario(Record):
    unit: str
    case: Case


class Attempt(Record):
    service: str
    unit: str
    outcome: Literal["kept", "rejected", "not-written"]
    detail: str = ""


class Scenarios(Record):
    agent: str | None = None  # None when there was nothing to ask for
    attempts: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()
