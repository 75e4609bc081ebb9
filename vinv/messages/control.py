"""The messages of the launcher, the services and the tracer, and the tree's status."""

from vinv.messages.base import Message, Record
from vinv.messages.service import ServiceAccess, ServiceReport


class Discover(Message):
    """Stop what is serving and look at the repo afresh. Answered with the services' names."""

    job: int
    capture: str
    service: str | None = None


class Serve(Message):
    """Start a discovered service in a new world. Answered with `Served`."""

    job: int
    service: str


class Served(Record):
    report: ServiceReport
    access: ServiceAccess | None = None  # only for a traced HTTP service


class Reset(Message):
    pass


class Revive(Message):
    """Answered with the `AppExit` that nobody has been told of yet, or None."""


class Tail(Message):
    """Answered with the end of what the app has printed since it last started, redacted."""


class Drain(Message):
    """Answered once all that has been spooled is in the store."""

    finished: str | None = None  # a capture that nothing writes to any more


class ActorStatus(Record):
    name: str
    pid: int | None
    state: str
    restarts: int = 0
    supervisor: str | None = None
    last_exit: str | None = None
    mailbox: int = 0


class TreeStatus(Record):
    running: bool
    actors: tuple[ActorStatus, ...]
    pid: int | None = None
    command: str | None = None
