"""Errors that a traced command ran into, as findings."""

import shlex
from collections.abc import Sequence

from vinv.analysis.application import is_test
from vinv.analysis.capture import Capture, read_captures
from vinv.analysis.digest import stable_id
from vinv.analysis.failures import error_of, files_run, may_be_fixed, message_of
from vinv.ledger.traces import FailureRow
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, finding_id
from vinv.messages.tracing import SourceFile
from vinv.workspace.layout import Workspace
from vinv.workspace.source import Source


def findings(workspace: Workspace, capture_id: str) -> tuple[Finding, ...]:
    """One for each origin. A test that merely fails its own assertion is not among them."""
    found: dict[str, Finding] = {}
    source = Source(str(workspace.root))
    with read_captures(workspace) as captures:
        for capture in (c for c in captures if c.row.id == capture_id):
            for failure in capture.stored.failures_by_origin():
                if finding := _finding(capture, source, failure):
                    found.setdefault(finding.id, finding)
    return tuple(found.values())


def gone(workspace: Workspace, capture_id: str, earlier: Sequence[Finding]) -> list[Finding]:
    """Those whose test, script or route ran again, reached their function, and never failed."""
    with read_captures(workspace) as captures:
        return [
            finding
            for capture in captures
            if capture.row.id == capture_id and not capture.gaps
            for finding in earlier
            if _passed(capture, finding) and not _same_source_failed(captures, finding)
        ]


def _passed(capture: Capture, finding: Finding) -> bool:
    if capture.stored.failed_runs(stable_id(finding.unit)) != 0:
        return False
    if finding.file is None or finding.symbol is None:
        return True
    function = capture.function_at(Frame(finding.file, finding.line or 0, finding.symbol))
    if function is None:  # a module's top level, or a function that the fix removed
        return finding.file in capture.files
    if finding.status is None:
        return capture.ran(function)
    callers = (name for s in function.ids for name, _, _ in capture.stored.triggers(s))
    return finding.unit in callers


def _same_source_failed(captures: Sequence[Capture], finding: Finding) -> bool:
    """Then a route has passed only for lack of the input that breaks it."""
    return finding.status is not None and any(
        _unchanged_for(capture, finding.unit)
        for capture in captures
        if capture.stored.failed_runs(stable_id(finding.unit))
    )


def _unchanged_for(capture: Capture, route: str) -> bool:
    return not capture.changed_files or any(
        failure.name == route and not may_be_fixed(capture, failure)
        for failure in capture.stored.failures_by_origin()
    )


def _finding(capture: Capture, source: Source, failure: FailureRow) -> Finding | None:
    error = error_of(failure)
    frames = error.frames if error else ()
    frame = frames[-1] if frames else None
    is_request = failure.status is not None
    if not is_request and (frame is None or is_test(frame.file)):
        return None
    if frame and _fixed_meanwhile(capture, failure, frame):
        return None
    kind = "server-error" if is_request else "crash"
    exception = error.exception if error else None
    version = _version_that_failed(capture, failure, frame) if frame else None
    if version and not capture.sources.matches(version):
        source = Source(None)  # today's lines are not those that failed
    return Finding(
        id=source.fault_id(frame, exception)
        if frame and exception
        else finding_id(kind, failure.name, exception),
        kind=kind,
        unit=failure.name,
        summary=message_of(failure),
        file=frame.file if frame else None,
        line=frame.line if frame else None,
        symbol=frame.symbol if frame else None,
        exception=exception,
        reproduce="" if is_request else _command(capture, failure),
        status=failure.status,
        frames=frames,
        excerpt=source.excerpt(frame.file, frame.line) if frame else (),
    )


def _command(capture: Capture, failure: FailureRow) -> str:
    if failure.name == capture.row.command or "::" not in failure.name:
        return capture.row.command
    return shlex.join(["pytest", failure.name])


def _version_that_failed(capture: Capture, failure: FailureRow, frame: Frame) -> SourceFile | None:
    ran = files_run(failure)
    versions = (f for f in capture.versions if f.path == frame.file and f.id in ran)
    return next(versions, capture.files.get(frame.file))


def _fixed_meanwhile(capture: Capture, failure: FailureRow, frame: Frame) -> bool:
    """Under a reloading server: the file was edited, and the same route has passed through it."""
    failed, function = _version_that_failed(capture, failure, frame), capture.function_at(frame)
    if failed is None or function is None or capture.sources.matches(failed):
        return False
    return any(
        name == failure.name and not failed_runs
        for file, symbol in function.definitions
        if capture.sources.matches(file)
        for name, _, failed_runs in capture.stored.triggers(symbol.id)
    )
