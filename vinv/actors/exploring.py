"""The job behind `vinv run`: one pass over each service, resumable from its cursor."""

import random
import time

from msgspec.structs import replace

from vinv.actors import scenarios, targets
from vinv.actors.assignment import Assignment
from vinv.actors.names import DRAIN_S, TRACER
from vinv.actors.remote import remote_target
from vinv.analysis.coverage import coverage, gaps
from vinv.analysis.ingest import new_capture
from vinv.exercise.passes import run_pass
from vinv.exercise.target import Target
from vinv.ledger.ledger_reader import read_findings, read_memory, tried_journal
from vinv.messages import exploration
from vinv.messages.base import Record
from vinv.messages.codec import from_json, to_json
from vinv.messages.control import Drain
from vinv.messages.errors import NO_SERVICE, VinvError
from vinv.messages.exploration import Cursor, PassOrder, PassResult
from vinv.messages.jobs import Memory
from vinv.messages.journey import TriedInPass
from vinv.messages.orders import CampaignOptions, Explore, Remote
from vinv.messages.report import Report
from vinv.messages.service import ServiceReport
from vinv.supervision.errors import AskFailed
from vinv.workspace.settings import load_settings


class Place(Record):
    """How far the job has come."""

    seed: int
    capture: str = ""
    report: Report = Report()  # of the services that are done
    within: Cursor = Cursor()  # the service in hand


def explore(assignment: Assignment, order: Explore) -> Report:
    job = _Exploration(assignment, order)
    report = job.explore_remote(order.remote) if order.remote else job.explore_own()
    assignment.commit(report=report)
    return report


def new_seed(chosen: int | None) -> int:
    return random.randrange(100_000) if chosen is None else chosen


