"""A service that the user started, as a target whose writes go to the ledger before the wire."""

import os

from vinv.actors.assignment import Assignment
from vinv.actors.names import LEDGER
from vinv.exercise.remote.target import RemoteTarget
from vinv.ledger.ledger_reader import read_outstanding_writes, writes_journal
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.jobs import Append
from vinv.messages.orders import Remote
from vinv.messages.plan import Credential
from vinv.messages.remote import Write
from vinv.messages.settings import ServiceSettings
from vinv.workspace.settings import load_settings

REMOTE_SERVICE = "base-url"


def remote_target(assignment: Assignment, remote: Remote, service: str | None) -> RemoteTarget:
    workspace, job = assignment.workspace, assignment.job
    if read_outstanding_writes(workspace, job.id):
        raise VinvError(
            "The run was interrupted after it had written to the service, so it was not resumed.",
            "Remove what is listed above, then run it again.",
        )

    def record(write: Write) -> None:
        assignment.tell(LEDGER, Append(writes_journal(job.id), to_json(write)))

    declared = load_settings(workspace).services
    only = next(iter(declared)) if len(declared) == 1 else ""
    settings = declared.get(service or only, ServiceSettings())
    target = RemoteTarget(
        job.unstored,
        allow_remote=remote.allow_remote,
        allow_writes=remote.allow_writes,
        record=record,
        name=REMOTE_SERVICE,
        credentials=_credentials(settings),
        openapi=settings.openapi,
        source_root=str(workspace.root),
    )
    target.check()
    return target


def _credentials(settings: ServiceSettings) -> tuple[Credential, ...]:
    expand = os.path.expandvars
    return tuple(
        Credential(
            expand(login.username),
            expand(login.password),
            {name: expand(value) for name, value in login.headers.items()},
            login.admin,
            source="the settings",
        )
        for login in settings.logins
    )
