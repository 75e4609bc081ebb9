"""The state ledger: what vinv wrote to a service that it did not start."""

from typing import Literal

from vinv.messages.base import Record

WriteState = Literal[
    "pending",  # about to be sent; if this is the last word, it may or may not have landed
    "refused",  # the service turned it away
    "applied",  # it changed or removed a record that vinv had planted
    "planted",  # it made a record, which is still there
    "removed",  # the record that it made is gone
    "left",  # it made, or may have made, something that vinv could not remove
]


class Write(Record):
    """Told again, under the same number, each time its state changes."""

    number: int
    method: str
    path: str
    identity: str
    state: WriteState = "pending"
    record: str = ""  # the path of what it made
    detail: str = ""

    @property
    def outstanding(self) -> bool:
        return self.state in ("pending", "planted", "left")
