"""Auto-Pilot: exercise, fix and verify, until nothing is left or the attempts run out."""

import os
from collections import Counter
from typing import Protocol

import anyio
from anyio import to_thread
from msgspec.structs import replace

from vinv.actors.names import LEDGER
from vinv.agents.gateway import Agent, choose_agent
from vinv.episodes.history import episodes, open_episode
from vinv.episodes.landing import recover
from vinv.episodes.proposal import may_serve
from vinv.episodes.site import own_files
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.codec import to_json
from vinv.messages.episode import (
    CANNOT_START,
    Episode,
    FixOptions,
    Grant,
    PilotState,
    PilotStatus,
)
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding, finding_id
from vinv.messages.jobs import Append, JobView
from vinv.messages.orders import Explore
from vinv.messages.report import Report
from vinv.operations import exercise, findings, fix
from vinv.operations.client import IDLE_POLL_S, holding_repo
from vinv.operations.episodes import GRANTS, PILOT, answer_stall, checked_attempts, course
from vinv.services.discovery import NoServiceError, preview
from vinv.supervision.actor import Asker
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

MOST_EPISODES = 2  # for one finding, should it come back after a verified fix


class Crew(Protocol):
    """Whoever sits in front of Auto-Pilot."""

    def show(self, view: JobView) -> None: ...
    def say(self, note: str) -> None: ...
    def episode_ended(self, episode: Episode) -> None: ...

    async def more_attempts(self, spent: int) -> int:
        """0 for none, as when there is nobody to ask."""

    async def go_on(self, stalled: Episode) -> str | None:
        """A hint, which may be empty, or None to leave it stalled."""


async def run_pilot(
    workspace: Workspace, order: Explore, options: FixOptions, budget: int, once: bool, crew: Crew
) -> tuple[Report, PilotStatus]:
    """With `once`, what one pass found is fixed, and no further pass looks for more."""
    load_settings(workspace)
    own_files(workspace.root)  # it needs git
    agent, budget = choose_agent(fix.checked(options).agent), checked_attempts(budget)
    async with holding_repo(workspace, "run --fix") as host:
        recover(workspace)
        pilot = _Pilot(workspace, host, order, options, agent, budget, crew)
        while (fixed := await pilot.round()) and (CANNOT_START in fixed or not once):
            crew.say("Exercising the patched code.")
        assert pilot.report
        report = findings.with_findings(workspace, pilot.report)
        findings.save_report(workspace, report)
        is_green = report.verdict == "fine"
        ending: PilotState = "green" if is_green else "out-of-budget" if pilot.is_spent else "stuck"
        return report, await pilot.enter(ending)


