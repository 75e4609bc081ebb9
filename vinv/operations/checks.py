"""Test results that an agent reports. Kept apart from findings, which vinv has observed."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec
from anyio import to_thread

from vinv.ledger.ledger_reader import read_journal
from vinv.messages.checks import Check, CheckRun, CheckSummary, Ingested
from vinv.operations import journal
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace

JOURNAL = "checks"
CheckKey = tuple[str | None, str, str]


async def ingest_run(workspace: Workspace, checks: Sequence[Check], source: str) -> Ingested:
    earlier = await to_thread.run_sync(_runs, workspace)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    run = CheckRun(redact.text(source), now, tuple(map(_redacted, checks)))
    await journal.append(workspace, JOURNAL, run)
    passed_before = {key: check.passed for key, check in _latest(earlier).items()}
    changed = [
        check
        for key, check in _latest([run]).items()
        if check.passed != passed_before.get(key, True)
    ]
    return Ingested(
        recorded=len(run.checks),
        newly_failing=tuple(check for check in changed if not check.passed),
        newly_passing=tuple(check for check in changed if check.passed),
        totals=_summary([*earlier, run]),
    )


def summary(workspace: Workspace) -> CheckSummary:
    return _summary(_runs(workspace))


def _runs(workspace: Workspace) -> list[CheckRun]:
    return read_journal(workspace, JOURNAL, CheckRun)


def _redacted(check: Check) -> Check:
    fields = msgspec.structs.asdict(check).items()
    texts = {name: redact.text(value) for name, value in fields if isinstance(value, str)}
    return msgspec.structs.replace(check, **texts)


def _latest(runs: Iterable[CheckRun]) -> dict[CheckKey, Check]:
    return {(c.service, c.endpoint, c.name): c for run in runs for c in run.checks}


def _summary(runs: Sequence[CheckRun]) -> CheckSummary:
    checks = _latest(runs).values()
    failing = tuple(check for check in checks if not check.passed)
    return CheckSummary(
        runs=len(runs),
        endpoints=len({(check.service, check.endpoint) for check in checks}),
        passed=len(checks) - len(failing),
        failed=len(failing),
        failing=failing,
    )