class _Exploration:
    def __init__(self, assignment: Assignment, order: Explore) -> None:
        self._assignment = assignment
        self._workspace = assignment.workspace
        self._order = order
        self._settings = load_settings(self._workspace)
        self._budget_s = order.budget_s or self._settings.budget
        stored = assignment.job.cursor
        self._place = from_json(stored, Place) if stored else Place(new_seed(order.seed))
        if self._place.within.requests:
            assignment.say(note=f"Resuming after {self._place.within.requests:,} requests.")

    def explore_own(self) -> Report:
        capture = self._place.capture
        if not capture or not (self._workspace.spools / capture).is_dir():
            capture, _ = new_capture(self._workspace, "run", "vinv run")
            self._place = replace(self._place, capture=capture)
            self._assignment.commit(cursor=to_json(self._place))
        done = {service.name for service in self._place.report.services}
        try:
            names = targets.discover(self._assignment, capture, self._order.service)
        except VinvError as error:
            if not error.problem.startswith(NO_SERVICE) or self._order.service:
                raise
            return self._without_service(error)
        if self._order.campaign:
            return self._with_coverage(self._campaign(names))
        remaining = [name for name in names if name not in done]
        for index, name in enumerate(remaining):
            service, target = targets.serve(self._assignment, name)
            if target:
                share = (self._budget_s - self._place.report.seconds) / (len(remaining) - index)
                self._exercise(service, target, max(share, self._budget_s / len(names) / 2))
            else:
                unchecked = () if service.state == "served" else (f"{name} was not started.",)
                self._finish_service(service, PassResult(unchecked=unchecked))
        return self._with_coverage(self._report())

    def explore_remote(self, remote: Remote) -> Report:
        target = remote_target(self._assignment, remote, self._order.service)
        limit = "vinv did not start this service, so it sees answers but no exceptions or lines."
        service = ServiceReport(target.access.name, "served", limits=(limit,))
        if not self._place.report.services:
            self._exercise(service, target, self._budget_s)
        return replace(self._report(), leftovers=target.leftovers)

    def _without_service(self, absence: VinvError) -> Report:
        report = self._campaign(())
        armed = report.campaign and any(oracle.targets for oracle in report.campaign.oracles)
        if not (armed or report.services or self._order.campaign):
            raise absence
        return report

    def _campaign(self, names: tuple[str, ...]) -> Report:
        from vinv.actors.campaigning import campaign

        served = {name: targets.serve(self._assignment, name) for name in names}
        reachable = {name: target for name, (_, target) in served.items() if target}

        def exercise(name: str, budget_s: float) -> int:
            before = self._place.report
            if all(service.name != name for service in before.services):
                self._exercise(served[name][0], reachable[name], budget_s)
            return self._place.report.requests - before.requests

        options = self._order.campaign or CampaignOptions()
        own = campaign(
            self._assignment, options, self._budget_s, self._place.seed, reachable, exercise
        )
        passes = self._place.report
        exercised = {service.name for service in passes.services}
        others = [service for service, _ in served.values() if service.name not in exercised]
        unstarted = [f"{each.name} was not started." for each in others if each.state == "failed"]
        return replace(
            passes,
            services=(*passes.services, *others, *own.services),
            unchecked=(*passes.unchecked, *unstarted, *own.unchecked),
            seed=self._place.seed,
            campaign=own.campaign,
        )

    def _exercise(self, service: ServiceReport, target: Target, budget_s: float) -> None:
        name = service.name
        memory = read_memory(self._workspace, name)
        quarantined = self._assignment.job.quarantined
        order = PassOrder(
            budget_s=budget_s,
            seed=self._place.seed,
            ignore=self._settings.ignore,
            known=tuple(f for f in read_findings(self._workspace) if f.service == name),
            evidence=memory.evidence,
            bank=memory.bank,
            scenarios=memory.scenarios,
            cursor=self._place.within,
            quarantined=tuple(
                item.removeprefix(f"{name}: ")
                for item in quarantined
                if item.startswith(f"{name}: ")
            ),
        )
        began = time.monotonic() - order.cursor.seconds
        try:
            result = run_pass(target, order, lambda event: self._hear(name, event))
            kept, result = scenarios.expire(self._assignment, target, memory.scenarios, result)
            memory = Memory(name, result.evidence, result.bank, kept)
        except VinvError as error:
            reached = self._place.within
            unchecked = (f"The pass over {name} was cut short. {error}",)
            result = PassResult(reached.units, reached.requests, unchecked=unchecked)
        self._finish_service(service, result, memory, time.monotonic() - began)

    def _hear(self, service: str, event: exploration.PassEvent) -> None:
        match event:
            case exploration.Progress():
                self._assignment.say(event)
            case exploration.Found():
                self._assignment.commit(findings=(replace(event.finding, service=service),))
            case exploration.Checkpoint():
                self._place = replace(self._place, within=event.cursor)
                item = f"{service}: {event.cursor.item}"
                self._assignment.commit(cursor=to_json(self._place), item=item)

    def _finish_service(
        self,
        service: ServiceReport,
        result: PassResult,
        memory: Memory | None = None,
        seconds: float = 0.0,
    ) -> None:
        name, before = service.name, self._place.report
        tried = TriedInPass(self._place.capture, result.tried)
        self._assignment.keep_latest(tried_journal(name), tried)
        report = Report(
            services=(*before.services, replace(service, limits=service.limits + result.limits)),
            units=(*before.units, *(replace(unit, service=name) for unit in result.units)),
            requests=before.requests + result.requests,
            identities=(
                *before.identities,
                *(replace(identity, service=name) for identity in result.identities),
            ),
            unchecked=before.unchecked + result.unchecked,
            seconds=round(before.seconds + seconds, 3),
        )
        self._place = replace(self._place, report=report, within=Cursor())
        self._assignment.commit(cursor=to_json(self._place), memory=memory)

    def _report(self) -> Report:
        report = replace(self._place.report, seed=self._place.seed)
        if report.units or report.unchecked:
            return report
        return replace(report, unchecked=("There was no endpoint to exercise.",))

    def _with_coverage(self, report: Report) -> Report:
        capture = self._place.capture
        try:
            self._assignment.tell(TRACER, Drain(), 2 * DRAIN_S)
            measured, lost = coverage(self._workspace, capture), gaps(self._workspace, capture)
        except (AskFailed, VinvError) as error:
            unmeasured = f"Coverage could not be measured: {error}"
            return replace(report, unchecked=(*report.unchecked, unmeasured))
        services = tuple(replace(each, limits=(*each.limits, *lost)) for each in report.services)
        return replace(report, coverage=measured, services=services)