class _Pilot:
    def __init__(
        self,
        workspace: Workspace,
        host: Asker,
        order: Explore,
        options: FixOptions,
        agent: Agent,
        budget: int,
        crew: Crew,
    ) -> None:
        self._workspace, self._host, self._order, self._crew = workspace, host, order, crew
        self._options, self._agent = options, agent
        self._allowed = budget - self._granted()  # earlier runs' grants are not this one's
        self._spent = 0
        self.is_spent = False
        self.report: Report | None = None  # None while the pass runs
        self._unstarted: list[Finding] = []
        self._landed: dict[str, Finding] = {}
        self._episodes: Counter[str] = Counter()  # by finding
        self._set_aside: set[str] = set()
        self._news = anyio.Event()

    async def enter(self, state: PilotState) -> PilotStatus:
        status = PilotStatus(state, self._spent, self._budget(), os.getpid())
        await self._host.tell(LEDGER, Append(PILOT, to_json(status), keep=1))
        return status

    async def round(self) -> set[str]:
        """One pass, and an episode for each defect as it is confirmed. Returns the kinds fixed."""
        self.report, self._landed, fixed = None, {}, set()
        self._unstarted = await to_thread.run_sync(_undiscovered, self._workspace)
        handled: set[str] = set()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._exercise)
            while not self.is_spent:
                is_over, self._news = self.report is not None, anyio.Event()
                if episode := self._next(handled):
                    handled.add(episode.finding.id)
                    if await self._work_on(episode):
                        fixed.add(episode.finding.kind)
                elif is_over:
                    break
                else:
                    await self.enter("exercising")
                    await self._news.wait()
        return fixed

    async def _exercise(self) -> None:
        self.report = await exercise.explore(self._workspace, self._order, self._observe)
        failed = (service for service in self.report.services if service.state == "failed")
        self._unstarted += [_cannot_start(each.name, each.reason or "") for each in failed]
        self._news.set()

    def _observe(self, view: JobView) -> None:
        self._crew.show(view)
        for finding in view.findings:
            if finding.repeats == "confirmed":
                self._landed[finding.id] = finding
                self._news.set()

    def _next(self, handled: set[str]) -> Episode | None:
        for episode in episodes(self._workspace):
            if episode.state == "reopened":
                return episode
        found = list(self._landed.values())
        if self.report:
            found = list(findings.with_findings(self._workspace, self.report).findings)
        for finding in (*found, *self._unstarted):
            is_due = finding.state == "open" and finding.is_defect and _is_fixable(finding)
            is_done = finding.id in handled or finding.id in self._set_aside
            if is_due and not is_done and self._episodes[finding.id] < MOST_EPISODES:
                episode = open_episode(self._workspace, finding.id) or fix.new_episode(finding)
                if episode.state != "stalled" and not fix.awaits_check(episode):
                    return episode
                self._set_aside.add(finding.id)
                self._crew.say(_left_alone(episode))
        return None

    async def _work_on(self, episode: Episode) -> bool:
        if not await self._has_budget():
            return False
        await self.enter("fixing")
        workspace, before = self._workspace, len(episode.attempts)
        self._episodes[episode.finding.id] += 1
        each = self._options.attempts or course(workspace).attempts
        options = replace(self._options, attempts=min(each, self._budget() - self._spent))
        try:
            episode = await fix.work_on(workspace, episode, self._agent, options, self._crew.show)
        except VinvError as error:
            stored = [known for known in episodes(workspace) if known.id == episode.id]
            if not stored or len(stored[0].attempts) > before or stored[0].state == "reopened":
                raise  # an agent that is logged out would fare no better with the next
            self._crew.say(error.problem)
            return False
        self._spent += len(episode.attempts) - before
        self._crew.episode_ended(episode)
        if episode.state == "stalled" and (hint := await self._crew.go_on(episode)) is not None:
            await answer_stall(workspace, episode.id, True, hint)
        elif episode.state in ("rejected", "inconclusive") and options.attempts != each:
            if await self._has_budget():  # it was the budget that cut it short
                return await self._work_on(episode)
        elif episode.state != "verified":
            self._set_aside.add(episode.finding.id)
        return episode.state == "verified"

    async def _has_budget(self) -> bool:
        if self._spent >= self._budget():
            await self.enter("out-of-budget")
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._await_grant, tasks.cancel_scope)
                self._allowed += await self._crew.more_attempts(self._spent)
                tasks.cancel_scope.cancel()
        self.is_spent = self._spent >= self._budget()
        return not self.is_spent

    async def _await_grant(self, asking: anyio.CancelScope) -> None:
        while self._spent >= self._budget():
            await anyio.sleep(IDLE_POLL_S)
        asking.cancel()

    def _budget(self) -> int:
        return self._allowed + self._granted()

    def _granted(self) -> int:
        return sum(grant.attempts for grant in read_journal(self._workspace, GRANTS, Grant))


def _left_alone(episode: Episode) -> str:
    command = f"vinv fix {episode.id}" + " --check" * fix.awaits_check(episode)
    return f"Leaving {episode.finding.id}, whose episode is {episode.state}: run `{command}`."


def _undiscovered(workspace: Workspace) -> list[Finding]:
    try:
        preview(workspace, load_settings(workspace))
    except NoServiceError as error:
        return [_cannot_start("", error.problem)] if may_serve(workspace.root) else []
    return []


def _cannot_start(service: str, reason: str) -> Finding:
    name = finding_id(CANNOT_START, service)
    return Finding(name, CANNOT_START, service or "the repo", reason, service=service)


def _is_fixable(finding: Finding) -> bool:
    try:
        if finding.kind != CANNOT_START:
            fix.check_fixable(finding)
    except VinvError:
        return False
    return finding.repeats != "flaky"
