"""The verifier actor. Its jobs keep no cursor: after a crash, every gate begins again."""

import time

from msgspec.structs import replace

from vinv.actors.assignment import PULSE_S, Assignment
from vinv.actors.jobs import take_jobs
from vinv.actors.names import VERIFIER
from vinv.ledger.ledger_reader import read_findings, read_latest_report, read_memory
from vinv.messages.case import Case
from vinv.messages.codec import from_json
from vinv.messages.episode import Docket, EpisodeOrder
from vinv.messages.exploration import Progress
from vinv.messages.verdict import Verdict, Verify
from vinv.supervision.actor import Context
from vinv.verify import person
from vinv.verify.checkout import checked_out
from vinv.verify.engine import Terms, judge
from vinv.workspace.layout import Workspace, user_state

MAX_KNOWN_CASES = 30


async def verifier(workspace: Workspace, context: Context) -> None:
    await take_jobs(VERIFIER, _carry_out, workspace, context)


def _carry_out(assignment: Assignment) -> object:
    order = from_json(assignment.job.order, Verify | EpisodeOrder)
    if isinstance(order, Verify):
        return _verify(assignment, order)
    from vinv.actors.hearing import hear

    return hear(assignment, order, _terms(assignment.workspace, order.docket))


def _verify(assignment: Assignment, order: Verify) -> Verdict:
    workspace, due, shown = assignment.workspace, 0.0, ""

    def pulse(phase: str) -> None:
        nonlocal due, shown
        if phase != shown or time.monotonic() >= due:
            assignment.say(
                Progress("verify", phase), f"{phase[0].upper()}{phase[1:]}" * (phase != shown)
            )
            due, shown = time.monotonic() + PULSE_S, phase

    pulse("copying both sides")
    with checked_out(workspace, order.commit, lambda note: assignment.say(note=note)) as sides:
        verdict = judge(sides, _terms(workspace, order), pulse=pulse)
    return replace(verdict, base=order.commit)


def _terms(workspace: Workspace, order: Verify | Docket) -> Terms:
    """The ledger can only add cases. What they should answer is asked of the base."""
    report = read_latest_report(workspace)
    banked = {
        service.name: [each.case for each in read_memory(workspace, service.name).bank.cases]
        for service in (report.services if report else ())
    }
    known: dict[str, list[Case]] = {}
    for finding in [f for f in read_findings(workspace) if f.state != "ignored"][:MAX_KNOWN_CASES]:
        if finding.case and finding.kind != "hang":
            known.setdefault(finding.service, []).append(finding.case)
    accepted = (
        person.accepted(workspace, order.commit) if isinstance(order, Verify) else frozenset()
    )
    memo = user_state() / "verify" / "bases"
    probed = [f for f in read_findings(workspace) if f.probe and f.state != "ignored"]
    return Terms(order.budget_s, order.seed or 0, accepted, known, banked, probed, memo=memo)
