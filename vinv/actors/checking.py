"""The exerciser's shorter jobs. They keep no cursor: after a crash they begin again."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from vinv.actors import targets
from vinv.actors.assignment import Assignment
from vinv.actors.exploring import new_seed
from vinv.actors.names import DRAIN_S, TRACER
from vinv.actors.remote import REMOTE_SERVICE, remote_target
from vinv.analysis import observed
from vinv.analysis.ingest import new_capture
from vinv.exercise.bank.regress import regress as replay_bank
from vinv.exercise.passes import plan_pass
from vinv.exercise.replay import replay as replay_finding
from vinv.exercise.target import Target
from vinv.ledger.ledger_reader import (
    REGRESS_JOURNAL,
    read_findings,
    read_latest_report,
    read_memory,
)
from vinv.messages import orders
from vinv.messages.bank import Skipped
from vinv.messages.control import Drain
from vinv.messages.errors import NO_SERVICE, VinvError
from vinv.messages.exploration import PassOrder, Progress, ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.outcomes import LatestRegress, Plans, Regressions
from vinv.messages.probe import CODE
from vinv.messages.service import ServiceReport
from vinv.workspace.settings import load_settings


def plan(assignment: Assignment, order: orders.Plan) -> Plans:
    settings = load_settings(assignment.workspace)
    pass_order = PassOrder(settings.budget, new_seed(order.seed), settings.ignore)
    if order.remote:
        remote = remote_target(assignment, order.remote, order.service)
        return Plans((ServiceReport(REMOTE_SERVICE, "served"),), (plan_pass(remote, pass_order),))
    served = list(_serving(assignment, "plan", order.service))
    return Plans(
        tuple(service for service, _ in served),
        tuple(plan_pass(target, pass_order) for _, target in served if target),
    )


def replay(assignment: Assignment, order: orders.Replay) -> ReplayResult:
    (finding,) = (f for f in read_findings(assignment.workspace) if f.id == order.finding)
    if finding.advice:
        raise VinvError(
            f"{finding.id} is advice, so there is no failure to repeat.",
            "`vinv profile` measures it again.",
        )
    if finding.probe:
        from vinv.actors.campaigning import replay_probe

        return replay_probe(assignment, finding)
    if finding.case is None:
        raise VinvError(
            f"{finding.id} was seen under `vinv trace`, so vinv has no requests to repeat.",
            "Trace the same command again.",
        )
    if finding.service == REMOTE_SERVICE:
        raise VinvError(
            f"{finding.id} was found in a service that vinv did not start, and cannot reset.",
            f"Run `vinv run --base-url` again, or the lines in `vinv findings {finding.id}`.",
        )
    ((service, target),) = _serving(assignment, "replay", finding.service)
    if target is None:
        return ReplayResult("could-not-check", f"{service.name} did not start. {service.reason}")
    result = replay_finding(target, finding)
    if result.outcome == "gone" and finding.repeats == "unconfirmed":
        return ReplayResult(
            "could-not-check",
            "Its steps pass, but were never seen to fail from a clean state, and may lack one. "
            "Run `vinv run --once` with a larger --budget.",
        )
    if result.outcome != "could-not-check":
        now = replace(finding, state="fixed" if result.outcome == "gone" else "open")
        if finding.repeats == "unconfirmed" and result.finding and result.finding.id == finding.id:
            now = replace(now, repeats="confirmed")
        assignment.commit(findings=(now,) if now != finding else ())
    if today := result.finding:
        today = replace(today, case=finding.case, reproduce=finding.reproduce)
        if today.id == finding.id:
            today = replace(today, cause=finding.cause, repeats=now.repeats)
        result = replace(result, finding=today)
    return result


def regress(assignment: Assignment, order: orders.Regress) -> Regressions:
    workspace = assignment.workspace
    services, results, unreached = [], [], []
    probed = [f for f in read_findings(workspace) if f.probe and order.service in (None, f.service)]
    for service, target in _serving_if_any(assignment, order.service, needed=not probed):
        services.append(service)
        memory = read_memory(workspace, service.name)
        if target:
            pulse = assignment.pulse(Progress(service.name, "replaying the bank"))
            results.append(replay_bank(target, memory.bank, service=service.name, pulse=pulse))
            if order.accept:
                assignment.commit(memory=replace(memory, bank=results[-1].accepted))
        elif service.state != "served":
            unreached.append(Skipped(service.name, "the service did not start"))
    if probed:
        from vinv.actors.campaigning import regress_probes

        results.append(regress_probes(assignment, probed, accept=order.accept))
    if order.service is None and (latest := read_latest_report(workspace)):
        missing = {s.name for s in latest.services} - {
            REMOTE_SERVICE,
            CODE,
            *(s.name for s in services),
        }
        unreached += [Skipped(name, "the service is no longer found") for name in sorted(missing)]
    outcome = Regressions(
        services=tuple(services),
        diffs=tuple(diff for result in results for diff in result.diffs),
        unchanged=sum(result.unchanged for result in results),
        skipped=(*unreached, *(skipped for result in results for skipped in result.skipped)),
        identities=tuple(identity for result in results for identity in result.identities),
        accepted=order.accept,
    )
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    assignment.keep_latest(REGRESS_JOURNAL, LatestRegress(outcome, finished))
    return outcome


def observe(assignment: Assignment, order: orders.Observe) -> tuple[Finding, ...]:
    workspace = assignment.workspace
    assignment.tell(TRACER, Drain(order.capture), 10 * DRAIN_S)
    known = {finding.id: finding for finding in read_findings(workspace)}
    seen = observed.findings(workspace, order.capture)
    # A finding that has a case keeps it: it says more than one that was only seen.
    findings = tuple(
        replace(known[f.id], state="open") if f.id in known and known[f.id].case else f
        for f in seen
    )
    seen_ids = {finding.id for finding in seen}
    unseen = [
        f for f in known.values() if f.state != "fixed" and not f.case and f.id not in seen_ids
    ]
    unseen = [finding for finding in unseen if finding.is_defect and not finding.probe]
    gone = tuple(replace(f, state="fixed") for f in observed.gone(workspace, order.capture, unseen))
    assignment.commit(findings=findings + gone)
    return findings + gone


def _serving_if_any(
    assignment: Assignment, only: str | None, *, needed: bool
) -> Iterator[tuple[ServiceReport, Target | None]]:
    try:
        yield from () if only == CODE and not needed else _serving(assignment, "regress", only)
    except VinvError as error:
        if needed or not error.problem.startswith(NO_SERVICE):
            raise


def _serving(
    assignment: Assignment, label: str, only: str | None
) -> Iterator[tuple[ServiceReport, Target | None]]:
    capture, _ = new_capture(assignment.workspace, label, f"vinv {label}")
    for name in targets.discover(assignment, capture, only):
        yield targets.serve(assignment, name)
