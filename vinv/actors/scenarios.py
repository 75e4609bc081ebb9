"""Keeps the scenarios that work, and drops those that have stopped working."""

from collections.abc import Sequence

from msgspec.structs import replace

from vinv.actors import targets
from vinv.actors.assignment import Assignment
from vinv.analysis.ingest import new_capture
from vinv.exercise.audition import audition
from vinv.exercise.target import Target
from vinv.ledger.ledger_reader import read_memory
from vinv.messages.codec import from_json
from vinv.messages.errors import VinvError
from vinv.messages.exploration import PassResult, Progress
from vinv.messages.orders import Audition
from vinv.messages.scenarios import Attempt, Scenario
from vinv.workspace.settings import load_settings


def admit(assignment: Assignment, order: Audition) -> tuple[Attempt, ...]:
    workspace, name = assignment.workspace, order.service
    offered = from_json(assignment.job.unstored or "[]", tuple[Scenario, ...])
    capture, _ = new_capture(workspace, "replay", "vinv scenarios")
    targets.discover(assignment, capture, name)
    service, target = targets.serve(assignment, name)
    if target is None:
        raise VinvError(f"{name} did not start. {service.reason}", "See `vinv doctor`.")
    tried = list(zip(offered, _flaws(assignment, target, offered), strict=True))
    memory = read_memory(workspace, name)
    kept = {each.unit: each for each in (*memory.scenarios, *(s for s, flaw in tried if not flaw))}
    assignment.commit(memory=replace(memory, scenarios=tuple(kept.values())))
    return tuple(Attempt(name, s.unit, "rejected" if f else "kept", f) for s, f in tried)


def expire(
    assignment: Assignment, target: Target, scenarios: Sequence[Scenario], result: PassResult
) -> tuple[tuple[Scenario, ...], PassResult]:
    """Those left after a pass. It may only have run out of time, so each gets a try of its own."""
    succeeded = {unit.id for unit in result.units if unit.succeeded}
    ignore = load_settings(assignment.workspace).ignore
    doubted = [s for s in scenarios if s.unit not in succeeded and not ignore.covers_route(s.unit)]
    try:
        flaws = _flaws(assignment, target, doubted) if doubted else []
    except VinvError:  # the app's trouble says nothing about them
        return tuple(scenarios), result
    expired = {scenario.unit: flaw for scenario, flaw in zip(doubted, flaws, strict=True) if flaw}
    notes = tuple(f"The scenario for {unit} has expired: {why}." for unit, why in expired.items())
    kept = tuple(scenario for scenario in scenarios if scenario.unit not in expired)
    return kept, replace(result, limits=result.limits + notes)


def _flaws(assignment: Assignment, target: Target, scenarios: Sequence[Scenario]) -> list[str]:
    pulse = assignment.pulse(Progress(target.access.name, "trying scenarios"))
    return audition(target, scenarios, load_settings(assignment.workspace).ignore, pulse)
