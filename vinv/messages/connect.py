"""What `vinv connect` did to each agent's settings."""

from typing import Literal

from vinv.messages.base import Record

Action = Literal["added", "updated", "removed", "unchanged", "left-alone"]


class Registration(Record):
    client: str
    file: str
    action: Action
    detail: str = ""  # why it was left alone, or what the agent still needs from the user
    what: Literal["server", "hook"] = "server"


class Connected(Record):
    command: tuple[str, ...]
    registrations: tuple[Registration, ...]
    dry_run: bool = False
