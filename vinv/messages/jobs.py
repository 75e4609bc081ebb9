"""Durable jobs, and the messages of the ledger actor.

A job's order, cursor and result are JSON that only its client and its worker read.
"""

from typing import Literal

from vinv.messages.bank import Bank
from vinv.messages.base import Message, Record
from vinv.messages.codec import from_json
from vinv.messages.episode import Episode
from vinv.messages.exploration import Evidence, Progress
from vinv.messages.finding import Finding
from vinv.messages.report import Report
from vinv.messages.scenarios import Scenario

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class _Tagged(Record):
    type: str


def kind_of(order: bytes) -> str:
    return from_json(order, _Tagged).type


class Job(Record):
    id: int
    epoch: int
    order: bytes
    cursor: bytes | None = None
    quarantined: tuple[str, ...] = ()
    unstored: str = ""


class Memory(Record):
    """What the exerciser keeps about one service between passes."""

    service: str
    evidence: tuple[Evidence, ...] = ()
    bank: Bank = Bank()
    scenarios: tuple[Scenario, ...] = ()


class Failure(Record):
    problem: str
    next_step: str = ""


class Submit(Message):
    """Answered with the job's id. The same order, left unfinished by a dead host, resumes."""

    actor: str
    order: bytes
    unstored: str = ""  # reaches the worker but never the disk, for what may hold a credential


class Cancel(Message):
    job: int


class Claim(Message):
    """Answered with the actor's next `Job` at a new epoch, or None."""

    actor: str


class Commit(Message):
    """Stored whole or not at all. Answered with False if the epoch is no longer the job's."""

    job: int
    epoch: int
    cursor: bytes | None = None
    item: str = ""  # the piece of work that `cursor` is about to start
    findings: tuple[Finding, ...] = ()
    memory: Memory | None = None
    report: Report | None = None  # becomes the latest report
    result: bytes | None = None  # ends the job
    failure: Failure | None = None  # ends the job


class Say(Message):
    """Live progress, which is not stored. Answered with False if the job is no longer running."""

    job: int
    progress: Progress | None = None
    note: str = ""


class Look(Message):
    """Answered with a `JobView`."""

    job: int
    after_revision: int = 0
    after_notes: int = 0


class JobView(Record):
    id: int
    state: JobState
    revision: int = 0
    findings: tuple[Finding, ...] = ()  # those written since `after_revision`, by any job
    notes: tuple[str, ...] = ()
    progress: Progress | None = None
    result: bytes | None = None
    failure: Failure | None = None


class ListJobs(Message):
    """Answered with a `JobActivity` for each unfinished job."""


class JobActivity(Record):
    id: int
    actor: str
    kind: str  # its order's, such as "Explore"
    state: JobState
    progress: Progress | None = None
    note: str = ""  # the latest


class Append(Message):
    """Add a document to one of the ledger's journals."""

    journal: str
    document: bytes
    keep: int | None = None  # only this many of the journal's newest


class SaveEpisode(Message):
    episode: Episode
    findings: tuple[Finding, ...] = ()  # those whose state it has changed


class Wake(Message):
    """Tells a worker that a job may be waiting."""


class Settle(Message):
    """Answered once the worker has put down the job in hand."""


LedgerMessage = Submit | Cancel | Claim | Commit | Say | Look | ListJobs | Append | SaveEpisode
