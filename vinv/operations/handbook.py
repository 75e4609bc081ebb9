"""Writes `.vinv/vinv.md`. It needs no agent, and starts nothing."""

import os

from vinv.analysis.capture import read_captures
from vinv.index.codebase import Codebase
from vinv.index.excerpts import Excerpts
from vinv.index.handbook import handbook
from vinv.ledger.ledger_reader import read_latest_report
from vinv.messages.doctor import ServiceDiagnosis
from vinv.messages.errors import VinvError
from vinv.messages.report import Report
from vinv.services.discovery import preview
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


def write_handbook(workspace: Workspace) -> None:
    report = read_latest_report(workspace) or Report()
    with read_captures(workspace) as captures:
        text = handbook(Codebase(workspace), _services(workspace), report, captures)
    draft = workspace.handbook.with_suffix(f".{os.getpid()}.tmp")
    try:
        draft.write_text(Excerpts(workspace.root).redact(text), "utf-8", "backslashreplace")
        draft.replace(workspace.handbook)
    except OSError as error:
        raise VinvError(
            f"Cannot write {workspace.handbook}: {error.strerror}.", "Make it writable."
        ) from error


def _services(workspace: Workspace) -> list[ServiceDiagnosis]:
    try:
        plans = [found.plan for found in preview(workspace, load_settings(workspace))]
    except VinvError:  # a library has none
        return []
    return [ServiceDiagnosis(p.name, p.kind, p.framework, p.directory, p.decisions) for p in plans]
