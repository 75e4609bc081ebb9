"""The job behind `vinv profile`. It keeps no cursor: after a crash it begins again."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from vinv.actors.assignment import Assignment
from vinv.actors.exploring import new_seed
from vinv.ledger.ledger_reader import read_findings, read_memory
from vinv.messages.errors import VinvError
from vinv.messages.exploration import PassOrder, PassResult, Progress
from vinv.messages.finding import Finding
from vinv.messages.orders import Profile
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import PROFILE_JOURNAL, workload_journal
from vinv.messages.report import Report
from vinv.messages.service import ServiceReport
from vinv.services.discovery import NoServiceError, discover
from vinv.waste.advising import Traced, advice_from_captures
from vinv.waste.profiler import Profiled, Profiler
from vinv.workspace.settings import load_settings


def profile(assignment: Assignment, order: Profile) -> Report:
    workspace, started, seed = assignment.workspace, time.monotonic(), new_seed(order.seed)
    settings = load_settings(workspace)
    traced = advice_from_captures(workspace, assignment.pulse(Progress("", "reading captures")))
    plans = _plans(assignment, order, traced)
    end = time.monotonic() + (order.budget_s or settings.budget)
    results = []
    for index, plan in enumerate(plans):
        waiting = sum(each.kind == "http" for each in plans[index:]) or 1
        memory = read_memory(workspace, plan.name)
        share = max(1.0, (end - time.monotonic()) / waiting)
        terms = PassOrder(
            share, seed, settings.ignore, bank=memory.bank, scenarios=memory.scenarios
        )
        results.append(profiled := _profile(assignment, plan, terms))
        if profiled.workload:
            assignment.keep_latest(workload_journal(plan.name), profiled.workload)
    report = replace(_report(results), seconds=round(time.monotonic() - started, 3), seed=seed)
    assignment.commit(findings=_changes(read_findings(workspace), results, traced))
    assignment.keep_latest(PROFILE_JOURNAL, report)
    return report


def _plans(assignment: Assignment, order: Profile, traced: Traced) -> tuple[ServicePlan, ...]:
    workspace = assignment.workspace
    if traced.captures:
        assignment.say(note=f"Read what `vinv trace` recorded: {', '.join(traced.captures)}.")
    if order.captures_only:
        if not traced.captures:
            raise VinvError(
                "There is no capture of today's code to read.",
                "Record one with `vinv trace -- COMMAND`, or leave out --captures-only.",
            )
        return ()
    try:
        settings = load_settings(workspace)
        return discover(workspace, settings, lambda note: assignment.say(note=note), order.service)
    except NoServiceError:
        if not traced.captures:
            raise
        return ()


def _profile(assignment: Assignment, plan: ServicePlan, terms: PassOrder) -> Profiled:
    name = plan.name
    pulses: dict[str, Callable[[], None]] = {}

    def pulse(phase: str) -> None:
        if phase not in pulses:
            pulses[phase] = assignment.pulse(Progress(name, phase))
        pulses[phase]()

    unstarted = PassResult(unchecked=(f"{name} was not profiled.",))
    if plan.refusal:
        return Profiled(ServiceReport(name, "skipped", plan.refusal), unstarted)
    if plan.kind != "http":
        return Profiled(ServiceReport(name, "skipped", "It is not a Python web app."))
    profiler = Profiler(
        assignment.workspace,
        plan,
        terms,
        pulse,
        lambda step: assignment.say(note=f"{name}: {step}"),
    )
    try:
        return profiler.run()
    except VinvError as error:
        return Profiled(ServiceReport(name, "failed", str(error)), unstarted)


def _report(results: list[Profiled]) -> Report:
    return Report(
        services=tuple(
            replace(r.service, limits=r.service.limits + r.result.limits) for r in results
        ),
        units=tuple(unit for r in results for unit in r.result.units),
        requests=sum(r.result.requests for r in results),
        identities=tuple(
            replace(each, service=r.service.name) for r in results for each in r.result.identities
        ),
        unchecked=tuple(note for r in results for note in r.result.unchecked),
    )


def _changes(known: list[Finding], results: list[Profiled], traced: Traced) -> tuple[Finding, ...]:
    """Earlier advice is closed only where it was looked for again. Measured beats estimated."""
    found = {finding.id: finding for finding in traced.findings}
    found |= {finding.id: finding for r in results for finding in r.findings}
    checked = {(r.service.name, *each) for r in results for each in r.checked}

    def was_looked_for(finding: Finding) -> bool:
        if finding.service:
            return (finding.service, finding.kind, finding.unit) in checked
        return finding.symbol in traced.symbols

    gone = [
        replace(finding, state="fixed")
        for finding in known
        if finding.advice and finding.state != "fixed" and finding.id not in found
        if was_looked_for(finding)
    ]
    return (*found.values(), *gone)
