"""Reads of `ledger.db`. They open it read-only and need no host."""

from typing import TypeVar

import msgspec

from vinv.ledger.ledger_schema import LEDGER
from vinv.ledger.store import damaged, reading
from vinv.messages.codec import from_json
from vinv.messages.episode import Episode
from vinv.messages.finding import Finding
from vinv.messages.jobs import Memory
from vinv.messages.journey import TriedInPass
from vinv.messages.outcomes import LatestRegress
from vinv.messages.remote import Write
from vinv.messages.report import Report
from vinv.workspace.layout import Workspace

T = TypeVar("T")
REGRESS_JOURNAL = "regress"


def read_findings(workspace: Workspace) -> list[Finding]:
    """In the order in which they were first seen."""
    return _documents(workspace, Finding, "SELECT document FROM findings ORDER BY rowid")


def read_episodes(workspace: Workspace) -> list[Episode]:
    """Oldest first, as last saved: `episodes.history` knows which of them were interrupted."""
    return _documents(workspace, Episode, "SELECT document FROM episodes ORDER BY rowid")


def read_revision(workspace: Workspace) -> int:
    with reading(workspace.ledger_db, LEDGER) as db:
        return int(db.execute("SELECT coalesce(max(revision), 0) FROM findings").fetchone()[0])


def read_latest_report(workspace: Workspace) -> Report | None:
    return next(iter(_documents(workspace, Report, "SELECT document FROM latest_report")), None)


def read_memory(workspace: Workspace, service: str) -> Memory:
    query = "SELECT document FROM memories WHERE service = ?"
    return next(iter(_documents(workspace, Memory, query, service)), Memory(service))


def read_journal(workspace: Workspace, journal: str, kind: type[T]) -> list[T]:
    query = "SELECT document FROM journals WHERE journal = ? ORDER BY id"
    return _documents(workspace, kind, query, journal)


def read_journal_end(workspace: Workspace, journal: str) -> int:
    """It changes whenever the journal is added to."""
    query = "SELECT coalesce(max(id), 0) FROM journals WHERE journal = ?"
    with reading(workspace.ledger_db, LEDGER) as db:
        return int(db.execute(query, (journal,)).fetchone()[0])


def tried_journal(service: str) -> str:
    return f"tried/{service}"


def read_tried(workspace: Workspace, service: str) -> TriedInPass | None:
    return next(reversed(read_journal(workspace, tried_journal(service), TriedInPass)), None)


def read_latest_regress(workspace: Workspace) -> LatestRegress | None:
    return next(reversed(read_journal(workspace, REGRESS_JOURNAL, LatestRegress)), None)


def writes_journal(job: int) -> str:
    return f"writes/{job}"


def read_outstanding_writes(workspace: Workspace, job: int) -> list[Write]:
    """What a job planted in a service that vinv did not start, or may have, and did not remove."""
    latest = {write.number: write for write in read_journal(workspace, writes_journal(job), Write)}
    return [write for write in latest.values() if write.outstanding]


def read_latest_writes(workspace: Workspace) -> list[Write]:
    """Of the latest job that wrote to a service that vinv did not start, each as it ended."""
    query = (
        "SELECT document FROM journals WHERE journal ="
        " (SELECT journal FROM journals WHERE journal GLOB 'writes/*' ORDER BY id DESC LIMIT 1)"
        " ORDER BY id"
    )
    return list({write.number: write for write in _documents(workspace, Write, query)}.values())


def _documents(workspace: Workspace, kind: type[T], query: str, *values: str) -> list[T]:
    with reading(workspace.ledger_db, LEDGER) as db:
        try:
            return [from_json(document, kind) for (document,) in db.execute(query, values)]
        except msgspec.DecodeError as error:
            raise damaged(workspace.ledger_db, LEDGER, error) from error
