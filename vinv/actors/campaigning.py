"""The job behind `vinv campaign`, and behind `vinv run` in a repo with no service."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic

from msgspec.structs import replace

from vinv.actors.assignment import PULSE_S, Assignment
from vinv.campaign.engine import Campaign, Listener, Orders, Result, cores
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.registry import chosen_oracles
from vinv.campaign.oracles.seam import Ground
from vinv.campaign.replay import replay_probes, restated
from vinv.exercise.target import Target
from vinv.ledger.ledger_reader import read_findings, read_journal, read_memory
from vinv.messages.bank import Diff, Direction, Regression, Skipped
from vinv.messages.campaign import Posteriors
from vinv.messages.exploration import Progress, ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.orders import CampaignOptions
from vinv.messages.probe import CODE
from vinv.messages.report import Report
from vinv.messages.settings import Settings
from vinv.workspace.settings import load_settings

JOURNAL = "campaign"
Exercise = Callable[[str, float], int]  # one pass over a service; gives the number of requests


def campaign(
    assignment: Assignment,
    options: CampaignOptions,
    budget_s: float,
    seed: int,
    targets: Mapping[str, Target],
    exercise: Exercise,
) -> Report:
    """The part of the report that the services' passes do not give."""
    workspace, job = assignment.workspace, assignment.job.id
    settings = _with_options(load_settings(workspace), options)
    earlier = next(iter(read_journal(workspace, JOURNAL, Posteriors)), Posteriors())
    if resuming := earlier.job == job:
        assignment.say(note=f"Resuming after {earlier.spent_s:.0f} s.")
    listener = Listener(
        pulse=_pulse(assignment),
        found=lambda finding: assignment.commit(findings=(finding,)),
        checkpoint=lambda now: assignment.keep_latest(JOURNAL, replace(now, job=job)),
    )
    workers = settings.campaign.workers or cores()
    orders = Orders(budget_s, seed, read_findings(workspace), earlier, resuming, workers)
    with Lab(workspace, settings, lambda step: assignment.say(note=f"{CODE}: {step}")) as lab:
        ground = Ground(
            workspace,
            settings,
            lab,
            services=list(targets),
            serve=partial(_fresh, targets),
            bank=lambda service: read_memory(workspace, service).bank,
            explore=partial(_explore, assignment, exercise),
        )
        result = Campaign(ground, chosen_oracles(options.oracles), orders, listener).run()
        return _report(result, lab)


def replay_probe(assignment: Assignment, finding: Finding) -> ReplayResult:
    result = replay_probes(assignment.workspace, [finding])[finding.id]
    if (now := restated(finding, result)) != finding:
        assignment.commit(findings=(now,))
    return result


def regress_probes(assignment: Assignment, known: Sequence[Finding], *, accept: bool) -> Regression:
    """A finding's state is its baseline: a fixed one must stay gone."""
    pulse = assignment.pulse(Progress(CODE, "replaying earlier findings"))
    results = replay_probes(assignment.workspace, known, pulse=pulse)
    diffs, skipped, changed = [], [], []
    for finding in known:
        result = results[finding.id]
        if result.outcome == "could-not-check":
            skipped.append(Skipped(finding.unit, result.detail))
        elif (result.outcome == "gone") != (finding.state == "fixed"):
            direction: Direction = "improved" if result.outcome == "gone" else "degraded"
            detail = f"{finding.id} is {result.outcome.replace('fails', 'back')}: {result.detail}"
            diffs.append(
                Diff(
                    "behavior",
                    finding.unit,
                    direction,
                    detail,
                    "",
                    finding.reproduce,
                    finding.service,
                )
            )
            changed.append(restated(finding, result))
    if accept:
        assignment.commit(findings=tuple(changed))
    return Regression(tuple(diffs), len(known) - len(diffs) - len(skipped), tuple(skipped))


def _pulse(assignment: Assignment) -> Callable[[str], None]:
    due = 0.0

    def pulse(phase: str) -> None:
        nonlocal due
        if monotonic() >= due:
            assignment.say(Progress("campaign", phase))
            due = monotonic() + PULSE_S

    return pulse


def _with_options(settings: Settings, options: CampaignOptions) -> Settings:
    written = settings.campaign
    given = replace(
        written,
        against=options.against or written.against,
        allow_uncontained=options.allow_uncontained or written.allow_uncontained,
        workers=options.workers or written.workers,
    )
    return replace(settings, campaign=given)


def _fresh(targets: Mapping[str, Target], service: str) -> Target | None:
    if target := targets.get(service):
        target.reset()
    return target


def _explore(
    assignment: Assignment, exercise: Exercise, service: str, budget_s: float
) -> tuple[int, list[Finding]]:
    requests = exercise(service, budget_s)
    stored = read_findings(assignment.workspace)
    return requests, [f for f in stored if f.service == service and f.case and f.state == "open"]


def _report(result: Result, lab: Lab) -> Report:
    services = (lab.report,) if lab.report else ()
    unchecked, summary = result.unchecked, result.report
    returned = any(each.succeeded for each in summary.functions)
    if not (returned or any(t.probes for t in summary.techniques if t.oracle != "function")):
        unchecked += ("Nothing could be called.",)
    return Report(services=services, unchecked=unchecked, campaign=summary)
